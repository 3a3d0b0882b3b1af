#include "out/script/views.h"

#include "base/escape.h"

void write_json_string(struct strbuf *out, const char *text, size_t size) {
    strbuf_putc(out, '"');
    escape_json(out, text, size);
    strbuf_putc(out, '"');
}

/* The inside of a string that holds the value's text form. JSON does its own escaping. */
static void write_as_text(struct strbuf *out, const struct datum *datum, bool hides_commas,
                          struct view_style style) {
    struct strbuf text = {0};
    style.raw_strings = true;
    write_key(&text, datum, ",", &style);
    for (const char *at = strbuf_text(&text), *end = at + text.len; at < end;) {
        const char *comma = hides_commas ? memchr(at, ',', end - at) : NULL;
        escape_json(out, at, (comma ? comma : end) - at);
        strbuf_puts(out, comma ? "\\u002c" : "");
        at = comma ? comma + 1 : end;
    }
    strbuf_free(&text);
}

/* Most readers hold numbers as doubles, so one that a double would change is quoted. */
static void write_number(struct strbuf *out, uint64_t number, bool is_signed,
                         const struct view_style *style) {
    bool is_negative = is_signed && (int64_t)number < 0;
    uint64_t magnitude = is_negative ? -number : number;
    bool is_quoted =
        !style->plain_json && magnitude && magnitude >> __builtin_ctzll(magnitude) >> 53;
    strbuf_puts(out, is_quoted ? "\"" : "");
    strbuf_puts(out, is_negative ? "-" : "");
    strbuf_u64(out, magnitude);
    strbuf_puts(out, is_quoted ? "\"" : "");
}

static void write_items(struct strbuf *out, const struct datum *whole,
                        const struct view_style *style) {
    bool is_object = whole->kind == DATUM_RECORD;
    strbuf_putc(out, is_object ? '{' : '[');
    for (size_t i = 0; i < whole->size; i++) {
        strbuf_puts(out, !i ? "" : is_object ? ", " : ",");
        if (is_object) {
            write_json_string(out, whole->items[i].field, strlen(whole->items[i].field));
            strbuf_puts(out, ": ");
        }
        if (whole->kind == DATUM_BYTES)
            strbuf_u64(out, (uint8_t)whole->text[i]);
        else
            write_datum_json(out, &whole->items[i], style);
    }
    strbuf_putc(out, is_object ? '}' : ']');
}

void write_datum_json(struct strbuf *out, const struct datum *datum,
                      const struct view_style *style) {
    if (datum->kind == DATUM_BOOL) {
        write_datum(out, datum, style);
    } else if (datum->kind < DATUM_TEXT) {
        write_number(out, datum->number, datum->kind == DATUM_SIGNED, style);
    } else if (datum->kind == DATUM_TEXT) {
        write_json_string(out, datum->text, datum->size);
    } else if (datum->kind == DATUM_STACK || (datum->kind == DATUM_BYTES && style->plain_json)) {
        struct view_style wide = *style;
        wide.narrow_key_stacks = false;
        strbuf_putc(out, '"');
        write_as_text(out, datum, false, wide);
        strbuf_putc(out, '"');
    } else {
        write_items(out, datum, style);
    }
}

/* The parts are joined by commas. A comma inside one is spelled \u002c, so it can be told apart. */
static void write_json_key(struct strbuf *out, const struct datum *key,
                           const struct view_style *style) {
    bool is_compound = key->kind == DATUM_TUPLE;
    strbuf_putc(out, '"');
    for (size_t i = 0; i < (is_compound ? key->size : 1); i++) {
        const struct datum *part = is_compound ? &key->items[i] : key;
        strbuf_puts(out, i ? "," : "");
        write_as_text(out,
                      part->kind == DATUM_TUPLE
                          ? &(struct datum){DATUM_TUPLE, .size = 1, .items = part}
                          : part,
                      is_compound && part->kind == DATUM_TEXT, *style);
    }
    strbuf_puts(out, "\": ");
}

static void write_buckets(struct strbuf *out, const struct table_row *row,
                          const struct view_style *style) {
    for (size_t i = 0; i < row->count; i++) {
        const struct bucket *bucket = &row->buckets[i];
        strbuf_puts(out, !i ? "{" : style->plain_json ? ", {" : ",{");
        if (!bucket->is_below)
            strbuf_printf(out, "\"min\": %lu, ", bucket->low);
        if (!bucket->is_above)
            strbuf_printf(out, "\"max\": %ld, ", bucket->high - 1);
        strbuf_printf(out, "\"count\": %lu}", bucket->count);
    }
}

static void write_points(struct strbuf *out, const struct table *table, const struct table_row *row,
                         const struct view_style *style) {
    const char *separator = "";
    for (size_t i = 0; i < row->count; i++) {
        if (!row->points[i].has_value)
            continue;
        strbuf_printf(out, "%s{\"interval_start\":\"", separator);
        write_point_time(out, table, row->count - 1 - i, "%Y-%m-%dT%H:%M:%S", 9);
        strbuf_puts(out, "\",\"value\":");
        write_datum_json(out, &row->points[i].value, style);
        strbuf_putc(out, '}');
        separator = ",";
    }
}

static void write_row(struct strbuf *out, const struct table *table, const struct table_row *row,
                      const struct view_style *style) {
    if (table->has_keys)
        write_json_key(out, &row->key, style);
    if (table->kind <= TABLE_STATS) {
        write_datum_json(out, table->kind == TABLE_STATS ? row->stats : &row->value, style);
        return;
    }
    strbuf_putc(out, '[');
    if (table->kind == TABLE_HISTOGRAMS)
        write_buckets(out, row, style);
    else
        write_points(out, table, row, style);
    strbuf_putc(out, ']');
}

void write_table_json(struct strbuf *out, const struct table *table,
                      const struct view_style *style) {
    static const char types[][8] = {"map", "stats", "stats", "hist", "tseries"};
    if (!table->rows.len)
        return;
    strbuf_printf(out, "{\"type\": \"%s\", \"data\": {\"%s\": %s", types[table->kind], table->name,
                  table->has_keys ? "{" : "");
    vec_each (row, &table->rows) {
        strbuf_puts(out, row == table->rows.items ? "" : ", ");
        write_row(out, table, row, style);
    }
    strbuf_puts(out, table->has_keys ? "}}}\n" : "}}\n");
}
