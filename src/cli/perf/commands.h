/* The profiler's commands. */
#pragma once

#include "cli/command.h"

extern const struct command perf_stat_command, perf_record_command, perf_report_command,
    perf_script_command, perf_top_command, perf_trace_command, flame_command, perf_list_command,
    perf_evlist_command, perf_buildid_list_command;
extern const struct command perf_annotate_command, perf_diff_command;
extern const struct command perf_probe_command, perf_buildid_cache_command;
/* All of them, for when the binary is called `perf`. */
extern const struct command perf_command;
extern const struct command timeline_command;
