/* list, evlist and buildid-list. */
#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"
#include "perf/describe.h"
#include "perf/list.h"

static int run_list(struct arguments *args, struct error *err) {
    struct list_options options = {0};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;) {
        options.only_names |= id == OPTION_OWN;
        options.with_files |= id == 'v';
        ok = id == 'p' ? option_ids(args, &options.pids, err) : id != OPTION_ERROR;
    }
    int status = ok ? list_events(&args->operands, &options, err) : 1;
    vec_free(&options.pids);
    return status;
}

const struct command perf_list_command = {
    .name = "list",
    .summary = "List the events that can be counted and sampled.",
    .usage = "[hw | sw | cache | pmu | tracepoint | sdt | GLOB]...\nsdt [FILE... | -p PID]",
    .options =
        (const struct option_spec[]){
            {'p', "pid", "PID[,PID]", "the USDT probes of these processes and their libraries"},
            {'v', "verbose", NULL, "name the file of each USDT probe"},
            {OPTION_OWN, "raw-dump", NULL, "print only the names, on one line"},
            {0}},
    .options_follow_operands = true,
    .completes = "hw sw cache pmu tracepoint sdt EVENT",
    .run = run_list,
};

static int run_evlist(struct arguments *args, struct error *err) {
    struct reading_options reading = {0};
    enum event_detail detail = EVENT_NAMES;
    for (int id; (id = option_next(args, err)) != OPTION_END;) {
        if (id == 'v' || id == 'F')
            detail = MAX(detail, id == 'v' ? EVENT_ATTRIBUTES : EVENT_RATES);
        else if (!take_reading_option(&reading, id, args, err))
            return 1;
    }
    return refuse_operands(args, err) ? describe_events(&reading, detail, err) : 1;
}

static const struct option_spec evlist_options[] = {
    INPUT_OPTIONS,
    {'F', "freq", NULL, "show how often each was sampled"},
    {'v', "verbose", NULL, "show all their attributes"},
    {0},
};

const struct command perf_evlist_command = {
    .name = "evlist",
    .summary = "List the events of a recording.",
    .usage = "[-i FILE] [-F | -v]",
    .options = evlist_options,
    .run = run_evlist,
};

static int run_buildid_list(struct arguments *args, struct error *err) {
    struct reading_options reading = {0};
    bool only_sampled = false, of_kernel = false;
    for (int id; (id = option_next(args, err)) != OPTION_END;) {
        if (id == 'H' || id == 'k')
            *(id == 'H' ? &only_sampled : &of_kernel) = true;
        else if (!take_reading_option(&reading, id, args, err))
            return 1;
    }
    if (!refuse_operands(args, err))
        return 1;
    return of_kernel ? describe_running_kernel(err) : describe_builds(&reading, only_sampled, err);
}

static const struct option_spec buildid_list_options[] = {
    INPUT_OPTIONS,
    {'H', "with-hits", NULL, "only the files that samples fell in"},
    {'k', "kernel", NULL, "show that of the running kernel"},
    {0},
};

const struct command perf_buildid_list_command = {
    .name = "buildid-list",
    .summary = "List the build ids in a recording, or that of an ELF file.",
    .usage = "[-i FILE] [-H]\n-k",
    .options = buildid_list_options,
    .run = run_buildid_list,
};
