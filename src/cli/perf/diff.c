#include "cli/perf/commands.h"

#include "analyze/comparison.h"
#include "cli/perf/shared_options.h"
#include "perf/diff.h"

#include <stdio.h>

static const struct option_spec options[] = {
    {'c', "compute", "HOW", "delta-abs (the default), delta, ratio or wdiff:W1,W2",
     "delta-abs delta ratio"},
    SORT_OPTION,
    {'o', "order", "N", "rank by the Nth recording's column; 0 is the baseline (default 1)"},
    {'b', "baseline-only", NULL, "leave out what the baseline lacks"},
    {'p', "period", NULL, "add columns of event counts"},
    {'C', "comms", "NAME,...", "only these threads"},
    {'d', "dsos", "NAME,...", "only these programs and libraries"},
    {'S', "symbols", "NAME,...", "only these functions"},
    {OPTION_PERCENT_LIMIT, "percent-limit", "N", "leave out what has less than N% everywhere"},
    {OPTION_TIME, "time", "FROM,UNTIL", "only the samples between two times, or shares: 0%-10%"},
    {OPTION_SYMFS, "symfs", "DIR", "look for the recorded programs below this folder"},
    {'t', "field-separator", "SEP", "put SEP between the columns, and no padding"},
    {'q', "quiet", NULL, "print no headings"},
    {'f', "force", NULL, "has no effect: anyone's recording is read"},
    {0},
};

static bool take_measure(struct diff_options *diff, const char *text, struct error *err) {
    static const char names[][12] = {"delta-abs", "delta", "ratio"};
    for (diff->measure = 0; diff->measure < ARRAY_LEN(names); diff->measure++)
        if (streq(text, names[diff->measure]))
            return true;
    int end = 0;
    sscanf(text, "wdiff:%9ld,%9ld%n", &diff->weights[0], &diff->weights[1], &end);
    return (end && !text[end]) || fail(err, 0, "give delta-abs, delta, ratio or wdiff:W1,W2",
                                       "cannot compare by '%s'", text);
}

static bool take_option(struct diff_options *diff, struct reading_options *reading,
                        struct arena *arena, int id, struct arguments *args, struct error *err) {
    struct table_style *style = &diff->report.style;
    int64_t order = 0;
    switch (id) {
    case 'c':
        return take_measure(diff, args->value, err);
    case 'o':
        if (!option_number(args, 0, MAX_COMPARED - 1, &order, err))
            return false;
        diff->order = order;
        return true;
    case 'b':
        return diff->baseline_only = true;
    case 'p':
        return style->with_period = true;
    case 't':
        return (style->separator = args->value);
    case 'q':
        style->with_titles = false;
        return true;
    default:
        id = id == 'C' ? OPTION_COMMS : id == 'd' ? OPTION_DSOS : id == 'S' ? OPTION_SYMBOLS : id;
        return is_table_option(id) ? take_table_option(&diff->report, arena, id, args, err)
                                   : take_reading_option(reading, id, args, err);
    }
}

static bool take_paths(struct diff_options *diff, const string_vec *operands, struct arena *arena,
                       struct error *err) {
    if (operands->len < 2)
        vec_push_in(arena, &diff->paths, "perf.data.old");
    if (!operands->len)
        vec_push_in(arena, &diff->paths, "perf.data");
    vec_each (path, operands)
        vec_push_in(arena, &diff->paths, *path);
    if (diff->paths.len > MAX_COMPARED)
        return fail(err, 0, NULL, "at most %d recordings can be compared", MAX_COMPARED);
    return diff->order < diff->paths.len ||
           fail(err, 0, "they count from 0", "there is no recording %zu to rank by", diff->order);
}

static int run(struct arguments *args, struct error *err) {
    struct diff_options diff = {.report.style.with_titles = true, .order = 1};
    struct reading_options reading = {.without_unwinding = true};
    struct arena arena = {0};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&diff, &reading, &arena, id, args, err);
    ok = ok && take_paths(&diff, &args->operands, &arena, err);
    int status = ok ? diff_run(&reading, &diff, err) : 1;
    if (err->cause == ENOENT && args->operands.len < 2)
        error_advise(err, "run `trowel record` twice, or name two recordings");
    arena_free(&arena);
    return status;
}

const struct command perf_diff_command = {
    .name = "diff",
    .summary = "Compare recordings function by function.",
    .usage = "[OPTION...] [[BASELINE] FILE...]",
    .details = "The baseline is perf.data.old, and the other recording perf.data, unless named.",
    .options = options,
    .options_follow_operands = true,
    .run = run,
};
