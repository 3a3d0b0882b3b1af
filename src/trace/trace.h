/* `trowel trace`: system calls and events as they happen. */
#pragma once

#include "perf/sampling.h"
#include "perf/target.h"
#include "trace/selection.h"

struct trace_options {
    const struct call_table *table;
    struct selection selection;
    bool with_calls;
    const char *output_path; /* or NULL for stderr */
    bool with_lines, with_summary, with_errors;
    bool only_failures, absolute_times, without_comm, kernel_frames;
    uint64_t least_duration_ns;
    uint64_t most_lines, most_frames, least_frames; /* or 0 */
    int_vec ignored_pids;
};

/* Returns the exit status: the command's, if there is one. */
int trace_run(const struct target *target, struct event_list *events, struct sampling *sampling,
              const struct trace_options *options, struct error *err);
