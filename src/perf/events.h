/* Events as users write them: cycles:u, sched:sched_switch, r1a8, cpu/event=0x3c/, {a,b}. */
#pragma once

#include "base/error.h"
#include "perf/event_names.h"
#include "tracefs/events.h"

struct event_spec {
    const char *name;
    struct perf_event_attr attr;
    unsigned group;               /* shared by the members of one; 0 for none */
    struct event_name tracepoint; /* if it is one */
    const char *filter, *cgroup;  /* or NULL */
    const char *cpus;             /* those on which a PMU outside the cores counts, or NULL */
    const char *unit;             /* of a count times `scale`, or NULL */
    double scale;
    bool has_sides;     /* the user said whether the kernel counts */
    bool most_precise;  /* as precise as the CPU allows */
    bool has_own_cores; /* its PMU may be on only some CPUs, as in a hybrid processor */
    bool is_off_cpu;

    /* These are set when it is opened. */
    bool is_unsupported;
    bool is_narrowed; /* to user space, for want of privilege */
};

/* Start from {0}. */
struct event_list {
    VEC(struct event_spec) specs;
    size_t latest; /* where the events of the last call to events_parse begin */
    unsigned groups;
    struct arena arena;
};

/* Appends the events of a list with commas. */
bool events_parse(struct event_list *list, const char *text, struct error *err);
/* Sets a filter on the tracepoints that were parsed last. */
bool events_filter(struct event_list *list, const char *filter, struct error *err);
/* Gives each event in turn one of a list of cgroups; a single one serves for all. */
void events_set_cgroups(struct event_list *list, const char *names);
void events_free(struct event_list *list);
