#include "cli/perf/commands.h"

#include "base/version.h"

#include <stdio.h>

static int print_version(struct arguments *args, struct error *err) {
    if (option_next(args, err) != OPTION_END)
        return 1;
    puts("perf version " TROWEL_VERSION " (trowel)");
    return 0;
}

static const struct command version_command = {
    .name = "version", .summary = "Print the version.", .usage = "", .run = print_version};
static const struct command version_flag = {
    .name = "--version", .summary = "The same.", .usage = "", .run = print_version};

static const struct command *const subcommands[] = {
    &perf_stat_command,
    &perf_record_command,
    &perf_report_command,
    &perf_annotate_command,
    &perf_diff_command,
    &perf_script_command,
    &perf_top_command,
    &perf_trace_command,
    &flame_command,
    &perf_list_command,
    &perf_evlist_command,
    &perf_probe_command,
    &perf_buildid_list_command,
    &perf_buildid_cache_command,
    &version_command,
    &version_flag,
    NULL,
};

const struct command perf_command = {
    .name = "perf",
    .summary = "Count and sample events, and show where the time goes.",
    .usage = "COMMAND [ARG...]",
    .subcommands = subcommands,
};
