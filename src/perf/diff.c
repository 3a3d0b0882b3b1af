#include "perf/diff.h"

#include "analyze/comparison.h"
#include "base/escape.h"
#include "perf/text_table.h"

#include <math.h>

struct side {
    struct recording recording;
    struct stack_table *table;
    struct strbuf trace;
    bool by_trace;
};

struct diff {
    const struct diff_options *options;
    struct hotspot_query query;
    struct side sides[MAX_COMPARED];
    struct comparison comparison; /* of the event at hand */
    struct column_source {
        enum { SHOWS_CHANGE, SHOWS_PERIOD, SHOWS_KEY } kind;
        size_t index; /* of the recording or the key */
    } sources[2 * MAX_COMPARED + KEY_COUNT];
};

static void add_sample(void *context, const struct sample *sample) {
    struct side *side = context;
    strbuf_truncate(&side->trace, 0);
    if (side->by_trace)
        recording_print_trace(&side->recording, sample, &side->trace);
    stack_table_add(side->table, sample, side->trace.len ? side->trace.data : NULL);
}

/* Numbers */

static double share(const struct diff *d, const struct compared_row *row, size_t side) {
    return percent_of(row->weights[side].period, d->comparison.all[side].period);
}

/* The baseline's share, or how another recording differs from it; NAN if that has no meaning. */
static double change(const struct diff *d, const struct compared_row *row, size_t side) {
    double before = (double)row->weights[0].period, after = (double)row->weights[side].period;
    const int64_t *weights = d->options->weights;
    if (side == 0)
        return row->weights[0].samples ? share(d, row, 0) : NAN;
    if (d->options->measure == DIFF_RATIO)
        return before > 0 ? after / before : NAN;
    if (d->options->measure == DIFF_WEIGHTED)
        return before > 0 ? after * (double)weights[1] - before * (double)weights[0] : NAN;
    return before > 0 || after > 0 ? share(d, row, side) - share(d, row, 0) : NAN;
}

static double rank(const struct diff *d, const struct compared_row *row) {
    double value = change(d, row, d->options->order);
    return isnan(value) ? -INFINITY : d->options->measure == DIFF_DELTA_ABS ? fabs(value) : value;
}

static int compare_rows(const void *a, const void *b, void *context) {
    const struct diff *d = context;
    const struct compared_row *x = *(void *const *)a, *y = *(void *const *)b;
    int order = COMPARE(rank(d, y), rank(d, x));
    for (size_t i = 0; !order && i < d->comparison.count; i++)
        order = COMPARE(y->weights[i].period, x->weights[i].period);
    for (size_t i = 0; !order && i < d->query.keys.count; i++)
        order = strcmp(x->keys[i], y->keys[i]);
    return order;
}

static void choose_rows(struct diff *d) {
    struct comparison *c = &d->comparison;
    size_t kept = 0;
    vec_each (row, &c->rows) {
        double most = 0;
        for (size_t side = 0; side < c->count; side++)
            most = MAX(most, share(d, *row, side));
        if (most >= d->options->report.style.least_percent &&
            (!d->options->baseline_only || (*row)->weights[0].samples))
            c->rows.items[kept++] = *row;
    }
    if ((c->rows.len = kept))
        qsort_r(c->rows.items, kept, sizeof(*c->rows.items), compare_rows, d);
}

/* Text */

static void put_change(const struct diff *d, double value, size_t side, struct strbuf *out) {
    enum diff_measure measure = d->options->measure;
    if (isnan(value))
        strbuf_puts(out, side && measure >= DIFF_RATIO ? "N/A" : "");
    else if (side == 0)
        strbuf_printf(out, d->options->report.style.separator ? "%.2f" : "%.2f%%", value);
    else
        strbuf_printf(out,
                      measure == DIFF_RATIO      ? "%.6f"
                      : measure == DIFF_WEIGHTED ? "%.0f"
                                                 : "%+.2f%%",
                      value);
}

static void put_cell(void *context, size_t index, size_t column, struct strbuf *out) {
    const struct diff *d = context;
    const struct compared_row *row = d->comparison.rows.items[index];
    struct column_source source = d->sources[column];
    if (source.kind == SHOWS_CHANGE)
        put_change(d, change(d, row, source.index), source.index, out);
    else if (source.kind == SHOWS_PERIOD)
        strbuf_u64(out, row->weights[source.index].period);
    else
        put_key_text(out, d->query.keys.keys[source.index], row->keys[source.index]);
}

static void add_column(struct diff *d, struct text_table *table, const char *title, int width,
                       struct column_source source) {
    if (source.kind != SHOWS_KEY && d->comparison.count > 2)
        title = arena_printf(&d->comparison.arena, "%s/%zu", title, source.index);
    d->sources[table->count] = source;
    table->columns[table->count++] = (struct text_column){title, width, source.kind == SHOWS_KEY};
}

static void print_table(struct diff *d, struct output *out) {
    static const char titles[][16] = {"Delta Abs", "Delta", "Ratio", "Weighted diff"};
    const struct table_style *style = &d->options->report.style;
    enum diff_measure measure = d->options->measure;
    struct text_column columns[ARRAY_LEN(d->sources)];
    struct text_table table = {columns, .separator = style->separator, put_cell, d};
    for (size_t side = 0; side < d->comparison.count; side++) {
        add_column(d, &table, side ? titles[measure] : "Baseline",
                   side && measure >= DIFF_RATIO ? 14 : 7,
                   (struct column_source){SHOWS_CHANGE, side});
        if (style->with_period)
            add_column(d, &table, side ? "Period" : "Base period", 14,
                       (struct column_source){SHOWS_PERIOD, side});
    }
    for (size_t i = 0; i < d->query.keys.count; i++)
        add_column(d, &table, sort_key_title(d->query.keys.keys[i]), 0,
                   (struct column_source){SHOWS_KEY, i});
    text_table_fit(&table, d->comparison.rows.len);
    if (style->with_titles)
        text_table_titles(&table, &out->buf);
    for (size_t row = 0; row < d->comparison.rows.len && output_commit(out); row++) {
        strbuf_puts(&out->buf, style->separator ? "" : "  ");
        text_table_row(&table, row, &out->buf);
    }
}

static void print_heading(const struct diff *d, const char *event, struct strbuf *out) {
    const string_vec *paths = &d->options->paths;
    strbuf_puts(out, "# Event '");
    escape_text(out, event, strlen(event));
    strbuf_puts(out, paths->len > 2 ? "'\n#\n# Data files:\n" : "'\n");
    for (size_t i = 0; paths->len > 2 && i < paths->len; i++) {
        strbuf_printf(out, "#  [%zu] ", i);
        escape_text(out, paths->items[i], strlen(paths->items[i]));
        strbuf_puts(out, i ? "\n" : " (Baseline)\n");
    }
    strbuf_puts(out, "#\n");
}

/* Events */

/* An event of the same name, or else of the same kind, as cycles and cycles:u are; or UINT32_MAX.
 */
static uint32_t counterpart(const struct side *side, const struct recorded_event *wanted) {
    const recorded_event_vec *events = &side->recording.file.events;
    uint32_t found = UINT32_MAX;
    for (uint32_t i = 0; i < events->len; i++) {
        const struct perf_event_attr *attr = &events->items[i].attr;
        if (streq(events->items[i].name, wanted->name))
            return i;
        if (found == UINT32_MAX && attr->type != PERF_TYPE_TRACEPOINT &&
            attr->type == wanted->attr.type && attr->config == wanted->attr.config)
            found = i;
    }
    return found;
}

/* Fills d->comparison. False if there is nothing to compare. */
static bool compare_event(struct diff *d, uint32_t event) {
    const struct recorded_event *wanted = &d->sides[0].recording.file.events.items[event];
    uint64_t samples = 0;
    for (size_t i = 0; i < d->options->paths.len; i++) {
        d->query.event = i ? counterpart(&d->sides[i], wanted) : event;
        if (d->query.event == UINT32_MAX) {
            if (samples)
                notice("%s is left out, as %s lacks it", wanted->name, d->options->paths.items[i]);
            return false;
        }
        struct hotspots hotspots;
        hotspots_find(&hotspots, stack_table_stacks(d->sides[i].table), &d->query);
        comparison_add(&d->comparison, &hotspots);
        samples += hotspots.all.samples;
        hotspots_free(&hotspots);
    }
    return samples;
}

static void mention_other_events(const struct diff *d) {
    for (size_t i = 1; i < d->options->paths.len; i++)
        vec_each (event, &d->sides[i].recording.file.events)
            if (counterpart(&d->sides[0], event) == UINT32_MAX &&
                !event_is(&event->attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY))
                notice("%s is left out, as %s lacks it", event->name, d->options->paths.items[0]);
}

static bool print_events(struct diff *d, struct error *err) {
    const recorded_event_vec *events = &d->sides[0].recording.file.events;
    struct output out = output_stdout();
    size_t shown = 0, renamed = 0;
    for (uint32_t event = 0; event < events->len; event++) {
        d->comparison = (struct comparison){d->query.keys};
        if (compare_event(d, event)) {
            strbuf_puts(&out.buf, shown++ ? "\n" : "");
            if (d->options->report.style.with_titles)
                print_heading(d, events->items[event].name, &out.buf);
            choose_rows(d);
            print_table(d, &out);
            renamed += d->comparison.renamed;
        }
        comparison_free(&d->comparison);
    }
    if (!output_close(&out, err))
        return false;
    mention_other_events(d);
    if (renamed)
        notice("functions paired across a new file name or compiler's suffix: %zu", renamed);
    return shown || fail(err, 0, "`trowel evlist -i FILE` lists a recording's events",
                         "the recordings have no event with samples in common");
}

static bool read_side(struct diff *d, size_t index, struct reading_options reading,
                      struct error *err) {
    struct side *side = &d->sides[index];
    reading.path = d->options->paths.items[index];
    if (!recording_open(&side->recording, &reading, NULL, err))
        return false;
    side->by_trace = sort_keys_have(&d->query.keys, KEY_TRACE);
    side->table = stack_table_new(side->recording.machine,
                                  report_stack_options(&d->options->report, &d->query, false));
    recording_read(&side->recording,
                   &(struct recording_visitor){add_sample, .context = side, .stacks = side->table});
    if (!side->recording.totals.samples)
        notice("%s has no samples", reading.path);
    return true;
}

int diff_run(const struct reading_options *reading, const struct diff_options *options,
             struct error *err) {
    struct diff *d = xcalloc(1, sizeof(*d));
    d->options = options;
    d->query = report_query(&options->report, "dso,symbol", false);
    size_t opened = 0;
    bool ok = true;
    while (ok && opened < options->paths.len)
        ok = read_side(d, opened++, *reading, err);
    int status = ok && print_events(d, err) ? 0 : 1;
    for (struct side *side = d->sides; side < d->sides + opened; side++) {
        struct error damage;
        if (ok && !recording_conclude(&side->recording, &damage)) {
            error_print(&damage);
            status = STATUS_DAMAGED;
        }
        stack_table_free(side->table);
        strbuf_free(&side->trace);
        recording_close(&side->recording);
    }
    free(d);
    return status;
}
