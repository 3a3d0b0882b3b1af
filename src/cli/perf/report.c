#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"

enum { OPTION_SHOW_PERIOD = OPTION_OWN, OPTION_TUI };

static const struct option_spec options[] = {
    READING_OPTIONS,
    TABLE_OPTIONS,
    {OPTION_TUI, "tui", NULL, NULL},
    {'g', "call-graph", "[=STYLE]", "none|graph|fractal|flat|folded, least %, caller|callee",
     "none graph fractal flat folded"},
    {'G', "inverted", NULL, "the same as -g caller"},
    {'n', "show-nr-samples", NULL, "add a column of sample counts"},
    {OPTION_SHOW_PERIOD, "show-total-period", NULL, "add a column of event counts"},
    {'c', "comms", "NAME,...", "only these threads"},
    {'d', "dsos", "NAME,...", "only these programs and libraries"},
    {'S', "symbols", "NAME,...", "only these functions"},
    {'t', "field-separator", "SEP", "put SEP between the columns, and no padding"},
    {'q', "quiet", NULL, "print no headings"},
    {0},
};

static bool take_option(struct report_options *report, struct reading_options *reading,
                        struct arena *arena, int id, struct arguments *args, struct error *err) {
    switch (id) {
    case 'g':
        if (!args->value && *args->next && **args->next != '-') /* as in `-g none` */
            args->value = *args->next++;
        return !args->value || graph_style_parse(args->value, &report->style.graph, err);
    case 'G':
        report->style.graph.order = ORDER_CALLER;
        break;
    case 'n':
        report->style.with_samples = true;
        break;
    case OPTION_SHOW_PERIOD:
        report->style.with_period = true;
        break;
    case 'c':
    case 'd':
    case 'S':
        return take_table_option(report, arena,
                                 id == 'c'   ? OPTION_COMMS
                                 : id == 'd' ? OPTION_DSOS
                                             : OPTION_SYMBOLS,
                                 args, err);
    case 't':
        report->style.separator = args->value;
        break;
    case 'q':
        report->style.with_titles = false;
        break;
    case OPTION_TUI:
        report->as_text = false;
        break;
    case OPTION_HEADER:
    case OPTION_HEADER_ONLY:
        report->header = true;
        report->only_header |= id == OPTION_HEADER_ONLY;
        break;
    default:
        return is_table_option(id) ? take_table_option(report, arena, id, args, err)
                                   : take_reading_option(reading, id, args, err);
    }
    return true;
}

static int run(struct arguments *args, struct error *err) {
    struct report_options report = {.style = {.with_titles = true, .graph = USUAL_GRAPH_STYLE}};
    struct reading_options reading = {0};
    struct arena arena = {0};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&report, &reading, &arena, id, args, err);
    /* The browser has none of these layouts. */
    const struct table_style *style = &report.style;
    report.as_text |= style->separator || style->with_period || !style->with_titles ||
                      style->graph.shape > GRAPH_TREE;
    int status = ok && refuse_operands(args, err) ? report_run(&reading, &report, err) : 1;
    arena_free(&arena);
    return status;
}

const struct command perf_report_command = {
    .name = "report",
    .summary = "Show where the samples of a recording fell.",
    .usage = "[-i FILE] [OPTION...]",
    .details = "On a terminal this is a table to browse, in which ? lists the keys.",
    .options = options,
    .run = run,
};
