#include "perf/annotation_text.h"

#include "base/escape.h"

struct line_share {
    const char *place; /* "file:line" */
    uint64_t period;
};

static void put_name(struct strbuf *out, const char *name) {
    escape_text(out, name, strlen(name));
}

static void put_place(struct strbuf *out, const struct annotated_line *line,
                      const struct annotation_style *style) {
    put_name(out, style->full_paths ? line->file : path_base(line->file));
    strbuf_printf(out, ":%d", line->line);
}

static int compare_shares(const void *a, const void *b) {
    const struct line_share *x = a, *y = b;
    return x->period == y->period ? strcmp(x->place, y->place) : COMPARE(y->period, x->period);
}

static void print_summary(const struct annotation *annotation,
                          const struct sampled_function *function,
                          const struct annotation_style *style, struct strbuf *out) {
    struct hashmap periods = {0};
    struct strbuf place = {0};
    vec_each (line, &annotation->lines) {
        if (line->kind != LINE_INSTRUCTION || !line->file || !line->weight.samples)
            continue;
        strbuf_truncate(&place, 0);
        put_place(&place, line, style);
        hashmap_entry(&periods, place.data, place.len)->number += line->weight.period;
    }
    VEC(struct line_share) shares = {0};
    hashmap_each (entry, &periods)
        vec_push(&shares, (struct line_share){entry->key, entry->number});
    vec_sort(&shares, compare_shares);
    strbuf_puts(out, "\nSorted summary for file ");
    put_name(out, function->module->id.path);
    strbuf_puts(out, "\n----------------------------------------------\n\n");
    vec_each (share, &shares)
        strbuf_printf(out, " %7.2f %s\n", percent_of(share->period, function->weight.period),
                      share->place);
    if (!shares.len)
        strbuf_puts(out,
                    " There are no source lines: build with -g, or install the debug package.\n");
    vec_free(&shares);
    strbuf_free(&place);
    hashmap_free(&periods);
}

static int number_width(const struct annotation_style *style) {
    return style->with_period ? 12 : 8;
}

static void print_heading(const struct annotation *annotation,
                          const struct sampled_function *function, const char *event,
                          const struct annotation_style *style, struct strbuf *out) {
    size_t start = out->len;
    int width = number_width(style);
    strbuf_printf(out, "%*s |\tSource code & Disassembly of ", width,
                  style->with_period    ? "Period"
                  : style->with_samples ? "Samples"
                                        : "Percent");
    put_name(out, function->function->library);
    strbuf_puts(out, " for ");
    put_name(out, event);
    strbuf_printf(out, " (%lu samples, percent: local period)\n", function->weight.samples);
    strbuf_repeat(out, '-', out->len - start + 4);
    strbuf_printf(out, "\n%*s :\n%*s :      %016lx <", width, "", width, "", annotation->address);
    put_name(out, function->function->name);
    strbuf_puts(out, ">:\n");
}

static void print_line(const struct annotated_line *line, const struct sampled_function *function,
                       const struct annotation_style *style, struct strbuf *out) {
    int width = number_width(style);
    if (line->kind == LINE_FUNCTION)
        strbuf_printf(out, "%*s :      ", width, "");
    else if (line->kind == LINE_SOURCE)
        strbuf_printf(out, "%*s : %-4d ", width, "", line->line);
    else if (style->with_period || style->with_samples)
        strbuf_printf(out, "%*lu", width,
                      style->with_period ? line->weight.period : line->weight.samples);
    else
        strbuf_printf(out, "%*.2f", width,
                      percent_of(line->weight.period, function->weight.period));
    if (line->kind == LINE_INSTRUCTION)
        strbuf_printf(out, " :   %lx:   ", line->address);
    escape_controls(out, line->text, strlen(line->text));
    if (line->kind == LINE_INSTRUCTION && style->with_lines && line->file && line->weight.samples) {
        strbuf_puts(out, " // ");
        put_place(out, line, style);
    }
    strbuf_putc(out, '\n');
}

void annotation_print(const struct annotation *annotation, const struct sampled_function *function,
                      const char *event, const struct annotation_style *style, struct output *out) {
    if (style->with_lines)
        print_summary(annotation, function, style, &out->buf);
    print_heading(annotation, function, event, style, &out->buf);
    for (size_t i = 0; i < annotation->lines.len && output_commit(out); i++)
        print_line(&annotation->lines.items[i], function, style, &out->buf);
}
