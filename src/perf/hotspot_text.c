#include "perf/hotspot_text.h"

#include "perf/text_table.h"

enum { MAX_COLUMNS = 4 + KEY_COUNT };

struct column {
    enum { COLUMN_TOTAL, COLUMN_SELF, COLUMN_SAMPLES, COLUMN_PERIOD, COLUMN_KEY } kind;
    enum sort_key key;
};

struct table {
    const struct hotspots *hotspots;
    struct text_table text;
    struct text_column layout[MAX_COLUMNS];
    struct column columns[MAX_COLUMNS];
    struct strbuf raw;
};

static void add_column(struct table *t, const char *title, int width, struct column column) {
    t->columns[t->text.count] = column;
    t->layout[t->text.count++] = (struct text_column){title, width, column.kind == COLUMN_KEY};
}

static void choose_columns(struct table *t, const struct hotspot_query *query,
                           const struct table_style *style) {
    if (query->with_children)
        add_column(t, "Children", 8, (struct column){COLUMN_TOTAL});
    add_column(t, query->with_children ? "Self" : "Overhead", 8, (struct column){COLUMN_SELF});
    if (style->with_samples)
        add_column(t, "Samples", 12, (struct column){COLUMN_SAMPLES});
    if (style->with_period)
        add_column(t, "Period", 12, (struct column){COLUMN_PERIOD});
    for (const enum sort_key *key = query->keys.keys; key < query->keys.keys + query->keys.count;
         key++)
        add_column(t, sort_key_title(*key), 0, (struct column){COLUMN_KEY, *key});
}

static void put_cell(void *context, size_t row_index, size_t column_index, struct strbuf *out) {
    struct table *t = context;
    const struct hotspot *row = t->hotspots->rows.items[row_index];
    const struct column *column = &t->columns[column_index];
    struct weight weight = column->kind == COLUMN_TOTAL ? row->total : row->self;
    if (column->kind <= COLUMN_SELF) {
        strbuf_printf(out, "%.2f%%", percent_of(weight.period, t->hotspots->all.period));
    } else if (column->kind != COLUMN_KEY) {
        strbuf_u64(out, column->kind == COLUMN_SAMPLES ? weight.samples : weight.period);
    } else {
        strbuf_truncate(&t->raw, 0);
        hotspot_key_text(row, column->key, &t->raw);
        put_key_text(out, column->key, strbuf_text(&t->raw));
    }
}

void hotspots_print(const struct hotspots *hotspots, const struct hotspot_query *query,
                    const struct table_style *style, struct output *out) {
    struct table t = {hotspots, {t.layout, .separator = style->separator, put_cell, &t}};
    size_t rows = 0,
           most = style->max_rows ? MIN(style->max_rows, hotspots->rows.len) : hotspots->rows.len;
    while (rows < most && percent_of(hotspots->rows.items[rows]->total.period,
                                     hotspots->all.period) >= style->least_percent)
        rows++;
    choose_columns(&t, query, style);
    text_table_fit(&t.text, rows);
    if (style->with_titles)
        text_table_titles(&t.text, &out->buf);
    for (size_t row = 0; row < rows && output_commit(out); row++) {
        strbuf_puts(&out->buf, style->separator ? " " : "  ");
        text_table_row(&t.text, row, &out->buf);
        if (query->with_calls && style->graph.shape != GRAPH_NONE)
            call_graph_print(hotspots, hotspots->rows.items[row], query, &style->graph, &out->buf);
    }
    strbuf_free(&t.raw);
}
