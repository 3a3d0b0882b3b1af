/* What a command asks of ftrace. Everything lives in one arena. */
#pragma once

#include "base/vec.h"

#include <sys/types.h>

struct event_request {
    const char *pattern, *filter; /* the filter may be NULL */
    string_vec triggers;
    bool excluded;
};

/* The settings of one ring buffer. Zero leaves each as it is. */
struct instance_request {
    const char *name; /* NULL for a private instance, "" for the top one */
    const char *tracer;
    VEC(struct event_request) events;
    string_vec functions, excluded_functions, graph_roots;
    string_vec options; /* "NAME" or "noNAME" */
    int64_t graph_depth, threshold_us, buffer_kb;
    const char *clock, *cpu_mask;
};

struct trace_request {
    struct arena arena;
    const char *owner; /* the command, as other runs will name it */
    VEC(struct instance_request) instances;
    VEC(pid_t) tasks;           /* trace only these */
    const char *const *command; /* or NULL; tracing ends when it does */
    bool only_command, with_children;
    bool ignore_missing_events;
    uint64_t duration_ns;
};
