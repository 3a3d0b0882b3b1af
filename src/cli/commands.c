#include "cli/commands.h"

#include "cli/install/commands.h"
#include "cli/perf/commands.h"
#include "cli/script/request.h"

// clang-format off
static const struct command *const subcommands[] = {
    /* The profiler */
    &flame_command,
    &timeline_command,
    &perf_top_command,
    &perf_trace_command,
    &perf_stat_command,
    &perf_record_command,
    &perf_report_command,
    &perf_annotate_command,
    &perf_diff_command,
    &perf_script_command,
    &perf_list_command,
    &perf_evlist_command,
    &perf_probe_command,
    &perf_buildid_list_command,
    &perf_buildid_cache_command,

    /* ftrace */
    &ftrace_command,
    &funcgraph_command,
    &functrace_command,
    &funccount_command,
    &funcslower_command,

    /* File access */
    &files_command,

    /* Metrics */
    &serve_command,

    /* The toolbox */
    &tools_command,

    /* Setting up */
    &doctor_command,
    &links_command,
    &completion_command,
    &manual_command,

    NULL,
};

const struct command *const peer_commands[] = {
    /* The profiler */
    &perf_command,

    /* ftrace */
    &trace_cmd_command,
    &funcgraph_command,
    &functrace_command,
    &funccount_command,
    &funcslower_command,

    /* File access */
    &fatrace_command,

    /* Scripts */
    &bpftrace_command,

    NULL,
};
// clang-format on

const struct command trowel_command = {
    .name = "trowel",
    .summary = "Trace and profile Linux.",
    .usage = "COMMAND [ARG...]\n" SCRIPT_USAGE,
    .details = SCRIPT_EXAMPLES,
    .options = script_options,
    .options_follow_operands = true,
    .run = run_script_command,
    .subcommands = subcommands,
};

const struct command *command_for_program(const char *name) {
    const struct command *peer = command_find(peer_commands, name);
    return peer ? peer : &trowel_command;
}
