/* One value, decoded and named, as the views take it. */
#pragma once

#include "base/util.h"

enum datum_kind {
    DATUM_SIGNED,
    DATUM_UNSIGNED,
    DATUM_BOOL,
    DATUM_POINTER,
    DATUM_TEXT,
    DATUM_BYTES,
    DATUM_LIST,
    DATUM_TUPLE,
    DATUM_RECORD,
    DATUM_STACK, /* its items are DATUM_TEXT, the innermost frame first */
};

/* What a text may be allowed to do to a terminal. */
enum text_origin {
    TEXT_OWN,  /* anything: the user wrote it */
    TEXT_DATA, /* break lines */
    TEXT_NAME, /* nothing */
};

enum stack_indent { INDENT_SPACES, INDENT_TAB, INDENT_NONE };

struct datum {
    enum datum_kind kind : 8;
    enum text_origin origin : 8;
    enum stack_indent indent : 8;
    bool is_kernel; /* of a stack */
    uint32_t size;  /* of a text or bytes; the number of items */
    union {
        uint64_t number;
        const char *text;
        const struct datum *items;
    };
    const char *label; /* an enumerator's name, or a frame's function; or NULL */
    const char *field; /* its name in a record */
};

/* Orders numbers by value, texts by bytes, and the rest item by item. Both are of one type. */
int datum_compare(const struct datum *a, const struct datum *b);
/* A number that never contradicts that order. Only texts and sequences that differ can share one.
 */
uint64_t datum_rank(const struct datum *datum);
