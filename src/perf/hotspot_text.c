#include "perf/hotspot_text.h"

#include "base/escape.h"

enum { MAX_COLUMNS = 4 + KEY_COUNT, MAX_COLUMN_WIDTH = 120 };

struct column {
    const char *title;
    enum { COLUMN_TOTAL, COLUMN_SELF, COLUMN_SAMPLES, COLUMN_PERIOD, COLUMN_KEY } kind;
    int width;
    enum sort_key key;
};

struct table {
    const struct hotspots *hotspots;
    const struct table_style *style;
    struct column columns[MAX_COLUMNS];
    size_t count;
    struct strbuf raw;
};

static void choose_columns(struct table *t, const struct hotspot_query *query) {
    if (query->with_children)
        t->columns[t->count++] = (struct column){"Children", COLUMN_TOTAL, 8};
    t->columns[t->count++] =
        (struct column){query->with_children ? "Self" : "Overhead", COLUMN_SELF, 8};
    if (t->style->with_samples)
        t->columns[t->count++] = (struct column){"Samples", COLUMN_SAMPLES, 12};
    if (t->style->with_period)
        t->columns[t->count++] = (struct column){"Period", COLUMN_PERIOD, 12};
    for (size_t i = 0; i < query->keys.count; i++) {
        const char *title = sort_key_title(query->keys.keys[i]);
        t->columns[t->count++] =
            (struct column){title, COLUMN_KEY, (int)strlen(title), query->keys.keys[i]};
    }
}

static void put_cell(struct table *t, const struct column *column, const struct hotspot *row,
                     struct strbuf *out) {
    struct weight weight = column->kind == COLUMN_TOTAL ? row->total : row->self;
    if (column->kind <= COLUMN_SELF) {
        strbuf_printf(out, "%.2f%%", percent_of(weight.period, t->hotspots->all.period));
    } else if (column->kind != COLUMN_KEY) {
        strbuf_u64(out, column->kind == COLUMN_SAMPLES ? weight.samples : weight.period);
    } else {
        strbuf_truncate(&t->raw, 0);
        hotspot_key_text(row, column->key, &t->raw);
        /* A tracepoint's text has been escaped already. */
        (column->key == KEY_TRACE ? escape_controls : escape_text)(out, t->raw.data, t->raw.len);
    }
}

/* Finishes the cell that begins at `start`. A separator within a cell becomes a dot, as in perf. */
static void end_cell(const struct table *t, size_t column, size_t start, struct strbuf *out) {
    const char *separator = t->style->separator;
    bool is_last = column + 1 == t->count, is_key = t->columns[column].kind == COLUMN_KEY;
    if (separator && *separator)
        for (char *at = out->data + start; (at = strstr(at, separator)); at++)
            *at = '.';
    if (!separator && !(is_last && is_key))
        strbuf_pad(out, start, is_key ? -t->columns[column].width : t->columns[column].width, ' ');
    strbuf_puts(out, is_last ? "\n" : separator ? separator : "  ");
}

static void print_titles(const struct table *t, struct strbuf *out) {
    for (int line = 0; line < (t->style->separator ? 1 : 2); line++) {
        strbuf_puts(out, "# ");
        for (size_t i = 0; i < t->count; i++) {
            size_t start = out->len;
            if (line)
                strbuf_repeat(out, '.', t->columns[i].width);
            else
                strbuf_puts(out, t->columns[i].title);
            end_cell(t, i, start, out);
        }
    }
    strbuf_puts(out, t->style->separator ? "" : "#\n");
}

static void widen_columns(struct table *t, size_t rows) {
    struct strbuf cell = {0};
    for (size_t row = 0; row < rows; row++) {
        for (struct column *column = t->columns; column < t->columns + t->count; column++) {
            strbuf_truncate(&cell, 0);
            put_cell(t, column, t->hotspots->rows.items[row], &cell);
            column->width = MAX(column->width, (int)MIN(cell.len, MAX_COLUMN_WIDTH));
        }
    }
    strbuf_free(&cell);
}

void hotspots_print(const struct hotspots *hotspots, const struct hotspot_query *query,
                    const struct table_style *style, struct output *out) {
    struct table t = {hotspots, style};
    size_t rows = 0,
           most = style->max_rows ? MIN(style->max_rows, hotspots->rows.len) : hotspots->rows.len;
    while (rows < most && percent_of(hotspots->rows.items[rows]->total.period,
                                     hotspots->all.period) >= style->least_percent)
        rows++;
    choose_columns(&t, query);
    widen_columns(&t, rows);
    if (style->with_titles)
        print_titles(&t, &out->buf);
    for (size_t row = 0; row < rows && output_commit(out); row++) {
        strbuf_puts(&out->buf, style->separator ? " " : "  ");
        for (size_t i = 0; i < t.count; i++) {
            size_t start = out->buf.len;
            put_cell(&t, &t.columns[i], hotspots->rows.items[row], &out->buf);
            end_cell(&t, i, start, &out->buf);
        }
        if (query->with_calls && style->graph.shape != GRAPH_NONE)
            call_graph_print(hotspots, hotspots->rows.items[row], query, &style->graph, &out->buf);
    }
    strbuf_free(&t.raw);
}
