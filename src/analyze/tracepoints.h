/* What the kernel's tracepoints mean for a timeline, whichever kind of recording they are in. */
#pragma once

#include "analyze/activity.h"
#include "analyze/probed_calls.h"
#include "model/event.h"

/* Start with `timeline` and `activity` set. */
struct tracepoint_reader {
    struct timeline *timeline;
    struct activity *activity;
    bool is_of_this_arch;      /* so that system calls have the numbers that we know */
    struct hashmap meanings;   /* by format */
    struct hashmap inner_tids; /* by the kernel's own, which differ outside a pid namespace */
    struct probed_calls calls;
};

struct tracepoint_meaning {
    enum { MEANS_NOTHING, MEANS_SWITCH, MEANS_WAKING, MEANS_WAKEUP, MEANS_ENTRY, MEANS_EXIT } what;
    /* Of a switch: the task that leaves, its state, and the next. Of a wake-up: the woken task. */
    int32_t tid, next_tid;
    enum span_kind state;
    bool has_ended;
};

/* Decodes an event that happened in the task with this id, without acting on it. */
struct tracepoint_meaning tracepoint_decode(struct tracepoint_reader *reader,
                                            const struct event_format *format,
                                            const struct event_data *data, int32_t tid);
/* Acts on the event that the activity has just advanced to and listed. */
void tracepoint_follow(struct tracepoint_reader *reader, const struct event_format *format,
                       const struct event_data *data, int32_t tid, int32_t cpu);
/* Adds what could not be known before the end, and frees the rest. */
void tracepoint_reader_finish(struct tracepoint_reader *reader);
