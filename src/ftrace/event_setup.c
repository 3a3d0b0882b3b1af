#include "ftrace/event_setup.h"

#include "base/hashmap.h"
#include "format/tracing_data.h"
#include "sys/file.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

/* trace-cmd also takes regular expressions, of which people write only ".*". */
static char *as_glob(struct arena *arena, const char *pattern) {
    char *glob = arena_strdup(arena, streq(pattern, "all") ? "*" : pattern);
    for (char *at = glob; (at = strstr(at, ".*"));)
        memmove(at, at + 1, strlen(at));
    return glob;
}

/* SYSTEM:EVENT, or a single word that is either. */
static bool match_events(struct arena *arena, const char *pattern, bool may_miss,
                         event_name_vec *found, struct error *err) {
    char *name = as_glob(arena, pattern);
    const char *category = strsep(&name, ":/");
    if (name && !*category)
        category = "*";
    if (!tracefs_list_events(arena, category, name && *name ? name : "*", found, err))
        return false;
    if (!name && !streq(category, "*") && !tracefs_list_events(arena, "*", category, found, err))
        return false;
    if (found->len || may_miss)
        return true;
    if (name) {
        tracefs_no_such_event(category, name, err);
        return false;
    }
    struct error as_category;
    tracefs_no_such_event(category, "*", &as_category);
    tracefs_no_such_event("*", category, err);
    if (starts_with(as_category.advice, "did you mean"))
        *err = as_category;
    fail(&as_category, 0, err->advice, "no event or event system matches '%s'", pattern);
    *err = as_category;
    return false;
}

bool events_choose(struct instance *instance, bool ignore_missing, struct error *err) {
    struct arena *arena = instance->arena;
    struct hashmap positions = {.arena = arena}; /* in instance->events, counting from 1 */
    vec_each (request, &instance->request->events) {
        event_name_vec found = {0};
        if (!match_events(arena, request->pattern, ignore_missing, &found, err))
            return false;
        vec_each (name, &found) {
            if (streq(name->category, "ftrace")) /* these are always on */
                continue;
            const char *key = arena_printf(arena, "%s/%s", name->category, name->name);
            struct hashmap_entry *entry = hashmap_entry(&positions, key, strlen(key));
            if (!entry->number) {
                vec_push_in(arena, &instance->events, (struct chosen_event){*name, request});
                entry->number = instance->events.len;
            }
            struct chosen_event *event = &instance->events.items[entry->number - 1];
            event->enabled = !request->excluded;
            if (request->filter || request->triggers.len)
                event->request = request;
        }
    }
    return true;
}

static const char *file_of(const struct instance *instance, const struct chosen_event *event,
                           const char *file) {
    return arena_printf(instance->arena, "events/%s/%s/%s", event->name.category, event->name.name,
                        file);
}

static void explain_filter(const struct instance *instance, const struct chosen_event *event,
                           struct error *err) {
    static const char label[] = "parse_error: ";
    const char *reason = strstr(instance_get(instance, file_of(instance, event, "filter")), label);
    fail(err, 0, NULL, "the kernel refuses the filter '%s' for %s:%s%s%s", event->request->filter,
         event->name.category, event->name.name, reason ? ": " : "",
         reason ? reason + strlen(label) : "");
    struct error ignored;
    const struct event_format *format =
        tracefs_event_format(instance->arena, event->name.category, event->name.name, &ignored);
    struct strbuf names = {0};
    for (size_t i = 0; format && i < format->field_count; i++)
        strbuf_printf(&names, " %s", format->fields[i].name);
    error_advise(err, "its fields are:%s", strbuf_text(&names));
    strbuf_free(&names);
}

/* As in the kernel, a filter for many events leaves out those that lack its fields. */
static bool set_filter(const struct instance *instance, const struct event_request *request,
                       struct error *err) {
    size_t accepted = 0, refused = 0;
    struct error refusal;
    vec_each (event, &instance->events) {
        if (event->request != request)
            continue;
        if (instance_set(instance, file_of(instance, event, "filter"), request->filter, &refusal)) {
            accepted++;
        } else if (refusal.cause == EINVAL || refusal.cause == ENOENT) {
            explain_filter(instance, event, &refusal);
            refused++;
        } else {
            accepted = 0;
            refused = 1;
            break;
        }
    }
    if (refused && !accepted)
        *err = refusal;
    else if (refused)
        notice("the filter '%s' does not fit %zu of the %zu events of %s: those are not filtered",
               request->filter, refused, accepted + refused, request->pattern);
    return accepted || !refused;
}

/* A snapshot trigger allocates a second buffer, which outlasts the trigger. */
static bool will_free_snapshot(const struct instance *instance, struct error *err) {
    const char *path = instance_path(instance, "snapshot");
    struct strbuf text = {0};
    bool is_free = read_file_at(instance->root, path, &text) && strstr(text.data, "is freed");
    strbuf_free(&text);
    return !is_free || journal_will_write(instance->journal, path, "0", err);
}

static bool add_trigger(const struct instance *instance, const struct chosen_event *event,
                        const char *trigger, struct error *err) {
    const char *file = file_of(instance, event, "trigger"), *path = instance_path(instance, file);
    /* Undoing a trigger that was there before would take it from its owner. */
    const char *command = arena_copy(instance->arena, trigger, strcspn(trigger, ": "));
    if (!instance->is_ours && strstr(instance_get(instance, file), command))
        return fail(err, 0, NULL, "%s:%s already has a %s trigger", event->name.category,
                    event->name.name, command);
    if (streq(command, "snapshot") && !will_free_snapshot(instance, err))
        return false;
    if (!journal_will_append(instance->journal, path, arena_printf(instance->arena, "!%s", trigger),
                             err))
        return false;
    return setting_append(instance->root, path, trigger) ||
           fail(err, errno, "a trigger looks like 'stacktrace' or 'traceoff if prev_pid == 1'",
                "the kernel refuses the trigger '%s' for %s:%s", trigger, event->name.category,
                event->name.name);
}

bool events_enable(const struct instance *instance, struct error *err) {
    /* This comes first because set_event also lists the events that only have a trigger. */
    if (instance->events.len && !instance_set(instance, "set_event", "", err))
        return false;
    vec_each (request, &instance->request->events)
        if (request->filter && !set_filter(instance, request, err))
            return false;
    vec_each (event, &instance->events)
        vec_each (trigger, &event->request->triggers)
            if (!add_trigger(instance, event, *trigger, err))
                return false;
    size_t refused = 0, enabled = 0;
    struct error refusal;
    vec_each (event, &instance->events) {
        if (!event->enabled)
            continue;
        if (instance_write(instance, file_of(instance, event, "enable"), "1", &refusal))
            enabled++;
        else
            refused++;
    }
    if (refused && !enabled)
        *err = refusal;
    else if (refused)
        notice("%zu events could not be enabled (%s)", refused, refusal.what);
    return enabled || !refused;
}

static bool enables_events(const string_vec *commands) {
    vec_each (command, commands)
        if (strstr(*command, "enable_event"))
            return true;
    return false;
}

bool describe_instances(const instance_vec *instances, bool with_kallsyms, struct strbuf *out,
                        struct error *err) {
    struct arena *arena = instances->items[0].arena;
    struct tracing_data_request request = {"6", .with_ftrace_formats = true,
                                           .with_kallsyms = with_kallsyms,
                                           .page_size = instance_page_size(&instances->items[0])};
    /* A trigger can switch on any event, and an instance that we did not set up can hold any. */
    bool needs_all = false;
    vec_each (instance, instances) {
        needs_all |= !instance->request || enables_events(&instance->request->functions);
        vec_each (event, &instance->events) {
            vec_push_in(arena, &request.events, event->name);
            needs_all |= enables_events(&event->request->triggers);
        }
    }
    return (!needs_all || tracefs_list_events(arena, "*", "*", &request.events, err)) &&
           tracing_data_write(out, &request, err);
}
