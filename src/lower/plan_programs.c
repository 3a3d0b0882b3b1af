/* Decides which programs there are, and how each is run. */
#include "lower/lowerer.h"

#include "arch/constants.h"

enum {
    /* Attaching this many system calls one by one costs more than one dispatcher does. */
    LEAST_DISPATCHED = 16,
    MOST_DISPATCHERS = 8,
    LEAST_DRIVEN_PERIOD = 1000000,
};

bool runs_while_tracing(const struct program *program) {
    return program->variant->provider > PROVIDER_END;
}

bool is_sampler(const struct program *program) {
    return program->kind == PROGRAM_ATTACHED &&
           provider_in(program->variant->provider, IN_SAMPLERS);
}

/* The engine runs an interval itself, so that print and clear act in program order, unless the
 * interval wants to see what it interrupted. */
static bool is_driven(const struct variant *variant) {
    const struct point *point = &variant->points.items[0];
    if (variant->provider != PROVIDER_INTERVAL)
        return provider_in(variant->provider, IN_TRACER);
    if (variant->uses & (USES_REGISTERS | USES_KSTACK | USES_CONTEXT))
        return false;
    bool is_rapid =
        point->is_frequency ? point->period > 1000 : point->period < LEAST_DRIVEN_PERIOD;
    return variant->uses & USES_MAP_COMMAND || !(variant->uses & USES_TASK || is_rapid);
}

/* The pid with which a predicate begins by comparing `pid`, or 0. No other process matters then. */
static int demanded_pid(const struct node *test) {
    if (!test || (test = node_unwrap(test))->kind != NODE_BINARY)
        return 0;
    if (test->op == OP_AND)
        return demanded_pid(kid(test, 0));
    for (size_t i = 0; i < 2 && test->op == OP_EQ; i++) {
        const struct node *id = node_unwrap(kid(test, i)), *other = kid(test, !i);
        if (node_is_builtin(id, "pid") && !id->index && other->is_constant &&
            other->number <= INT32_MAX)
            return (int)other->number;
    }
    return 0;
}

int syscall_of(const struct point *point, enum program_kind kind) {
    const char *prefix = kind == PROGRAM_SYSCALL_ENTRY ? "sys_enter_" : "sys_exit_";
    bool fits = point->provider == PROVIDER_TRACEPOINT && streq(point->target, "syscalls") &&
                starts_with(point->function, prefix);
    return fits ? syscall_number(point->function + strlen(prefix)) : -1;
}

/* All probes of one direction are dispatched or none is, which keeps them in source order. */
static bool should_dispatch(const struct assembly *a, const struct checked_script *script,
                            enum program_kind kind) {
    size_t points = 0, programs = 0;
    vec_each (variant, &script->variants) {
        size_t before = points;
        vec_each (point, &(*variant)->points)
            points += syscall_of(point, kind) >= 0;
        if (points > before && (*variant)->uses & (USES_KSTACK | USES_REGISTERS))
            return false;
        programs += points > before;
    }
    return a->object->settings.fast_paths && points >= LEAST_DISPATCHED &&
           programs <= MOST_DISPATCHERS && kernel_btf_exists(a->compiler->host->btf);
}

static void add_program(struct assembly *a, struct program program) {
    struct compiler *c = a->compiler;
    if (!program.points.len)
        return;
    program.only_pid = demanded_pid(program.variant->predicate);
    program.hits = reserve_globals(a, 8);
    vec_push_in(c->arena, &a->object->programs, program);
    if (a->object->programs.len > c->settings.max_bpf_progs)
        compile_error(c, program.points.items[0].span,
                      "narrow the wildcard, or raise BPFTRACE_MAX_BPF_PROGS",
                      "The script needs more than %lu BPF programs", c->settings.max_bpf_progs);
}

/* The engine's own ring buffer and maps take these locks too. */
static bool is_lock_function(const struct point *point) {
    return provider_in(point->provider, IN_KERNEL_CODE) &&
           (strstr(point->function, "spin_lock") || strstr(point->function, "spin_unlock") ||
            starts_with(point->function, "contention_"));
}

static void add_programs(struct assembly *a, const struct variant *variant,
                         const bool dispatches[2]) {
    struct program plain = {is_driven(variant) ? PROGRAM_DRIVEN : PROGRAM_ATTACHED, variant};
    struct program dispatchers[2] = {{PROGRAM_SYSCALL_ENTRY, variant},
                                     {PROGRAM_SYSCALL_EXIT, variant}};
    vec_each (point, &variant->points) {
        struct program *program = &plain;
        for (int i = 0; i < 2; i++)
            if (dispatches[i] && syscall_of(point, dispatchers[i].kind) >= 0)
                program = &dispatchers[i];
        vec_push_in(a->compiler->arena, &program->points, *point);
        a->object->point_count += !point->is_extra_site;
        a->needs_guard |= is_lock_function(point);
    }
    add_program(a, plain);
    add_program(a, dispatchers[0]);
    add_program(a, dispatchers[1]);
    if (provider_in(variant->provider, IN_WATCHPOINTS) && variant->points.items[0].function[0])
        add_program(a, (struct program){PROGRAM_WATCH_SETTER, variant, variant->points});
}

/* A raw tracepoint is cheaper. It has no cookie, and would lose its place among other probes. */
static bool may_be_raw(const struct program *program) {
    const struct point *point = &program->points.items[0];
    return point->provider == PROVIDER_TRACEPOINT && program->points.len == 1 &&
           !program->is_shared && !streq(point->target, "syscalls") &&
           !(program->variant->uses & (USES_CONTEXT | USES_KSTACK));
}

static void find_shared_points(struct assembly *a) {
    struct hashmap users = {.arena = a->compiler->arena};
    vec_each (program, &a->object->programs)
        vec_each (point, &program->points)
            hashmap_entry(&users, point->name, strlen(point->name))->number++;
    vec_each (program, &a->object->programs) {
        vec_each (point, &program->points)
            program->is_shared |=
                hashmap_find(&users, point->name, strlen(point->name))->number > 1;
        program->may_be_raw = a->object->settings.fast_paths && may_be_raw(program);
    }
}

void plan_programs(struct assembly *a, const struct checked_script *script) {
    bool dispatches[2] = {should_dispatch(a, script, PROGRAM_SYSCALL_ENTRY),
                          should_dispatch(a, script, PROGRAM_SYSCALL_EXIT)};
    vec_each (variant, &script->variants)
        add_programs(a, *variant, dispatches);
    find_shared_points(a);
}
