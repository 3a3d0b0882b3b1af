#include "out/ftrace/event_lines.h"

#include "base/escape.h"
#include "out/ftrace/columns.h"
#include "out/ftrace/styles.h"
#include "out/ftrace/wakeups.h"

/* What is worked out once for each type of event. */
struct type_view {
    struct style style;
    const char *label;
    size_t label_len;
    bool in_graph;
};

struct task_column {
    const char *name;
    int32_t pid;
    uint32_t len;
    char text[80]; /* room for 16 bytes escaped */
};

struct event_lines {
    struct event_lines_options options;
    struct style_context context;
    struct strbuf *out;
    struct calls *calls;
    struct wakeups wakeups;
    struct type_view **views; /* by id */
    struct task_column tasks[256];
    bool started;
    uint64_t first_time, last_time;
};

struct event_lines *event_lines_new(struct tracing_data *data,
                                    const struct event_lines_options *options, struct strbuf *out) {
    struct event_lines *lines = xcalloc(1, sizeof(*lines));
    lines->options = *options;
    lines->context = (struct style_context){data, options->with_parents, options->with_offsets,
                                            options->without_indent};
    lines->out = out;
    lines->calls = calls_new();
    lines->views = xcalloc(data->types.len + 1, sizeof(*lines->views));
    return lines;
}

static bool is_named_by(const regex_t *pattern, const struct event_type *type) {
    return pattern && (regexec(pattern, type->name, 0, NULL, 0) == 0 ||
                       regexec(pattern, type->category, 0, NULL, 0) == 0);
}

static const struct type_view *view_of(struct event_lines *lines, const struct event_type *type) {
    if (lines->views[type->id])
        return lines->views[type->id];
    struct arena *arena = &lines->context.data->arena;
    struct type_view *view = lines->views[type->id] = arena_new(arena, struct type_view);
    if (is_named_by(lines->options.raw_events, type)) {
        view->style.print = style_print_raw;
    } else if (is_named_by(lines->options.unstyled_events, type)) {
        view->style.print = style_print_formatted;
    } else {
        view->style = style_for(type);
        view->in_graph = starts_with(type->name, "funcgraph_");
    }
    struct strbuf label = {0};
    escape_text(&label, type->name, strlen(type->name));
    strbuf_puts(&label, ": ");
    strbuf_pad(&label, 0, -22, ' ');
    view->label = arena_strdup(arena, label.data);
    view->label_len = label.len;
    strbuf_free(&label);
    return view;
}

static void add_instance(struct event_lines *lines, const struct trace_event *event) {
    if (!lines->options.instance_width)
        return;
    size_t start = lines->out->len;
    const char *name = event->source->instance;
    escape_text(lines->out, name, strlen(name));
    strbuf_puts(lines->out, *name ? ": " : "");
    strbuf_pad(lines->out, start, (int)lines->options.instance_width + 2, ' ');
}

static void add_task(struct event_lines *lines, int32_t pid) {
    struct strbuf *out = lines->out;
    const char *name = tracing_data_task_label(lines->context.data, pid);
    struct task_column *known = &lines->tasks[(uint32_t)pid % ARRAY_LEN(lines->tasks)];
    if (known->name == name && known->pid == pid) {
        memcpy(strbuf_reserve(out, sizeof(known->text)), known->text, sizeof(known->text));
        strbuf_advance(out, known->len);
        return;
    }
    size_t start = out->len;
    column_task(out, name, pid, lines->options.latency_layout ? 8 : 16, 5);
    *known = (struct task_column){name, pid, out->len - start};
    memcpy(known->text, out->data + start, known->len);
}

static void add_time(struct event_lines *lines, uint64_t time) {
    const struct event_lines_options *options = &lines->options;
    struct strbuf *out = lines->out;
    if (!lines->started && options->from_zero)
        lines->first_time = time;
    if (options->raw_times)
        column_number(out, time - lines->first_time, 12, ' ');
    else
        column_seconds(out, time - lines->first_time, options->nine_decimals);
    strbuf_add(out, ": ", 2);
    if (options->time_differences) {
        size_t start = out->len;
        uint64_t unit = options->nine_decimals || options->raw_times ? 1 : 1000;
        if (lines->started)
            strbuf_printf(
                out, "(%+ld)",
                (int64_t)((time + unit / 2) / unit - (lines->last_time + unit / 2) / unit));
        strbuf_pad(out, start, -8, ' ');
        strbuf_putc(out, ' ');
    }
    lines->started = true;
    lines->last_time = time;
}

static void add_prefix(struct event_lines *lines, const struct trace_event *event) {
    struct strbuf *out = lines->out;
    add_instance(lines, event);
    add_task(lines, event->pid);
    if (lines->options.latency_layout) {
        column_number(out, event->source->cpu, 4, ' ');
    } else {
        strbuf_add(out, " [", 2);
        column_number(out, event->source->cpu, 3, '0');
        strbuf_add(out, "] ", lines->options.raw_flags ? 1 : 2);
    }
    if (lines->options.raw_flags)
        strbuf_printf(out, "-0x%x", event->flags);
    else
        column_flags(out, event);
    strbuf_putc(out, ' ');
    add_time(lines, event->time);
}

static void add_step(void *context, const struct graph_step *step) {
    struct event_lines *lines = context;
    const struct type_view *view = view_of(lines, step->event->type);
    add_prefix(lines, step->event);
    strbuf_add(lines->out, view->label, view->label_len);
    column_duration(lines->out, step, 13);
    column_call(lines->out, &lines->context.data->env, step, lines->options.name_closing_braces);
    if (lines->options.with_depths)
        strbuf_printf(lines->out, " (%u)", step->depth);
    if (step->has_result && step->kind != STEP_OPEN)
        strbuf_printf(lines->out, " (ret=0x%lx)", step->result);
    strbuf_putc(lines->out, '\n');
}

static bool add_to_graph(struct event_lines *lines, struct merge *merge,
                         const struct trace_event *event) {
    uint64_t least = lines->options.slower_than;
    return least ? calls_draw_slow(lines->calls, event, least, add_step, lines)
                 : calls_draw(lines->calls, merge, event, add_step, lines);
}

void event_lines_add(struct event_lines *lines, struct merge *merge,
                     const struct trace_event *event) {
    if (!event->type) {
        add_prefix(lines, event);
        strbuf_printf(lines->out, "[UNKNOWN EVENT %lu]\n", event_number_at(&event->data, 0, 2));
        return;
    }
    const struct type_view *view = view_of(lines, event->type);
    if (view->in_graph && add_to_graph(lines, merge, event))
        return;
    add_prefix(lines, event);
    strbuf_add(lines->out, view->label, view->label_len);
    view->style.print(&lines->context, &view->style, event, lines->out);
    if (lines->options.wakeup_latency)
        wakeups_follow(&lines->wakeups, event, lines->out);
    strbuf_putc(lines->out, '\n');
}

void event_lines_add_loss(struct event_lines *lines, const struct trace_event *event) {
    add_instance(lines, event);
    strbuf_printf(lines->out, "CPU:%u [", event->source->cpu);
    if (event->lost != LOST_UNKNOWN)
        strbuf_printf(lines->out, "%ld ", event->lost);
    strbuf_puts(lines->out, "EVENTS DROPPED]\n");
}

void event_lines_finish(struct event_lines *lines) {
    wakeups_print_totals(&lines->wakeups, lines->out);
    wakeups_free(&lines->wakeups);
    calls_free(lines->calls);
    free(lines->views);
    free(lines);
}
