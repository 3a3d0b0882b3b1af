/* Holds what the scripts print while its reader is not reading, so that requests are answered. */
#pragma once

#include "sys/output.h"

#include <event2/event.h>

enum { LARGEST_BACKLOG = 8 << 20, LAST_WAIT_MS = 3000 };

struct backlog {
    uint64_t dropped_lines;

    /* The rest is private. */
    struct output *out;
    struct event *writable;
    struct strbuf text;
    size_t written; /* of `text` */
    int wait_ms;    /* for a reader that takes nothing */
};

/* Takes what is written to `out` from now on. */
void backlog_open(struct backlog *backlog, struct output *out, struct event_base *base);

/* These accept one that was never opened. */

/* From now on writing waits for the reader, unless that has stalled. Call before `base` is freed.
 */
void backlog_start_waiting(struct backlog *backlog);
/* Says how much was dropped. */
void backlog_close(struct backlog *backlog);
