#include "out/flame/flame.h"

#include "base/embed.h"
#include "out/flame/layout.h"

EMBED_TEXT(flame_page_body, "src/out/flame/page.html");
EMBED_TEXT(flame_page_style, "src/out/flame/page.css");
EMBED_JOINED(flame_page_script,
             EMBEDDED("src/out/flame/model.js") EMBEDDED("src/out/flame/page.js"));

const struct page_parts flame_page = {flame_page_body, flame_page_style, flame_page_script};

/* One flat list, each node before its children: depth, frame, weight and perhaps before. */
static void append_nodes(const struct profile *profile, struct strbuf *out) {
    flame_box_vec boxes = flame_layout(profile);
    vec_each (box, &boxes) {
        const struct profile_node *node = &profile->nodes.items[box->node];
        const uint64_t numbers[] = {box->depth, node->frame, node->weight, node->before};
        for (size_t i = 0; i < 3U + profile->is_differential; i++) {
            json_separate(out);
            strbuf_u64(out, numbers[i]);
        }
    }
    vec_free(&boxes);
}

void flame_append_data(const struct profile *profile, struct strbuf *out) {
    strbuf_puts(out, "{\"title\":");
    page_append_string(out, profile->title ? profile->title : "Flame graph");
    strbuf_printf(out, ",\"unit\":\"%s\",\"differential\":%s,\n\"frames\":[",
                  profile->unit ? profile->unit : "samples",
                  profile->is_differential ? "true" : "false");
    vec_each (frame, &profile->frames) {
        strbuf_puts(out, frame == profile->frames.items ? "[" : ",\n[");
        page_append_name(out, frame->name, frame->name_len);
        strbuf_printf(out, ",%d,%d]", frame->kind, frame->tid);
    }
    strbuf_puts(out, "],\n\"nodes\":[");
    append_nodes(profile, out);
    strbuf_puts(out, "]}");
}

void flame_write_html(const struct profile *profile, struct output *out) {
    page_append_head(&out->buf, &flame_page);
    flame_append_data(profile, &out->buf);
    page_append_tail(&out->buf, &flame_page);
}
