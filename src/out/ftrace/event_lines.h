/* One line for each event, as `trace-cmd report` prints it. */
#pragma once

#include "format/tracedat/merge.h"

#include <regex.h>

struct event_lines_options {
    bool latency_layout, nine_decimals, time_differences, wakeup_latency;
    bool raw_times; /* the clock counts something other than nanoseconds */
    bool from_zero; /* times count from the first event */
    /* Events, by name, to print as bare fields, or by `print fmt` in spite of a style. Or NULL. */
    const regex_t *raw_events, *unstyled_events;
    bool raw_flags;
    bool with_parents, with_offsets, without_indent; /* for the function tracer */
    bool name_closing_braces, with_depths;           /* for a graph */
    uint64_t slower_than;                            /* leaves out the faster calls of a graph */
    size_t instance_width;                           /* of the longest name; 0 for no column */
};

struct event_lines;

NEVER_NULL struct event_lines *event_lines_new(struct tracing_data *data,
                                               const struct event_lines_options *options,
                                               struct strbuf *out);
/* Appends the event that `merge` has just returned. */
void event_lines_add(struct event_lines *lines, struct merge *merge,
                     const struct trace_event *event);
/* Appends "CPU:N [M EVENTS DROPPED]" for an event whose `lost` is set. */
void event_lines_add_loss(struct event_lines *lines, const struct trace_event *event);
/* Appends what follows the last event, and frees the rest. */
void event_lines_finish(struct event_lines *lines);
