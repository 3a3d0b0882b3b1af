/* A growing byte string that always ends in a NUL. Start from {0}. */
#pragma once

#include "base/arena.h"

#include <stdarg.h>

struct strbuf {
    char *data; /* NULL until something is added */
    size_t len, cap;
};

void strbuf_grow(struct strbuf *buf, size_t more);

/* Makes room for `more` bytes and a NUL, and returns where they go. Follow with strbuf_advance. */
static inline char *strbuf_reserve(struct strbuf *buf, size_t more) {
    if (!buf->data || buf->cap - buf->len <= more)
        strbuf_grow(buf, more);
    return buf->data + buf->len;
}

static inline void strbuf_advance(struct strbuf *buf, size_t written) {
    buf->len += written;
    buf->data[buf->len] = '\0';
}

static inline void strbuf_add(struct strbuf *buf, const void *data, size_t size) {
    char *end = strbuf_reserve(buf, size);
    if (size)
        memcpy(end, data, size);
    strbuf_advance(buf, size);
}

static inline void strbuf_puts(struct strbuf *buf, const char *text) {
    strbuf_add(buf, text, strlen(text));
}

static inline void strbuf_putc(struct strbuf *buf, char c) {
    *strbuf_reserve(buf, 1) = c;
    strbuf_advance(buf, 1);
}

static inline void strbuf_truncate(struct strbuf *buf, size_t len) {
    if (len < buf->len) {
        buf->len = len;
        buf->data[len] = '\0';
    }
}

/* The text so far; never NULL. */
static inline const char *strbuf_text(const struct strbuf *buf) {
    return buf->data ? buf->data : "";
}

void strbuf_repeat(struct strbuf *buf, char c, size_t count);
void strbuf_printf(struct strbuf *buf, const char *fmt, ...) PRINTF_LIKE(2);
void strbuf_vprintf(struct strbuf *buf, const char *fmt, va_list args);

/* Numbers without the cost of printf, for output that is written per event. */
void strbuf_u64(struct strbuf *buf, uint64_t n);
void strbuf_i64(struct strbuf *buf, int64_t n);
void strbuf_hex(struct strbuf *buf, uint64_t n);
/* Pads what was added since `start` to `width` bytes: on the left, or if negative on the right. */
void strbuf_pad(struct strbuf *buf, size_t start, int width, char fill);

/* Hands the text to the caller, who frees it, and empties the buffer. */
NEVER_NULL char *strbuf_take(struct strbuf *buf);
/* The same, up to the first NUL, as a copy in an arena. */
NEVER_NULL char *strbuf_take_in(struct arena *arena, struct strbuf *buf);
void strbuf_free(struct strbuf *buf);
