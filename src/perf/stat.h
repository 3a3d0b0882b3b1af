/* Counts events: `trowel stat`. */
#pragma once

#include "perf/events.h"
#include "perf/target.h"

struct stat_options {
    enum { STAT_TOTAL, STAT_PER_CPU, STAT_PER_THREAD } rows;
    int detail;      /* how many times -d was given */
    int64_t repeats; /* at least 1 */
    uint64_t interval_ns, delay_ns;
    int64_t interval_count; /* or 0 for no limit */
    const char *separator;  /* for CSV, or NULL */
    bool json, group_digits;
    const char *cgroups; /* or NULL */
    const char *path;    /* or NULL for stderr */
    bool append;
};

/* Returns the exit status. An empty list of events gets the usual ones. */
int stat_run(const struct target *target, struct event_list *events,
             const struct stat_options *options, struct error *err);
