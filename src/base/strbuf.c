#include "base/strbuf.h"

#include "base/digits.h"

#include <stdio.h>

void strbuf_grow(struct strbuf *buf, size_t more) {
    size_t needed = buf->len + MIN(more, SIZE_MAX / 2) + 1;
    buf->cap = MAX(MAX(buf->cap * 2, 64), needed);
    buf->data = xreallocarray(buf->data, buf->cap, 1);
    buf->data[buf->len] = '\0';
}

void strbuf_repeat(struct strbuf *buf, char c, size_t count) {
    memset(strbuf_reserve(buf, count), c, count);
    strbuf_advance(buf, count);
}

void strbuf_vprintf(struct strbuf *buf, const char *fmt, va_list args) {
    va_list again;
    va_copy(again, args);
    char *end = strbuf_reserve(buf, 0);
    size_t room = buf->cap - buf->len;
    int len = vsnprintf(end, room, fmt, args);
    if (len >= 0 && (size_t)len >= room)
        vsnprintf(strbuf_reserve(buf, len), (size_t)len + 1, fmt, again);
    va_end(again);
    strbuf_advance(buf, MAX(len, 0));
}

void strbuf_printf(struct strbuf *buf, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    strbuf_vprintf(buf, fmt, args);
    va_end(args);
}

void strbuf_u64(struct strbuf *buf, uint64_t n) {
    char *at = strbuf_reserve(buf, DIGITS_ROOM);
    strbuf_advance(buf, put_decimal(at, n) - at);
}

void strbuf_i64(struct strbuf *buf, int64_t n) {
    char *at = strbuf_reserve(buf, DIGITS_ROOM);
    strbuf_advance(buf, put_signed(at, n) - at);
}

void strbuf_hex(struct strbuf *buf, uint64_t n) {
    char *at = strbuf_reserve(buf, DIGITS_ROOM);
    strbuf_advance(buf, put_hex(at, n, 1) - at);
}

void strbuf_pad(struct strbuf *buf, size_t start, int width, char fill) {
    size_t len = buf->len - start, wanted = abs(width);
    if (len >= wanted)
        return;
    strbuf_repeat(buf, fill, wanted - len);
    if (width > 0) {
        memmove(buf->data + start + wanted - len, buf->data + start, len);
        memset(buf->data + start, fill, wanted - len);
    }
}

char *strbuf_take(struct strbuf *buf) {
    strbuf_reserve(buf, 0);
    char *text = buf->data;
    *buf = (struct strbuf){0};
    return text;
}

char *strbuf_take_in(struct arena *arena, struct strbuf *buf) {
    char *text = arena_strdup(arena, strbuf_text(buf));
    strbuf_free(buf);
    return text;
}

void strbuf_free(struct strbuf *buf) {
    free(buf->data);
    *buf = (struct strbuf){0};
}
