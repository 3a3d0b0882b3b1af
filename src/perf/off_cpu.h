/* Turns the stack with which a thread leaves the CPU, and its return, into one sample whose period
 * is the nanoseconds between. Start from {0}. */
#pragma once

#include "analyze/machine.h"

struct waits {
    struct hashmap by_thread;
};

typedef void sample_handler(void *context, const struct sample *sample);

void waits_begin(struct waits *waits, const struct sample *leaving);
/* Begins the wait of a thread that was blocked before we came, if it is. `sample` gives its ids,
 * the event and the time. */
void waits_begin_blocked(struct waits *waits, struct machine *machine, struct sample sample);
void waits_end(struct waits *waits, int32_t tid, uint64_t time, sample_handler *take,
               void *context);
/* Ends them all, and frees them. `take` may be NULL. */
void waits_end_all(struct waits *waits, uint64_t time, sample_handler *take, void *context);
