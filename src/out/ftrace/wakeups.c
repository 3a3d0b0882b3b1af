#include "out/ftrace/wakeups.h"

#include "sys/clock.h"

enum { LOWEST_REALTIME_PRIORITY = 99 };

static void start_wait(struct wakeups *wakeups, uint64_t pid, uint64_t time) {
    hashmap_entry(&wakeups->runnable_since, &pid, sizeof(pid))->number = time;
}

static void count(struct wakeup_totals *totals, uint64_t wait, uint64_t time) {
    if (wait > totals->longest) {
        totals->longest = wait;
        totals->longest_at = time;
    }
    if (!totals->count || wait < totals->shortest) {
        totals->shortest = wait;
        totals->shortest_at = time;
    }
    totals->count++;
    totals->sum += wait;
}

static void print_wait(struct strbuf *out, const char *label, uint64_t wait) {
    strbuf_printf(out, "%s: %lu.%03lu usecs", label, wait / NS_PER_US, wait % NS_PER_US);
}

void wakeups_follow(struct wakeups *wakeups, const struct trace_event *event, struct strbuf *out) {
    if (starts_with(event->type->name, "sched_wakeup"))
        start_wait(wakeups, trace_event_number(event, "pid"), event->time);
    if (!streq(event->type->name, "sched_switch"))
        return;
    if (trace_event_number(event, "prev_state") == 0) /* it was preempted, and waits as well */
        start_wait(wakeups, trace_event_number(event, "prev_pid"), event->time);
    uint64_t pid = trace_event_number(event, "next_pid");
    const struct hashmap_entry *since = hashmap_find(&wakeups->runnable_since, &pid, sizeof(pid));
    if (!since || !pid)
        return;
    uint64_t wait = event->time - since->number;
    hashmap_remove(&wakeups->runnable_since, &pid, sizeof(pid));
    print_wait(out, " Latency", wait);
    count(&wakeups->all, wait, event->time);
    if ((int64_t)trace_event_number(event, "next_prio") <= LOWEST_REALTIME_PRIORITY)
        count(&wakeups->realtime, wait, event->time);
}

static void print_extreme(struct strbuf *out, const char *label, uint64_t wait, uint64_t time) {
    print_wait(out, label, wait);
    strbuf_printf(out, " at timestamp: %lu.%06lu\n", time / NS_PER_SEC,
                  time % NS_PER_SEC / NS_PER_US);
}

static void print_totals(const struct wakeup_totals *totals, const char *title,
                         struct strbuf *out) {
    if (!totals->count)
        return;
    strbuf_puts(out, title);
    print_wait(out, "\nAverage wakeup latency", totals->sum / totals->count);
    print_extreme(out, "\nMaximum Latency", totals->longest, totals->longest_at);
    print_extreme(out, "Minimum Latency", totals->shortest, totals->shortest_at);
    strbuf_putc(out, '\n');
}

void wakeups_print_totals(const struct wakeups *wakeups, struct strbuf *out) {
    print_totals(&wakeups->all, "", out);
    print_totals(&wakeups->realtime, "RT task timings:\n", out);
}

void wakeups_free(struct wakeups *wakeups) {
    hashmap_free(&wakeups->runnable_since);
}
