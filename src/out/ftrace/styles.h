/* The events that trace-cmd prints in a form of its own, rather than by their `print fmt`. */
#pragma once

#include "format/tracedat/merge.h"

enum { STYLE_FIELDS = 7 };

/* The callers of the last functions seen on one CPU, from which their depth is guessed. */
typedef VEC(uint64_t) caller_vec;

struct style_context {
    struct tracing_data *data;
    bool with_parents, with_offsets, without_indent; /* for the function tracer */
    VEC(caller_vec) callers;                         /* by source; in the arena of `data` */
};

struct style;
typedef void style_printer(struct style_context *context, const struct style *style,
                           const struct trace_event *event, struct strbuf *out);

struct style {
    style_printer *print;
    const struct event_field *fields[STYLE_FIELDS];
    bool uses_history; /* its text depends on more than the event's own fields */
};

/* An event's own style, or else its `print fmt`. */
struct style style_for(const struct event_type *type);
style_printer style_print_formatted, style_print_raw;
