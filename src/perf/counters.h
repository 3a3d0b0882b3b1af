/* A list of events, opened for each thread and CPU of a run. */
#pragma once

#include "perf/events.h"
#include "perf/target.h"

struct counter {
    int fd;
    size_t event;  /* its place in the list */
    size_t thread; /* its place in the run */
    int cpu;       /* or -1 for any */
};

typedef VEC(struct counter) counter_vec;

/* Opens them switched off, until exec if `on_exec`. An event that the machine lacks is marked and
 * left out. Without the privilege to count in the kernel, user space is counted and that is said.
 * Close them even after a failure. */
bool counters_open(counter_vec *counters, struct event_list *events, const struct run *run,
                   bool per_cpu, bool on_exec, struct error *err);
void counters_switch(const counter_vec *counters, bool on);
/* The records that sampling counters have lost so far; 0 before Linux 6.0. */
uint64_t counters_lost(const counter_vec *counters);
void counters_close(counter_vec *counters, struct event_list *events);

/* Whether the machine can count, or sample, an event at all. */
bool event_is_available(const struct perf_event_attr *attr);
