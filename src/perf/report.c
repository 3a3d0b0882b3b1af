#include "perf/report.h"

#include "base/escape.h"
#include "out/terminal/table_view.h"
#include "perf/browser.h"
#include "perf/describe.h"

struct report {
    const struct report_options *options;
    struct recording recording;
    struct hotspot_query query;
    struct stack_table *table;
    struct strbuf trace;
};

struct hotspot_query report_query(const struct report_options *options, const char *usual_keys,
                                  bool has_stacks) {
    struct hotspot_query query = {
        .keys = options->keys, .filter = options->filter, .with_calls = has_stacks};
    if (!query.keys.count)
        sort_keys_parse(usual_keys, &query.keys, &(struct error){0});
    query.with_children = has_stacks && !options->no_children;
    return query;
}

struct stack_options report_stack_options(const struct report_options *options,
                                          const struct hotspot_query *query, bool is_interactive) {
    const struct sort_keys *keys = &query->keys;
    return (struct stack_options){
        .by_process = is_interactive || query->filter.pid || sort_keys_have(keys, KEY_TGID),
        .by_thread = sort_keys_have(keys, KEY_PID),
        .by_cpu = sort_keys_have(keys, KEY_CPU),
        .leaves_only = !query->with_calls,
        .with_inlined = options->with_inlined,
        .with_instructions = is_interactive,
        .with_lines = sort_keys_have(keys, KEY_SRCLINE),
    };
}

static void add_sample(void *context, const struct sample *sample) {
    struct report *r = context;
    strbuf_truncate(&r->trace, 0);
    if (sort_keys_have(&r->query.keys, KEY_TRACE))
        recording_print_trace(&r->recording, sample, &r->trace);
    stack_table_add(r->table, sample, r->trace.len ? r->trace.data : NULL);
}

static void read_samples(struct report *r, bool is_interactive) {
    bool has_stacks = false, only_tracepoints = true;
    vec_each (event, &r->recording.file.events) {
        has_stacks |= (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
        only_tracepoints &= event->attr.type == PERF_TYPE_TRACEPOINT ||
                            event_is(&event->attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    }
    r->query = report_query(
        r->options, only_tracepoints && !has_stacks ? "trace" : "comm,dso,symbol", has_stacks);
    r->table = stack_table_new(r->recording.machine,
                               report_stack_options(r->options, &r->query, is_interactive));
    recording_read(&r->recording,
                   &(struct recording_visitor){add_sample, .context = r, .stacks = r->table});
}

static void print_heading(const struct recorded_event *event, const struct hotspots *hotspots,
                          struct strbuf *out) {
    uint64_t samples = hotspots->all.samples;
    const char *unit = " KMG";
    for (; samples > 1000 && unit[1]; unit++)
        samples /= 1000;
    strbuf_printf(out, "# Samples: %lu%c of event '", samples, *unit);
    escape_text(out, event->name, strlen(event->name));
    strbuf_printf(out, "'\n# Event count (approx.): %lu\n#\n", hotspots->all.period);
}

static void print_events(struct report *r, struct output *out) {
    const struct table_style *style = &r->options->style;
    const struct sample_totals *totals = &r->recording.totals;
    const recorded_event_vec *events = &r->recording.file.events;
    if (style->with_titles)
        strbuf_printf(&out->buf, "#\n# Total Lost Samples: %lu\n", totals->lost);
    if (style->with_titles && totals->cut_stacks)
        strbuf_printf(&out->buf, "# Cut Stacks: %lu (%.2f%%)\n", totals->cut_stacks,
                      percent_of(totals->cut_stacks, totals->user_stacks));
    strbuf_puts(&out->buf, style->with_titles ? "#\n" : "");
    for (struct hotspot_query query = r->query; query.event < events->len; query.event++) {
        struct hotspots hotspots;
        hotspots_find(&hotspots, stack_table_stacks(r->table), &query);
        if (hotspots.all.samples) {
            if (style->with_titles)
                print_heading(&events->items[query.event], &hotspots, &out->buf);
            hotspots_print(&hotspots, &query, style, out);
            strbuf_putc(&out->buf, '\n');
        }
        hotspots_free(&hotspots);
    }
}

static const counted_stack_vec *all_stacks(void *context, struct strbuf *title) {
    const struct report *r = context;
    const struct sample_totals *totals = &r->recording.totals;
    if (totals->lost)
        strbuf_printf(title, "; %lu lost", totals->lost);
    if (totals->cut_stacks)
        strbuf_printf(title, "; %.2f%% of stacks cut",
                      percent_of(totals->cut_stacks, totals->user_stacks));
    return stack_table_stacks(r->table);
}

static bool browse(struct report *r, struct error *err) {
    struct annotator annotator = {r->recording.machine,
                                  .sources.symfs = r->recording.options.symfs};
    struct browser_source source = {&r->recording.file.events,
                                    r->query,
                                    r->options->style.least_percent,
                                    .with_samples = true,
                                    .stacks = all_stacks,
                                    r,
                                    &annotator};
    source.query.event = UINT32_MAX;
    vec_each (counted, stack_table_stacks(r->table))
        source.query.event = MIN(source.query.event, counted->stack->event);
    bool ok = browser_run_alone(&source, err);
    source_files_free(&annotator.sources);
    return ok;
}

static int show(struct report *r, struct error *err) {
    const struct report_options *options = r->options;
    bool is_interactive = !options->as_text && !options->header && table_view_possible();
    struct output out = output_stdout();
    if (options->header)
        describe_header(&r->recording, &out.buf);
    if (!options->only_header)
        read_samples(r, is_interactive);
    bool ok = true;
    if (!options->only_header && !r->recording.totals.samples)
        notice("%s has no samples", r->recording.file.in->name);
    else if (is_interactive)
        ok = browse(r, err);
    else if (!options->only_header)
        print_events(r, &out);
    if (!output_close(&out, err) || !ok)
        return 1;
    return recording_conclude(&r->recording, err) ? 0 : STATUS_DAMAGED;
}

int report_run(const struct reading_options *reading, const struct report_options *options,
               struct error *err) {
    struct report r = {options};
    int status = recording_open(&r.recording, reading, NULL, err) ? show(&r, err) : 1;
    stack_table_free(r.table);
    strbuf_free(&r.trace);
    recording_close(&r.recording);
    return status;
}
