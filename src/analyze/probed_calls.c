#include "analyze/probed_calls.h"

enum { MOST_NESTED = 64 }; /* the kernel follows no more returns than this */

typedef VEC(struct timeline_span) span_vec;

static span_vec *entries_of(struct probed_calls *calls, uint32_t task, uint64_t function) {
    const uint64_t key[] = {task, function};
    struct hashmap_entry *entry = hashmap_entry(&calls->entries, key, sizeof(key));
    return entry->value = entry->value ? entry->value : xcalloc(1, sizeof(span_vec));
}

void probed_calls_enter(struct probed_calls *calls, const struct timeline_event *event,
                        uint64_t function, uint32_t name) {
    span_vec *entries = entries_of(calls, event->task, function);
    if (entries->len < MOST_NESTED)
        vec_push(entries,
                 (struct timeline_span){event->time, 0, NO_CPU, event->task, name, SPAN_CALL});
}

void probed_calls_return(struct probed_calls *calls, const struct timeline_event *event,
                         uint64_t function) {
    span_vec *entries = entries_of(calls, event->task, function);
    if (!entries->len)
        return;
    vec_push(&calls->spans, entries->items[--entries->len]);
    vec_last(&calls->spans).end = event->time;
}

/* By task and start, and a caller before what it calls. */
static int compare_calls(const void *left, const void *right) {
    const struct timeline_span *a = left, *b = right;
    if (a->task != b->task)
        return COMPARE(a->task, b->task);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

void probed_calls_finish(struct probed_calls *calls, struct timeline *timeline) {
    span_vec callers = {0};
    bool *has_graph = xcalloc(timeline->tasks.len, sizeof(bool)); /* which shows these calls too */
    vec_each (span, &timeline->spans)
        has_graph[span->task] |= span->kind == SPAN_CALL;
    vec_sort(&calls->spans, compare_calls);
    vec_each (call, &calls->spans) {
        while (callers.len &&
               (vec_last(&callers).task != call->task || vec_last(&callers).end <= call->start))
            callers.len--;
        call->depth = callers.len;
        call->end = callers.len ? MIN(call->end, vec_last(&callers).end) : call->end;
        vec_push(&callers, *call);
        if (!has_graph[call->task])
            vec_push(&timeline->spans, *call);
    }
    hashmap_each (entry, &calls->entries) {
        vec_free((span_vec *)entry->value);
        free(entry->value);
    }
    hashmap_free(&calls->entries);
    vec_free(&calls->spans);
    vec_free(&callers);
    free(has_graph);
}
