#include "trace/threads.h"

struct traced_thread *threads_find(struct traced_threads *threads, pid_t tid) {
    if (threads->latest && threads->latest->tid == tid)
        return threads->latest;
    struct hashmap_entry *entry = hashmap_entry(&threads->by_tid, &tid, sizeof(tid));
    if (!entry->value)
        entry->value = xcalloc(1, sizeof(struct traced_thread));
    threads->latest = entry->value;
    threads->latest->tid = tid;
    return threads->latest;
}

static void free_thread(struct traced_thread *thread) {
    strbuf_free(&thread->entry);
    strbuf_free(&thread->stack);
    strbuf_free(&thread->held.text);
    free(thread);
}

static struct call_record *entry_of(const struct traced_thread *thread) {
    return (struct call_record *)thread->entry.data;
}

static struct call call_in(const struct traced_threads *threads, const struct traced_thread *thread,
                           enum call_outcome outcome) {
    struct call call = call_from(threads->table, entry_of(thread), thread->entry.len);
    call.outcome = outcome;
    call.has_start = thread->has_start;
    call.is_continued = thread->is_announced;
    return call;
}

static void hand_over(struct traced_threads *threads, struct traced_thread *thread,
                      const struct call *call) {
    threads->take(threads->context, thread, call);
    strbuf_truncate(&thread->entry, 0);
    strbuf_truncate(&thread->stack, 0);
}

static void keep_entry(struct traced_thread *thread, const struct call_record *record,
                       size_t size) {
    strbuf_truncate(&thread->entry, 0);
    strbuf_add(&thread->entry, record, size);
    thread->has_start = record->kind == RECORD_ENTRY;
    thread->is_announced = false;
}

static void take_exit(struct traced_threads *threads, struct traced_thread *thread,
                      const struct call_record *record, size_t size) {
    if (size > SHORT_RECORD && record->lacks_entry)
        keep_entry(thread, record, size);
    if (!thread->entry.len)
        return;
    struct call call = call_in(threads, thread, CALL_RETURNED);
    call_add_captures(&call, record, size);
    call.end = record->time;
    call.result = record->result;
    hand_over(threads, thread, &call);
}

/* The thread has a new name, and has taken its process's id if it had another. */
static void take_exec(struct traced_threads *threads, const struct call_record *record,
                      size_t size) {
    struct traced_thread *before = threads_find(threads, (pid_t)record->result);
    if (!before->entry.len)
        return;
    call_keep_exec(threads->table, &before->entry, record, size);
    memcpy(entry_of(before)->comm, record->comm, sizeof(record->comm));
    if (before->tid == record->tid)
        return;
    struct traced_thread *after = threads_find(threads, record->tid), emptied = *after;
    *after = *before;
    *before = emptied;
    after->tid = entry_of(after)->tid = record->tid;
    free_thread(hashmap_remove(&threads->by_tid, &(pid_t){(pid_t)record->result}, sizeof(pid_t)));
}

/* Otherwise the call's exit was lost, and has been counted. */
static bool is_in_call(const struct traced_thread *thread, unsigned state) {
    return thread->entry.len &&
           (state == THREAD_ENTERED || state == THREAD_INCOMPLETE || !thread->has_start);
}

static void take_end(struct traced_threads *threads, struct traced_thread *thread,
                     const struct call_record *record) {
    if (is_in_call(thread, record->result)) {
        struct call call = call_in(threads, thread, CALL_NEVER_RETURNED);
        call.end = record->time;
        hand_over(threads, thread, &call);
    }
    threads->take(threads->context, thread, NULL);
    threads->latest = NULL;
    free_thread(hashmap_remove(&threads->by_tid, &thread->tid, sizeof(thread->tid)));
}

void threads_take_record(struct traced_threads *threads, const struct call_record *record,
                         size_t size) {
    struct traced_thread *thread = threads_find(threads, record->tid);
    if (record->kind == RECORD_ENTRY)
        keep_entry(thread, record, size);
    else if (record->kind == RECORD_EXIT)
        take_exit(threads, thread, record, size);
    else if (record->kind == RECORD_EXEC)
        take_exec(threads, record, size);
    else
        take_end(threads, thread, record);
}

void threads_announce(struct traced_threads *threads, struct traced_thread *thread, uint64_t now) {
    if (!thread->entry.len || thread->is_announced)
        return;
    struct call call = call_in(threads, thread, CALL_GOES_ON);
    call.end = MAX(now, call.start);
    thread->is_announced = threads->take(threads->context, thread, &call);
}

typedef VEC(struct traced_thread *) thread_vec;

static int earliest_first(const void *a, const void *b) {
    return COMPARE(entry_of(*(void *const *)a)->time, entry_of(*(void *const *)b)->time);
}

static thread_vec in_calls_since(const struct traced_threads *threads, uint64_t time) {
    thread_vec found = {0};
    hashmap_each (entry, &threads->by_tid) {
        struct traced_thread *thread = entry->value;
        if (thread->entry.len && entry_of(thread)->time <= time)
            vec_push(&found, thread);
    }
    vec_sort(&found, earliest_first);
    return found;
}

void threads_announce_older(struct traced_threads *threads, uint64_t age, uint64_t now) {
    thread_vec found = in_calls_since(threads, now - age);
    vec_each (thread, &found)
        threads_announce(threads, *thread, now);
    vec_free(&found);
}

void threads_finish(struct traced_threads *threads, const volatile uint8_t *states, uint64_t now) {
    thread_vec found = in_calls_since(threads, UINT64_MAX);
    vec_each (thread, &found) {
        struct call call = call_in(threads, *thread, CALL_STILL_BLOCKED);
        call.end = MAX(now, call.start);
        if (call.type && call.type->never_returns)
            call.outcome = CALL_NEVER_RETURNED;
        if (call.outcome == CALL_NEVER_RETURNED ||
            is_in_call(*thread, states[(*thread)->tid] & THREAD_STATES))
            hand_over(threads, *thread, &call);
    }
    hashmap_each (entry, &threads->by_tid)
        threads->take(threads->context, entry->value, NULL);
    vec_free(&found);
}

void threads_free(struct traced_threads *threads) {
    hashmap_each (entry, &threads->by_tid)
        free_thread(entry->value);
    hashmap_free(&threads->by_tid);
}
