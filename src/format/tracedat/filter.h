/* Filters on recorded events, such as "sched_switch: prev_pid == 1". */
#pragma once

#include "format/tracedat/merge.h"

struct event_filter;

NEVER_NULL struct event_filter *event_filter_new(struct tracing_data *data);
/* Accepts NULL. */
void event_filter_free(struct event_filter *filter);

/* Adds "EVENTS[: CONDITION]". A filter that names no event of the recording is an error. */
bool event_filter_add(struct event_filter *filter, const char *text, bool excludes,
                      struct error *err);
/* True if no excluding filter matches, and one of the others does or there are none. A stack trace
 * shares the fate of the event before it on its CPU. */
bool event_filter_passes(struct event_filter *filter, const struct trace_event *event);
