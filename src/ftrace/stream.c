#include "ftrace/stream.h"

#include "base/escape.h"
#include "format/tracedat/reader.h"
#include "ftrace/live.h"
#include "out/ftrace/call_summary.h"
#include "out/ftrace/event_lines.h"

struct printing {
    struct live live;
    struct event_lines *events;
    struct function_lines *functions;
    struct call_summary *summary;
};

static void print_event(void *context, const struct trace_event *event) {
    struct printing *printing = context;
    if (event->lost)
        event_lines_add_loss(printing->events, event);
    event_lines_add(printing->events, printing->live.merge, event);
}

bool ftrace_stream(struct trace_request *request, bool quiet, struct error *err) {
    struct printing printing;
    struct live *live = &printing.live;
    bool ok = live_open(live, request, err);
    if (ok) {
        struct event_lines_options options = {0};
        vec_each (instance, &live->session.instances) {
            options.raw_times |= !clock_counts_nanoseconds(instance_get(instance, "trace_clock"));
            if (instance->request->name)
                options.instance_width = MAX(options.instance_width, strlen(instance->name));
        }
        if (!quiet && !request->command)
            notice("tracing; press Ctrl-C to stop");
        printing.events = event_lines_new(live->data, &options, &live->out.buf);
        ok = live_run(live, print_event, &printing, err);
        event_lines_finish(printing.events);
    }
    if (ok && !live->event_count && !quiet)
        notice("no event occurred");
    return live_close(live, err) && ok;
}

static void print_function(void *context, const struct trace_event *event) {
    struct printing *printing = context;
    if (printing->summary)
        call_summary_add(printing->summary, event);
    else
        function_lines_add(printing->functions, printing->live.merge, event);
}

static bool show_functions(struct printing *printing, const struct function_view *view,
                           struct error *err) {
    struct live *live = &printing->live;
    struct strbuf *out = &live->out.buf;
    escape_controls(out, view->banner, strlen(view->banner));
    strbuf_putc(out, '\n');
    printing->functions = function_lines_new(live->data, &view->lines, out);
    printing->summary = view->as_summary ? call_summary_new(view->lines.slower_than) : NULL;
    if (view->with_headings && !view->as_summary)
        function_lines_add_headings(
            printing->functions,
            streq(live->session.request->instances.items[0].tracer, "function_graph"));
    bool ok = live_run(live, print_function, printing, err);
    if (printing->summary)
        call_summary_finish(printing->summary, &live->data->env, out);
    function_lines_free(printing->functions);
    if (ok)
        strbuf_puts(out, "\nEnding tracing...\n");
    if (ok && !live->event_count)
        notice("no such call occurred");
    return ok;
}

bool ftrace_show_functions(struct trace_request *request, const struct function_view *view,
                           struct error *err) {
    struct printing printing;
    bool ok = live_open(&printing.live, request, err) && show_functions(&printing, view, err);
    return live_close(&printing.live, err) && ok;
}
