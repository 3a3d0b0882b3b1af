/* Counts and times by thread, and by system call or event. Start from {0}. */
#pragma once

#include "base/hashmap.h"
#include "trace/call.h"

struct summary {
    VEC(struct thread_summary *) threads;
    struct hashmap by_tid; /* the latest of each */
    struct arena arena;
};

/* `*thread` starts as NULL, and belongs to the summary. */
void summary_add(struct summary *summary, struct thread_summary **thread, const struct call *call);
/* `name` must outlive the summary. */
void summary_add_event(struct summary *summary, struct thread_summary **thread, pid_t tid,
                       const char *comm, const char *name);
void summary_print(struct summary *summary, const struct call_table *table, bool with_errors,
                   struct strbuf *out);
void summary_free(struct summary *summary);
