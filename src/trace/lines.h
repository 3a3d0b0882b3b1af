/* The lines that `perf trace` prints. */
#pragma once

#include "analyze/machine.h"
#include "trace/call.h"

struct line_style {
    const struct call_table *table;
    uint64_t first_time; /* times count from this */
    bool is_absolute, without_comm;
    bool has_calls; /* so events leave room for a duration */
};

void line_of_call(struct line_style *style, const struct call *call, struct strbuf *out);
/* `format` is NULL unless the event is a tracepoint. */
void line_of_event(struct line_style *style, const char *name, const struct event_format *format,
                   const struct sample *sample, const char *comm, struct strbuf *out);
/* A line for each frame from `first`, up to `most` of them. */
void lines_of_stack(struct machine *machine, const struct sample *sample, size_t first, size_t most,
                    struct strbuf *out);
