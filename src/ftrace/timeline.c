#include "ftrace/timeline.h"

#include "analyze/tracepoints.h"
#include "format/tracedat/calls.h"
#include "format/tracedat/reader.h"
#include "format/tracedat/stats.h"
#include "out/ftrace/styles.h"

#include <sys/utsname.h>

struct type_view {
    uint32_t name;
    struct style style;
    const struct event_field *function; /* of a graph's entries and exits */
};

struct reader {
    struct timeline *timeline;
    struct activity *activity;
    struct tracepoint_reader tracepoints;
    struct style_context context;
    struct calls *calls;
    struct type_view *views;  /* by id */
    struct hashmap functions; /* names by address */
    struct strbuf text;
};

static uint32_t function_name(struct reader *r, uint64_t address) {
    struct hashmap_entry *known = hashmap_entry(&r->functions, &address, sizeof(address));
    if (!known->number) {
        strbuf_truncate(&r->text, 0);
        print_address(&r->context.data->env, address, false, &r->text);
        known->number = timeline_string(r->timeline, strbuf_text(&r->text), r->text.len);
    }
    return known->number;
}

static const struct type_view *view_of(struct reader *r, const struct event_type *type) {
    struct type_view *view = &r->views[type->id];
    if (!view->style.print)
        *view = (struct type_view){timeline_name(r->timeline, type->name), style_for(type),
                                   starts_with(type->name, "funcgraph_")
                                       ? event_format_field(type->format, "func")
                                       : NULL};
    return view;
}

static uint32_t text_of(struct reader *r, const struct type_view *view,
                        const struct trace_event *event) {
    if (view->function)
        return function_name(r, event_number(&event->data, view->function));
    strbuf_truncate(&r->text, 0);
    view->style.print(&r->context, &view->style, event, &r->text);
    return timeline_string(r->timeline, strbuf_text(&r->text), r->text.len);
}

static uint32_t task_of(struct reader *r, const struct trace_event *event) {
    return activity_task(r->activity, -1, event->pid, (int32_t)event->source->cpu);
}

static void add_call(struct reader *r, const struct trace_event *exit, const struct call *call) {
    const struct call_frame *frame = &call->callers[call->depth];
    activity_add_call(r->activity, task_of(r, exit), function_name(r, call->function), call->depth,
                      frame->function ? frame->entry.time
                                      : exit->time - MIN(call->duration, exit->time));
}

static void add_unfinished_call(void *context, const struct graph_step *step) {
    struct reader *r = context;
    activity_add_call(r->activity, task_of(r, step->event), function_name(r, step->function),
                      step->depth, step->event->time);
}

static void add_event(struct reader *r, const struct trace_event *event) {
    int32_t cpu = (int32_t)event->source->cpu;
    if (event->lost && activity_advance(r->activity, event->time, cpu, NO_TASK))
        activity_lose(r->activity, event->lost);
    if (!activity_advance(r->activity, event->time, cpu, task_of(r, event)))
        return;
    if (!event->type) {
        activity_list(r->activity, timeline_name(r->timeline, "unknown event"), 0, NO_STACK);
        return;
    }
    const struct type_view *view = view_of(r, event->type);
    struct call call;
    activity_list(r->activity, view->name, text_of(r, view, event), NO_STACK);
    if (!view->function)
        tracepoint_follow(&r->tracepoints, event->type->format, &event->data, event->pid, cpu);
    else if (calls_complete(r->calls, event, &call))
        add_call(r, event, &call);
}

/* The names in scheduler events are newer than the saved ones, which serve the other tasks. */
static void name_tasks(struct reader *r) {
    uint32_t unnamed = timeline_name(r->timeline, "<...>");
    vec_each (task, &r->timeline->tasks) {
        const char *name = tracing_data_task_name(r->context.data, task->tid);
        if (name && task->name == unnamed)
            task->name = timeline_name(r->timeline, name);
    }
}

static bool is_of_this_arch(const struct tracedat *file) {
    struct utsname system;
    return uname(&system) == 0 && ends_with(file->uname, system.machine);
}

bool timeline_read_tracedat(const char *path, struct timeline *timeline, struct activity *activity,
                            struct error *err) {
    struct tracedat *file = tracedat_open(path, err);
    if (!file)
        return false;
    struct reader r = {timeline,
                       activity,
                       {timeline, activity, is_of_this_arch(file)},
                       {file->data, .with_parents = true, .without_indent = true},
                       calls_new(),
                       xcalloc(file->data->types.len + 1, sizeof(*r.views))};
    struct merge *merge = tracedat_events(file);
    uint64_t lost = 0;
    for (const struct trace_event *event; (event = merge_next(merge));) {
        lost += MAX(event->lost, 0);
        add_event(&r, event);
    }
    calls_each_unfinished(r.calls, add_unfinished_call, &r);
    name_tasks(&r);
    lost = MAX(lost, stats_lost_events(strbuf_text(&file->stats)));
    if (lost)
        timeline_note(timeline, "%lu events were lost while %s was recorded", lost, path);
    if (!clock_counts_nanoseconds(file->clock) && !file->scale.multiplier)
        timeline_note(timeline, "the clock was %s, and each of its ticks is shown as a nanosecond",
                      file->clock);
    bool ok = tracedat_was_intact(file, merge, err);
    tracepoint_reader_finish(&r.tracepoints);
    calls_free(r.calls);
    hashmap_free(&r.functions);
    strbuf_free(&r.text);
    free(r.views);
    merge_free(merge);
    tracedat_close(file);
    return ok;
}
