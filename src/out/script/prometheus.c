#include "out/script/prometheus.h"

#include "base/digits.h"
#include "base/hashmap.h"

enum { REST_OF_LINE = 80 }; /* a suffix, a bound, a value and punctuation */

/* The rows that have one set of labels. */
struct series {
    const char *labels; /* a="x",b="y" */
    size_t labels_len;
    const struct table_row *row;
    struct series *same; /* another row */
};

typedef VEC(struct series) series_vec;

struct writer {
    struct strbuf *out;
    const struct table *table;
    const char *name;
    size_t name_len;
    const char *suffix;  /* of a plain value's name */
    const char **bounds; /* the label that closes each bucket */
    size_t lines;        /* for one set of labels */
    struct series_budget *budget;
    const string_vec *label_names;
    struct strbuf labels, work;
};

static const struct view_style label_style = {.as_label = true};

static void write_quoted(struct strbuf *out, const char *shown) {
    strbuf_putc(out, '"');
    for (const char *special; (special = strpbrk(shown, "\n\"\\")); shown = special + 1) {
        strbuf_add(out, shown, special - shown);
        strbuf_putc(out, '\\');
        strbuf_putc(out, (char)(*special == '\n' ? 'n' : *special));
    }
    strbuf_puts(out, shown);
    strbuf_putc(out, '"');
}

void write_label_value(struct strbuf *out, const char *text, size_t size) {
    struct strbuf shown = {0};
    write_text(&shown, text, size, TEXT_NAME, &label_style);
    write_quoted(out, strbuf_text(&shown));
    strbuf_free(&shown);
}

static bool needs_no_escape(const struct datum *part) {
    if (part->kind != DATUM_TEXT)
        return part->kind < DATUM_TEXT && !part->label;
    for (const char *c = part->text; c < part->text + part->size; c++)
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            return false;
    return true;
}

static void write_part(struct strbuf *out, const struct datum *part, struct strbuf *work) {
    if (needs_no_escape(part)) {
        strbuf_putc(out, '"');
        if (part->kind == DATUM_TEXT)
            strbuf_add(out, part->text, part->size);
        else
            write_datum(out, part, &label_style);
        strbuf_putc(out, '"');
        return;
    }
    strbuf_truncate(work, 0);
    write_datum(work, part, &label_style);
    write_quoted(out, strbuf_text(work));
}

/* A series of this row alone. Its labels last until the next call. */
static struct series series_of(struct writer *w, const struct table_row *row) {
    const string_vec *names = w->label_names;
    const struct datum *key = &row->key;
    bool is_compound = key->kind == DATUM_TUPLE || key->kind == DATUM_RECORD;
    strbuf_truncate(&w->labels, 0);
    for (size_t i = 0; i < names->len; i++) {
        const struct datum *part = is_compound && key->size == names->len ? &key->items[i] : key;
        if (i)
            strbuf_putc(&w->labels, ',');
        strbuf_puts(&w->labels, names->items[i]);
        strbuf_putc(&w->labels, '=');
        write_part(&w->labels, part, &w->work);
    }
    return (struct series){strbuf_text(&w->labels), w->labels.len, row};
}

/* Keys that differ can have the same labels, such as two addresses in one function. */
static series_vec merge_rows(struct writer *w, struct arena *arena) {
    series_vec all = {arena_array(arena, struct series, w->table->rows.len)};
    struct hashmap by_labels = {.arena = arena};
    hashmap_reserve(&by_labels, w->table->rows.len);
    vec_each (row, &w->table->rows) {
        struct series series = series_of(w, row);
        struct hashmap_entry *entry = hashmap_entry(&by_labels, series.labels, series.labels_len);
        struct series *first = entry->value;
        series.labels = entry->key;
        if (first) {
            series.same = first->same;
            first->same = arena_copy(arena, &series, sizeof(series));
        } else {
            entry->value = &all.items[all.len];
            all.items[all.len++] = series;
        }
    }
    return all;
}

static void write_sample(const struct writer *w, const char *suffix, const struct series *series,
                         const char *bound, uint64_t value, bool is_signed) {
    char *start = strbuf_reserve(w->out, w->name_len + series->labels_len + REST_OF_LINE);
    char *at = stpcpy(mempcpy(start, w->name, w->name_len), suffix);
    if (series->labels_len || bound) {
        *at++ = '{';
        at = mempcpy(at, series->labels, series->labels_len);
        if (bound)
            at = stpcpy(at, bound + !series->labels_len);
        *at++ = '}';
    }
    *at++ = ' ';
    at = is_signed ? put_signed(at, (int64_t)value) : put_decimal(at, value);
    *at++ = '\n';
    strbuf_advance(w->out, at - start);
}

static void write_value(const struct writer *w, const struct series *series) {
    struct datum value = series->row->value;
    for (const struct series *other = series->same; other; other = other->same) {
        if (w->table->adds_up)
            value.number += other->row->value.number;
        else if ((datum_compare(&other->row->value, &value) < 0) == w->table->keeps_least)
            value = other->row->value;
    }
    write_sample(w, w->suffix, series, NULL, value.number, value.kind == DATUM_SIGNED);
}

static void write_totals(const struct writer *w, const struct series *series,
                         const char *last_bound) {
    uint64_t count = last_bound ? series->row->value.number : series->row->count,
             sum = series->row->sum;
    for (const struct series *each = series->same; each; each = each->same) {
        count += last_bound ? each->row->value.number : each->row->count;
        sum += each->row->sum;
    }
    if (last_bound)
        write_sample(w, "_bucket", series, last_bound, count, false);
    write_sample(w, "_sum", series, NULL, sum, w->table->may_be_negative);
    write_sample(w, "_count", series, NULL, count, false);
}

/* The label that closes each bucket, or NULL for one that only +Inf closes. Where there are no
 * negative values, hist's bucket for them holds those of 2^63 and more. */
static const char **bound_labels(const struct table *table, size_t *count, struct arena *arena) {
    const char **labels = arena_array(arena, const char *, table->bounds.len);
    for (size_t i = 0; i < table->bounds.len; i++) {
        const struct bucket *bucket = &table->bounds.items[i];
        bool is_open = bucket->is_above || (!bucket->is_below && bucket->low > INT64_MAX) ||
                       (bucket->is_below && !bucket->high && !table->may_be_negative);
        labels[i] =
            is_open ? NULL : arena_printf(arena, ",le=\"%ld\"", (int64_t)(bucket->high - 1));
        *count += !is_open;
    }
    return labels;
}

static uint64_t count_in(const struct table_row *row, size_t bucket) {
    return bucket - row->first < row->count ? row->buckets[bucket - row->first].count : 0;
}

static void write_buckets(const struct writer *w, const struct series *series) {
    uint64_t so_far = 0;
    for (size_t i = 0; i < w->table->bounds.len; i++) {
        if (!w->bounds[i])
            continue;
        so_far += count_in(series->row, i);
        for (const struct series *each = series->same; each; each = each->same)
            so_far += count_in(each->row, i);
        write_sample(w, "_bucket", series, w->bounds[i], so_far, false);
    }
    write_totals(w, series, ",le=\"+Inf\"");
}

static void write_within_budget(const struct writer *w, const struct series *series) {
    if (w->budget->left < w->lines) {
        w->budget->dropped += w->lines;
        return;
    }
    w->budget->left -= w->lines;
    if (w->table->kind == TABLE_VALUES)
        write_value(w, series);
    else if (w->table->kind == TABLE_HISTOGRAMS)
        write_buckets(w, series);
    else
        write_totals(w, series, NULL);
}

static void write_rows(struct writer *w, struct arena *arena) {
    if (w->table->has_plain_keys) {
        vec_each (row, &w->table->rows) {
            struct series series = series_of(w, row);
            write_within_budget(w, &series);
        }
        return;
    }
    series_vec all = merge_rows(w, arena);
    vec_each (series, &all)
        write_within_budget(w, series);
}

void write_metric(struct strbuf *out, const struct metric *metric, const struct table *table,
                  struct series_budget *budget, struct arena *arena) {
    bool is_counter = table->adds_up && !table->may_be_negative;
    struct writer w = {out,
                       table,
                       metric->name,
                       strlen(metric->name),
                       is_counter ? "_total" : "",
                       .budget = budget,
                       .label_names = &metric->labels};
    const char *type = is_counter                        ? "counter"
                       : table->kind == TABLE_VALUES     ? "gauge"
                       : table->kind == TABLE_HISTOGRAMS ? "histogram"
                                                         : "summary";
    strbuf_printf(out, "# HELP %s%s %s\n# TYPE %s%s %s\n", w.name, w.suffix, metric->help, w.name,
                  w.suffix, type);
    w.lines = table->kind == TABLE_VALUES ? 1 : table->kind == TABLE_HISTOGRAMS ? 3 : 2;
    w.bounds = bound_labels(table, &w.lines, arena);
    write_rows(&w, arena);
    strbuf_free(&w.labels);
    strbuf_free(&w.work);
}
