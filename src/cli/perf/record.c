#include "cli/perf/commands.h"

#include "base/text.h"
#include "cli/perf/shared_options.h"
#include "perf/record.h"
#include "sys/clock.h"

enum { OPTION_SAMPLE_CPU = OPTION_OWN, OPTION_SWITCH_OUTPUT, OPTION_OVERWRITE };

static const struct option_spec options[] = {
    TARGET_OPTIONS,
    {'i', "no-inherit", NULL, "leave out the threads and children that are started later"},
    {'g', NULL, NULL, "record whole stacks, with or without frame pointers"},
    SAMPLING_OPTIONS,
    {OPTION_OFF_CPU, "off-cpu", NULL, "also record where threads wait, and for how long"},
    {'d', "data", NULL, "record the address that each event concerns"},
    {OPTION_SAMPLE_CPU, "sample-cpu", NULL, "record each sample's CPU"},
    {'T', "timestamp", NULL, NULL},        /* every sample has its time */
    {'R', "raw-samples", NULL, NULL},      /* and that of a tracepoint its fields */
    {'N', "no-buildid-cache", NULL, NULL}, /* nothing is ever cached */
    {'k', "clockid", "CLOCK", "take times from mono, raw, real, boot or tai",
     "mono raw real boot tai"},
    {'D', "delay", "MS", "begin recording after this long"},
    {'o', "output", "FILE", "where to record (default perf.data); - is standard output"},
    {'z', "compression-level", "[=N]", "compress with zstd, at a level from 1 to 22"},
    {OPTION_SWITCH_OUTPUT, "switch-output", "[=WHEN]",
     "begin a new file on SIGUSR2, at a size (100M) or after a time (30s)"},
    {OPTION_OVERWRITE, "overwrite", NULL,
     "keep only the last samples: 4 MB, or as much as -m says"},
    {'q', "quiet", NULL, "do not say what was written"},
    {0},
};

static bool take_clock(struct sampling *sampling, const char *name, struct error *err) {
    static const struct {
        char name[16], alias[8];
        int id;
    } clocks[] = {{"monotonic", "mono", CLOCK_MONOTONIC},
                  {"monotonic_raw", "raw", CLOCK_MONOTONIC_RAW},
                  {"realtime", "real", CLOCK_REALTIME},
                  {"boottime", "boot", CLOCK_BOOTTIME},
                  {"tai", "tai", CLOCK_TAI}};
    const char *bare = strncasecmp(name, "CLOCK_", 6) == 0 ? name + 6 : name;
    int64_t number = -1;
    parse_i64(name, 10, &number);
    for (size_t i = 0; i < ARRAY_LEN(clocks); i++) {
        if (!strcasecmp(bare, clocks[i].name) || !strcasecmp(bare, clocks[i].alias) ||
            (strchr("0123456789", *name) && *name && number == clocks[i].id)) {
            sampling->clock = clocks[i].id;
            return sampling->has_clock = true;
        }
    }
    return fail(err, 0, "the clocks are mono, raw, real, boot and tai", "there is no clock '%s'",
                name);
}

static bool take_switch(struct record_options *record, const char *when, struct error *err) {
    static const uint64_t worths[] = {NS_PER_SEC, 60 * NS_PER_SEC, 3600 * NS_PER_SEC,
                                      86400 * NS_PER_SEC};
    record->switch_on_signal = true;
    return !when || streq(when, "signal") || parse_size(when, &record->switch_size) ||
           parse_with_unit(when, "smhd", worths, &record->switch_ns) ||
           fail(err, 0, "give signal, a size such as 100M, or a time such as 30s",
                "cannot switch output at '%s'", when);
}

static bool take_option(struct record_options *record, struct measuring *m, int id,
                        struct arguments *args, struct error *err) {
    switch (id) {
    case 'i':
        m->target.no_inherit = true;
        break;
    case OPTION_OFF_CPU:
        m->sampling.states = ON_AND_OFF_CPU;
        return take_sampling_option(m, 'g', args, err);
    case 'd':
        m->sampling.with_address = true;
        break;
    case OPTION_SAMPLE_CPU:
        m->sampling.with_cpu = true;
        break;
    case 'T':
    case 'R':
    case 'N':
        break;
    case 'k':
        return take_clock(&m->sampling, args->value, err);
    case 'D':
        return option_milliseconds(args, &m->sampling.delay_ns, err);
    case 'o':
        record->path = args->value;
        break;
    case 'z':
        record->compression = 1;
        return !args->value || option_number(args, 0, 22, &record->compression, err);
    case OPTION_SWITCH_OUTPUT:
        return take_switch(record, args->value, err);
    case OPTION_OVERWRITE:
        record->overwrite = true;
        break;
    case 'q':
        record->quiet = true;
        break;
    default:
        return take_sampling_option(m, id, args, err);
    }
    return true;
}

static int run(struct arguments *args, struct error *err) {
    struct measuring m = {.sampling.usual_frequency = 4000};
    struct record_options record = {"perf.data"};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&record, &m, id, args, err);
    ok = ok && measuring_finish(&m, args, err);
    int status = ok ? record_run(&m.target, &m.events, &m.sampling, &record, err) : 1;
    measuring_free(&m);
    return status;
}

const struct command perf_record_command = {
    .name = "record",
    .summary = "Sample a command, processes or the whole system into perf.data.",
    .usage = "[OPTION...] [--] COMMAND [ARG...]\n[OPTION...] -p PID | -a [-- sleep SECONDS]",
    .options = options,
    .run = run,
};
