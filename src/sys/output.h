/* Buffered output whose first failure sticks, so that a full disk or a closed pipe is never missed.
 */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

struct output {
    struct strbuf buf; /* append here, then call output_commit */
    int fd;
    const char *name; /* for messages */
    int failure;      /* the errno of the first failed write, or 0 */
    /* If set, this takes the text in place of `fd`. */
    void (*divert)(void *receiver, const char *text, size_t size);
    void *receiver;
};

enum output_creation {
    OUTPUT_REPLACE,   /* truncate an existing file */
    OUTPUT_APPEND,    /* add to an existing file */
    OUTPUT_EXCLUSIVE, /* refuse an existing file */
};

struct output output_stdout(void);
struct output output_stderr(void);
/* Opens a file that the user named; `path` must outlive the output. Refuses a link or a FIFO that
 * another user has put in its place. */
bool output_open(struct output *out, const char *path, enum output_creation how, int mode,
                 struct error *err);
/* Renames a regular file to PATH.old. Accepts "-". */
bool output_keep_previous(const char *path, struct error *err);
/* Whether output_open will work, which is better learnt before a long measurement than after.
 * Leaves the file as it is, and accepts "-". */
bool output_check(const char *path, struct error *err);

/* Writes what is buffered. False once any write has failed. */
bool output_flush(struct output *out);

/* Call after each whole record: writes the buffer once it is large. */
static inline bool output_commit(struct output *out) {
    return out->buf.len < 64 * 1024 ? !out->failure : output_flush(out);
}

/* Flushes, frees, and closes a file that output_open opened. Reports the first failure. */
bool output_close(struct output *out, struct error *err);
