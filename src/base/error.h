/* An error is filled in where the cause is known and returned upward; a command prints it last. */
#pragma once

#include "base/arena.h"

#include <errno.h>

struct error {
    char what[1024];  /* the action that failed, in the user's terms */
    int cause;        /* an errno value, or 0 */
    char advice[512]; /* what to try, or empty */
};

void error_set(struct error *err, int cause, const char *advice, const char *fmt, ...)
    PRINTF_LIKE(4);

static inline bool failed(void) {
    return false;
}

/* fail(err, cause, advice or NULL, fmt, ...) fills *err and is false: failing is one statement. */
#define fail(...) (error_set(__VA_ARGS__), failed())

/* Replaces the advice with computed text. */
void error_advise(struct error *err, const char *fmt, ...) PRINTF_LIKE(2);
/* What an error says, with its cause. */
const char *error_text(struct arena *arena, const struct error *err);
/* Prints "trowel: WHAT: CAUSE" and "hint: ADVICE" on stderr, escaped. */
void error_print(const struct error *err);
/* Prints one escaped line on stderr, about something that does not end the command. */
void notice(const char *fmt, ...) PRINTF_LIKE(1);
/* Prints text on stderr that is already escaped. */
void print_message(const char *text, size_t size);

/* Has `take` receive all those in place of stderr, until it is called with NULL. */
void divert_messages(void (*take)(void *receiver, const char *text, size_t size), void *receiver);
