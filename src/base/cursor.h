/* Reads untrusted bytes. An overrun sticks, so a reader checks once per record. */
#pragma once

#include "base/util.h"

struct cursor {
    const uint8_t *data;
    size_t size, pos; /* pos never exceeds size */
    bool overrun;
    bool swap; /* the data has the other byte order than this machine */
};

static inline size_t cursor_left(const struct cursor *c) {
    return c->size - c->pos;
}

/* Consumes n bytes, or returns NULL. Compares with what is left, as pos + n could wrap. */
static inline const uint8_t *cursor_take(struct cursor *c, uint64_t n) {
    c->overrun |= n > cursor_left(c);
    if (c->overrun)
        return NULL;
    c->pos += n;
    return c->data + (c->pos - n);
}

/* Consumes n bytes into `out`, which is zeroed after an overrun. */
static inline void cursor_read(struct cursor *c, void *out, size_t n) {
    const uint8_t *bytes = cursor_take(c, n);
    if (bytes)
        memcpy(out, bytes, n);
    else
        memset(out, 0, n);
}

static inline uint8_t cursor_u8(struct cursor *c) {
    const uint8_t *byte = cursor_take(c, 1);
    return byte ? *byte : 0;
}

#define CURSOR_INTEGER(bits)                                                                       \
    static inline uint##bits##_t cursor_u##bits(struct cursor *c) {                                \
        uint##bits##_t n;                                                                          \
        cursor_read(c, &n, sizeof(n));                                                             \
        return c->swap ? __builtin_bswap##bits(n) : n;                                             \
    }
CURSOR_INTEGER(16) /* cursor_u16 */
CURSOR_INTEGER(32) /* cursor_u32 */
CURSOR_INTEGER(64) /* cursor_u64 */

/* Consumes a string and its NUL; "" after an overrun. */
static inline const char *cursor_string(struct cursor *c) {
    size_t left = cursor_left(c);
    const uint8_t *text =
        cursor_take(c, left ? strnlen((const char *)c->data + c->pos, left) + 1 : 1);
    return text ? (const char *)text : "";
}

/* Consumes n bytes as a cursor of their own. */
static inline struct cursor cursor_part(struct cursor *c, uint64_t n) {
    const uint8_t *bytes = cursor_take(c, n);
    return (struct cursor){bytes, bytes ? n : 0, .overrun = !bytes, .swap = c->swap};
}

static inline void cursor_seek(struct cursor *c, uint64_t pos) {
    c->overrun |= pos > c->size;
    if (!c->overrun)
        c->pos = pos;
}
