#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"
#include "perf/stat.h"

enum {
    OPTION_APPEND = OPTION_OWN,
    OPTION_PER_THREAD,
    OPTION_TIMEOUT,
    OPTION_INTERVAL_COUNT,
    OPTION_NO_BIG_NUM
};

static const struct option_spec options[] = {
    TARGET_OPTIONS,
    {'i', "no-inherit", NULL, "leave out the threads and children that are started later"},
    {'d', "detailed", NULL, "count cache events too; repeat it for more"},
    {'r', "repeat", "N", "run the command N times, and show means and their errors"},
    {'I', "interval-print", "MS", "print the counts of each interval"},
    {OPTION_INTERVAL_COUNT, "interval-count", "N", "stop after N intervals"},
    {OPTION_TIMEOUT, "timeout", "MS", "stop after this long"},
    {'D', "delay", "MS", "begin counting after this long"},
    {'A', "no-aggr", NULL, "a row for each CPU"},
    {OPTION_PER_THREAD, "per-thread", NULL, "a row for each thread"},
    {'x', "field-separator", "SEP", "print CSV"},
    {'j', "json-output", NULL, "print a line of JSON for each count"},
    {'B', "big-num", NULL, "put commas between thousands"},
    {OPTION_NO_BIG_NUM, "no-big-num", NULL, NULL},
    {'o', "output", "FILE", "print there, rather than on stderr"},
    {OPTION_APPEND, "append", NULL, "add to that file"},
    {0},
};

static bool take_option(struct stat_options *stat, struct measuring *m, int id,
                        struct arguments *args, struct error *err) {
    switch (id) {
    case 'i':
        m->target.no_inherit = true;
        break;
    case 'd':
        stat->detail++;
        break;
    case 'r':
        return option_number(args, 1, 1000000, &stat->repeats, err);
    case 'I':
        return option_milliseconds(args, &stat->interval_ns, err);
    case OPTION_INTERVAL_COUNT:
        return option_number(args, 1, INT64_MAX, &stat->interval_count, err);
    case OPTION_TIMEOUT:
        return option_milliseconds(args, &m->target.duration_ns, err);
    case 'D':
        return option_milliseconds(args, &stat->delay_ns, err);
    case 'A':
    case OPTION_PER_THREAD:
        stat->rows = id == 'A' ? STAT_PER_CPU : STAT_PER_THREAD;
        break;
    case 'x':
        stat->separator = streq(args->value, "\\t") ? "\t" : args->value;
        break;
    case 'j':
        stat->json = true;
        break;
    case 'B':
    case OPTION_NO_BIG_NUM:
        stat->group_digits = id == 'B';
        break;
    case 'o':
        stat->path = args->value;
        break;
    case OPTION_APPEND:
        stat->append = true;
        break;
    default:
        return take_target_option(m, id, args, err);
    }
    return true;
}

static bool check(const struct stat_options *stat, const struct target *target, struct error *err) {
    if (stat->repeats > 1 && !target->command)
        return fail(err, 0, NULL, "-r needs a command to repeat");
    if (stat->repeats > 1 && (stat->interval_ns || stat->rows == STAT_PER_THREAD))
        return fail(err, 0, NULL, "-r cannot be given with -I or --per-thread");
    if (stat->interval_count && !stat->interval_ns)
        return fail(err, 0, NULL, "--interval-count needs -I");
    return !(stat->json && stat->separator) || fail(err, 0, NULL, "-j and -x cannot both be given");
}

static int run(struct arguments *args, struct error *err) {
    struct measuring m = {0};
    struct stat_options stat = {.repeats = 1};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&stat, &m, id, args, err);
    stat.cgroups = m.sampling.cgroups;
    ok = ok && measuring_finish(&m, args, err) && check(&stat, &m.target, err);
    int status = ok ? stat_run(&m.target, &m.events, &stat, err) : 1;
    measuring_free(&m);
    return status;
}

const struct command perf_stat_command = {
    .name = "stat",
    .summary = "Count events in a command, in processes or in the whole system.",
    .usage = "[OPTION...] [--] COMMAND [ARG...]\n[OPTION...] -p PID | -a [-- sleep SECONDS]",
    .options = options,
    .run = run,
};
