/* One sample of the profiler, live or recorded. */
#pragma once

#include "model/event.h"

enum { MAX_SAMPLE_FRAMES = 1024 };

struct sample {
    uint32_t event; /* its place among the events that were recorded */
    int32_t pid, tid;
    int32_t cpu; /* or -1 */
    uint64_t time, period, ip, address;
    bool in_kernel;
    bool is_exact;  /* the CPU vouches that `ip` is the instruction that caused it */
    bool has_stack; /* otherwise the one frame is `ip` */
    bool is_cut;    /* its stack does not reach the start of the thread */
    /* The leaf first: the kernel's frames, then the program's. */
    const uint64_t *frames;
    size_t frame_count, kernel_frame_count;
    struct event_data raw; /* a tracepoint's record */
};

static inline bool sample_frame_is_return_address(const struct sample *sample, size_t frame) {
    return frame != 0 && frame != sample->kernel_frame_count;
}
