#include "out/ftrace/event_lines.h"

#include "base/escape.h"
#include "out/ftrace/columns.h"
#include "out/ftrace/styles.h"
#include "out/ftrace/wakeups.h"

enum { START_BITS = 9, BODY_BITS = 11, COMMON_FIELDS_SIZE = 8 };

/* What is worked out once for each type of event. */
struct type_view {
    struct style style;
    const char *label;
    size_t label_len;
    bool in_graph, is_reusable; /* its text depends on its own fields alone */
};

/* All that stands before the time. It seldom changes from one event of a CPU to the next. */
struct line_start {
    uint64_t key, renamings;
    size_t len; /* 0 if nothing is kept here */
    char text[2 * DIGITS_ROOM];
};

/* The text of an event's own fields. A busy kernel says the same things again and again. */
struct line_body {
    uint16_t id, size, len; /* an id of 0: nothing is kept here */
    uint8_t fields[74];
    char text[176];
};

struct event_lines {
    struct event_lines_options options;
    struct style_context context;
    struct strbuf *out;
    struct calls *calls;
    struct wakeups wakeups;
    struct type_view **views; /* by id */
    struct line_start starts[1 << START_BITS];
    struct line_body bodies[1 << BODY_BITS];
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

static const struct type_view *new_view(struct event_lines *lines, const struct event_type *type) {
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
    static const char common_field[] = "REC->common_";
    view->is_reusable = !view->style.uses_history &&
                        !memmem(type->text, type->text_size, common_field, strlen(common_field));
    struct strbuf label = {0};
    escape_text(&label, type->name, strlen(type->name));
    strbuf_puts(&label, ": ");
    strbuf_pad(&label, 0, -22, ' ');
    view->label = memcpy(arena_alloc(arena, label.len + DIGITS_ROOM), label.data, label.len);
    view->label_len = label.len;
    strbuf_free(&label);
    return view;
}

static const struct type_view *view_of(struct event_lines *lines, const struct event_type *type) {
    return lines->views[type->id] ? lines->views[type->id] : new_view(lines, type);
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

static void add_line_start(struct event_lines *lines, const struct trace_event *event,
                           const char *name) {
    struct strbuf *out = lines->out;
    add_instance(lines, event);
    column_task(out, name, event->pid, lines->options.latency_layout ? 8 : 16, 5);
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

static void add_prefix(struct event_lines *lines, const struct trace_event *event,
                       const struct type_view *view) {
    struct strbuf *out = lines->out;
    const struct tracing_data *data = lines->context.data;
    uint64_t key = (uint64_t)(uint32_t)event->pid << 32 | (event->source_index & UINT16_MAX) << 16 |
                   event->flags << 8 | event->preempt_count;
    struct line_start *known = &lines->starts[key * 0x9e3779b97f4a7c15 >> (64 - START_BITS)];
    size_t start = out->len;
    if (known->len && known->key == key && known->renamings == data->renamings) {
        memcpy(strbuf_reserve(out, sizeof(known->text)), known->text, sizeof(known->text));
        strbuf_advance(out, known->len);
    } else {
        add_line_start(lines, event, tracing_data_task_label(data, event->pid));
        size_t len = out->len - start;
        *known = (struct line_start){key, data->renamings, len <= sizeof(known->text) ? len : 0};
        memcpy(known->text, out->data + start, known->len);
    }
    add_time(lines, event->time);
    if (view) {
        put_padded(strbuf_reserve(out, view->label_len + DIGITS_ROOM), view->label,
                   view->label_len);
        strbuf_advance(out, view->label_len);
    }
}

static void add_step(void *context, const struct graph_step *step) {
    struct event_lines *lines = context;
    const struct type_view *view = view_of(lines, step->event->type);
    add_prefix(lines, step->event, view);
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

static void add_body(struct event_lines *lines, const struct type_view *view,
                     const struct trace_event *event) {
    struct strbuf *out = lines->out;
    size_t size = event->data.size - COMMON_FIELDS_SIZE, start = out->len;
    if (!view->is_reusable || size > sizeof(lines->bodies[0].fields)) {
        view->style.print(&lines->context, &view->style, event, out);
        return;
    }
    const uint8_t *fields = event->data.bytes + COMMON_FIELDS_SIZE;
    struct line_body *known =
        &lines->bodies[(hash_bytes(fields, size) + event->type->id) % ARRAY_LEN(lines->bodies)];
    if (known->id == event->type->id && known->size == size &&
        !memcmp(known->fields, fields, size)) {
        strbuf_add(out, known->text, known->len);
        return;
    }
    view->style.print(&lines->context, &view->style, event, out);
    if (out->len - start <= sizeof(known->text)) {
        known->id = event->type->id;
        known->size = size;
        known->len = out->len - start;
        memcpy(known->fields, fields, size);
        memcpy(known->text, out->data + start, known->len);
    }
}

void event_lines_add(struct event_lines *lines, struct merge *merge,
                     const struct trace_event *event) {
    if (!event->type) {
        add_prefix(lines, event, NULL);
        strbuf_printf(lines->out, "[UNKNOWN EVENT %lu]\n", event_number_at(&event->data, 0, 2));
        return;
    }
    const struct type_view *view = view_of(lines, event->type);
    if (view->in_graph && add_to_graph(lines, merge, event))
        return;
    add_prefix(lines, event, view);
    add_body(lines, view, event);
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
