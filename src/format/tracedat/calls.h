/* The calls in a trace: the entries and exits of a function graph, paired task by task, and stacks.
 */
#pragma once

#include "format/tracedat/merge.h"

/* One line of a graph. */
struct graph_step {
    enum { STEP_OPEN, STEP_LEAF, STEP_CLOSE } kind;
    const struct trace_event *event; /* of the entry, but for STEP_CLOSE; its data may be gone */
    uint64_t function, duration, result;
    uint32_t depth;
    bool has_result; /* the kernel records return values */
};

struct call_frame {
    uint64_t function; /* 0 if its entry is not in the trace */
    uint64_t time_in_callees;
    struct trace_event entry;
    bool shown;
};

/* A call that has returned. */
struct call {
    int32_t pid;
    uint64_t function, duration, self;
    const struct call_frame *callers; /* outermost first; at `depth` is its own frame */
    size_t depth;
};

typedef void step_handler(void *context, const struct graph_step *step);

struct calls;

NEVER_NULL struct calls *calls_new(void);
void calls_free(struct calls *calls);

/* Whether an event of a graph lies outside every call of the functions that are keys of `roots`.
 * Give it each event in turn. */
bool calls_is_stray(struct calls *calls, const struct hashmap *roots, const struct print_env *env,
                    const struct trace_event *event);

/* Use one of these three on all events. Each is false for an event that is no part of a graph. */

/* Gives the lines of the whole graph. An exit that directly follows its entry makes one leaf, and
 * is taken from the merge. */
bool calls_draw(struct calls *calls, struct merge *merge, const struct trace_event *event,
                step_handler *handler, void *context);
/* Gives only the calls that took `least` nanoseconds or more. Entries wait until that is known. */
bool calls_draw_slow(struct calls *calls, const struct trace_event *event, uint64_t least,
                     step_handler *handler, void *context);
/* Also false for an entry; for an exit, fills *out, which is valid until the next event. */
bool calls_complete(struct calls *calls, const struct trace_event *event, struct call *out);
/* After calls_complete has had all events: gives the entry of each call that never returned, the
 * innermost of a task first. */
void calls_each_unfinished(const struct calls *calls, step_handler *handler, void *context);

enum { MAX_STACK_FRAMES = 512 }; /* about as many as fit into a page of the ring buffer */

/* Reads the addresses in a kernel_stack event, innermost first, and returns how many there are. */
size_t stack_frames(const struct tracing_data *data, const struct trace_event *event,
                    uint64_t frames[MAX_STACK_FRAMES]);
