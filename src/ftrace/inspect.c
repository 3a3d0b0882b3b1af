#include "ftrace/inspect.h"

#include "base/escape.h"
#include "base/text.h"
#include "ftrace/tracers.h"
#include "sys/file.h"
#include "sys/output.h"
#include "tracefs/functions.h"
#include "tracefs/tracefs.h"

#include <regex.h>

static bool finish(struct output *out, struct arena *arena, bool ok, struct error *err) {
    struct error later;
    arena_free(arena);
    return output_close(out, ok ? err : &later) && ok;
}

/* The kernel ends each read at the end of a line, so no character is split. */
static bool copy_text(int fd, bool at_once, struct output *out) {
    char text[64 * 1024];
    ssize_t size = 0;
    while (!out->failure && (size = read(fd, text, sizeof(text))) > 0) {
        escape_lines(&out->buf, text, size);
        (at_once ? output_flush : output_commit)(out);
    }
    return size >= 0;
}

static bool show(const struct instance *instance, const struct show_options *options,
                 struct output *out, struct error *err) {
    const char *file = options->snapshot ? "snapshot" : options->consume ? "trace_pipe" : "trace";
    if (options->snapshot && !instance_has(instance, file))
        return fail(err, 0, NULL, "this kernel has no snapshots: it lacks CONFIG_TRACER_SNAPSHOT");
    if (options->cpu >= 0) {
        file = arena_printf(instance->arena, "per_cpu/cpu%d/%s", options->cpu, file);
        if (!instance_has(instance, file))
            return fail(err, 0, NULL, "there is no CPU %d", options->cpu);
    }
    int fd = openat(instance->root, instance_path(instance, file), O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && copy_text(fd, options->consume, out)) ||
              tracefs_fail(err, errno, "cannot read %s", instance_path(instance, file));
    close_if_open(fd);
    return ok;
}

bool ftrace_show(const struct show_options *options, struct error *err) {
    struct arena arena = {0};
    struct output out = output_stdout();
    struct instance instance;
    bool ok = instance_find(&arena, options->instance, &instance, err) &&
              show(&instance, options, &out, err);
    return finish(&out, &arena, ok, err);
}

static void add_line(struct output *out, const char *text) {
    escape_lines(&out->buf, text, strlen(text));
    strbuf_putc(&out->buf, '\n');
    output_commit(out);
}

static bool compile(regex_t *regex, const char *pattern, struct error *err) {
    if (regcomp(regex, pattern ? pattern : "", REG_ICASE | REG_NOSUB) == 0)
        return true;
    return fail(err, 0, NULL, "'%s' is not a regular expression", pattern);
}

static bool add_format(const struct instance *top, const struct event_name *event,
                       struct output *out, struct error *err) {
    struct strbuf text = {0};
    strbuf_printf(&text, "system: %s\n", event->category);
    bool ok = tracefs_read(
        arena_printf(top->arena, "events/%s/%s/format", event->category, event->name), &text, err);
    add_line(out, text.data);
    strbuf_free(&text);
    return ok;
}

static bool list_events(const struct instance *top, const struct list_options *options,
                        struct output *out, struct error *err) {
    event_name_vec events = {0};
    regex_t regex;
    if (!tracefs_list_events(top->arena, "*", "*", &events, err) ||
        !compile(&regex, options->event_pattern, err))
        return false;
    struct suggestion near = {.wanted = options->event_pattern};
    bool ok = true, found = !near.wanted;
    vec_each (event, &events) {
        const char *name = arena_printf(top->arena, "%s:%s", event->category, event->name);
        bool matches = regexec(&regex, name, 0, NULL, 0) == 0;
        if (matches && options->with_formats)
            ok = ok && add_format(top, event, out, err);
        else if (matches)
            add_line(out, name);
        else if (!found)
            suggestion_offer(&near, strchr(near.wanted, ':') ? name : event->name);
        found |= matches;
    }
    regfree(&regex);
    return ok && (found || fail(err, 0, suggestion_advice(&near, NULL), "no event matches '%s'",
                                near.wanted));
}

static bool list_systems(const struct instance *top, struct output *out, struct error *err) {
    event_name_vec events = {0};
    bool ok = tracefs_list_events(top->arena, "*", "*", &events, err);
    vec_each (event, &events)
        if (event == events.items || !streq(event[-1].category, event->category))
            add_line(out, event->category);
    return ok;
}

static bool list_functions(const struct instance *top, const char *pattern, struct output *out,
                           struct error *err) {
    kernel_function_vec all = {0};
    regex_t regex;
    if (!kernel_functions_load(top->arena, NULL, &all, err) || !compile(&regex, pattern, err))
        return false;
    bool found = !pattern;
    vec_each (function, &all) {
        const char *line =
            function->module ? arena_printf(top->arena, "%s [%s]", function->name, function->module)
                             : function->name;
        if (!pattern || regexec(&regex, line, 0, NULL, 0) == 0) {
            add_line(out, line);
            found = true;
        }
    }
    regfree(&regex);
    if (!found)
        kernel_functions_no_match(&all, pattern, err);
    return found;
}

static bool list_file(const char *file, struct output *out, struct error *err) {
    struct strbuf text = {0};
    bool ok = tracefs_read(file, &text, err);
    escape_lines(&out->buf, strbuf_text(&text), text.len);
    strbuf_free(&text);
    return ok;
}

static bool list_part(const instance_vec *instances, enum list_part part,
                      const struct list_options *options, struct output *out, struct error *err) {
    const struct instance *top = &instances->items[0];
    switch (part) {
    case LIST_EVENTS:
        return list_events(top, options, out, err);
    case LIST_SYSTEMS:
        return list_systems(top, out, err);
    case LIST_TRACERS:
        return list_file("available_tracers", out, err);
    case LIST_OPTIONS:
        return list_file("trace_options", out, err);
    case LIST_FUNCTIONS:
        return list_functions(top, options->function_pattern, out, err);
    case LIST_CLOCKS:
        return list_file("trace_clock", out, err);
    default:
        for (size_t i = 1; i < instances->len; i++)
            add_line(out, instances->items[i].name);
        return true;
    }
}

bool ftrace_list(const struct list_options *options, struct error *err) {
    static const char titles[][16] = {"events:\n", "event systems:\n", "tracers:\n", "options:\n"};
    struct arena arena = {0};
    struct output out = output_stdout();
    instance_vec instances = {0};
    bool ok = instance_list(&arena, &instances, err);
    for (unsigned i = 0; ok && 1U << i <= LIST_INSTANCES; i++) {
        bool in_overview = !options->parts && i < ARRAY_LEN(titles);
        if (in_overview)
            strbuf_printf(&out.buf, "%s%s", i ? "\n" : "", titles[i]);
        if (in_overview || options->parts & 1U << i)
            ok = list_part(&instances, 1U << i, options, &out, err);
    }
    return finish(&out, &arena, ok, err);
}

static void add_setting(const struct instance *instance, const char *title, const char *file,
                        const char *usual, struct output *out) {
    const char *value = instance_get(instance, file);
    if (!*value || streq(value, usual))
        return;
    string_vec lines = split_text(instance->arena, value, "\n");
    bool is_list = starts_with(file, "set_") || lines.len > 1;
    add_line(out, arena_printf(instance->arena, "%s:%s%s", title, is_list ? "" : " ",
                               is_list ? "" : value));
    for (size_t i = 0; is_list && i < lines.len; i++)
        add_line(out, arena_printf(instance->arena, "  %s", lines.items[i]));
}

static void add_event_conditions(const struct instance *instance, struct output *out) {
    struct arena *arena = instance->arena;
    string_vec events = split_text(arena, instance_get(instance, "set_event"), "\n");
    vec_each (event, &events) {
        char *folder = arena_printf(arena, "events/%s", *event);
        *strchrnul(folder, ':') = strchr(*event, ':') ? '/' : '\0';
        add_setting(instance, arena_printf(arena, "Filter of %s", *event),
                    arena_printf(arena, "%s/filter", folder), "0", out);
        add_setting(instance, arena_printf(arena, "Trigger of %s", *event),
                    arena_printf(arena, "%s/trigger", folder), "", out);
    }
}

static void stat_instance(const struct instance *instance, bool with_options, struct output *out) {
    static const struct {
        char title[40], file[24], usual[8];
    } settings[] = {
        {"Tracer", "current_tracer"},
        {"Events", "set_event"},
        {"Function filter", "set_ftrace_filter"},
        {"Functions left out", "set_ftrace_notrace"},
        {"Graph roots", "set_graph_function"},
        {"Graph branches left out", "set_graph_notrace"},
        {"Max graph depth", "max_graph_depth", "0"},
        {"Threshold in microseconds", "tracing_thresh", "0"},
        {"Tasks whose functions are traced", "set_ftrace_pid"},
        {"Tasks whose events are traced", "set_event_pid"},
        {"Dynamic events", "dynamic_events"},
        {"Clock", "trace_clock"},
        {"Max latency in microseconds", "tracing_max_latency"},
        {"Buffer size in kilobytes (per cpu)", "buffer_size_kb"},
    };
    struct arena *arena = instance->arena;
    add_line(out, arena_printf(arena, "Instance: %s", *instance->name ? instance->name : "(top)"));
    struct journal_holder holder;
    if (journal_find_holder(instance_path(instance, "tracing_on"), &holder))
        add_line(out, arena_printf(arena, "Set up by: %s", holder.owner));
    for (size_t i = 0; i < ARRAY_LEN(settings); i++)
        add_setting(instance, settings[i].title, settings[i].file, settings[i].usual, out);
    add_event_conditions(instance, out);
    if (with_options)
        add_setting(instance, "Options", "trace_options", "", out);
    add_line(out, streq(instance_get(instance, "tracing_on"), "1") ? "Tracing is enabled"
                                                                   : "Tracing is disabled");
}

bool ftrace_stat(const struct instance_choice *choice, bool with_options, struct error *err) {
    struct arena arena = {0};
    struct output out = output_stdout();
    instance_vec instances = {0};
    struct error aside = {0};
    journal_close(journal_open("trowel ftrace stat", &aside), &aside);
    bool ok = choice->names.len || choice->top ? instances_choose(&arena, choice, &instances, err)
                                               : instance_list(&arena, &instances, err);
    vec_each (instance, &instances) {
        strbuf_puts(&out.buf, instance == instances.items ? "" : "\n");
        stat_instance(instance, with_options, &out);
    }
    if (ok && !check_ftrace_enabled(&aside))
        strbuf_printf(&out.buf, "\nNote: %s; %s\n", aside.what, aside.advice);
    return finish(&out, &arena, ok, err);
}
