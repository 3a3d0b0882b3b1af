/* The commands that print a trace as it happens. */
#pragma once

#include "base/error.h"
#include "ftrace/request.h"
#include "out/ftrace/function_lines.h"

/* Prints events as `ftrace report` would. */
bool ftrace_stream(struct trace_request *request, bool quiet, struct error *err);

struct function_view {
    const char *banner; /* printed once tracing is on */
    bool with_headings;
    bool as_summary; /* a table by function at the end, in place of the graph */
    struct function_lines_options lines;
};

/* Prints calls as funcgraph, functrace and funcslower do. */
bool ftrace_show_functions(struct trace_request *request, const struct function_view *view,
                           struct error *err);
