/* Writes trace.dat version 6, which every release of trace-cmd and KernelShark reads. A file is the
 * tracing data without its task names, then the index made here, then each CPU's pages. */
#pragma once

#include "base/strbuf.h"

struct tracedat_extent {
    uint64_t offset, size;
};

struct tracedat_buffer {
    const char *name;             /* "" for the top instance, which can only be the first */
    struct tracedat_extent *cpus; /* give the sizes; the offsets are filled in */
    const char *const *stats;     /* for each CPU; or NULL */
};

struct tracedat_index {
    const char *task_names, *clock;
    uint32_t cpu_count, page_size;
    const struct tracedat_buffer *buffers;
    size_t buffer_count;
    const char *latency_text; /* if not NULL, this takes the place of all pages */
};

/* Makes the index that goes at file offset `start`. Returns the size of the whole file. */
uint64_t tracedat_write_index(struct strbuf *out, uint64_t start,
                              const struct tracedat_index *index);
