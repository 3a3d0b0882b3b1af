#include "ftrace/control.h"

#include "base/text.h"
#include "ftrace/record.h"
#include "ftrace/session.h"
#include "ftrace/tracers.h"
#include "sys/file.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

static bool is_held_by_a_run(const struct instance *instance) {
    struct journal_holder holder;
    return journal_find_holder(instance_path(instance, "tracing_on"), &holder) && !holder.is_kept;
}

static bool is_listed(const instance_vec *list, const char *name) {
    vec_each (instance, list)
        if (streq(instance->name, name))
            return true;
    return false;
}

bool instances_choose(struct arena *arena, const struct instance_choice *choice, instance_vec *out,
                      struct error *err) {
    instance_vec all = {0};
    if (!instance_list(arena, &all, err))
        return false;
    if (choice->top || (!choice->all && !choice->names.len))
        vec_push_in(arena, out, all.items[0]);
    vec_each (name, &choice->names) {
        struct instance instance;
        if (!instance_find(arena, *name, &instance, err))
            return false;
        if (!is_listed(out, *name))
            vec_push_in(arena, out, instance);
    }
    vec_each (instance, &all)
        if (choice->all && *instance->name && !is_listed(out, instance->name) &&
            !is_held_by_a_run(instance))
            vec_push_in(arena, out, *instance);
    return true;
}

/* Takes back each command in a file, such as a trigger, by repeating it after a "!". */
static void remove_commands(const struct instance *instance, const char *file) {
    const char *path = instance_path(instance, file);
    struct strbuf text = {0};
    read_file_at(instance->root, path, &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        if (line[0] == '#' || !strchr(line, ':'))
            continue;
        static const char decorations[][12] = {":unlimited", ":count=", " [active]", " [paused]"};
        for (size_t i = 0; i < ARRAY_LEN(decorations); i++)
            if (strstr(line, decorations[i]))
                *strstr(line, decorations[i]) = '\0';
        setting_append(instance->root, path, arena_printf(instance->arena, "!%s", line));
    }
    strbuf_free(&text);
}

static bool reset_events(const struct instance *instance, struct error *err) {
    event_name_vec events = {0};
    if (!tracefs_list_events(instance->arena, "*", "*", &events, err))
        return false;
    vec_each (event, &events) {
        const char *folder =
            arena_printf(instance->arena, "events/%s/%s", event->category, event->name);
        const char *filter = arena_printf(instance->arena, "%s/filter", folder);
        remove_commands(instance, arena_printf(instance->arena, "%s/trigger", folder));
        const char *condition = instance_get(instance, filter);
        if (*condition && !streq(condition, "0") && !instance_write(instance, filter, "0", err))
            return false;
    }
    return true;
}

/* The tracer goes first: without its filters it would trace everything. */
static bool reset_settings(const struct instance *instance, struct error *err) {
    static const struct {
        char file[24], value[8];
        bool is_shared; /* by the tracers of all instances */
    } defaults[] = {
        {"current_tracer", "nop"},
        {"set_event", ""},
        {"set_ftrace_filter", ""},
        {"set_ftrace_notrace", ""},
        {"set_ftrace_pid", ""},
        {"set_ftrace_notrace_pid", ""},
        {"set_event_pid", ""},
        {"set_event_notrace_pid", ""},
        {"set_graph_function", "", true},
        {"set_graph_notrace", "", true},
        {"max_graph_depth", "0", true},
        {"tracing_thresh", "0", true},
        {"tracing_max_latency", "0"},
        {"trace_clock", "local"},
        {"tracing_on", "1"},
    };
    bool others_heed = tracer_find_other(instance, DRAWS_GRAPH | KEEPS_WORST);
    for (size_t i = 0; i < ARRAY_LEN(defaults); i++)
        if (instance_has(instance, defaults[i].file) && !(defaults[i].is_shared && others_heed) &&
            !streq(instance_get(instance, defaults[i].file), defaults[i].value) &&
            !instance_write(instance, defaults[i].file, defaults[i].value, err))
            return false;
    remove_commands(instance, "set_ftrace_filter");
    return instance_write(instance, "trace", "", err);
}

static bool reset(const struct instance *instance, struct journal *journal, bool remove,
                  struct error *err) {
    if (!reset_settings(instance, err) || !reset_events(instance, err) ||
        !journal_undo_kept(journal, kept_journal_name(instance), err))
        return false;
    const char *path = arena_printf(instance->arena, "instances/%s", instance->name);
    return !remove || !*instance->name || unlinkat(instance->root, path, AT_REMOVEDIR) == 0 ||
           errno == ENOENT ||
           tracefs_fail(err, errno, "cannot remove %s", instance_title(instance));
}

static bool act_on(const struct control_request *request, const struct instance *instance,
                   struct journal *journal, struct error *err) {
    switch (request->action) {
    case CONTROL_RESET:
        return reset(instance, journal, request->remove, err);
    case CONTROL_CLEAR:
        return instance_write(instance, "trace", "", err);
    default:
        return instance_write(instance, "tracing_on", request->action == CONTROL_STOP ? "0" : "1",
                              err);
    }
}

static bool control(struct control_request *request, struct journal *journal, struct error *err) {
    instance_vec instances = {0};
    if (!instances_choose(&request->arena, &request->choice, &instances, err))
        return false;
    vec_each (instance, &instances) {
        if (is_held_by_a_run(instance)) {
            instance_blame(instance, "that would disturb a run in progress", err);
            return false;
        }
    }
    if (request->action == CONTROL_EXTRACT)
        return instances.len ? ftrace_extract(&instances, journal, &request->recording, err)
                             : fail(err, 0, NULL, "there is no instance to extract");
    vec_each (instance, &instances)
        if (!act_on(request, instance, journal, err))
            return false;
    return true;
}

bool ftrace_control(struct control_request *request, struct error *err) {
    struct journal *journal = journal_open(request->owner, err);
    bool ok = journal && control(request, journal, err);
    return journal_close(journal, err) && ok;
}
