/* Reads a BPF ring buffer. Only a window of it is mapped at a time, so a large ring does not make
 * a large process. */
#pragma once

#include "base/error.h"

struct ring {
    int fd; /* -1 if there is none, and then it is always empty */
    uint64_t size;
    uint64_t *consumer;
    const uint64_t *producer;
    const uint8_t *window;
    uint64_t window_start, window_size, largest_record;
};

/* Returns false to stop reading. */
typedef bool record_handler(void *context, const uint8_t *record, size_t size);

bool ring_open(struct ring *ring, int fd, uint64_t size, uint64_t largest_record,
               struct error *err);
/* Accepts one that is all zero. The descriptor stays open. */
void ring_close(struct ring *ring);
/* Hands over the records that are there now, up to one that is still being written. Returns how
 * many bytes they took, or -1 with errno set. */
int64_t ring_drain(struct ring *ring, record_handler *handle, void *context);
bool ring_is_empty(const struct ring *ring);
