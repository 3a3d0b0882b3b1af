#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"
#include "sys/clock.h"
#include "trace/trace.h"

enum {
    OPTION_DURATION = OPTION_OWN,
    OPTION_FAILURE,
    OPTION_SYSCALLS,
    OPTION_NO_SYSCALLS,
    OPTION_MAX_EVENTS,
    OPTION_MAX_STACK,
    OPTION_MIN_STACK,
    OPTION_KERNEL_GRAPH,
    OPTION_FILTER_PIDS,
    OPTION_ERRNO_SUMMARY,
    OPTION_COMM,
    OPTION_NO_COMM,
    OPTION_SORT_EVENTS,
    OPTION_NO_INHERIT,
};

static const struct option_spec options[] = {
    {'p', "pid", "PID,...", "trace these processes"},
    {'t', "tid", "TID,...", "trace these threads"},
    {'a', "all-cpus", NULL, "trace the whole system"},
    {'C', "cpu", "LIST", "trace only these CPUs, such as 0,2-3"},
    {'u', "uid", "USER", "trace the processes that a user is running"},
    {OPTION_NO_INHERIT, "no-inherit", NULL, "leave out new threads and children"},
    {OPTION_FILTER_PIDS, "filter-pids", "PID,...", "leave out these processes"},
    {'e', "event", "NAME,...",
     "system calls, globs, tracepoints and probes; !NAME,... leaves calls out", "SYSCALL EVENT"},
    {'e', "expr", "NAME,...", NULL},
    {OPTION_FILTER, "filter", "EXPR", "keep only what matches, of the tracepoints in the last -e"},
    {OPTION_SYSCALLS, "syscalls", NULL, "show system calls even if -e names only events"},
    {OPTION_NO_SYSCALLS, "no-syscalls", NULL, "show only the events of -e"},
    {OPTION_DURATION, "duration", "MS", "only calls that take at least so long"},
    {OPTION_FAILURE, "failure", NULL, "only calls that fail"},
    {OPTION_MAX_EVENTS, "max-events", "N", "stop after N lines"},
    {'D', "delay", "MS", "start so long after the command"},
    {'s', "summary", NULL, "show only counts and times, by thread"},
    {'S', "with-summary", NULL, "show the calls, and then their summary"},
    {OPTION_ERRNO_SUMMARY, "errno-summary", NULL, "count each error in the summary"},
    {'o', "output", "FILE", "write there in place of standard error"},
    {'T', "time", NULL, "count times from boot"},
    {OPTION_COMM, "comm", NULL, NULL},
    {OPTION_NO_COMM, "no-comm", NULL, "leave out the names of threads"},
    {'g', NULL, NULL, "show whole stacks"},
    {OPTION_CALL_GRAPH, "call-graph", "MODE",
     "the same: dwarf[,BYTES] to unwind from so much stack, or fp"},
    {OPTION_MAX_STACK, "max-stack", "N", "show stacks, up to N frames of each"},
    {OPTION_MIN_STACK, "min-stack", "N", "show stacks, and only what has N frames or more"},
    {OPTION_KERNEL_GRAPH, "kernel-syscall-graph", NULL,
     "show the kernel's frames in a call's stack too"},
    {'m', "mmap-pages", "N", "the size of the buffers, in pages or with K, M or G"},
    {OPTION_SORT_EVENTS, "sort-events", NULL, "has no effect: events are always in order"},
    {'i', "input", "FILE", NULL},
    {'f', "force", NULL, NULL},
    {0},
};

static bool take_duration(const struct arguments *args, uint64_t *ns, struct error *err) {
    char *end;
    double ms = strtod(args->value, &end);
    if (end == args->value || *end || !(ms >= 0 && ms < 1e12))
        return fail(err, 0, NULL, "--duration needs milliseconds, such as 0.5, not '%s'",
                    args->value);
    *ns = (uint64_t)(ms * NS_PER_MS);
    return true;
}

static bool take_count(const struct arguments *args, uint64_t *count, struct error *err) {
    int64_t number = 0;
    bool ok = option_number(args, 1, INT64_MAX, &number, err);
    *count = number;
    return ok;
}

static bool take_switch(struct trace_options *trace, int id) {
    trace->with_summary |= id == 's' || id == 'S' || id == OPTION_ERRNO_SUMMARY;
    trace->with_lines |= id == 'S';
    trace->with_errors |= id == OPTION_ERRNO_SUMMARY;
    trace->only_failures |= id == OPTION_FAILURE;
    trace->absolute_times |= id == 'T';
    trace->without_comm |= id == OPTION_NO_COMM;
    trace->kernel_frames |= id == OPTION_KERNEL_GRAPH;
    trace->with_calls |= id == OPTION_SYSCALLS;
    return true;
}

static bool take_option(struct trace_options *trace, struct measuring *m, int id,
                        struct arguments *args, struct error *err) {
    switch (id) {
    case 'e':
        return selection_parse(&trace->selection, trace->table, args->value, &m->events, err);
    case 'i':
        return fail(err, 0, "`trowel script -i FILE` prints the events of one",
                    "trace reads no recordings");
    case OPTION_NO_INHERIT:
        return m->target.no_inherit = true;
    case 'o':
        return (trace->output_path = args->value);
    case 'D':
        return option_milliseconds(args, &m->sampling.delay_ns, err);
    case OPTION_DURATION:
        return take_duration(args, &trace->least_duration_ns, err);
    case OPTION_FILTER_PIDS:
        return option_ids(args, &trace->ignored_pids, err);
    case OPTION_MAX_EVENTS:
        return take_count(args, &trace->most_lines, err);
    case OPTION_MAX_STACK:
    case OPTION_MIN_STACK:
        return take_count(args, id == OPTION_MAX_STACK ? &trace->most_frames : &trace->least_frames,
                          err) &&
               take_sampling_option(m, 'g', args, err);
    default:
        return id == OPTION_ERROR || id == 'a' || id == 'g' || args->value
                   ? take_sampling_option(m, id, args, err)
                   : take_switch(trace, id);
    }
}

static bool choose_what_to_show(struct trace_options *trace, const struct measuring *m,
                                bool no_calls, struct error *err) {
    bool names_calls = trace->selection.has_wanted || trace->selection.has_unwanted;
    trace->with_lines |= !trace->with_summary;
    trace->with_calls = !no_calls && (trace->with_calls || names_calls || !m->events.specs.len);
    return trace->with_calls || m->events.specs.len ||
           fail(err, 0, "name a tracepoint or probe with -e",
                "--no-syscalls leaves nothing to trace");
}

static int run(struct arguments *args, struct error *err) {
    struct measuring m = {.sampling.usual_frequency = 99};
    struct call_table *table = call_table_new();
    struct trace_options trace = {table};
    bool ok = true, no_calls = false;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;) {
        no_calls |= id == OPTION_NO_SYSCALLS;
        ok = take_option(&trace, &m, id, args, err);
    }
    ok = ok && measuring_finish(&m, args, err) && choose_what_to_show(&trace, &m, no_calls, err);
    int status = ok ? trace_run(&m.target, &m.events, &m.sampling, &trace, err) : 1;
    measuring_free(&m);
    vec_free(&trace.ignored_pids);
    call_table_free(table);
    return status;
}

const struct command perf_trace_command = {
    .name = "trace",
    .summary = "Show system calls, tracepoints and probes as they happen.",
    .usage = "[-p PID | -a] [OPTION...] [-- COMMAND [ARG...]]",
    .details = "-e also takes the groups file, string, desc, network and process.",
    .options = options,
    .run = run,
};
