/* Follows what each task and CPU is doing as events come in order, and fills a timeline with it.
 * It draws only what the events prove: after a gap, a span ends where its task was last seen. */
#pragma once

#include "model/timeline.h"

struct activity;

/* Keeps what lies between two times. */
struct activity *activity_new(struct timeline *timeline, uint64_t from, uint64_t until);
/* Ends what is still going on, notes what was left out, and frees the rest. */
void activity_finish(struct activity *a);

/* A task's number, which is added if it is new. `pid` is -1 if unknown; `cpu` tells idle tasks
 * apart. */
uint32_t activity_task(struct activity *a, int32_t pid, int32_t tid, int32_t cpu);
void activity_name_task(struct activity *a, uint32_t task, const char *name, size_t len);

/* Moves on to an event, at which `task` ran on `cpu`; either may be unknown. False if the event is
 * to be left out. The functions below act at this moment, and on this task and CPU. */
bool activity_advance(struct activity *a, uint64_t time, int32_t cpu, uint32_t task);

/* Lists an event. */
void activity_list(struct activity *a, uint32_t name, uint32_t text, uint32_t stack);
/* Lists a loss of events, which is uncounted if `count` is not positive. */
void activity_lose(struct activity *a, int64_t count);

/* A task leaves the CPU for a state, or for good. */
void activity_switch_out(struct activity *a, uint32_t task, enum span_kind state, bool has_ended);
void activity_switch_in(struct activity *a, uint32_t task);
/* The kernel may report one wake-up twice: as it begins, and when it `is_done`. */
void activity_wake(struct activity *a, uint32_t waker, uint32_t woken, bool is_done);

/* An interrupt or a system call begins or ends. The two have the same `source`. */
void activity_enter(struct activity *a, enum span_kind kind, uint32_t source, uint32_t name);
void activity_leave(struct activity *a, enum span_kind kind, uint32_t source);
/* A call that began at `start` has returned, or is still going on at the end. */
void activity_add_call(struct activity *a, uint32_t task, uint32_t name, uint32_t depth,
                       uint64_t start);
/* A sample that stands for about the last `interval` nanoseconds. */
void activity_sample(struct activity *a, uint32_t stack, uint64_t interval);
