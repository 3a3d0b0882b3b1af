/* Function calls in the layouts of the kernel's own `trace` file, which perf-tools show. */
#pragma once

#include "format/tracedat/merge.h"

struct function_lines_options {
    bool with_times, with_tasks, without_durations, name_closing_braces;
    bool with_switches;   /* marks where another task takes over a CPU */
    uint64_t slower_than; /* leaves out the faster calls */
};

struct function_lines;

NEVER_NULL struct function_lines *function_lines_new(struct tracing_data *data,
                                                     const struct function_lines_options *options,
                                                     struct strbuf *out);
void function_lines_free(struct function_lines *lines);
/* Appends the column headings of a graph, or of plain calls. */
void function_lines_add_headings(struct function_lines *lines, bool of_graph);
/* Appends the event that `merge` has just returned, if it is a call or a return. */
void function_lines_add(struct function_lines *lines, struct merge *merge,
                        const struct trace_event *event);
