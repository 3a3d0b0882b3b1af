#include "ftrace/report.h"

#include "base/escape.h"
#include "format/tracedat/filter.h"
#include "format/tracedat/reader.h"
#include "format/tracedat/stats.h"
#include "out/ftrace/call_summary.h"
#include "sys/output.h"

struct report {
    const struct report_options *options;
    struct tracedat *file;
    struct event_filter *filter;
    struct merge *merge;
    struct output out;
    uint64_t lost; /* as far as the pages tell */
};

static bool is_chosen(const int_vec *cpus, uint32_t cpu) {
    vec_each (each, cpus)
        if ((uint32_t)*each == cpu)
            return true;
    return !cpus->len;
}

static bool apply_filters(struct report *report, struct error *err) {
    const struct report_options *options = report->options;
    vec_each (cpu, &options->cpus)
        if ((uint32_t)*cpu >= report->file->cpu_count && !report->file->damaged)
            return fail(err, 0, NULL, "%s has no CPU %d: it was recorded on %u", options->path,
                        *cpu, report->file->cpu_count);
    vec_each (region, &report->file->cpus)
        if (!is_chosen(&options->cpus, region->cpu))
            region->size = 0;
    if (options->filters.len)
        report->filter = event_filter_new(report->file->data);
    vec_each (filter, &options->filters)
        if (!event_filter_add(report->filter, filter->text, filter->excludes, err))
            return false;
    return true;
}

static bool is_wanted(struct report *report, const struct trace_event *event) {
    report->lost += MAX(event->lost, 0);
    return !(event->flags & report->options->hidden_flags) &&
           (!report->filter || event_filter_passes(report->filter, event));
}

static void print_text(void *context, const char *text, size_t size) {
    struct output *out = context;
    escape_lines(&out->buf, text, size);
    output_commit(out);
}

static void print_latency_traces(struct report *report) {
    vec_each (region, &report->file->latency_texts) {
        const uint8_t *text;
        for (size_t size; (size = tracedat_read(region, &text));)
            print_text(&report->out, (const char *)text, strnlen((const char *)text, size));
        strbuf_putc(&report->out.buf, '\n');
    }
}

static void print_events(struct report *report) {
    enum { WIDEST_INSTANCE = 64 };
    struct event_lines_options options = report->options->lines;
    options.raw_times |=
        !clock_counts_nanoseconds(report->file->clock) && !report->file->scale.multiplier;
    vec_each (region, &report->file->cpus)
        options.instance_width =
            MAX(options.instance_width, strnlen(region->instance, WIDEST_INSTANCE));
    strbuf_printf(&report->out.buf, "cpus=%u\n", report->file->cpu_count);
    print_latency_traces(report);
    struct event_lines *lines = event_lines_new(report->file->data, &options, &report->out.buf);
    for (const struct trace_event *event;
         output_commit(&report->out) && (event = merge_next(report->merge));) {
        if (event->lost)
            event_lines_add_loss(lines, event);
        if (is_wanted(report, event))
            event_lines_add(lines, report->merge, event);
    }
    event_lines_finish(lines);
}

static bool print_summary(struct report *report, struct error *err) {
    uint64_t slower_than = report->options->lines.slower_than;
    struct call_summary *summary = call_summary_new(slower_than);
    for (const struct trace_event *event; (event = merge_next(report->merge));)
        if (is_wanted(report, event))
            call_summary_add(summary, event);
    if (call_summary_finish(summary, &report->file->data->env, &report->out.buf))
        return true;
    if (slower_than || report->filter)
        notice("no call in %s passes the filters", report->options->path);
    else
        return fail(err, 0, "record with -p function_graph", "%s holds no function graph",
                    report->options->path);
    return true;
}

static void print_stats(struct report *report) {
    strbuf_printf(&report->out.buf, "cpus=%u\n\nKernel buffer statistics:\n\n",
                  report->file->cpu_count);
    print_text(&report->out, strbuf_text(&report->file->stats), report->file->stats.len);
}

static void print_cpus(struct report *report) {
    struct hashmap seen = {0};
    strbuf_printf(&report->out.buf, "List of CPUs in %s with data:\n", report->options->path);
    vec_each (region, &report->file->cpus)
        if (region->size && !hashmap_entry(&seen, &region->cpu, sizeof(region->cpu))->number++)
            strbuf_printf(&report->out.buf, "  %u\n", region->cpu);
    hashmap_free(&seen);
}

static void print_types(struct report *report, bool whole) {
    vec_each (each, &report->file->data->types) {
        const struct event_type *type = *each;
        if (!type)
            continue;
        char *line = whole ? xasprintf("system: %s\n%.*s\n", type->category, (int)type->text_size,
                                       type->text)
                           : xasprintf("%s:%s\n", type->category, type->name);
        print_text(&report->out, line, strlen(line));
        free(line);
    }
}

static bool print_report(struct report *report, struct error *err) {
    const struct tracedat *file = report->file;
    switch (report->options->what) {
    case REPORT_EVENTS:
        print_events(report);
        break;
    case REPORT_SUMMARY:
        return print_summary(report, err);
    case REPORT_STATS:
        print_stats(report);
        break;
    case REPORT_CPUS:
        print_cpus(report);
        break;
    case REPORT_FORMATS:
    case REPORT_EVENT_NAMES:
        print_types(report, report->options->what == REPORT_FORMATS);
        break;
    case REPORT_FUNCTIONS:
        if (!packed_stream(&file->data->kallsyms, print_text, &report->out))
            tracedat_note_damage(report->file, file->data->kallsyms.bytes - file->whole.data);
        break;
    case REPORT_UNAME:
        if (!*file->uname)
            return fail(err, 0, NULL, "%s does not say where it was recorded", file->path);
        print_text(&report->out, file->uname, strlen(file->uname));
        strbuf_putc(&report->out.buf, '\n');
    }
    return true;
}

int ftrace_report(const struct report_options *options, struct error *err) {
    struct report report = {options, tracedat_open(options->path, err), .out = output_stdout()};
    bool ok = report.file && apply_filters(&report, err);
    if (ok) {
        report.merge = tracedat_events(report.file);
        ok = print_report(&report, err);
    }
    ok &= output_close(&report.out, err);
    int status = !ok ? 1 : tracedat_was_intact(report.file, report.merge, err) ? 0 : REPORT_DAMAGED;
    uint64_t lost = ok ? MAX(report.lost, stats_lost_events(strbuf_text(&report.file->stats))) : 0;
    if (lost)
        notice("%lu events were lost while %s was recorded", lost, options->path);
    merge_free(report.merge);
    event_filter_free(report.filter);
    tracedat_close(report.file);
    return status;
}
