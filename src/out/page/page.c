#include "out/page/page.h"

#include "base/embed.h"
#include "base/escape.h"

EMBED_TEXT(page_common_style, "src/out/page/common.css");
EMBED_TEXT(page_common_script, "src/out/page/common.js");

void page_append_head(struct strbuf *out, const struct page_parts *parts) {
    strbuf_printf(out,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                  "<title>trowel</title>\n<style>\n%s%s</style>\n</head>\n<body>\n%s"
                  "<script id=\"data\" type=\"application/json\">",
                  page_common_style, parts->style, parts->body);
}

void page_append_tail(struct strbuf *out, const struct page_parts *parts) {
    strbuf_printf(out, "</script>\n<script>\n%s%s</script>\n</body>\n</html>\n", page_common_script,
                  parts->script);
}

/* Inside a script element, "<" could start the tag that ends it. Frees `visible`. */
static void append_quoted(struct strbuf *out, struct strbuf *visible) {
    strbuf_putc(out, '"');
    for (const char *at = strbuf_text(visible); *at;) {
        size_t plain = strcspn(at, "<");
        escape_json(out, at, plain);
        at += plain;
        for (; *at == '<'; at++)
            strbuf_puts(out, "\\u003c");
    }
    strbuf_putc(out, '"');
    strbuf_free(visible);
}

void page_append_name(struct strbuf *out, const char *name, size_t len) {
    struct strbuf visible = {0};
    escape_controls(&visible, name, len);
    append_quoted(out, &visible);
}

void page_append_lines(struct strbuf *out, const char *text, size_t len) {
    struct strbuf visible = {0};
    escape_lines(&visible, text, len);
    append_quoted(out, &visible);
}
