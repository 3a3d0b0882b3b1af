/* How long tasks waited between becoming runnable and running. Start from {0}. */
#pragma once

#include "format/tracedat/merge.h"

struct wakeup_totals {
    uint64_t count, sum, longest, longest_at, shortest, shortest_at;
};

struct wakeups {
    struct hashmap runnable_since; /* by pid */
    struct wakeup_totals all, realtime;
};

/* Follows an event; to a switch that ends a wait, appends " Latency: N usecs". */
void wakeups_follow(struct wakeups *wakeups, const struct trace_event *event, struct strbuf *out);
void wakeups_print_totals(const struct wakeups *wakeups, struct strbuf *out);
void wakeups_free(struct wakeups *wakeups);
