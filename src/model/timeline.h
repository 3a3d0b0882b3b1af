/* What happened when, on which CPU and in which task. Start from timeline_init. */
#pragma once

#include "base/hashmap.h"
#include "base/vec.h"

enum { NO_CPU = -1, NO_TASK = 0, NO_STACK = 0 };

/* A name or a text is a number in `strings`, of which 0 is empty. Times are in nanoseconds. */

struct timeline_task {
    int32_t pid, tid; /* each CPU has an idle task of its own, whose ids are 0 */
    uint32_t name;
};

struct timeline_event {
    uint64_t time;
    int32_t cpu;
    uint32_t task, name, text, stack;
};

/* The spans of one kind and depth in a task never overlap, and come in order of time. So do all of
 * a task's states, and the running and each kind of interrupt of a CPU. model.js has this list. */
enum span_kind {
    SPAN_RUNNING,
    SPAN_RUNNABLE, /* waiting for a CPU */
    SPAN_BLOCKED,  /* in uninterruptible sleep */
    SPAN_SLEEPING,
    SPAN_HARD_IRQ,
    SPAN_SOFT_IRQ,
    SPAN_SYSCALL,
    SPAN_CALL,
    SPAN_USER_FRAME, /* samples in a row had this function at this depth */
    SPAN_KERNEL_FRAME,
};

struct timeline_span {
    uint64_t start, end;
    int32_t cpu;
    uint32_t task, name;
    enum span_kind kind : 16;
    uint32_t depth : 16;
};

struct timeline_wakeup {
    uint64_t time, run_time; /* they are equal if it was not seen to run */
    int32_t cpu, run_cpu;
    uint32_t waker, woken; /* the waker may be NO_TASK */
};

/* A stack is its innermost frame. */
struct timeline_frame {
    uint32_t caller, name, is_kernel;
};

struct timeline {
    const char *title;
    uint64_t start, end;
    VEC(struct timeline_task) tasks;
    VEC(struct timeline_event) events; /* in order of time, as are the wake-ups */
    VEC(struct timeline_span) spans;
    VEC(struct timeline_wakeup) wakeups;
    VEC(struct timeline_frame) frames;
    string_vec strings;
    string_vec notes; /* about what is missing */

    struct hashmap string_ids, frame_ids;
    struct arena arena;
};

void timeline_init(struct timeline *timeline);
/* The number of a string, which is added if it is new. It may hold any bytes but NUL. */
uint32_t timeline_string(struct timeline *timeline, const char *text, size_t len);
/* The stack that has one more frame, which is added if it is new. */
uint32_t timeline_stack(struct timeline *timeline, struct timeline_frame frame);
void timeline_note(struct timeline *timeline, const char *fmt, ...) PRINTF_LIKE(2);
void timeline_free(struct timeline *timeline);

static inline uint32_t timeline_name(struct timeline *timeline, const char *name) {
    return timeline_string(timeline, name, strlen(name));
}
