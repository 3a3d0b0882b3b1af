#include "out/script/html_rows.h"

#include "out/flame/flame.h"

const char *html_kind(const struct table *table) {
    static const char kinds[][12] = {"values", "values", "stats", "histograms", "series"};
    return table_is_profile(table) ? "stacks" : kinds[table->kind];
}

/* Numbers go as text too, since JavaScript's cannot hold 64 bits. */
static void append_cell(struct strbuf *out, const struct datum *datum,
                        const struct view_style *style) {
    struct strbuf text = {0};
    write_datum(&text, datum, style);
    json_separate(out);
    page_append_lines(out, strbuf_text(&text), text.len);
    strbuf_free(&text);
}

static void append_key(struct strbuf *out, const struct table *table, const struct datum *key,
                       const struct view_style *style) {
    bool is_compound = key->kind == DATUM_TUPLE || key->kind == DATUM_RECORD;
    strbuf_putc(out, '[');
    for (size_t i = 0; table->has_keys && i < (is_compound ? key->size : 1); i++)
        append_cell(out, is_compound ? &key->items[i] : key, style);
    strbuf_putc(out, ']');
}

static bool comes_before(const struct bucket *a, const struct bucket *b) {
    return !b->is_below && (a->is_below || a->low < b->low);
}

static void append_bucket_id(struct strbuf *out, const struct bucket *bucket) {
    strbuf_printf(out, bucket->is_below ? "\"below\"" : "\"%lu\"", bucket->low);
}

/* The first bucket's id, and then the counts. */
static void append_buckets(struct strbuf *out, const struct table_row *row,
                           struct bucket_span *span) {
    if (!row->count)
        return;
    const struct bucket *first = row->buckets, *last = first + row->count - 1;
    if (!span->is_set || comes_before(first, &span->first))
        span->first = *first;
    if (!span->is_set || comes_before(&span->last, last))
        span->last = *last;
    span->is_set = true;
    append_bucket_id(out, first);
    for (size_t i = 0; i < row->count; i++)
        strbuf_printf(out, ",\"%lu\"", row->buckets[i].count);
}

/* The time of each point, and its value or "". */
static void append_points(struct strbuf *out, const struct table *table,
                          const struct table_row *row, const struct view_style *style) {
    int decimals = table->interval >= 1000000000 ? 0 : table->interval >= 1000000 ? 3 : 9;
    for (size_t i = 0; i < row->count; i++) {
        json_separate(out);
        strbuf_putc(out, '"');
        write_point_time(out, table, row->count - 1 - i, "%H:%M:%S", decimals);
        strbuf_putc(out, '"');
        if (row->points[i].has_value)
            append_cell(out, &row->points[i].value, style);
        else
            strbuf_puts(out, ",\"\"");
    }
}

static void append_row(struct strbuf *out, const struct table *table, const struct table_row *row,
                       struct bucket_span *span, const struct view_style *style) {
    strbuf_putc(out, '[');
    append_key(out, table, &row->key, style);
    strbuf_puts(out, ",[");
    if (table->kind == TABLE_HISTOGRAMS)
        append_buckets(out, row, span);
    else if (table->kind == TABLE_SERIES)
        append_points(out, table, row, style);
    else if (table->kind != TABLE_STATS)
        append_cell(out, &row->value, style);
    for (size_t i = 0; table->kind == TABLE_STATS && i < row->stats->size; i++)
        append_cell(out, &row->stats->items[i], style);
    strbuf_puts(out, "]]");
}

void html_append_rows(struct strbuf *out, const struct table *table, struct bucket_span *span,
                      const struct view_style *style) {
    if (table_is_profile(table)) {
        struct profile profile = {.title = table->name, .unit = ""};
        table_to_profile(table, &profile, style);
        strbuf_puts(out, "\"profile\":");
        flame_append_data(&profile, out);
        strbuf_putc(out, ',');
        profile_free(&profile);
    }
    strbuf_puts(out, "\"rows\":[");
    for (size_t i = 0; i < table->rows.len && !table_is_profile(table); i++) {
        json_separate(out);
        append_row(out, table, &table->rows.items[i], span, style);
    }
    strbuf_putc(out, ']');
}

static struct bucket next_bucket(const struct table *table, const struct bucket *bucket) {
    uint64_t low = bucket->high;
    int power = low ? 63 - __builtin_clzll(low) - (int)table->bits : 0;
    return (struct bucket){low, low + (table->step ? table->step : UINT64_C(1) << MAX(power, 0))};
}

void html_append_axis(struct strbuf *out, const struct table *table,
                      const struct bucket_span *span) {
    strbuf_putc(out, '[');
    bool is_last = !span->is_set;
    for (struct bucket bucket = span->first; !is_last; bucket = next_bucket(table, &bucket)) {
        is_last = !comes_before(&bucket, &span->last);
        json_separate(out);
        strbuf_putc(out, '[');
        append_bucket_id(out, &bucket);
        strbuf_puts(out, ",\"");
        write_bucket_label(out, table, is_last ? &span->last : &bucket, &(struct view_style){0});
        strbuf_puts(out, "\"]");
    }
    strbuf_putc(out, ']');
}
