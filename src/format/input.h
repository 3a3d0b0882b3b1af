/* A file or a pipe that is read from front to back, in bounded memory, with a look ahead. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

struct input {
    const char *path; /* "-" for standard input */
    const char *name; /* for messages */
    int fd;
    bool is_seekable;
    uint64_t size;   /* of a seekable one */
    uint64_t offset; /* of the next byte to be consumed */
    int failure;     /* the errno of a failed read, or 0 */

    struct strbuf buffer;
    size_t consumed;
};

/* `path` must outlive the input. */
bool input_open(struct input *in, const char *path, struct error *err);
void input_close(struct input *in);

/* The next bytes, without consuming them; *got is less than `wanted` only at the end. They are
 * valid until the next look. */
const char *input_peek(struct input *in, size_t wanted, size_t *got);
/* Consumes bytes; false if there were fewer. */
bool input_skip(struct input *in, uint64_t count);

struct text_line {
    const char *text;
    size_t len;
};

/* Consumes a line of text, which comes without its ending, a byte order mark or blanks at its end.
 * False at the end. A line longer than 16 MB comes as an empty one, which is said. */
bool input_line(struct input *in, struct text_line *line);
