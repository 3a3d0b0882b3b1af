#include "out/flame/flame.h"

#include "base/embed.h"
#include "base/escape.h"
#include "out/flame/layout.h"

#include <math.h>

EMBED_TEXT(flame_svg_script, "src/out/flame/svg.js");

/* svg.js has these too. */
enum { WIDTH = 1200, MARGIN = 10, ROW = 16, HEADER = 44, FOOTER = 28 };
#define CHARACTER_WIDTH 7.25
#define NARROWEST_BOX 0.1

struct picture {
    const struct profile *profile;
    struct strbuf *out;
    double scale;          /* pixels for a unit of weight */
    double largest_change; /* of any box's share */
    int height;
};

static double change_of(const struct profile *profile, const struct flame_box *box) {
    return (double)box->total / (double)MAX(profile->total, 1) -
           (double)box->before / (double)MAX(profile->total_before, 1);
}

static void write_colour(const struct picture *p, const struct flame_box *box,
                         const struct profile_frame *frame) {
    static const uint8_t bases[][3] = {[FRAME_USER] = {240, 140, 70},
                                       [FRAME_KERNEL] = {110, 160, 225},
                                       [FRAME_JIT] = {110, 185, 110},
                                       [FRAME_INLINED] = {235, 195, 110},
                                       [FRAME_LABEL] = {190, 190, 195}};
    const uint8_t *base = bases[frame->kind];
    int shade =
        (int)(hash_bytes(frame->name, frame->name_len) % (frame->kind == FRAME_USER ? 60 : 25));
    shade = frame->kind == FRAME_LABEL ? 0 : shade;
    int red = base[0], green = base[1] + shade, blue = base[2] + shade / 2;
    if (p->profile->is_differential) {
        double change = change_of(p->profile, box);
        green = 235 - (int)(140 * fabs(change) / p->largest_change);
        red = change < 0 ? green : 235;
        blue = change > 0 ? green : 235;
    }
    strbuf_printf(p->out, "#%02x%02x%02x", red, green, blue);
}

/* As much of a name as fits, cut between characters. */
static void write_label(struct strbuf *out, const struct strbuf *name, double width) {
    size_t room = (size_t)fmax(0, (width - 6) / CHARACTER_WIDTH), len = name->len;
    if (room < 3)
        return;
    if (len > room)
        for (len = room - 2; len && (name->data[len] & 0xc0) == 0x80;)
            len--;
    escape_xml(out, name->data, len);
    strbuf_puts(out, len < name->len ? ".." : "");
}

static void write_box(const struct picture *p, const struct flame_box *box,
                      const struct profile_frame *frame, int row) {
    const struct profile *profile = p->profile;
    struct strbuf name = {0}, *out = p->out;
    flame_name(&name, frame);
    double x = MARGIN + (double)box->start * p->scale, width = (double)box->total * p->scale;
    int y = p->height - FOOTER - (row + 1) * ROW;
    strbuf_puts(out, "<g><title>");
    escape_xml(out, name.data, name.len);
    strbuf_printf(out, " (%lu %s, %.2f%%", box->total, profile->unit ? profile->unit : "samples",
                  100.0 * (double)box->total / (double)MAX(profile->total, 1));
    if (profile->is_differential)
        strbuf_printf(out, "; %+.2f%%", 100 * change_of(profile, box));
    strbuf_printf(out, ")</title><rect x=\"%.3f\" y=\"%d\" width=\"%.3f\" height=\"%d\" fill=\"", x,
                  y, width, ROW - 1);
    write_colour(p, box, frame);
    strbuf_printf(out, "\"/><text x=\"%.1f\" y=\"%d\">", x + 3, y + ROW - 5);
    write_label(out, &name, width);
    strbuf_puts(out, "</text></g>\n");
    strbuf_free(&name);
}

static void write_head(const struct picture *p) {
    const char *title = p->profile->title ? p->profile->title : "Flame graph";
    strbuf_printf(
        p->out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
        "%d\" "
        "font-family=\"monospace\" font-size=\"12\">\n"
        "<style>#boxes g, #search { cursor: pointer } .found rect { fill: #e070e0 }\n"
        "#boxes rect { stroke: #fff; stroke-width: 0.4 }</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
        "<text id=\"search\" x=\"%d\" y=\"24\" text-anchor=\"end\"/>\n"
        "<text id=\"details\" x=\"%d\" y=\"%d\"/>\n"
        "<text x=\"%d\" y=\"24\" font-size=\"16\">",
        WIDTH, p->height, WIDTH, p->height, WIDTH - MARGIN, MARGIN, p->height - 10, MARGIN);
    escape_xml(p->out, title, strlen(title));
    strbuf_puts(p->out, "</text>\n<g id=\"boxes\">\n");
}

static bool is_visible(const struct picture *p, const struct flame_box *box) {
    return (double)box->total * p->scale >= NARROWEST_BOX;
}

void flame_write_svg(const struct profile *profile, struct output *out) {
    flame_box_vec boxes = flame_layout(profile);
    struct picture p = {profile, &out->buf, (WIDTH - 2.0 * MARGIN) / (double)MAX(profile->total, 1),
                        .largest_change = 1e-9};
    uint32_t rows = 1;
    vec_each (box, &boxes) {
        if (is_visible(&p, box))
            rows = MAX(rows, box->depth + 2);
        p.largest_change = fmax(p.largest_change, fabs(change_of(profile, box)));
    }
    p.height = HEADER + (int)rows * ROW + FOOTER;
    write_head(&p);
    write_box(&p, &(struct flame_box){.total = profile->total, .before = profile->total_before},
              &(struct profile_frame){"all", 3, FRAME_LABEL}, 0);
    vec_each (box, &boxes) {
        if (is_visible(&p, box))
            write_box(&p, box, &profile->frames.items[profile->nodes.items[box->node].frame],
                      (int)box->depth + 1);
        output_commit(out);
    }
    strbuf_printf(&out->buf, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_svg_script);
    vec_free(&boxes);
}
