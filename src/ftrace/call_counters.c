#include "ftrace/call_counters.h"

#include "bpf/load.h"
#include "sys/closer.h"
#include "sys/file.h"
#include "sys/perf_event.h"
#include "sys/privilege.h"
#include "tracefs/events.h"

#include <sched.h>

enum {
    MAX_TASKS = 65536,
    MAX_SINGLE_PROBES = 4096, /* each takes the kernel tens of milliseconds to remove */
};

/* These are written out, as bpf/kit.h needs BTF and funccount does not. */
#define INSN(...) ((struct bpf_insn){__VA_ARGS__})
#define MOVE(to, from) INSN(BPF_ALU64 | BPF_MOV | BPF_X, to, from)
#define SET(to, n) INSN(BPF_ALU64 | BPF_MOV | BPF_K, to, .imm = (n))
#define CALL(helper) INSN(BPF_JMP | BPF_CALL, .imm = BPF_FUNC_##helper)
#define LOAD_MAP(to, kind, fd) INSN(BPF_LD | BPF_DW | BPF_IMM, to, kind, .imm = (fd)), INSN(0)
/* Puts r0 on the stack as a 32-bit key, and sets the first two arguments of a map helper. */
#define KEY_R0_IN(map)                                                                             \
    INSN(BPF_STX | BPF_W | BPF_MEM, 10, 0, -4), LOAD_MAP(1, BPF_PSEUDO_MAP_FD, map), MOVE(2, 10),  \
        INSN(BPF_ALU64 | BPF_ADD | BPF_K, 2, .imm = -4)
#define RETURN SET(0, 0), INSN(BPF_JMP | BPF_EXIT)
#define RETURN_IF_R0_IS_ZERO INSN(BPF_JMP | BPF_JNE | BPF_K, 0, .off = 2), RETURN

static int create_map(enum bpf_map_type type, uint32_t value_size, uint32_t entries) {
    return kernel_map_create(type, "funccount", sizeof(uint32_t), value_size, entries, 0);
}

static int load_program(enum bpf_prog_type type, enum bpf_attach_type attach_type,
                        const struct bpf_insn *code, size_t count) {
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);
    return bpf_prog_load(type, "funccount", "GPL", code, count, &options);
}

static bool add_attachment(struct call_counters *counters, int link) {
    if (link >= 0)
        vec_push(&counters->attachments, link);
    return link >= 0;
}

static bool refused(struct error *err, const char *action) {
    int cause = errno;
    if (kernel_is_locked_down())
        return fail(err, 0, LOCKDOWN_ADVICE, "cannot %s: the kernel is locked down", action);
    if (cause == EPERM && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return fail(err, 0, NULL, "cannot %s: that needs root, or CAP_BPF and CAP_PERFMON", action);
    return fail(err, cause, NULL, "cannot %s", action);
}

/* The function's index comes as the cookie of its attachment. */
static int load_counter(const struct call_counters *counters, enum bpf_attach_type attach_type) {
    const struct bpf_insn start[] = {
        MOVE(6, 1),
        LOAD_MAP(1, BPF_PSEUDO_MAP_VALUE, counters->is_on),
        INSN(BPF_LDX | BPF_DW | BPF_MEM, 0, 1),
        RETURN_IF_R0_IS_ZERO,
    };
    const struct bpf_insn check_task[] = {
        CALL(get_current_pid_tgid),
        KEY_R0_IN(counters->tasks),
        CALL(map_lookup_elem),
        RETURN_IF_R0_IS_ZERO,
    };
    const struct bpf_insn count[] = {
        MOVE(1, 6),
        CALL(get_attach_cookie),
        KEY_R0_IN(counters->counts),
        CALL(map_lookup_elem),
        RETURN_IF_R0_IS_ZERO,
        SET(1, 1),
        INSN(BPF_STX | BPF_DW | BPF_ATOMIC, 0, 1, .imm = BPF_ADD),
        RETURN,
    };
    struct bpf_insn code[ARRAY_LEN(start) + ARRAY_LEN(check_task) + ARRAY_LEN(count)];
    struct bpf_insn *end = mempcpy(code, start, sizeof(start));
    if (counters->tasks >= 0)
        end = mempcpy(end, check_task, sizeof(check_task));
    end = mempcpy(end, count, sizeof(count));
    return load_program(BPF_PROG_TYPE_KPROBE, attach_type, code, end - code);
}

/* A new task is counted if its parent is. Otherwise its id, which may be a reused one, is dropped.
 */
static int load_task_follower(const struct call_counters *counters, int16_t pid_offset) {
    const struct bpf_insn code[] = {
        MOVE(6, 1),
        CALL(get_current_pid_tgid),
        KEY_R0_IN(counters->tasks),
        CALL(map_lookup_elem),
        MOVE(7, 0),
        INSN(BPF_LDX | BPF_W | BPF_MEM, 0, 6, pid_offset),
        KEY_R0_IN(counters->tasks),
        INSN(BPF_JMP | BPF_JNE | BPF_K, 7, .off = 3),
        CALL(map_delete_elem),
        SET(0, 1), /* 0 would keep the event from other users of perf */
        INSN(BPF_JMP | BPF_EXIT),
        MOVE(3, 2),
        SET(4, BPF_ANY),
        CALL(map_update_elem),
        SET(0, 1),
        INSN(BPF_JMP | BPF_EXIT),
    };
    return load_program(BPF_PROG_TYPE_TRACEPOINT, 0, code, ARRAY_LEN(code));
}

/* A program on a perf event runs on every CPU, whichever the event names. */
static bool attach_to_event(struct call_counters *counters, struct perf_event_attr *attr,
                            int program, uint64_t cookie) {
    int event = perf_event_open(attr, -1, sched_getcpu(), -1, 0);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    bool ok = event >= 0 &&
              add_attachment(counters, bpf_link_create(program, event, BPF_PERF_EVENT, &options));
    close_if_open(event);
    return ok;
}

static bool follow_tasks(struct call_counters *counters, const int_vec *tasks, struct error *err) {
    counters->tasks = create_map(BPF_MAP_TYPE_LRU_HASH, sizeof(*tasks->items), MAX_TASKS);
    vec_each (task, tasks)
        if (bpf_map_update_elem(counters->tasks, task, task, BPF_ANY) != 0)
            return refused(err, "note the tasks to count");
    struct arena arena = {0};
    const struct event_format *format = tracefs_event_format(&arena, "task", "task_newtask", err);
    const struct event_field *pid = format ? event_format_field(format, "pid") : NULL;
    int program = pid ? load_task_follower(counters, (int16_t)pid->offset) : -1;
    bool ok = format &&
              ((program >= 0 &&
                attach_to_event(
                    counters, &(struct perf_event_attr){PERF_TYPE_TRACEPOINT, .config = format->id},
                    program, 0)) ||
               refused(err, "follow new tasks"));
    close_if_open(program);
    arena_free(&arena);
    return ok;
}

static bool attach_at_once(struct call_counters *counters, const string_vec *functions) {
    __u64 *cookies = xcalloc(functions->len, sizeof(*cookies));
    for (size_t i = 0; i < functions->len; i++)
        cookies[i] = i;
    counters->program = load_counter(counters, BPF_TRACE_KPROBE_MULTI);
    LIBBPF_OPTS(
        bpf_link_create_opts, options,
        .kprobe_multi = {.cnt = functions->len, .syms = functions->items, .cookies = cookies});
    bool ok = add_attachment(
        counters, bpf_link_create(counters->program, 0, BPF_TRACE_KPROBE_MULTI, &options));
    free(cookies);
    return ok;
}

static bool attach_one_by_one(struct call_counters *counters, const string_vec *functions,
                              struct error *err) {
    int64_t type;
    if (functions->len > MAX_SINGLE_PROBES)
        return fail(err, 0, "narrow the pattern; a kernel with CONFIG_FPROBE has no such limit",
                    "%zu functions match, and this kernel can count %d", functions->len,
                    MAX_SINGLE_PROBES);
    if (!read_number_at(AT_FDCWD, "/sys/bus/event_source/devices/kprobe/type", &type))
        return fail(err, 0, NULL, "this kernel cannot count calls: it lacks CONFIG_KPROBE_EVENTS");
    close_if_open(counters->program);
    counters->program = load_counter(counters, 0);
    if (counters->program < 0)
        return refused(err, "load the program that counts");
    raise_descriptor_limit();
    size_t failures = 0;
    const char *example = NULL;
    for (size_t i = 0; i < functions->len; i++) {
        struct perf_event_attr attr = {type, .kprobe_func = (uintptr_t)functions->items[i]};
        if (!attach_to_event(counters, &attr, counters->program, i) && !failures++)
            example = functions->items[i];
    }
    if (failures == functions->len)
        return refused(err, "probe any of those functions");
    if (failures)
        notice("%zu functions, such as %s, cannot be probed and are not counted", failures,
               example);
    return true;
}

bool call_counters_open(struct call_counters *counters, const string_vec *functions,
                        const int_vec *tasks, struct error *err) {
    *counters = (struct call_counters){functions->len, -1, -1, -1, -1};
    counters->is_on = create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint64_t), 1);
    counters->counts = create_map(BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(uint64_t), functions->len);
    if (counters->is_on < 0 || counters->counts < 0)
        return refused(err, "make the counters");
    return (!tasks->len || follow_tasks(counters, tasks, err)) &&
           (attach_at_once(counters, functions) || attach_one_by_one(counters, functions, err));
}

bool call_counters_switch(const struct call_counters *counters, bool on, struct error *err) {
    return bpf_map_update_elem(counters->is_on, &(uint32_t){0}, &(uint64_t){on}, BPF_ANY) == 0 ||
           refused(err, "switch the counters");
}

bool call_counters_read(const struct call_counters *counters, uint64_t *totals, struct error *err) {
    int cpus = cpus_possible();
    uint64_t *values = xcalloc(cpus, sizeof(*values));
    bool ok = true;
    for (uint32_t i = 0; ok && i < counters->count; i++) {
        ok = bpf_map_lookup_elem(counters->counts, &i, values) == 0 ||
             refused(err, "read the counters");
        totals[i] = 0;
        for (int cpu = 0; cpu < cpus; cpu++)
            totals[i] += values[cpu];
    }
    free(values);
    return ok;
}

uint64_t call_counters_missed(const struct call_counters *counters) {
    return program_misses(counters->program);
}

void call_counters_close(struct call_counters *counters) {
    if (counters->attachments.len)
        close_in_background(counters->attachments.items, counters->attachments.len);
    vec_free(&counters->attachments);
    int fds[] = {counters->program, counters->counts, counters->is_on, counters->tasks};
    for (size_t i = 0; i < ARRAY_LEN(fds); i++)
        close_if_open(fds[i]);
}
