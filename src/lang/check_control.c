/* Blocks, conditionals, loops and jumps. */
#include "lang/checker.h"

/* The kernel allows eight frames, and each loop is one. */
enum { MAX_UNROLL = 100, MAX_LOOP_DEPTH = 6 };

const struct type *check_block(struct checker *k, struct node *node, bool is_used) {
    size_t statements = node->kids.len - (is_used && node->has_value);
    for (size_t i = 0; i < statements; i++) {
        if (i > 0 && kid(node, i - 1)->kind >= NODE_BREAK && kid(node, i - 1)->kind <= NODE_RETURN)
            warn(k, kid(node, i), NULL, "Unreachable statement");
        check_statement(k, kid(node, i));
    }
    if (statements == node->kids.len)
        return &type_void;
    struct node *last = kid(node, statements);
    const struct type *type = check_any(k, last);
    if (statements && type && type->kind == TYPE_AGGREGATE)
        check_value(k, last);
    return statements ? type : inherit(node, last);
}

/* Only the arm that is taken is checked, and the node stands for it. */
static const struct type *check_comptime_if(struct checker *k, struct node *node, bool is_used) {
    const struct node *condition = kid(node, 0);
    if (!condition->type)
        return NULL;
    node->expansion = kid(node, condition->number ? 1 : 2);
    if (!node->expansion)
        node->expansion = node_new(k->compiler, NODE_BLOCK, node->span);
    return check_expansion(k, node, is_used);
}

static const struct type *join_arms(struct checker *k, struct node *node, const struct node *then,
                                    const struct node *otherwise) {
    const struct node *condition = kid(node, 0);
    if (!then->type || !otherwise->type) /* what is known may be all that a map has to go on */
        return then->type ? then->type : otherwise->type;
    const struct type *type = then->type;
    if (!widen(k, node, &type, otherwise->type) || type->kind == TYPE_AGGREGATE)
        refuse(k, node, NULL, "The branches must have the same type: have %s and %s",
               name_of(k, then->type), name_of(k, otherwise->type));
    const struct node *taken = condition->number ? then : otherwise;
    if (condition->is_constant && taken->is_constant)
        inherit(node, taken);
    return type;
}

static void check_arm(struct checker *k, struct node *arm, bool is_used, bool is_dead) {
    bool was_dead = k->is_dead;
    k->is_dead |= is_dead;
    if (arm && is_used)
        check_any(k, arm);
    else if (arm)
        check_statement(k, arm);
    k->is_dead = was_dead;
}

const struct type *check_if(struct checker *k, struct node *node, bool is_used) {
    struct node *condition = kid(node, 0), *then = kid(node, 1), *otherwise = kid(node, 2);
    check_condition(k, condition);
    if (condition->kind == NODE_COMPTIME && then)
        return check_comptime_if(k, node, is_used);
    check_arm(k, then, is_used && otherwise, condition->is_constant && !condition->number);
    check_arm(k, otherwise, is_used, condition->is_constant && condition->number);
    if (!is_used || !otherwise)
        return &type_void;
    bool changed = k->changed; /* joining the arms widens nothing that lasts */
    const struct type *type = join_arms(k, node, then ? then : condition, otherwise);
    k->changed = changed;
    return type;
}

static const struct type *check_map_loop(struct checker *k, struct node *source) {
    if (source->kind != NODE_MAP || source->kids.len)
        refuse(k, source, "write `for ($kv : @map)` or `for ($i : 0..10)`",
               "A loop goes over a map or a range");
    const struct map *map = use_map(k, source, MAP_ITERATE);
    if (map->keys == KEYLESS)
        refuse(k, source, NULL, "Loop expression expects a map with keys, and %s has none",
               map->name);
    struct field *fields = arena_array(k->arena, struct field, 2);
    fields[0].type = map->key;
    fields[1].type = map_element_type(k, source, map);
    return map->key && fields[1].type ? type_compound(k->arena, TYPE_TUPLE, fields, 2) : NULL;
}

static const struct type *check_range(struct checker *k, struct node *start, struct node *end) {
    const struct type *first = check_value(k, start), *last = check_value(k, end);
    require(k, start, 'i', "The start of a range");
    require(k, end, 'i', "The end of a range");
    bool lossy = false;
    return first && last ? type_join(k->arena, first, last, &lossy) : NULL;
}

static void check_loop_head(struct checker *k, struct node *node) {
    struct node *first = kid(node, 0);
    if (node->kind == NODE_WHILE) {
        check_condition(k, first);
    } else if (node->kind == NODE_UNROLL) {
        check_value(k, first);
        require(k, first, 'I', "The count of unroll");
        if (first->type && (first->number < 1 || first->number > MAX_UNROLL))
            refuse(k, first, "`for ($i : 0..n)` has no such limit",
                   "unroll takes a count from 1 to %d", MAX_UNROLL);
    } else {
        const struct type *type = kid(node, 2) ? check_range(k, kid(node, 1), kid(node, 2))
                                               : check_map_loop(k, kid(node, 1));
        first->variable->is_assigned = true;
        if (type && !widen(k, first, &first->variable->type, type))
            refuse(k, first, NULL, "Type mismatch for %s: the loop gives it %s", first->name,
                   name_of(k, type));
    }
}

void check_loop(struct checker *k, struct node *node) {
    bool is_real = node->kind != NODE_UNROLL;
    struct node *body = vec_last(&node->kids);
    check_loop_head(k, node);
    k->repeat_depth++;
    if ((k->loop_depth += is_real) > MAX_LOOP_DEPTH)
        refuse(k, node, "the kernel allows no more", "Loops are nested more than %d deep",
               MAX_LOOP_DEPTH);
    check_statement(k, body);
    k->loop_depth -= is_real;
    k->repeat_depth--;
    bool never_ends = node->kind == NODE_WHILE && kid(node, 0)->is_constant &&
                      kid(node, 0)->number && !(body->uses & (USES_BREAK | USES_LEAVE));
    if (never_ends && k->is_last_round)
        refuse(k, node, NULL, "This loop never ends");
    if (is_real)
        k->uses = (k->uses & ~USES_BREAK) | USES_LOOP;
}

static void check_function_result(struct checker *k, struct node *node, const struct type *given) {
    const struct type *wanted = check_type(k, k->function->result);
    bool lossy = false;
    if (wanted && given && !type_join(k->arena, wanted, given, &lossy))
        refuse(k, node, NULL, "Function %s is of type %s, and cannot return %s", k->function->name,
               name_of(k, wanted), name_of(k, given));
}

void check_jump(struct checker *k, struct node *node) {
    if (node->kind != NODE_RETURN) {
        if (!k->loop_depth)
            refuse(k, node, NULL, "%s is used outside of a loop",
                   node->kind == NODE_BREAK ? "break" : "continue");
        k->uses |= node->kind == NODE_BREAK ? USES_BREAK : 0;
        return;
    }
    struct node *value = kid(node, 0);
    const struct type *type = value ? check_value(k, value) : &type_void;
    k->uses |= USES_LEAVE;
    if (k->function)
        check_function_result(k, node, type);
    else if (value)
        require(k, value, 'i', "What a probe returns");
}
