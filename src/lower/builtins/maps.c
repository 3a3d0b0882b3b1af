/* Functions of whole maps and of their elements. */
#include "lower/builtins/builtins.h"

static struct map *whole_map(struct checker *k, struct node *call, enum map_access access) {
    struct node *argument = kid(call, 0);
    if (!is_bare_map(argument))
        refuse(k, argument, argument->kind == NODE_MAP ? "leave out the key" : NULL,
               "%s() expects a whole map", call->name);
    return use_map(k, argument, access);
}

static void require_keys(struct checker *k, const struct node *call, const struct map *map) {
    if (map->keys == KEYLESS)
        refuse(k, kid(call, 0), NULL, "%s() expects a map with keys, and %s has none", call->name,
               map->name);
}

const struct type *check_print_map(struct checker *k, struct node *call) {
    const struct map *map = whole_map(k, call, MAP_PRINT);
    k->uses |= USES_MAP_COMMAND;
    for (size_t i = 1; i < call->kids.len; i++)
        if ((int64_t)kid(call, i)->number < 0)
            refuse(k, kid(call, i), NULL, "print's top and divisor cannot be negative");
    if (call->kids.len > 1 && map->value && map->value->kind == TYPE_AGGREGATE &&
        map->value->aggregate == AGGREGATE_STATS)
        warn(k, call, NULL,
             "print()'s top and div arguments are ignored when used on stats() maps.");
    return &type_void;
}

static struct action *send_command(struct lowerer *l, const struct node *call,
                                   enum action_kind kind) {
    uint32_t number;
    add_action(l, kind, &number)->map = kid(call, 0)->map->layout;
    send_arguments(l, number, call, call->kids.len);
    yield(l);
    return &l->assembly->object->actions.items[number];
}

/* A clear that comes next is done in the same step, so that nothing falls between the two. */
struct value lower_print_map(struct lowerer *l, const struct node *call) {
    const struct node *next = l->statement == call ? l->next_statement : NULL;
    struct action *action = send_command(l, call, ACTION_PRINT_MAP);
    action->top = call->kids.len > 1 ? kid(call, 1)->number : 0;
    action->divisor = call->kids.len > 2 ? kid(call, 2)->number : 0;
    action->also_clears = next && next->builtin && node_is_builtin(next, "clear") &&
                          kid(next, 0)->map == kid(call, 0)->map;
    if (action->also_clears)
        l->skipped_statement = next;
    return no_value();
}

static const struct type *check_reset(struct checker *k, struct node *call) {
    whole_map(k, call, MAP_CLEAR);
    return &type_void;
}

static struct value lower_reset(struct lowerer *l, const struct node *call) {
    send_command(l, call, streq(call->name, "clear") ? ACTION_CLEAR_MAP : ACTION_ZERO_MAP);
    return no_value();
}

/* Whether it is `delete(@m, key)`, and not a list of elements. */
static bool has_separate_key(const struct node *call) {
    const struct node *first = kid(call, 0);
    return call->kids.len == 2 && is_bare_map(first) &&
           !(first->map && first->map->keys == KEYLESS && kid(call, 1)->kind == NODE_MAP);
}

/* A key of a histogram is many elements, and visiting them is a loop. */
static void note_buckets(struct checker *k, const struct map *map) {
    if (map->value && map->value->kind == TYPE_AGGREGATE && map->value->aggregate >= AGGREGATE_HIST)
        k->uses |= USES_LOOP;
}

static const struct type *check_delete(struct checker *k, struct node *call) {
    for (size_t i = 0; i < call->kids.len; i++) {
        struct node *element = kid(call, i);
        if (element->kind != NODE_MAP)
            refuse(k, element, "write delete(@map, key)", "delete() expects a map");
        struct map *map = use_map(k, element, MAP_DELETE);
        bool is_undecided = map->keys == KEYS_UNKNOWN && is_bare_map(element) &&
                            (call->kids.len == 1 || kid(call, 1)->kind == NODE_MAP);
        if (is_undecided && !k->is_last_round)
            break;
        if (call->kids.len == 1 && is_bare_map(element) && map->keys == KEYED)
            refuse(k, call, "clear() removes every element", "delete() expects a key for %s",
                   map->name);
        note_buckets(k, map);
        check_key(k, element, map, has_separate_key(call) ? kid(call, ++i) : kid(element, 0));
    }
    return &type_bool;
}

static struct value lower_delete(struct lowerer *l, const struct node *call) {
    ir_ref existed = NULL;
    for (size_t i = 0; i < call->kids.len; i++) {
        const struct node *element = kid(call, i);
        existed =
            map_delete(l, lower_key(l, element->map,
                                    has_separate_key(call) ? kid(call, ++i) : kid(element, 0)));
        if (!reports(l, REPORT_ON_REQUEST))
            continue;
        struct ir_block *end = ir_when(l->fn, IR_EQ, existed, 0);
        fault(l, "Can't delete map element because it does not exist.", "map_delete_elem", NULL,
              ir_const(l->fn, -ENOENT));
        ir_begin(l->fn, end);
    }
    return scalar_value(call->type, existed);
}

static const struct type *check_has_key(struct checker *k, struct node *call) {
    struct map *map = whole_map(k, call, MAP_READ);
    require_keys(k, call, map);
    check_key(k, kid(call, 0), map, kid(call, 1));
    note_buckets(k, map);
    return &type_bool;
}

static struct value lower_has_key(struct lowerer *l, const struct node *call) {
    return scalar_value(call->type, map_has(l, lower_key(l, kid(call, 0)->map, kid(call, 1))));
}

static const struct type *check_len(struct checker *k, struct node *call) {
    struct node *argument = kid(call, 0);
    if (is_bare_map(argument) && use_map(k, argument, 0)->keys != KEYLESS) {
        use_map(k, argument, MAP_LENGTH);
        argument->type = NULL;
        return &type_int64;
    }
    const struct type *type = check_value(k, argument);
    if (type && !type_is_stack(type) && is_bare_map(argument))
        require_keys(k, call, argument->map);
    if (type && !type_is_stack(type))
        refuse(k, argument, type->kind == TYPE_STRING ? "strlen() measures a string" : NULL,
               "len() expects a map or a stack, not %s", name_of(k, type));
    return &type_int64;
}

static struct value lower_len(struct lowerer *l, const struct node *call) {
    const struct node *argument = kid(call, 0);
    if (argument->type) {
        l->may_unwind = false;
        ir_ref size = ir_load(l->fn, place_of(l, lower_node(l, argument), argument->type), 4);
        return scalar_value(call->type,
                            ir_binary_imm(l->fn, IR_DIV, size, type_frame_size(argument->type)));
    }
    const struct map_layout *map = argument->map->layout;
    if (map->length)
        return scalar_value(call->type, ir_load(l->fn, global(l, map->length), 8));
    /* An LRU map drops elements unseen, so they have to be counted. */
    ir_ref callback = leave_callback(l, enter_callback(l, -1, NULL)), zero = ir_const(l->fn, 0);
    ir_ref count =
        ir_call(l->fn, BPF_FUNC_for_each_map_elem,
                IR_ARGS(ir_floating(l->fn, IR_MAP, map->copies[0], 0), callback, zero, zero));
    return scalar_value(call->type, ir_extend(l->fn, count, 32, false));
}

// clang-format off
const struct builtin map_builtins[] = {
    {"delete", "r|r*", NULL, check_delete, lower_delete, BUILTIN_DISCARDED},
    {"has_key", "rr", NULL, check_has_key, lower_has_key},
    {"len", "r", NULL, check_len, lower_len},
    {"clear", "r", NULL, check_reset, lower_reset, 0, USES_MAP_COMMAND},
    {"zero", "r", NULL, check_reset, lower_reset, 0, USES_MAP_COMMAND},
    {"find", .macro =
        "find(@map, key, $value) {"
        "  let $key = key;"
        "  if has_key(@map, $key) { $value = @map[$key]; true } else { false }"
        "}"},
    {0},
};
// clang-format on
