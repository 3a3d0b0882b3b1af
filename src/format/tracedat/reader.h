/* Reads trace.dat, version 6 or 7, in bounded memory. Every length and offset is checked. */
#pragma once

#include "format/tracedat/merge.h"

/* Where the pages of one CPU, or the text of a latency trace, lie in the file. */
struct tracedat_region {
    struct tracedat *file;
    const char *instance;
    uint32_t cpu, page_size;
    uint64_t offset, size;
    bool compressed;

    uint64_t done;        /* bytes read so far */
    uint32_t chunks_left; /* if compressed */
    struct strbuf buffer;
};

struct tracedat {
    const char *path;
    struct tracing_data *data;
    uint32_t cpu_count;
    const char *clock, *uname; /* "" if not recorded */
    struct strbuf stats;       /* the kernel's statistics of each CPU, as text */
    struct time_scale scale;
    VEC(struct tracedat_region) cpus, latency_texts;
    bool damaged; /* so far; what was intact is still given */
    uint64_t damage_offset;
    const char *limit; /* the first that it is past, or NULL */

    int fd;
    struct cursor whole; /* the file, mapped for its headers */
    enum compression compression;
    struct strbuf packed_chunk;
    size_t buffered;                                  /* by all regions */
    uint64_t listed_cpus, listed_size, unpacked_size; /* so far */
    struct page_source *sources;
};

/* Whether a file that begins with these bytes is a trace.dat. */
bool tracedat_recognize(const char *start, size_t size);
/* `path` must outlive the result. */
struct tracedat *tracedat_open(const char *path, struct error *err);
/* Accepts NULL. */
void tracedat_close(struct tracedat *file);

/* Starts on the events, once. The caller frees the merge. */
NEVER_NULL struct merge *tracedat_events(struct tracedat *file);
/* The next piece of a region, valid until the next call; 0 bytes at its end. */
size_t tracedat_read(struct tracedat_region *region, const uint8_t **bytes);
/* After the last event: false with *err filled if a part of the file could not be read. */
bool tracedat_was_intact(const struct tracedat *file, const struct merge *merge, struct error *err);

/* Whether timestamps are nanoseconds, rather than counts, ticks or cycles. */
bool clock_counts_nanoseconds(const char *clock);

/* For the modules that read parts of the file. */
void tracedat_note_damage(struct tracedat *file, uint64_t offset);
/* Notes a limit, such as "65,536 CPUs", that keeps a part from being read. Is false. */
bool tracedat_exceeds(struct tracedat *file, const char *limit);
bool tracedat_read_headers(struct tracedat *file, struct error *err);
