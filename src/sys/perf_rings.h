/* The ring buffers of a set of perf events, one for each CPU, read as one stream in time order. */
#pragma once

#include "base/error.h"
#include "sys/loop.h"

#include <linux/perf_event.h>

struct perf_rings;

struct perf_rings_reader {
    uint64_t (*time_of)(void *context, const struct perf_event_header *record);
    /* The record is valid until this returns. */
    void (*take)(void *context, const struct perf_event_header *record);
    void *context;
};

/* Rings get `size` bytes, a power of two, or less if no more memory may be locked. They are read
 * whenever the kernel wakes `loop`. */
struct perf_rings *perf_rings_open(struct loop *loop, size_t size, struct perf_rings_reader reader,
                                   struct error *err);
/* Sends the records of an event that was opened on `cpu` to that CPU's ring. */
bool perf_rings_add(struct perf_rings *rings, int fd, int cpu, struct error *err);
/* Hands over every record that has been written so far. */
void perf_rings_drain(struct perf_rings *rings);
/* Unmaps the rings, and leaves the events to their owner. Accepts NULL. */
void perf_rings_close(struct perf_rings *rings);
