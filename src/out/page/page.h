/* What the one-file web pages share: the frame, the style, and data that stays data. */
#pragma once

#include "base/strbuf.h"

struct page_parts {
    const char *body, *style, *script;
};

/* A page is its head, one JSON value, and its tail. The script finds that value with pageData(). */
void page_append_head(struct strbuf *out, const struct page_parts *parts);
void page_append_tail(struct strbuf *out, const struct page_parts *parts);

/* A JSON string that cannot end the element it is in. Control characters become visible. */
void page_append_name(struct strbuf *out, const char *name, size_t len);
/* The same, but newlines and tabs are kept. */
void page_append_lines(struct strbuf *out, const char *text, size_t len);

static inline void page_append_string(struct strbuf *out, const char *name) {
    page_append_name(out, name, strlen(name));
}

/* Appends a comma, unless a list or an object has just been opened. */
static inline void json_separate(struct strbuf *out) {
    if (out->len && !strchr("[{", out->data[out->len - 1]))
        strbuf_putc(out, ',');
}
