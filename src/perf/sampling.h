/* How to sample, and the attributes that ask the kernel for it. */
#pragma once

#include "format/perfdata/layout.h"
#include "perf/events.h"

enum { DEFAULT_STACK_COPY = 32 * 1024, MAX_STACK_COPY = 65528 };

struct sampling {
    uint64_t frequency, period; /* as the user gave one of them, or 0 */
    uint64_t usual_frequency;   /* otherwise */
    enum { STACKS_NONE, STACKS_UNWOUND, STACKS_BY_FRAME_POINTER } stacks;
    uint32_t stack_copy; /* bytes, or 0 for the default */
    enum { ON_CPU, ON_AND_OFF_CPU, OFF_CPU } states;
    size_t ring_size; /* bytes, or 0 to suit the rate */
    bool has_clock;
    int clock;
    uint64_t delay_ns;
    bool with_address, with_cpu;
    bool without_idle;
    bool with_switches;         /* record each switch of tasks */
    bool stacks_of_first_event; /* and of no other */
    const char *cgroups;        /* or NULL */
};

/* Completes the list: the default event, stand-ins for what the machine lacks (which is said), and
 * every attribute. Returns the size that the rings should have, or 0 on failure. */
size_t sampling_configure(const struct sampling *sampling, struct event_list *events,
                          bool is_system_wide, struct error *err);
/* What a recording says of an event, whose samples hold frames in place of a copy of the stack. */
struct perf_event_attr sampling_recorded_attr(const struct event_spec *spec);
