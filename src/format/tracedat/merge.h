/* Merges the ring-buffer pages of several CPUs, from a file or the kernel, into one run of events.
 */
#pragma once

#include "format/tracedat/page.h"
#include "format/tracing_data.h"

struct page_source {
    /* Returns the next whole pages, valid until the next call; or 0 bytes if there are none. */
    size_t (*read)(void *context, const uint8_t **pages);
    void *context;
    const char *instance; /* "" for the top one */
    uint32_t cpu, page_size;
};

struct trace_event {
    const struct page_source *source;
    size_t source_index;
    uint64_t time;
    int64_t lost;            /* on this CPU, just before: a count, or LOST_UNKNOWN */
    struct event_type *type; /* NULL if the recording does not describe it */
    int32_t pid;
    uint8_t flags, preempt_count;
    struct event_data data;
};

/* The value of a field of an event whose type is known; 0 if it has no such field. */
static inline uint64_t trace_event_number(const struct trace_event *event, const char *field) {
    return event_number(&event->data, event_format_field(event->type->format, field));
}

/* How the timestamps of a recording become nanoseconds: (time * multiplier >> shift) + offset. */
struct time_scale {
    uint32_t multiplier, shift; /* a multiplier of 0 leaves them as they are */
    int64_t offset;
};

struct merge;

/* The sources must outlive the merge. `live` ones may have more after they had none. */
NEVER_NULL struct merge *merge_new(struct tracing_data *data, const struct page_source *sources,
                                   size_t count, struct time_scale scale, bool live);
/* The earliest event, valid until the next call; NULL when no source has any. */
const struct trace_event *merge_next(struct merge *merge);
/* The event that follows the one just returned on its CPU, or NULL. Both stay valid. */
const struct trace_event *merge_peek(struct merge *merge);
/* Drops the event that merge_peek has shown. */
void merge_skip_peeked(struct merge *merge);
/* How many pages held a length that could not be right. The rest of each was skipped. */
uint64_t merge_damaged_pages(const struct merge *merge);
/* Accepts NULL. */
void merge_free(struct merge *merge);
