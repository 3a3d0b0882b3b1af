#include "out/flame/flame.h"

#include "base/embed.h"
#include "base/escape.h"
#include "out/flame/layout.h"

EMBED_TEXT(flame_page, "src/out/flame/page.html");
EMBED_TEXT(flame_page_style, "src/out/flame/page.css");
EMBED_TEXT(flame_page_model, "src/out/flame/model.js");
EMBED_TEXT(flame_page_script, "src/out/flame/page.js");

/* Inside a script element, "<" could start the tag that ends it. */
static void write_string(struct strbuf *out, const char *text, size_t len) {
    struct strbuf visible = {0}, json = {0};
    escape_controls(&visible, text, len);
    escape_json(&json, strbuf_text(&visible), visible.len);
    strbuf_putc(out, '"');
    for (size_t i = 0; i < json.len; i++) {
        if (json.data[i] == '<')
            strbuf_puts(out, "\\u003c");
        else
            strbuf_putc(out, json.data[i]);
    }
    strbuf_putc(out, '"');
    strbuf_free(&visible);
    strbuf_free(&json);
}

/* The nodes are one flat list, each before its children: depth, frame, weight and perhaps before.
 */
static void write_nodes(const struct profile *profile, struct output *out) {
    flame_box_vec boxes = flame_layout(profile);
    vec_each (box, &boxes) {
        const struct profile_node *node = &profile->nodes.items[box->node];
        const uint64_t numbers[] = {box->depth, node->frame, node->weight, node->before};
        for (size_t i = 0; i < 3U + profile->is_differential; i++) {
            if (i || box != boxes.items)
                strbuf_putc(&out->buf, ',');
            strbuf_u64(&out->buf, numbers[i]);
        }
        output_commit(out);
    }
    vec_free(&boxes);
}

static void write_data(const struct profile *profile, struct output *out) {
    const char *title = profile->title ? profile->title : "Flame graph";
    const char *unit = profile->unit ? profile->unit : "samples";
    strbuf_puts(&out->buf, "{\"title\":");
    write_string(&out->buf, title, strlen(title));
    strbuf_printf(&out->buf, ",\"unit\":\"%s\",\"differential\":%s,\n\"frames\":[", unit,
                  profile->is_differential ? "true" : "false");
    vec_each (frame, &profile->frames) {
        strbuf_puts(&out->buf, frame == profile->frames.items ? "[" : ",\n[");
        write_string(&out->buf, frame->name, frame->name_len);
        strbuf_printf(&out->buf, ",%d,%d]", frame->kind, frame->tid);
        output_commit(out);
    }
    strbuf_puts(&out->buf, "],\n\"nodes\":[");
    write_nodes(profile, out);
    strbuf_puts(&out->buf, "]}");
}

void flame_write_html(const struct profile *profile, struct output *out) {
    const char *rest = flame_page;
    for (const char *hole; (hole = strstr(rest, "{{")); rest = strstr(hole, "}}") + 2) {
        strbuf_add(&out->buf, rest, hole - rest);
        if (starts_with(hole, "{{data}}"))
            write_data(profile, out);
        else
            strbuf_puts(&out->buf, starts_with(hole, "{{style}}")   ? flame_page_style
                                   : starts_with(hole, "{{model}}") ? flame_page_model
                                                                    : flame_page_script);
    }
    strbuf_puts(&out->buf, rest);
}
