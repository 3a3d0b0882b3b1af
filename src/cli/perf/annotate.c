#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"
#include "perf/annotate.h"

enum { OPTION_PERIOD = OPTION_OWN, OPTION_SOURCE, OPTION_NO_SOURCE, OPTION_TUI, OPTION_SKIP };

static const struct option_spec options[] = {
    INPUT_OPTIONS,
    {'s', "symbol", "SYMBOL", "only this function"},
    {'d', "dsos", "NAME,...", "only these programs and libraries"},
    {OPTION_COMMS, "comms", "NAME,...", "only these threads"},
    {OPTION_TIME, "time", "FROM,UNTIL", "only the samples between two times, or shares: 0%-10%"},
    {OPTION_PERCENT_LIMIT, "percent-limit", "N", "leave out functions that have less than N%"},
    {OPTION_STDIO, "stdio", NULL, "print text, even on a terminal"},
    {OPTION_STDIO, "stdio2", NULL, NULL},
    {OPTION_TUI, "tui", NULL, NULL},
    {'l', "print-line", NULL, "rank the source lines first, and name each instruction's"},
    {'P', "full-paths", NULL, "with -l, give whole paths"},
    {'n', "show-nr-samples", NULL, "show sample counts, not shares"},
    {OPTION_PERIOD, "show-total-period", NULL, "show event counts, not shares"},
    {OPTION_SOURCE, "source", NULL, NULL},
    {OPTION_NO_SOURCE, "no-source", NULL, "show instructions alone"},
    {'M', "disassembler-style", "att|intel", "the syntax for x86 (default att)"},
    {'k', "vmlinux", "FILE", "the recorded kernel, for its code and source lines"},
    {OPTION_SYMFS, "symfs", "DIR", "look for programs and their source below this folder"},
    {OPTION_SKIP, "skip-missing", NULL, NULL}, /* as is always done */
    {0},
};

static bool take_style(struct annotation_style *style, int id, const char *value,
                       struct error *err) {
    style->with_lines |= id == 'l';
    style->full_paths |= id == 'P';
    style->with_samples |= id == 'n';
    style->with_period |= id == OPTION_PERIOD;
    if (id == OPTION_SOURCE || id == OPTION_NO_SOURCE)
        style->without_source = id == OPTION_NO_SOURCE;
    if (id != 'M')
        return true;
    style->intel_syntax = streq(value, "intel");
    return style->intel_syntax || streq(value, "att") ||
           fail(err, 0, "give att or intel", "there is no syntax called '%s'", value);
}

static bool take_option(struct annotate_options *annotate, struct report_options *table,
                        struct reading_options *reading, struct arena *arena, int id,
                        struct arguments *args, struct error *err) {
    if (id == 's')
        annotate->symbol = args->value;
    else if (id == 'k')
        reading->vmlinux = args->value;
    else if (id == OPTION_TUI)
        table->as_text = false;
    else if (id == 'd' || is_table_option(id))
        return take_table_option(table, arena, id == 'd' ? OPTION_DSOS : id, args, err);
    return take_reading_option(reading, id, args, err) &&
           take_style(&annotate->style, id, args->value, err);
}

static int run(struct arguments *args, struct error *err) {
    struct annotate_options annotate = {0};
    struct report_options table = {0};
    struct reading_options reading = {.without_unwinding = true};
    struct arena arena = {0};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&annotate, &table, &reading, &arena, id, args, err);
    if (ok && args->operands.len + (annotate.symbol != NULL) > 1)
        ok =
            fail(err, 0, "a recording is named with -i", "%s takes one function", args->invoked_as);
    if (args->operands.len)
        annotate.symbol = args->operands.items[0];
    annotate.filter = table.filter;
    annotate.least_percent = table.style.least_percent;
    /* The browser has neither of these layouts. */
    annotate.as_text = table.as_text || annotate.style.with_lines || annotate.style.with_period;
    int status = ok ? annotate_run(&reading, &annotate, err) : 1;
    arena_free(&arena);
    return status;
}

const struct command perf_annotate_command = {
    .name = "annotate",
    .summary = "Show the samples of a recording by instruction.",
    .usage = "[-i FILE] [OPTION...] [SYMBOL]",
    .details = "Without a function, every one with samples is shown, the busiest first.\n"
               "On a terminal this is a page to browse, in which ? lists the keys.",
    .options = options,
    .options_follow_operands = true,
    .run = run,
};
