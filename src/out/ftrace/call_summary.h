/* A function graph added up by function: calls, total, self and longest. */
#pragma once

#include "format/tracedat/calls.h"

struct call_summary;

/* Only calls of `slower_than` nanoseconds or more are counted. */
NEVER_NULL struct call_summary *call_summary_new(uint64_t slower_than);
/* Takes any event, and ignores those that are no part of a graph. */
void call_summary_add(struct call_summary *summary, const struct trace_event *event);
/* Appends the table, largest total first, and frees the summary. Returns the number of rows. */
size_t call_summary_finish(struct call_summary *summary, const struct print_env *env,
                           struct strbuf *out);
