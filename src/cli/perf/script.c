#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"
#include "perf/sample_lines.h"

enum { OPTION_NS = OPTION_OWN, OPTION_PID, OPTION_TID, OPTION_MAX_STACK, OPTION_SHOW_LOST };

static const struct option_spec options[] = {
    READING_OPTIONS,
    {'F', "fields", "FIELD,...", "what to print; +FIELD and -FIELD change the usual choice"},
    {'G', "hide-call-graph", NULL, "print no stacks"},
    {OPTION_MAX_STACK, "max-stack", "N", "print no more than N frames"},
    {OPTION_NS, "ns", NULL, "print times to the nanosecond"},
    {OPTION_PID, "pid", "PID,...", "only these processes"},
    {OPTION_TID, "tid", "TID,...", "only these threads"},
    {'c', "comms", "NAME,...", "only the threads of these names"},
    {'C', "cpu", "LIST", "only these CPUs"},
    {OPTION_SHOW_LOST, "show-lost-events", NULL, "print a line wherever samples were lost"},
    {0},
};

static bool take_option(struct line_options *lines, struct reading_options *reading,
                        struct arena *arena, int id, struct arguments *args, struct error *err) {
    switch (id) {
    case 'F':
        return line_options_choose(lines, args->value, err);
    case 'G':
        lines->hides_stacks = reading->without_unwinding = true;
        break;
    case OPTION_MAX_STACK:
        return option_number(args, 1, INT32_MAX, &lines->max_stack, err);
    case OPTION_NS:
        lines->nanoseconds = true;
        break;
    case OPTION_PID:
    case OPTION_TID:
        return option_ids(args, id == OPTION_PID ? &lines->pids : &lines->tids, err);
    case 'c':
        option_names(args, arena, &lines->threads);
        break;
    case 'C':
        return cpus_parse(args->value, &lines->cpus, err);
    case OPTION_SHOW_LOST:
        lines->shows_losses = true;
        break;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        lines->with_inlined = id == OPTION_INLINE;
        break;
    case OPTION_HEADER:
    case OPTION_HEADER_ONLY:
        lines->header = true;
        lines->only_header |= id == OPTION_HEADER_ONLY;
        break;
    default:
        return take_reading_option(reading, id, args, err);
    }
    return true;
}

static int run(struct arguments *args, struct error *err) {
    struct line_options lines = {0};
    struct reading_options reading = {0};
    struct arena arena = {0};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&lines, &reading, &arena, id, args, err);
    int status = ok && refuse_operands(args, err) ? sample_lines_print(&reading, &lines, err) : 1;
    vec_free(&lines.pids);
    vec_free(&lines.tids);
    vec_free(&lines.cpus);
    arena_free(&arena);
    return status;
}

const struct command perf_script_command = {
    .name = "script",
    .summary = "Print each sample of a recording.",
    .usage = "[-i FILE] [OPTION...]",
    .details =
        "The fields are comm, pid, tid, cpu, time, period, event, trace, addr, ip, sym, symoff,\n"
        "dso and srcline. A list that starts with hw:, sw: or trace: is for such events only.",
    .options = options,
    .run = run,
};
