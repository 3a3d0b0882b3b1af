/* The lines that `perf trace` prints. */
#pragma once

#include "analyze/machine.h"
#include "trace/call.h"

struct line_style {
    const struct call_table *table;
    uint64_t first_time; /* times count from this */
    bool without_comm;
    bool has_calls; /* so events leave room for a duration */
};

void line_of_call(const struct line_style *style, const struct call *call, struct strbuf *out);
/* Up to the bracket before its fields. */
void line_start_of_event(const struct line_style *style, const char *name,
                         const struct sample *sample, const char *comm, struct strbuf *out);
/* A line for each frame from `first`, up to `most` of them. */
void lines_of_stack(struct machine *machine, const struct sample *sample, size_t first, size_t most,
                    struct strbuf *out);
/* How many calls and events some whole lines show. */
uint64_t lines_count_shown(const char *text, size_t size);
