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
    struct path_end *destination; /* of a file that is still unseen */
};

enum output_creation {
    OUTPUT_REPLACE,   /* truncate an existing file */
    OUTPUT_APPEND,    /* add to an existing file */
    OUTPUT_EXCLUSIVE, /* refuse an existing file */
    OUTPUT_KEEP_OLD,  /* rename an existing file to PATH.old */
    /* With this added, the file appears only at output_publish or output_close, if the file system
     * allows that. So neither a full disk nor kill -9 leaves half of it in place of an earlier one.
     */
    OUTPUT_UNSEEN = 8,
};

struct output output_stdout(void);
struct output output_stderr(void);
/* Opens a file that the user named; `path` must outlive the output. Refuses what another user has
 * planted there. `how` is an output_creation. */
bool output_open(struct output *out, const char *path, int how, int mode, struct error *err);
/* Gives an unseen file its name. False once any write has failed. */
bool output_publish(struct output *out);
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
