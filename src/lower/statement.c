/* Blocks, conditionals, variables and assignment. */
#include "lower/lowerer.h"

void give_home(struct lowerer *l, struct variable *variable) {
    if (!variable->type) /* only code that `comptime` dropped mentions it */
        return;
    struct variable_home *home = variable->home = arena_new(l->fn->arena, struct variable_home);
    uint64_t size = type_stored_size(variable->type);
    home->is_in_memory = l->is_roomy || variable->is_addressed || !type_is_scalar(variable->type);
    if (home->is_in_memory)
        home->place = temporary(l, size);
    else
        home->number = ir_variable_new(l->fn, ir_const(l->fn, 0));
    if (home->is_in_memory && variable->is_hoisted)
        zero_memory(l, home->place, size);
}

struct ir_place variable_place(struct lowerer *l, const struct variable *variable) {
    struct ir_place place = variable->home->place;
    return place.base->op == IR_FRAME ? place : scratch_at(l, place.offset);
}

struct value lower_variable(struct lowerer *l, const struct node *node) {
    const struct variable *variable = node->variable;
    if (!variable->home->is_in_memory)
        return scalar_value(variable->type, ir_get(l->fn, variable->home->number));
    struct value value = local_value(variable->type, variable_place(l, variable));
    return type_is_scalar(variable->type) ? scalar_value(variable->type, scalar_of(l, value))
                                          : value;
}

/* Returns the value as it was stored. */
static struct value set_variable(struct lowerer *l, const struct variable *variable,
                                 struct value value) {
    if (variable->is_fixed && type_is_scalar(variable->type))
        value = scalar_value(variable->type,
                             convert_scalar(l, scalar_of(l, value), value.type, variable->type));
    if (variable->home->is_in_memory)
        store_value(l, value, variable->type, variable_place(l, variable));
    else
        ir_set(l->fn, variable->home->number, scalar_of(l, value));
    return value;
}

void lower_let(struct lowerer *l, const struct node *node) {
    const struct variable *variable = kid(node, 0)->variable;
    if (kid(node, 2))
        set_variable(l, variable, lower_node(l, kid(node, 2)));
    else if (variable->type && variable->home->is_in_memory)
        zero_memory(l, variable_place(l, variable), type_stored_size(variable->type));
}

/* `target op= operand`. Gives the old value and the new, if `is_used`. */
static void update(struct lowerer *l, const struct node *node, struct value operand, bool is_used,
                   ir_ref results[2]) {
    const struct node *target = kid(node, 0);
    const struct type *type =
        target->kind == NODE_MAP ? target->map->value : target->variable->type;
    if (target->kind == NODE_VARIABLE) {
        results[0] = lower_variable(l, target).scalar;
        struct value sum = scalar_value(
            &type_int64, lower_arithmetic(l, node->op, scalar_value(type, results[0]), operand));
        results[1] = set_variable(l, target->variable, sum).scalar;
        return;
    }
    operand = hold(l, operand, kid(target, 0));
    struct key key = lower_key(l, target->map, kid(target, 0));
    if (node->op != OP_ADD && node->op != OP_SUB) {
        map_write(
            l, key,
            scalar_value(type, lower_arithmetic(l, node->op, map_read(l, key, type), operand)));
        return;
    }
    ir_ref amount = lower_arithmetic(l, node->op, scalar_value(type, ir_const(l->fn, 0)), operand);
    if (!is_used) {
        map_accumulate(l, key, NULL, IR_ARGS(amount));
        return;
    }
    results[0] = map_fetch_add(l, key, amount);
    results[1] = ir_binary(l->fn, IR_ADD, results[0], amount);
}

struct value lower_step(struct lowerer *l, const struct node *node) {
    ir_ref results[2] = {0};
    bool is_used = node->type->kind != TYPE_VOID;
    update(l, node, scalar_value(&type_uint8, ir_const(l->fn, 1)), is_used, results);
    return is_used ? scalar_value(node->type, results[!node->is_postfix]) : no_value();
}

void lower_assign(struct lowerer *l, const struct node *node) {
    const struct node *target = kid(node, 0), *source = kid(node, 1);
    if (source->type->kind == TYPE_AGGREGATE) {
        lower_aggregation(l, target, node_unwrap(source));
        return;
    }
    struct value value = lower_node(l, source);
    ir_ref unused[2];
    if (node->op) {
        update(l, node, value, false, unused);
    } else if (target && target->kind == NODE_VARIABLE) {
        set_variable(l, target->variable, value);
    } else if (target) {
        value = hold(l, value, kid(target, 0));
        map_write(l, lower_key(l, target->map, kid(target, 0)), value);
    }
}

struct value lower_address_of(struct lowerer *l, const struct node *node) {
    const struct node *operand = kid(node, 0);
    ir_ref pointer = operand->kind == NODE_VARIABLE
                         ? ir_address(l->fn, variable_place(l, operand->variable))
                         : map_find(l, lower_key(l, operand->map, kid(operand, 0)));
    return scalar_value(node->type, ir_number(l->fn, pointer));
}

void lower_statement(struct lowerer *l, const struct node *node) {
    uint32_t stack_used = l->stack_used, scratch_used = l->scratch_used;
    bool may_unwind = l->may_unwind;
    l->may_unwind = false;
    if (node != l->skipped_statement)
        lower_node(l, node);
    else
        l->skipped_statement = NULL;
    l->may_unwind = may_unwind;
    l->stack_used = stack_used;
    l->scratch_used = scratch_used;
}

/* Its memory is given back with the enclosing statement's, as its value may lie there. */
struct value lower_block(struct lowerer *l, const struct node *node) {
    size_t outer_variables = l->fn->variables.len;
    size_t statements = node->kids.len - (node->type->kind != TYPE_VOID);
    for (struct variable *variable = node->variable; variable; variable = variable->next)
        give_home(l, variable);
    for (size_t i = 0; i < statements; i++) {
        l->statement = kid(node, i);
        l->next_statement = kid(node, i + 1);
        lower_statement(l, kid(node, i));
    }
    struct value value =
        statements < node->kids.len ? lower_node(l, kid(node, statements)) : no_value();
    l->fn->variables.len = outer_variables;
    return value;
}

/* Where the arms of a conditional leave its value. */
struct outcome {
    const struct type *type;
    bool is_in_memory;
    size_t variable;
    struct ir_place place;
};

static void set_outcome(struct lowerer *l, const struct outcome *outcome, struct value value) {
    if (outcome->is_in_memory)
        store_value(l, value, outcome->type, outcome->place);
    else if (outcome->type->kind != TYPE_VOID)
        ir_set(l->fn, outcome->variable, scalar_of(l, value));
}

static void lower_arm(struct lowerer *l, const struct outcome *outcome, const struct node *arm) {
    uint32_t stack_used = l->stack_used, scratch_used = l->scratch_used;
    if (arm)
        set_outcome(l, outcome, lower_node(l, arm));
    l->stack_used = stack_used;
    l->scratch_used = scratch_used;
}

struct value lower_if(struct lowerer *l, const struct node *node) {
    const struct node *condition = kid(node, 0);
    struct ir_block *then = ir_block_new(l->fn), *otherwise = ir_block_new(l->fn),
                    *end = ir_block_new(l->fn);
    struct outcome outcome = {node->type,
                              node->type->kind != TYPE_VOID && !type_is_scalar(node->type),
                              ir_variable_new(l->fn, ir_const(l->fn, 0))};
    if (outcome.is_in_memory)
        outcome.place = temporary(l, type_stored_size(node->type));
    if (kid(node, 1)) {
        lower_branch(l, condition, then, otherwise);
    } else {
        struct value value = lower_node(l, condition);
        set_outcome(l, &outcome, value);
        ir_branch(l->fn, IR_NE, scalar_of(l, value), ir_const(l->fn, 0), then, otherwise);
    }
    ir_begin(l->fn, then);
    lower_arm(l, &outcome, condition->is_constant && !condition->number ? NULL : kid(node, 1));
    ir_jump(l->fn, end);
    ir_begin(l->fn, otherwise);
    lower_arm(l, &outcome, condition->is_constant && condition->number ? NULL : kid(node, 2));
    ir_begin(l->fn, end);
    ir_ref scalar = ir_variable_end(l->fn, outcome.variable);
    return outcome.is_in_memory ? local_value(node->type, outcome.place)
                                : scalar_value(node->type, scalar);
}
