#include "ir/build.h"

struct ir_function *ir_function_new(struct arena *arena) {
    struct ir_function *fn = arena_new(arena, struct ir_function);
    fn->arena = arena;
    ir_begin(fn, ir_block_new(fn));
    return fn;
}

struct ir_block *ir_block_new(struct ir_function *fn) {
    return arena_new(fn->arena, struct ir_block);
}

ir_ref ir_floating(struct ir_function *fn, enum ir_op op, int64_t imm, int32_t offset) {
    ir_ref value = arena_new(fn->arena, struct ir_value);
    *value = (struct ir_value){.op = op, .imm = imm, .offset = offset};
    return value;
}

ir_ref ir_const(struct ir_function *fn, int64_t n) {
    return ir_floating(fn, IR_CONST, n, 0);
}

static void place_block(struct ir_function *fn, struct ir_block *block) {
    vec_push_in(fn->arena, &fn->blocks, block);
    block->id = fn->blocks.len;
    fn->current = block;
}

ir_ref ir_append(struct ir_function *fn, enum ir_op op, const ir_ref *args) {
    if (!fn->current)
        place_block(fn, ir_block_new(fn));
    ir_ref value = ir_floating(fn, op, 0, 0);
    value->id = ++fn->value_count;
    value->block = fn->current;
    value->origin = fn->origin;
    for (; args && *args; args++)
        vec_push_in(fn->arena, &value->args, *args);
    vec_push_in(fn->arena, &fn->current->values, value);
    return value;
}

static ir_ref value_on_edge(struct ir_function *fn, const struct ir_edge *edge, size_t variable) {
    return variable < edge->variable_count ? edge->variables[variable] : ir_const(fn, 0);
}

static ir_ref merge_variable(struct ir_function *fn, size_t variable) {
    const struct ir_block *block = fn->current;
    ir_ref first = value_on_edge(fn, &block->edges.items[0], variable);
    bool same = true;
    for (size_t i = 1; i < block->edges.len; i++)
        same &= value_on_edge(fn, &block->edges.items[i], variable) == first;
    if (same)
        return first;
    ir_ref phi = ir_append(fn, IR_PHI, NULL);
    vec_each (edge, &block->edges)
        vec_push_in(fn->arena, &phi->args, value_on_edge(fn, edge, variable));
    return phi;
}

void ir_begin(struct ir_function *fn, struct ir_block *block) {
    if (fn->current)
        ir_jump(fn, block);
    place_block(fn, block);
    for (size_t i = 0; block->edges.len && i < fn->variables.len; i++)
        fn->variables.items[i] = merge_variable(fn, i);
}

static void end_block(struct ir_function *fn, ir_ref last, struct ir_block *first,
                      struct ir_block *second) {
    size_t count = fn->variables.len;
    struct ir_edge edge = {
        fn->current, arena_copy(fn->arena, fn->variables.items, count * sizeof(ir_ref)), count};
    last->targets[0] = first;
    last->targets[1] = second;
    for (int i = 0; i < 2 && last->targets[i]; i++)
        vec_push_in(fn->arena, &last->targets[i]->edges, edge);
    fn->current = NULL;
}

void ir_jump(struct ir_function *fn, struct ir_block *target) {
    if (fn->current)
        end_block(fn, ir_append(fn, IR_JUMP, NULL), target, NULL);
}

void ir_branch(struct ir_function *fn, enum ir_cond cond, ir_ref a, ir_ref b,
               struct ir_block *if_true, struct ir_block *if_false) {
    if (if_true == if_false) {
        ir_jump(fn, if_true);
        return;
    }
    ir_ref branch = ir_append(fn, IR_BRANCH, IR_ARGS(a, b));
    branch->cond = cond;
    end_block(fn, branch, if_true, if_false);
}

void ir_return(struct ir_function *fn, ir_ref value) {
    end_block(fn, ir_append(fn, IR_RETURN, IR_ARGS(value)), NULL, NULL);
}

void ir_jump_if(struct ir_function *fn, enum ir_cond cond, ir_ref a, int64_t b,
                struct ir_block *target) {
    struct ir_block *next = ir_block_new(fn);
    ir_branch(fn, cond, a, ir_const(fn, b), target, next);
    ir_begin(fn, next);
}

struct ir_block *ir_when(struct ir_function *fn, enum ir_cond cond, ir_ref a, int64_t b) {
    struct ir_block *end = ir_block_new(fn);
    ir_jump_if(fn, ir_negate(cond), a, b, end);
    return end;
}

size_t ir_variable_new(struct ir_function *fn, ir_ref initial) {
    vec_push_in(fn->arena, &fn->variables, initial);
    return fn->variables.len - 1;
}

void ir_set(struct ir_function *fn, size_t variable, ir_ref value) {
    fn->variables.items[variable] = value;
}

ir_ref ir_get(const struct ir_function *fn, size_t variable) {
    return fn->variables.items[variable];
}

ir_ref ir_variable_end(struct ir_function *fn, size_t variable) {
    fn->variables.len = variable;
    return fn->variables.items[variable];
}

ir_ref ir_param(struct ir_function *fn, int number) {
    ir_ref param = ir_append(fn, IR_PARAM, NULL);
    param->imm = number;
    return param;
}

ir_ref ir_binary(struct ir_function *fn, enum ir_op op, ir_ref a, ir_ref b) {
    return ir_append(fn, op, IR_ARGS(a, b));
}

ir_ref ir_binary_imm(struct ir_function *fn, enum ir_op op, ir_ref a, int64_t b) {
    return ir_binary(fn, op, a, ir_const(fn, b));
}

ir_ref ir_compare(struct ir_function *fn, enum ir_cond cond, ir_ref a, ir_ref b) {
    ir_ref value = ir_binary(fn, IR_COMPARE, a, b);
    value->cond = cond;
    return value;
}

ir_ref ir_select(struct ir_function *fn, enum ir_cond cond, ir_ref a, ir_ref b, ir_ref if_true,
                 ir_ref if_false) {
    size_t result = ir_variable_new(fn, if_true);
    struct ir_block *other = ir_block_new(fn), *end = ir_block_new(fn);
    ir_branch(fn, cond, a, b, end, other);
    ir_begin(fn, other);
    ir_set(fn, result, if_false);
    ir_begin(fn, end);
    return ir_variable_end(fn, result);
}

ir_ref ir_extend(struct ir_function *fn, ir_ref value, unsigned bits, bool is_signed) {
    if (bits >= 64)
        return value;
    if (!is_signed)
        return ir_binary_imm(fn, IR_AND, value, (int64_t)((UINT64_C(1) << bits) - 1));
    return ir_binary_imm(fn, IR_SAR, ir_binary_imm(fn, IR_SHL, value, 64 - bits), 64 - bits);
}

ir_ref ir_swap(struct ir_function *fn, ir_ref value, unsigned size) {
    if (size == 1)
        return ir_extend(fn, value, 8, false);
    ir_ref swapped = ir_append(fn, IR_SWAP, IR_ARGS(value));
    swapped->size = size;
    return swapped;
}

ir_ref ir_number(struct ir_function *fn, ir_ref pointer) {
    return ir_append(fn, IR_NUMBER, IR_ARGS(pointer));
}

ir_ref ir_index(struct ir_function *fn, ir_ref base, ir_ref index, uint32_t last, uint32_t stride) {
    ir_ref element = ir_binary(fn, IR_INDEX, base, index);
    element->limit = last;
    element->imm = stride;
    return element;
}

ir_ref ir_address(struct ir_function *fn, struct ir_place place) {
    if (place.base->op == IR_FRAME || place.base->op == IR_MAP_DATA)
        return ir_floating(fn, place.base->op, place.base->imm, place.base->offset + place.offset);
    return place.offset ? ir_binary_imm(fn, IR_ADD, place.base, place.offset) : place.base;
}

static ir_ref access_memory(struct ir_function *fn, enum ir_op op, struct ir_place place,
                            unsigned size, ir_ref a, ir_ref b) {
    if (place.offset > INT16_MAX || place.base->op == IR_FRAME) /* an instruction has 16 bits */
        place = (struct ir_place){ir_address(fn, place)};
    ir_ref value = ir_append(fn, op, IR_ARGS(place.base, a, b));
    value->offset = place.offset;
    value->size = size;
    return value;
}

ir_ref ir_load(struct ir_function *fn, struct ir_place place, unsigned size) {
    return access_memory(fn, IR_LOAD, place, size, NULL, NULL);
}

void ir_store(struct ir_function *fn, struct ir_place place, unsigned size, ir_ref value) {
    access_memory(fn, IR_STORE, place, size, value, NULL);
}

ir_ref ir_atomic(struct ir_function *fn, enum ir_op op, struct ir_place place, ir_ref value) {
    return access_memory(fn, op, place, 8, value, NULL);
}

ir_ref ir_compare_exchange(struct ir_function *fn, struct ir_place place, ir_ref expected,
                           ir_ref value) {
    return access_memory(fn, IR_COMPARE_EXCHANGE, place, 8, expected, value);
}

ir_ref ir_call(struct ir_function *fn, int helper, const ir_ref *args) {
    ir_ref call = ir_append(fn, IR_CALL, args);
    call->imm = helper;
    return call;
}

ir_ref ir_call_stable(struct ir_function *fn, int helper) {
    ir_ref call = ir_call(fn, helper, NULL);
    call->stable = true;
    return call;
}

ir_ref ir_bound(ir_ref call, int number, uint32_t limit) {
    call->bounded = number;
    call->limit = limit;
    return call;
}
