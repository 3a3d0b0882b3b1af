/* Pairs the entries and exits of each thread into calls. */
#pragma once

#include "base/hashmap.h"
#include "trace/call.h"

/* The line of a syscalls:sys_enter_* event, which waits for its call to bring the text of its
 * arguments; and those of the thread's later events, which must stay behind it. */
struct held_lines {
    struct strbuf text;
    size_t fields_start, fields_end; /* of what the call replaces */
    const struct call_type *type;
};

struct traced_thread {
    pid_t tid;
    struct strbuf entry; /* the record of the call that it is in, or empty */
    bool has_start, is_announced;
    struct strbuf stack; /* the lines that go below that call */
    struct held_lines held;
    struct thread_summary *summary;
};

struct traced_threads {
    const struct call_table *table;
    /* Tells whether the call was shown. It is NULL if held lines need wait for none. */
    bool (*take)(void *context, struct traced_thread *thread, const struct call *call);
    void *context;

    /* The rest is private. */
    struct hashmap by_tid;
    struct traced_thread *latest;
};

NEVER_NULL struct traced_thread *threads_find(struct traced_threads *threads, pid_t tid);
void threads_take_record(struct traced_threads *threads, const struct call_record *record,
                         size_t size);
/* Hands over the call that a thread is in as CALL_GOES_ON, unless it has been shown. */
void threads_announce(struct traced_threads *threads, struct traced_thread *thread, uint64_t now);
/* The same for every call that has taken `age` so far. */
void threads_announce_older(struct traced_threads *threads, uint64_t age, uint64_t now);
/* Hands over the calls that have not returned. `states` are the kernel's, by tid. */
void threads_finish(struct traced_threads *threads, const volatile uint8_t *states, uint64_t now);
void threads_free(struct traced_threads *threads);
