/* Histograms and time series, drawn in text. */
#include "out/script/views.h"

#include "sys/clock.h"

#include <time.h>

enum { LABEL_WIDTH = 16, BAR_WIDTH = 52, PLOT_WIDTH = 53 };

/* A bound is m * 2^p with m below 2^(bits + 1). Each whole ten in p becomes a suffix. */
static void write_power_bound(struct strbuf *out, uint64_t bound, unsigned bits) {
    int power = bound ? 63 - __builtin_clzll(bound) - (int)bits : 0, tens = MAX(power, 0) / 10;
    strbuf_u64(out, bound >> 10 * tens);
    if (tens)
        strbuf_putc(out, "KMGTPE"[tens - 1]);
}

static void write_bound(struct strbuf *out, const struct table *table, uint64_t bound,
                        const struct view_style *style) {
    if (!table->step) {
        write_power_bound(out, bound, table->bits);
        return;
    }
    bool abbreviates = bound && (style->always_abbreviates || table->step % 1024 == 0);
    int shift = !abbreviates ? 0 : bound % (1 << 20) == 0 ? 20 : bound % 1024 == 0 ? 10 : 0;
    strbuf_u64(out, bound >> shift);
    strbuf_puts(out, shift == 20 ? "M" : shift ? "K" : "");
}

void write_bucket_label(struct strbuf *out, const struct table *table, const struct bucket *bucket,
                        const struct view_style *style) {
    strbuf_puts(out, bucket->is_below ? "(..." : "[");
    if (!bucket->is_below)
        write_bound(out, table, bucket->low, style);
    if (!bucket->is_below && !bucket->is_above && bucket->high - bucket->low == 1 &&
        !(table->step && style->ranges_of_one)) {
        strbuf_putc(out, ']');
        return;
    }
    strbuf_puts(out, bucket->is_above ? ", ..." : ", ");
    if (!bucket->is_above)
        write_bound(out, table, bucket->high, style);
    strbuf_putc(out, ')');
}

void write_histogram(struct strbuf *out, const struct table *table, const struct table_row *row,
                     const struct view_style *style) {
    uint64_t largest = 1;
    for (size_t i = 0; i < row->count; i++)
        largest = MAX(largest, row->buckets[i].count);
    for (const struct bucket *bucket = row->buckets; bucket && bucket < row->buckets + row->count;
         bucket++) {
        size_t start = out->len, bar = (size_t)((__uint128_t)bucket->count * BAR_WIDTH / largest);
        write_bucket_label(out, table, bucket, style);
        strbuf_pad(out, start, -LABEL_WIDTH, ' ');
        strbuf_printf(out, "%8lu |", bucket->count);
        strbuf_repeat(out, '@', bar);
        strbuf_repeat(out, ' ', BAR_WIDTH - bar);
        strbuf_puts(out, "|\n");
    }
}

void write_point_time(struct strbuf *out, const struct table *table, size_t age, const char *format,
                      int decimals) {
    uint64_t start = table->newest - age * table->interval, unit = NS_PER_SEC;
    time_t seconds = (time_t)(start / NS_PER_SEC);
    struct tm local;
    strbuf_advance(out,
                   strftime(strbuf_reserve(out, 64), 64, format, localtime_r(&seconds, &local)));
    for (int i = 0; i < decimals; i++)
        unit /= 10;
    if (decimals)
        strbuf_printf(out, ".%0*lu", decimals, start % NS_PER_SEC / unit);
}

static __int128_t wide(const struct datum *number) {
    return number->kind == DATUM_SIGNED ? (__int128_t)(int64_t)number->number
                                        : (__int128_t)number->number;
}

static void write_wide(struct strbuf *out, __int128_t n, int width) {
    size_t start = out->len;
    strbuf_puts(out, n < 0 ? "-" : "");
    strbuf_u64(out, (uint64_t)MIN(n < 0 ? -n : n, (__int128_t)UINT64_MAX));
    strbuf_pad(out, start, width, ' ');
}

struct plot {
    __int128_t least, greatest;
    int decimals, indent;
};

static struct plot plot_of(const struct table *table, const struct table_row *row) {
    uint64_t interval = table->interval;
    struct plot plot = {(__int128_t)UINT64_MAX, INT64_MIN,
                        interval >= NS_PER_SEC  ? 0
                        : interval >= NS_PER_MS ? 3
                        : interval >= NS_PER_US ? 6
                                                : 9};
    plot.indent = (int)strlen("hh:mm:ss ") + (plot.decimals ? 1 + plot.decimals : 0);
    for (const struct series_point *point = row->points; point < row->points + row->count;
         point++) {
        plot.least = point->has_value ? MIN(plot.least, wide(&point->value)) : plot.least;
        plot.greatest = point->has_value ? MAX(plot.greatest, wide(&point->value)) : plot.greatest;
    }
    if (plot.least == plot.greatest) {
        plot.least--;
        plot.greatest++;
    }
    return plot;
}

static void write_scale(struct strbuf *out, const struct plot *plot) {
    strbuf_repeat(out, ' ', plot->indent);
    write_wide(out, plot->least, -21);
    write_wide(out, plot->greatest, 32);
    strbuf_putc(out, '\n');
}

static void write_rule(struct strbuf *out, const char *caption, int indent, char end) {
    strbuf_printf(out, "%-*s%c", indent, caption, end);
    strbuf_repeat(out, '_', PLOT_WIDTH - 2);
    strbuf_printf(out, "%c\n", end);
}

static void write_point(struct strbuf *out, const struct plot *plot,
                        const struct series_point *point) {
    char line[PLOT_WIDTH];
    __int128_t range = plot->greatest - plot->least;
    memset(line, ' ', sizeof(line));
    line[0] = line[PLOT_WIDTH - 1] = '|';
    if (plot->least < 0 && plot->greatest > 0)
        line[PLOT_WIDTH * -plot->least / range] = '.';
    if (point->has_value)
        line[(PLOT_WIDTH - 1) * (wide(&point->value) - plot->least) / range] = '*';
    strbuf_printf(out, " %.*s %s", PLOT_WIDTH, line, point->has_value ? "" : "-");
    if (point->has_value)
        write_wide(out, wide(&point->value), 0);
    strbuf_putc(out, '\n');
}

void write_series(struct strbuf *out, const struct table *table, const struct table_row *row) {
    static const char captions[][12] = {"hh:mm:ss", "hh:mm:ss.ms", "hh:mm:ss.us", "hh:mm:ss.ns"};
    if (!row->count)
        return;
    struct plot plot = plot_of(table, row);
    write_scale(out, &plot);
    write_rule(out, captions[plot.decimals / 3], plot.indent, '|');
    for (size_t i = 0; i < row->count; i++) {
        write_point_time(out, table, row->count - 1 - i, "%H:%M:%S", plot.decimals);
        write_point(out, &plot, &row->points[i]);
    }
    write_rule(out, "", plot.indent, 'v');
    write_scale(out, &plot);
}
