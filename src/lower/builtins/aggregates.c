/* count, sum, hist and the rest. Each row's `lower` is unused: an aggregation is lowered with the
 * assignment that it belongs to. */
#include "lower/builtins/builtins.h"

enum { MAX_HIST_BITS = 5, MAX_LHIST_BUCKETS = 1000, MAX_INTERVALS = 1000000 };

static struct type *aggregate_of(struct checker *k, const struct node *call) {
    struct type *type = type_copy(
        k->arena, &(struct type){TYPE_AGGREGATE, .aggregate = call->builtin - aggregate_builtins});
    const struct type *value = call->kids.len ? kid(call, 0)->type : &type_uint64;
    type->is_signed = value->is_signed;
    type->unsigned_size = value->unsigned_size ? 8 : 0;
    for (size_t i = 1; i < call->kids.len; i++)
        type->parameters[i - 1] = (int64_t)kid(call, i)->number;
    return type;
}

static const struct type *check_simple(struct checker *k, struct node *call) {
    return aggregate_of(k, call);
}

static const struct type *check_hist(struct checker *k, struct node *call) {
    if (call->kids.len > 1 && kid(call, 1)->number > MAX_HIST_BITS)
        refuse(k, kid(call, 1), NULL, "hist: bits %ld must be 0..%d", kid(call, 1)->number,
               MAX_HIST_BITS);
    return aggregate_of(k, call);
}

static const struct type *check_lhist(struct checker *k, struct node *call) {
    const struct type *type = aggregate_of(k, call);
    int64_t min = type->parameters[0], max = type->parameters[1], step = type->parameters[2];
    if (min < 0 || min >= max)
        refuse(k, call, NULL, "lhist() needs 0 <= min < max, and has min %ld and max %ld", min,
               max);
    if (step < 1 || step > max - min)
        refuse(k, kid(call, 3), NULL, "lhist() step must be from 1 to max - min, which is %ld",
               max - min);
    if ((max - min) / step > MAX_LHIST_BUCKETS)
        refuse(k, call, "use a larger step", "lhist() too many buckets: %ld, and the limit is %d",
               (max - min) / step, MAX_LHIST_BUCKETS);
    return type;
}

static const struct type *check_tseries(struct checker *k, struct node *call) {
    static const char methods[][5] = {"", "min", "max", "sum", "avg"};
    struct type *type = aggregate_of(k, call);
    check_unstable(k, call, k->settings->unstable_tseries, "tseries");
    if (type->parameters[0] < 1)
        refuse(k, kid(call, 1), NULL, "tseries() interval must be at least 1 ns");
    if (type->parameters[1] < 1 || type->parameters[1] > MAX_INTERVALS)
        refuse(k, kid(call, 2), NULL, "tseries() keeps from 1 to %d intervals", MAX_INTERVALS);
    type->parameters[2] = TSERIES_LAST;
    for (size_t i = TSERIES_MIN; call->kids.len > 3 && i < ARRAY_LEN(methods); i++)
        if (streq(kid(call, 3)->text, methods[i]))
            type->parameters[2] = (int64_t)i;
    if (call->kids.len > 3 && type->parameters[2] == TSERIES_LAST)
        refuse(k, kid(call, 3), NULL,
               "tseries() combines values by \"min\", \"max\", \"sum\" or \"avg\"");
    return type;
}

/* The place of the highest set bit, or 0. The verifier would follow both ways of each branch, and
 * a newer one also of each mask that is made from a sign. */
static ir_ref highest_bit(struct ir_function *fn, ir_ref n) {
    ir_ref place = ir_const(fn, 0);
    for (int bit = 5; bit >= 0; bit--) {
        ir_ref negated =
            ir_binary(fn, IR_SUB, ir_const(fn, 0), ir_binary_imm(fn, IR_SHR, n, 1 << bit));
        ir_ref shift = ir_binary_imm(fn, IR_SHL, ir_binary_imm(fn, IR_SHR, negated, 63), bit);
        n = ir_binary(fn, IR_SHR, n, shift);
        place = ir_binary(fn, IR_OR, place, shift);
    }
    return place;
}

/* Bucket 0 is for negatives. With n = m * 2^p and m below 2^(bits + 1), it is 1 + p * 2^bits + m.
 */
static ir_ref hist_bucket(struct ir_function *fn, ir_ref n, int64_t bits) {
    ir_ref power = highest_bit(fn, ir_binary_imm(fn, IR_SHR, n, bits));
    ir_ref bucket = ir_binary(fn, IR_ADD, ir_binary_imm(fn, IR_SHL, power, bits),
                              ir_binary(fn, IR_SHR, n, power));
    ir_ref unless_negative = ir_binary_imm(fn, IR_XOR, ir_binary_imm(fn, IR_SAR, n, 63), -1);
    return ir_binary(fn, IR_AND, ir_binary_imm(fn, IR_ADD, bucket, 1), unless_negative);
}

static ir_ref lhist_bucket(struct ir_function *fn, ir_ref n, const struct map_layout *map) {
    const int64_t *p = map->value->parameters;
    ir_ref bucket = ir_binary_imm(
        fn, IR_ADD, ir_binary_imm(fn, IR_DIV, ir_binary_imm(fn, IR_SUB, n, p[0]), p[2]), 1);
    ir_ref last = ir_const(fn, map_last_bucket(map));
    bucket = ir_select(fn, IR_LT, bucket, last, bucket, last);
    return ir_select(fn, IR_SLT, n, ir_const(fn, p[0]), ir_const(fn, 0), bucket);
}

/* Each CPU has its own ring of samples, so no update can be lost to another CPU's. */
static void add_sample(struct lowerer *l, struct key key, ir_ref n) {
    struct ir_function *fn = l->fn;
    const struct type *type = key.map->value;
    ir_ref now = ir_call(fn, BPF_FUNC_ktime_get_boot_ns, NULL),
           interval = ir_binary_imm(fn, IR_DIV, now, type->parameters[0]);
    ir_ref ring = ir_binary_imm(fn, IR_MUL, ir_call_stable(fn, BPF_FUNC_get_smp_processor_id),
                                type->parameters[1]);
    struct ir_block *end = ir_block_new(fn);
    struct ir_place sample = {map_make(
        l, key,
        ir_binary(fn, IR_ADD, ring, ir_binary_imm(fn, IR_MOD, interval, type->parameters[1])),
        end)};
    struct ir_place count = ir_place_at(sample, offsetof(struct tseries_sample, count)),
                    value = ir_place_at(sample, offsetof(struct tseries_sample, value));
    ir_ref before = ir_select(fn, IR_EQ, ir_load(fn, sample, 8), interval, ir_load(fn, count, 8),
                              ir_const(fn, 0));
    ir_ref old = ir_load(fn, value, 8), combined = n;
    if (type->parameters[2] >= TSERIES_SUM)
        combined = ir_binary(fn, IR_ADD, old, n);
    else if (type->parameters[2] != TSERIES_LAST)
        combined = type->parameters[2] == TSERIES_MIN
                       ? ir_select(fn, type->is_signed ? IR_SLT : IR_LT, n, old, n, old)
                       : ir_select(fn, type->is_signed ? IR_SGT : IR_GT, n, old, n, old);
    ir_store(fn, value, 8, ir_select(fn, IR_EQ, before, ir_const(fn, 0), n, combined));
    ir_store(fn, count, 8, ir_binary_imm(fn, IR_ADD, before, 1));
    ir_store(fn, ir_place_at(sample, offsetof(struct tseries_sample, time)), 8, now);
    ir_store(fn, sample, 8, interval);
    ir_begin(fn, end);
}

static void add_value(struct lowerer *l, struct key key, ir_ref n) {
    struct ir_function *fn = l->fn;
    const struct type *type = key.map->value;
    ir_ref one = ir_const(fn, 1);
    if (type->aggregate <= AGGREGATE_SUM)
        map_accumulate(l, key, NULL, IR_ARGS(n));
    else if (type->aggregate <= AGGREGATE_MAX)
        map_accumulate(l, key, NULL,
                       IR_ARGS(one, ir_binary_imm(fn, IR_XOR, n, (int64_t)extreme_encoding(type))));
    else if (type->aggregate <= AGGREGATE_STATS)
        map_accumulate(l, key, NULL, IR_ARGS(one, n));
    else if (type->aggregate == AGGREGATE_TSERIES)
        add_sample(l, key, n);
    else
        map_accumulate(l, key,
                       type->aggregate == AGGREGATE_HIST ? hist_bucket(fn, n, type->parameters[0])
                                                         : lhist_bucket(fn, n, key.map),
                       IR_ARGS(one));
    if (key.map->has_sum)
        map_accumulate(l, key, ir_const(fn, key.map->bucket_count - 1), IR_ARGS(n));
}

void lower_aggregation(struct lowerer *l, const struct node *target, const struct node *call) {
    ir_ref one = ir_const(l->fn, 1);
    struct value value =
        hold(l, call->kids.len ? lower_node(l, kid(call, 0)) : scalar_value(&type_uint64, one),
             kid(target, 0));
    l->may_unwind = sends_updates(l, target->map->layout);
    struct key key = lower_key(l, target->map, kid(target, 0));
    l->may_unwind = false;
    ir_ref n = scalar_of(l, value);
    add_value(l, key, n);
    if (key.map->exported && key.map->exported != key.map) {
        key.map = key.map->exported;
        add_value(l, key, n);
    }
}

/* In the order of `enum aggregate`. */
// clang-format off
const struct builtin aggregate_builtins[] = {
    {"count", "", NULL, check_simple},
    {"sum", "i", NULL, check_simple},
    {"min", "i", NULL, check_simple},
    {"max", "i", NULL, check_simple},
    {"avg", "i", NULL, check_simple},
    {"stats", "i", NULL, check_simple},
    {"hist", "i|I", NULL, check_hist},
    {"lhist", "iIII", NULL, check_lhist},
    {"tseries", "iII|S", NULL, check_tseries},
    {0},
};
// clang-format on
