/* Decides what becomes of each call and event: a line, a count, or nothing. */
#pragma once

#include "sys/output.h"
#include "trace/lines.h"
#include "trace/summary.h"
#include "trace/threads.h"
#include "trace/trace.h"

struct shown_event {
    const char *name;
    const struct event_format *format; /* NULL unless it is a tracepoint */
    const struct call_type *call;      /* of a syscalls:sys_enter_*, or NULL */
    bool awaits_call;                  /* which is recorded too, for its text */
};

struct show {
    const struct trace_options *options;
    struct output out;
    struct traced_threads threads;
    struct line_style style;
    struct summary summary;
    uint64_t lines;
    uint64_t unsaved; /* the calls and events that did not fit into the file */
    uint64_t from;    /* calls that end before this are passed over */
};

/* Close it even after a failure. */
bool show_open(struct show *show, const struct trace_options *options, struct error *err);
/* Whether as much has been shown as was asked for, or its reader has gone. */
bool show_is_over(const struct show *show);
/* Keeps a sample's stack for the call that its thread is entering. */
void show_stack_of_call(struct show *show, struct machine *machine, const struct sample *sample);
void show_event(struct show *show, struct machine *machine, const struct shown_event *event,
                const struct sample *sample);
void show_summary(struct show *show);
bool show_close(struct show *show, struct error *err);
