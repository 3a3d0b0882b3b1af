/* Events as users write them: cycles:u, sched:sched_switch, r1a8, cpu/event=0x3c/, {a,b},
 * and probes such as uprobe:libc:malloc or sdt_python:line, for which see event_probes.h. */
#pragma once

#include "base/error.h"
#include "perf/event_names.h"
#include "tracefs/events.h"

/* A field that the kernel leaves 0: see indexed.h. */
struct indexed_field {
    const struct event_field *field;
    const struct usdt_argument *from;
};

struct event_spec {
    const char *name;
    struct perf_event_attr attr;
    unsigned group;               /* shared by the members of one; 0 for none */
    struct event_name tracepoint; /* if it is one */
    const char *wildcard;         /* that it came from, shared by all its matches; or NULL */
    const char *filter, *cgroup;  /* or NULL */
    const char *cpus;             /* those on which a PMU outside the cores counts, or NULL */
    const char *unit;             /* of a count times `scale`, or NULL */
    double scale;
    bool has_sides;     /* the user said whether the kernel counts */
    bool most_precise;  /* as precise as the CPU allows */
    bool has_own_cores; /* its PMU may be on only some CPUs, as in a hybrid processor */
    bool is_off_cpu;
    bool is_implied;                   /* a tracepoint that the user did not ask for */
    const struct probe_request *probe; /* until it is placed; `name` is then what the user knows */
    bool is_probe, may_be_uprobe;      /* whoever has placed it */
    bool is_part; /* further sites of the event before it, which have other fields */
    VEC(struct indexed_field) indexed;

    /* These are set when it is opened. */
    bool is_unsupported;
    bool is_narrowed; /* to user space, for want of privilege */
};

/* Start from {0}. */
struct event_list {
    VEC(struct event_spec) specs;
    size_t latest; /* where the events of the last call to events_parse begin */
    unsigned groups;
    struct journal *journal;      /* of the probes that are placed, or NULL */
    struct uprobe_keeper *keeper; /* while the counters are open, or NULL */
    struct arena arena;
};

/* The length of the first event in a list with commas. */
size_t events_item_length(const char *text);
/* Appends the events of a list with commas. */
bool events_parse(struct event_list *list, const char *text, struct error *err);
/* Sets a filter on the tracepoints that were parsed last. */
bool events_filter(struct event_list *list, const char *filter, struct error *err);
/* Gives each event in turn one of a list of cgroups; a single one serves for all. */
void events_set_cgroups(struct event_list *list, const char *names);
/* Removes the probes too, so close the counters first. */
void events_free(struct event_list *list);
