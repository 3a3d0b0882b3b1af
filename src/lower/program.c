/* One program: what comes before and after the probe's own code. */
#include "lower/lowerer.h"

#include "arch/registers.h"
#include "base/escape.h"
#include "ir/passes.h"

#include <signal.h>

/* More variables than this would spill past the stack anyway. */
enum { MAX_LEAN_VARIABLES = 48 };

ir_ref point_number(struct lowerer *l) {
    if (is_dispatcher(l->program))
        return dispatched_point(l);
    ir_ref cookie = ir_call(l->fn, BPF_FUNC_get_attach_cookie, IR_ARGS(l->frame.context));
    cookie->stable = true;
    return cookie;
}

/* Jumps to `skip` for a firing that is not the script's business. */
static void filter_firing(struct lowerer *l, struct ir_block *skip) {
    enum provider provider = l->program->variant->provider;
    int pid = l->compiler->options->pid;
    if (provider == PROVIDER_ITER) { /* it is called once more at the end, without an object */
        ir_jump_if(l->fn, IR_EQ, ir_load(l->fn, (struct ir_place){l->frame.context, 8}, 8), 0,
                   skip);
        return;
    }
    ir_jump_if(l->fn, IR_EQ, ir_load(l->fn, CONTROL(l, is_on), 8), 0, skip);
    if (is_dispatcher(l->program))
        filter_syscalls(l, skip);
    bool is_confined = provider_in(provider, IN_KERNEL_CODE)
                           ? !compat_before(l->settings, 24)
                           : provider_in(provider, IN_PERF_EVENTS & ~IN(INTERVAL));
    if (pid && is_confined)
        ir_jump_if(l->fn, IR_NE, current_pid(l), pid, skip);
}

/* Unless hits are to be counted, the word is written once, so CPUs do not fight over it. */
static void note_hit(struct lowerer *l) {
    struct ir_place hits = global(l, l->program->hits);
    struct ir_block *noted = ir_block_new(l->fn);
    if (!l->compiler->options->counts_hits)
        ir_jump_if(l->fn, IR_NE, ir_load(l->fn, hits, 8), 0, noted);
    ir_atomic(l->fn, IR_ATOMIC_ADD, hits, ir_const(l->fn, 1));
    ir_begin(l->fn, noted);
}

static void skip_firing_if(struct lowerer *l, enum ir_cond cond, ir_ref value,
                           struct ir_block *skip) {
    struct ir_block *goes_on = ir_when(l->fn, cond, value, 0);
    ir_atomic(l->fn, IR_ATOMIC_ADD, CONTROL(l, skipped_firings), ir_const(l->fn, 1));
    ir_jump(l->fn, skip);
    ir_begin(l->fn, goes_on);
}

/* Whether the code that follows needs scratch memory is known only afterwards. So a slot is
 * always claimed, and settle_claim takes the claim back. */
static void claim_scratch(struct lowerer *l, struct ir_block *skip) {
    const struct object *object = l->assembly->object;
    if (l->program->kind == PROGRAM_DRIVEN) {
        l->frame.scratch = ir_floating(l->fn, IR_MAP_DATA, MAP_WORKSPACE, 0);
    } else {
        ir_ref claim =
            ir_append(l->fn, IR_CLAIM,
                      IR_ARGS(ir_floating(l->fn, IR_MAP, MAP_SCRATCH, 0), word_buffer(l).base));
        claim->limit = scratch_slot_count(object);
        claim->imm = claim->limit / object->cpu_count;
        skip_firing_if(l, IR_EQ, l->frame.scratch = claim, skip);
    }
    if (l->program->variant->uses & USES_LOOP || l->program->variant->provider == PROVIDER_BENCH)
        zero_memory(l, SCRATCH_CONTROL(l, is_leaving), 16);
}

/* Returns whether there is a slot to give back. */
static bool settle_claim(struct lowerer *l) {
    if (l->frame.scratch->op == IR_CLAIM && !l->needs_scratch)
        l->frame.scratch->replacement = ir_const(l->fn, 1);
    return l->frame.scratch->op == IR_CLAIM && l->needs_scratch;
}

static void release_scratch(struct lowerer *l) {
    if (settle_claim(l)) /* an exchange, so that no store to the slot can come after it */
        ir_atomic(l->fn, IR_EXCHANGE, SCRATCH_CONTROL(l, is_taken), ir_const(l->fn, 0));
}

/* A firing that the predicate turns away claims nothing, unless the predicate itself needs to. */
static void lower_predicate(struct lowerer *l, struct ir_block *skip) {
    struct ir_block *passes = ir_block_new(l->fn);
    l->finish = ir_block_new(l->fn);
    lower_branch(l, l->program->variant->predicate, passes, l->finish);
    ir_begin(l->fn, l->finish);
    release_scratch(l);
    ir_jump(l->fn, skip);
    ir_begin(l->fn, passes);
    if (!l->needs_scratch)
        claim_scratch(l, skip);
}

static void lower_benchmark(struct lowerer *l) {
    ir_ref parameters[2];
    struct frame outer = enter_callback(l, 1, parameters);
    zero_memory(l, SCRATCH_CONTROL(l, is_leaving), 16);
    l->repeated_frame = l->fn;
    lower_statement(l, l->program->variant->body);
    ir_ref callback = leave_callback(l, outer), environment = callback_environment(l);
    ir_call(l->fn, BPF_FUNC_loop,
            IR_ARGS(context_word(l, 8), callback, environment, ir_const(l->fn, 0)));
}

static void lower_action(struct lowerer *l, struct ir_block *skip) {
    const struct variant *variant = l->program->variant;
    claim_scratch(l, skip);
    if (variant->predicate)
        lower_predicate(l, skip);
    l->finish = ir_block_new(l->fn);
    if (variant->provider == PROVIDER_BENCH)
        lower_benchmark(l);
    else
        lower_statement(l, variant->body);
    ir_begin(l->fn, l->finish);
    release_scratch(l);
}

static void lower_guarded_action(struct lowerer *l, struct ir_block *skip) {
    struct ir_block *done = ir_block_new(l->fn);
    struct ir_place guard =
        cpu_global(l, l->assembly->object->cpu_blocks + offsetof(struct cpu_control, in_probe));
    skip_firing_if(l, IR_NE, ir_atomic(l->fn, IR_EXCHANGE, guard, ir_const(l->fn, 1)), skip);
    lower_action(l, done);
    ir_begin(l->fn, done);
    zero_memory(l, guard, 8);
}

static void lower_watch_setter(struct lowerer *l) {
    const struct point *point = first_point(l);
    uint32_t action;
    add_action(l, ACTION_WATCH, &action)->point = point;
    if (point->provider == PROVIDER_WATCHPOINT) { /* the engine ends this once the watch is set */
        ir_atomic(l->fn, IR_ATOMIC_ADD, CONTROL(l, pauses), ir_const(l->fn, 1));
        ir_call(l->fn, BPF_FUNC_send_signal, IR_ARGS(ir_const(l->fn, SIGSTOP)));
    }
    send_word(l, action, context_word(l, arch_calls.arguments[point->watch_argument]));
}

/* A byte for each object lets the engine take the objects a few at a time, and keep up. */
static void pace_iterator(struct lowerer *l) {
    ir_ref file = iterator_file(l);
    ir_call(l->fn, BPF_FUNC_seq_write, IR_ARGS(file, global(l, 0).base, ir_const(l->fn, 1)));
}

ir_ref iterator_file(struct lowerer *l) {
    ir_ref meta = ir_load(l->fn, (struct ir_place){l->frame.context}, 8);
    return ir_load(l->fn, (struct ir_place){meta}, 8);
}

static void lower_function(struct lowerer *l) {
    struct ir_block *skip = ir_block_new(l->fn);
    bool is_driven = l->program->kind == PROGRAM_DRIVEN;
    l->frame.context = ir_param(l->fn, 0);
    l->next_resume = ir_block_new(l->fn);
    if (l->can_yield)
        ir_jump_if(l->fn, IR_NE, context_word(l, 0), 0, l->next_resume);
    if (!is_driven) {
        filter_firing(l, skip);
        note_hit(l);
    }
    if (l->program->variant->provider == PROVIDER_ITER && !first_point(l)->pin)
        pace_iterator(l);
    if (l->program->kind == PROGRAM_WATCH_SETTER)
        lower_watch_setter(l);
    else if (l->assembly->needs_guard && !is_driven)
        lower_guarded_action(l, skip);
    else
        lower_action(l, skip);
    ir_begin(l->fn, l->next_resume);
    ir_begin(l->fn, skip);
    /* A tracepoint's 0 would drop the event for everyone else who records it. */
    ir_return(l->fn, ir_const(l->fn, l->program->kind == PROGRAM_ATTACHED &&
                                         l->program->variant->provider == PROVIDER_TRACEPOINT));
}

static void optimise(struct lowerer *l, struct ir_function *fn, struct strbuf *dump) {
    ir_fold(fn);
    if (!l->is_roomy)
        ir_reuse(fn);
    ir_drop_dead(fn);
    if (dump) {
        strbuf_puts(dump, fn == l->functions.items[0] ? "" : "a callback of ");
        escape_controls(dump, first_point(l)->name, strlen(first_point(l)->name));
        strbuf_puts(dump, ":\n");
        ir_dump(fn, dump);
    }
}

bool lower_program(struct assembly *a, struct program *program, struct lower_options options) {
    const struct variant *variant = program->variant;
    struct arena *arena = &a->compiler->transient;
    bool is_driven = program->kind == PROGRAM_DRIVEN,
         is_benchmark = variant->provider == PROVIDER_BENCH;
    struct lowerer l = {a->compiler, &a->object->settings, a, program,
                        .fn = ir_function_new(arena)};
    l.frame.fn = l.fn;
    l.fn->origin = &program->points.items[0].span;
    l.fn->frame_size = l.stack_used = -FAULT_RECORD;
    l.scratch_used = l.scratch_peak = sizeof(struct scratch_control);
    l.map_writes = arena_array(arena, uint32_t, a->object->kernel_maps.len);
    l.can_yield = is_driven && !is_benchmark && variant->uses & (USES_MAP_COMMAND | USES_LOOP);
    l.is_roomy = options.roomy || l.can_yield || is_benchmark || variant->uses & USES_LOOP ||
                 variant->variable_count > MAX_LEAN_VARIABLES;
    vec_push_in(arena, &l.functions, l.fn);
    lower_function(&l);

    vec_each (fn, &l.functions)
        optimise(&l, *fn, options.ir_dump);
    bool fits = codegen(a->compiler->arena, l.fn, &program->code);
    uint32_t *size = is_driven ? &a->workspace_size : &a->scratch_size;
    *size = MAX(*size, l.needs_scratch ? l.scratch_peak : 0);
    a->straight_output = MAX(a->straight_output, is_driven ? l.output_size : 0);
    arena_free(arena);
    return fits;
}
