/* The events of a running session, merged by time, for views that print as they go. */
#pragma once

#include "format/tracedat/merge.h"
#include "ftrace/session.h"
#include "sys/output.h"

struct live_cpu {
    int fd;
    uint32_t page_size;
    uint8_t *pages;
};

struct live {
    struct session session;
    struct output out; /* stdout; flushed whenever there are no more events for now */
    struct tracing_data *data;
    struct merge *merge;
    uint64_t event_count;

    struct strbuf description;
    VEC(struct live_cpu) cpus;
    struct page_source *sources;
    struct hashmap named;       /* the tasks whose names were looked up in this round */
    struct hashmap graph_roots; /* by name; empty if the graph has none */
    struct calls *calls;
    bool sees_all_tasks;
};

typedef void live_handler(void *context, const struct trace_event *event);

/* Sets everything up and switches tracing on. Close it even if this fails. */
bool live_open(struct live *live, struct trace_request *request, struct error *err);
/* Flushes what is in live->out, runs the command, and hands over each event until the end. Then
 * says on stderr how many were lost, if any. */
bool live_run(struct live *live, live_handler *handler, void *context, struct error *err);
/* Flushes, and puts tracefs back. *err keeps an earlier failure. */
bool live_close(struct live *live, struct error *err);
