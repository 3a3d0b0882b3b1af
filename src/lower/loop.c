/* Loops, jumps and yields.
 *
 * A loop's body is a callback, which the verifier accepts however often it runs. But where the
 * engine drives the program and the body sends records, the program returns to the engine at the
 * end of each round, so that no record is lost and a map's commands act in order. */
#include "lower/lowerer.h"

/* What the kernel allows one loop, and what we allow all the `while` loops of a firing. */
enum { MAX_RANGE = 1 << 23, MAX_WHILE_ROUNDS = 1 << 20 };

static void return_number(struct lowerer *l, int64_t number) {
    ir_return(l->fn, ir_const(l->fn, number));
}

void leave(struct lowerer *l) {
    if (!l->frame.is_callback) {
        ir_jump(l->fn, l->finish);
        return;
    }
    ir_store(l->fn, SCRATCH_CONTROL(l, is_leaving), 8, ir_const(l->fn, 1));
    return_number(l, l->fn != l->repeated_frame);
}

void lower_jump(struct lowerer *l, const struct node *node) {
    if (node->kind == NODE_RETURN) {
        ir_ref value = kid(node, 0) ? lower_scalar(l, kid(node, 0)) : NULL;
        if (value && l->program->variant->provider == PROVIDER_TEST)
            ir_store(l->fn, CONTROL(l, result), 8, value);
        leave(l);
    } else if (l->frame.is_callback) {
        return_number(l, node->kind == NODE_BREAK);
    } else {
        ir_jump(l->fn, node->kind == NODE_BREAK ? l->frame.loop->done : l->frame.loop->next);
    }
}

/* Starts a block that the engine can resume at, and returns its number. The entry of the program
 * leads here through a chain of tests, of which this adds one. */
static int resume_point(struct lowerer *l) {
    struct ir_block *resumed = ir_block_new(l->fn), *test = l->next_resume;
    ir_jump(l->fn, resumed);
    ir_begin(l->fn, test);
    l->next_resume = ir_block_new(l->fn);
    ir_branch(l->fn, IR_EQ, context_word(l, 0), ir_const(l->fn, ++l->resume_count), resumed,
              l->next_resume);
    ir_begin(l->fn, resumed);
    return l->resume_count;
}

void yield(struct lowerer *l) {
    if (!l->can_yield)
        return;
    return_number(l, l->resume_count + 1);
    resume_point(l);
}

ir_ref callback_environment(struct lowerer *l) {
    if (l->frame.is_callback)
        return l->frame.environment;
    struct ir_place environment = {ir_floating(l->fn, IR_FRAME, 0, ENVIRONMENT)};
    l->fn->frame_size = MAX(l->fn->frame_size, -ENVIRONMENT);
    ir_store(l->fn, environment, 8, scratch_at(l, 0).base);
    ir_store(l->fn, ir_place_at(environment, 8), 8, l->frame.context);
    return environment.base;
}

struct frame enter_callback(struct lowerer *l, int environment, ir_ref *parameters) {
    struct frame outer = l->frame;
    struct ir_function *fn = ir_function_new(l->fn->arena);
    fn->origin = l->fn->origin;
    fn->frame_size = -FAULT_RECORD;
    vec_push_in(fn->arena, &l->functions, fn);
    l->frame = (struct frame){l->fn = fn, .is_callback = true};
    for (int i = 0; i <= environment; i++)
        parameters[i] = ir_param(fn, i);
    if (environment < 0)
        return outer;
    struct ir_place shared = {l->frame.environment = parameters[environment]};
    l->frame.scratch = ir_is_floating(outer.scratch) ? outer.scratch : ir_load(fn, shared, 8);
    l->frame.context = ir_load(fn, ir_place_at(shared, 8), 8);
    return outer;
}

ir_ref leave_callback(struct lowerer *l, struct frame outer) {
    return_number(l, 0);
    ir_ref address = ir_floating(l->fn, IR_CALLBACK, (int64_t)l->functions.len, 0);
    address->callee = l->fn;
    l->size += l->fn->value_count;
    l->frame = outer;
    l->fn = outer.fn;
    return address;
}

/* A loop's state in scratch memory, by offset, since each frame has its own pointer to that. */
struct loop_state {
    const struct node *node;
    uint32_t next, count; /* of a range */
};

/* Sets the variable of a range for one round. */
static void step_range(struct lowerer *l, const struct loop_state *state) {
    ir_ref value = ir_load(l->fn, scratch_at(l, state->next), 8);
    ir_store(l->fn, variable_place(l, kid(state->node, 0)->variable), 8, value);
    ir_store(l->fn, scratch_at(l, state->next), 8, ir_binary_imm(l->fn, IR_ADD, value, 1));
}

static void start_range(struct lowerer *l, struct loop_state *state) {
    const struct node *node = state->node;
    state->next = scratch_temporary(l, 8).offset;
    state->count = scratch_temporary(l, 8).offset;
    lower_into(l, kid(node, 1), &type_int64, scratch_at(l, state->next));
    ir_ref end = lower_scalar(l, kid(node, 2)),
           start = ir_load(l->fn, scratch_at(l, state->next), 8);
    bool lossy = false,
         is_signed =
             type_join(l->fn->arena, kid(node, 1)->type, kid(node, 2)->type, &lossy)->is_signed;
    ir_ref count = ir_select(l->fn, is_signed ? IR_SLT : IR_LT, start, end,
                             ir_binary(l->fn, IR_SUB, end, start), ir_const(l->fn, 0));
    ir_store(l->fn, scratch_at(l, state->count), 8, count);
}

/* Jumps to `done` when the condition fails, or the firing has gone round too often. */
static void test_while(struct lowerer *l, const struct node *node, struct ir_block *done) {
    struct ir_block *holds = ir_block_new(l->fn);
    lower_branch(l, kid(node, 0), holds, done);
    ir_begin(l->fn, holds);
    ir_ref rounds =
        ir_binary_imm(l->fn, IR_ADD, ir_load(l->fn, SCRATCH_CONTROL(l, iterations), 8), 1);
    ir_store(l->fn, SCRATCH_CONTROL(l, iterations), 8, rounds);
    struct ir_block *within = ir_when(l->fn, IR_GT, rounds, MAX_WHILE_ROUNDS);
    fault(l, "This loop was stopped: the `while` loops of one firing may go round 1048576 times.",
          NULL, NULL, NULL);
    ir_jump(l->fn, done);
    ir_begin(l->fn, within);
}

static void set_element(struct lowerer *l, const struct node *node, struct ir_place key,
                        struct ir_place value) {
    const struct variable *variable = kid(node, 0)->variable;
    const struct map *map = kid(node, 1)->map;
    struct ir_place to = variable_place(l, variable);
    struct value element = map->value->kind == TYPE_AGGREGATE
                               ? scalar_value(&type_int64, aggregate_value(l, map->value, value))
                               : local_value(map->value, value);
    store_value(l, element, variable->type->fields[1].type,
                ir_place_at(to, type_field_offset(variable->type, 1)));
    store_value(l, local_value(map->key, key), variable->type->fields[0].type, to);
}

static bool is_over_map(const struct node *node) {
    return node->kind == NODE_FOR && !kid(node, 2);
}

static ir_ref build_callback(struct lowerer *l, const struct loop_state *state) {
    const struct node *node = state->node;
    ir_ref parameters[4];
    struct frame outer = enter_callback(l, is_over_map(node) ? 3 : 1, parameters);
    struct ir_block *done = ir_block_new(l->fn);
    if (node->kind == NODE_WHILE)
        test_while(l, node, done);
    else if (is_over_map(node))
        set_element(l, node, (struct ir_place){parameters[1]}, (struct ir_place){parameters[2]});
    else
        step_range(l, state);
    lower_statement(l, vec_last(&node->kids));
    return_number(l, 0);
    ir_begin(l->fn, done);
    return_number(l, 1);
    return leave_callback(l, outer);
}

static ir_ref round_count(struct lowerer *l, const struct loop_state *state) {
    if (state->node->kind == NODE_WHILE)
        return ir_const(l->fn, MAX_RANGE);
    return ir_load(l->fn, scratch_at(l, state->count), 8);
}

static void lower_as_callback(struct lowerer *l, const struct loop_state *state) {
    const struct node *node = state->node;
    ir_ref callback = build_callback(l, state), environment = callback_environment(l),
           zero = ir_const(l->fn, 0);
    if (is_over_map(node)) {
        ir_ref map = ir_floating(l->fn, IR_MAP, kid(node, 1)->map->layout->copies[0], 0);
        ir_call(l->fn, BPF_FUNC_for_each_map_elem, IR_ARGS(map, callback, environment, zero));
    } else {
        ir_ref rounds =
            ir_bound(ir_call(l->fn, BPF_FUNC_loop,
                             IR_ARGS(round_count(l, state), callback, environment, zero)),
                     1, MAX_RANGE);
        struct ir_block *complete =
            ir_when(l->fn, IR_EQ, ir_extend(l->fn, rounds, 32, false), MAX_RANGE);
        ir_jump_if(l->fn, IR_LE, round_count(l, state), MAX_RANGE, complete);
        fault(l, "This loop was stopped: the kernel allows 8388608 rounds.", NULL, NULL, NULL);
        ir_begin(l->fn, complete);
    }
    if (!(node->uses & USES_LEAVE))
        return;
    struct ir_block *stays =
        ir_when(l->fn, IR_NE, ir_load(l->fn, SCRATCH_CONTROL(l, is_leaving), 8), 0);
    leave(l);
    ir_begin(l->fn, stays);
}

/* The engine answers in the workspace: whether there is another key, and then that key. */
static void next_element(struct lowerer *l, const struct node *node, struct ir_place answer,
                         const struct loop_targets *targets) {
    struct key key = {kid(node, 1)->map->layout, ir_place_at(answer, 8)};
    ir_jump_if(l->fn, IR_EQ, ir_load(l->fn, answer, 8), 0, targets->done);
    ir_ref element = map_find(l, key);
    ir_jump_if(l->fn, IR_EQ, element, 0, targets->next);
    set_element(l, node, key.place, (struct ir_place){element});
}

static void lower_by_yielding(struct lowerer *l, const struct loop_state *state) {
    const struct node *node = state->node;
    struct loop_targets targets = {ir_block_new(l->fn), ir_block_new(l->fn)};
    struct ir_place answer = {0};
    uint32_t ask = 0;
    if (is_over_map(node)) {
        const struct map_layout *map = kid(node, 1)->map->layout;
        answer = scratch_temporary(l, 8 + map->key_size);
        struct action *action = add_action(l, ACTION_NEXT_KEY, &ask);
        action->map = map;
        action->offset = answer.offset;
        send_word(l, ask, ir_const(l->fn, true));
        return_number(l, l->resume_count + 1);
    }
    int head = resume_point(l);
    if (node->kind == NODE_WHILE) {
        test_while(l, node, targets.done);
    } else if (is_over_map(node)) {
        next_element(l, node, answer, &targets);
    } else {
        ir_ref left = ir_load(l->fn, scratch_at(l, state->count), 8);
        ir_jump_if(l->fn, IR_EQ, left, 0, targets.done);
        ir_store(l->fn, scratch_at(l, state->count), 8, ir_binary_imm(l->fn, IR_SUB, left, 1));
        step_range(l, state);
    }
    const struct loop_targets *outer = l->frame.loop;
    l->frame.loop = &targets;
    lower_statement(l, vec_last(&node->kids));
    l->frame.loop = outer;
    ir_begin(l->fn, targets.next);
    if (is_over_map(node))
        send_word(l, ask, ir_const(l->fn, false));
    return_number(l, head);
    ir_begin(l->fn, targets.done);
}

void lower_loop(struct lowerer *l, const struct node *node) {
    if (node->kind == NODE_UNROLL) {
        for (uint64_t round = 0; round < kid(node, 0)->number; round++)
            lower_statement(l, kid(node, 1));
        return;
    }
    struct loop_state state = {node};
    if (node->kind == NODE_FOR)
        give_home(l, kid(node, 0)->variable);
    if (node->kind == NODE_FOR && !is_over_map(node))
        start_range(l, &state);
    if (l->can_yield && node->uses & (USES_OUTPUT | USES_MAP_COMMAND))
        lower_by_yielding(l, &state);
    else
        lower_as_callback(l, &state);
}
