/* An event of its own for the records of forks, exits, names and mappings. The kernel counts what
 * each event loses, so this tells lost samples from those records. Start from {0}. */
#pragma once

#include "perf/counters.h"

struct task_records {
    counter_vec counters; /* none if the first sampled event carries the records */
    struct event_list events;
    uint64_t discounted;
};

/* Opens `events` for sampling as counters_open does, and where that is worth the descriptors, the
 * event that takes these records over from the first. Close it even after a failure. */
bool task_records_open(struct task_records *records, counter_vec *counters,
                       struct event_list *events, const struct run *run, struct error *err);
/* Takes those that are not samples out of a number of records that the kernel reports lost. */
uint64_t task_records_discount(struct task_records *records, uint64_t lost);
void task_records_warn(const struct task_records *records);
void task_records_close(struct task_records *records);
