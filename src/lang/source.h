/* Script text, places in it, and messages that point at them. */
#pragma once

#include "base/strbuf.h"

#include <sys/types.h>

struct source {
    const char *name; /* the file, or "stdin" for -e */
    const char *text; /* followed by a NUL */
    size_t size;
    int lines_before; /* for a piece that was cut from its file */
    bool is_builtin;  /* ours, so messages point at whatever used it */
    uid_t author;     /* the user whose files it may import from a shared folder, or 0 */
};

struct span {
    const struct source *source; /* NULL: nowhere in particular */
    uint32_t start, end;
    const struct span *expanded_from; /* the macro call that this text was copied for */
};

struct position {
    int line, column; /* from 1; columns count characters */
};

/* The span itself, or the nearest macro call that is in the user's own text. */
struct span span_in_script(struct span span);
struct position span_position(struct span span);
/* Appends "FILE:LINE:COL-COL: ". */
void span_locate(struct strbuf *out, struct span span);

enum severity { SEVERITY_WARNING, SEVERITY_ERROR };

/* Appends the location, the message, the marked source line, and the hint unless it is NULL. */
void span_report(struct strbuf *out, struct span span, enum severity severity, bool color,
                 const char *message, const char *hint);
