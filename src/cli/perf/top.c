#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"
#include "sys/clock.h"

static const struct option_spec options[] = {
    TARGET_OPTIONS,
    {'g', NULL, NULL, "take whole stacks, to show callers and callees"},
    SAMPLING_OPTIONS,
    TABLE_OPTIONS,
    {'d', "delay", "SECS", "the time between refreshes (default 2)"},
    {'z', "zero", NULL, "show only the samples since the last refresh"},
    {'E', "entries", "N", "show N rows"},
    {'K', "hide_kernel_symbols", NULL, "leave out the kernel's functions"},
    {'U', "hide_user_symbols", NULL, "leave out the programs' functions"},
    {OPTION_COMMS, "comms", "NAME,...", "only these threads"},
    {OPTION_DSOS, "dsos", "NAME,...", "only these programs and libraries"},
    {OPTION_SYMBOLS, "symbols", "NAME,...", "only these functions"},
    {0},
};

static bool take_option(struct top_options *top, struct measuring *m, int id,
                        struct arguments *args, struct error *err) {
    int64_t rows = 0;
    switch (id) {
    case 'd':
        return option_seconds(args, &top->refresh_ns, err);
    case 'z':
        top->forgets = true;
        return true;
    case 'E':
        if (!option_number(args, 1, INT32_MAX, &rows, err))
            return false;
        top->report.style.max_rows = rows;
        return true;
    case 'K':
    case 'U':
        *(id == 'K' ? &top->report.filter.no_kernel : &top->report.filter.no_user) = true;
        return true;
    default:
        return is_table_option(id)
                   ? take_table_option(&top->report, &m->events.arena, id, args, err)
                   : take_sampling_option(m, id, args, err);
    }
}

static int run(struct arguments *args, struct error *err) {
    struct measuring m = {.sampling = {.without_idle = true}};
    struct top_options top = {.report.style.graph = {GRAPH_NONE}, .refresh_ns = 2 * NS_PER_SEC};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&top, &m, id, args, err);
    m.sampling.usual_frequency = m.sampling.stacks == STACKS_NONE ? 4000 : 999;
    ok = ok && measuring_finish(&m, args, err);
    int status = ok ? top_run(&m.target, &m.events, &m.sampling, &top, err) : 1;
    measuring_free(&m);
    return status;
}

const struct command perf_top_command = {
    .name = "top",
    .summary = "Show the busiest functions as they run.",
    .usage = "[-p PID] [OPTION...] [-- COMMAND [ARG...]]",
    .details = "On a terminal ? lists the keys, and q ends it.",
    .options = options,
    .run = run,
};
