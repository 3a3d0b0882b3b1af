#include "perf/events.h"

#include "base/text.h"
#include "perf/pmu.h"
#include "tracefs/tracefs.h"

#define MODIFIERS "ukhpPGHIDe"

static bool is_modifiers(const char *text) {
    return *text && !text[strspn(text, MODIFIERS)];
}

static bool apply_modifiers(struct event_spec *spec, const char *letters, struct error *err) {
    if (*letters && !is_modifiers(letters))
        return fail(err, 0, "the modifiers are u, k, h, p, P, G, H, I, D and e",
                    "cannot understand the modifiers '%s' of %s", letters, spec->name);
    struct perf_event_attr *attr = &spec->attr;
    if (strpbrk(letters, "ukh")) {
        spec->has_sides = true;
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    for (; *letters; letters++) {
        attr->precise_ip += *letters == 'p' && attr->precise_ip < 3;
        spec->most_precise |= *letters == 'P';
        attr->exclude_idle |= *letters == 'I';
        attr->pinned |= *letters == 'D';
        attr->exclusive |= *letters == 'e';
    }
    return true;
}

static bool no_such_event(struct event_list *list, const char *name, struct error *err) {
    struct suggestion near = {.wanted = name};
    generic_event_vec all = generic_events(&list->arena);
    vec_each (event, &all) {
        suggestion_offer(&near, event->name);
        if (event->alias[0])
            suggestion_offer(&near, event->alias);
    }
    return fail(err, 0, suggestion_advice(&near, "`trowel list` shows the events"),
                "there is no event '%s'", name);
}

/* Finds an event that has a name of its own, or a raw number. */
static bool find_named(struct event_list *list, const char *name, struct event_spec *spec) {
    struct generic_event generic;
    uint64_t raw;
    if (generic_event_find(name, &generic)) {
        spec->attr.type = generic.type;
        spec->attr.config = generic.config;
        spec->unit = event_is_clock(&spec->attr)       ? "msec"
                     : generic.type == TOOL_EVENT_TYPE ? "ns"
                                                       : NULL;
        spec->scale = event_is_clock(&spec->attr) ? 1e-6 : 1;
        return true;
    }
    if (name[0] == 'r' && parse_u64(name + 1, 16, &raw)) {
        spec->attr.type = PERF_TYPE_RAW;
        spec->attr.config = raw;
        return true;
    }
    return pmu_find_event(name, spec, &list->arena);
}

static bool add_tracepoints(struct event_list *list, const char *category, const char *name,
                            const char *modifiers, struct error *err) {
    event_name_vec found = {0};
    if (!tracefs_list_events(&list->arena, category, name, &found, err))
        return false;
    if (!found.len) {
        tracefs_no_such_event(category, name, err);
        return false;
    }
    vec_each (each, &found) {
        const struct event_format *format =
            tracefs_event_format(&list->arena, each->category, each->name, err);
        if (!format)
            return false;
        struct event_spec spec = {arena_printf(&list->arena, "%s:%s%s%s", each->category,
                                               each->name, *modifiers ? ":" : "", modifiers),
                                  {.type = PERF_TYPE_TRACEPOINT, .config = format->id},
                                  .tracepoint = *each,
                                  .scale = 1};
        if (!apply_modifiers(&spec, modifiers, err))
            return false;
        vec_push_in(&list->arena, &list->specs, spec);
    }
    return true;
}

static bool add_matching(struct event_list *list, const char *glob, const char *modifiers,
                         struct error *err) {
    size_t before = list->specs.len;
    generic_event_vec all = generic_events(&list->arena);
    vec_each (event, &all) {
        const char *text =
            arena_printf(&list->arena, "%s%s%s", event->name, *modifiers ? ":" : "", modifiers);
        if (glob_match(glob, event->name) && !events_parse(list, text, err))
            return false;
    }
    return list->specs.len > before || no_such_event(list, glob, err);
}

/* NAME[:MODIFIERS], NAME/TERMS/[MODIFIERS], PMU/TERMS/[MODIFIERS] or CATEGORY:NAME[:MODIFIERS] */
static bool add_event(struct event_list *list, const char *text, struct error *err) {
    struct event_spec spec = {text, .scale = 1};
    char *rest = arena_strdup(&list->arena, text);
    bool has_terms = text[strcspn(text, ":/")] == '/';
    const char *name = strsep(&rest, ":/"), *terms = has_terms ? strsep(&rest, "/") : "";
    if (has_terms && !rest)
        return fail(err, 0, "write it as PMU/TERM=VALUE,.../", "%s lacks its closing slash", text);
    bool is_tracepoint = !has_terms && rest && !is_modifiers(rest);
    bool is_pmu = has_terms && pmu_select(name, &spec, &list->arena);
    if (!is_pmu && !find_named(list, name, &spec)) {
        if (!is_tracepoint)
            return is_glob(name) ? add_matching(list, name, rest ? rest : "", err)
                                 : no_such_event(list, name, err);
        const char *event = strsep(&rest, ":");
        return add_tracepoints(list, name, event, rest ? rest : "", err);
    }
    if (!pmu_apply_terms(is_pmu ? name : NULL, terms, &spec, &list->arena, err) ||
        !apply_modifiers(&spec, rest ? rest + (*rest == ':') : "", err))
        return false;
    vec_push_in(&list->arena, &list->specs, spec);
    return true;
}

static bool add_group(struct event_list *list, const char *text, struct error *err) {
    const char *end = strchr(text, '}');
    if (!end || strchr(text + 1, '{'))
        return fail(err, 0, "write it as {a,b}", "cannot understand the group %s", text);
    size_t first = list->specs.len;
    if (!events_parse(list, arena_copy(&list->arena, text + 1, end - text - 1), err))
        return false;
    list->groups++;
    for (size_t i = first; i < list->specs.len; i++) {
        list->specs.items[i].group = list->groups;
        if (!apply_modifiers(&list->specs.items[i], end + 1 + (end[1] == ':'), err))
            return false;
    }
    return true;
}

/* The length up to the next comma that is not between braces or slashes. */
static size_t item_length(const char *text) {
    size_t len = 0;
    for (bool in_group = false, in_terms = false; text[len]; len++) {
        if (text[len] == ',' && !in_group && !in_terms)
            break;
        in_group = text[len] == '{' || (in_group && text[len] != '}');
        in_terms ^= text[len] == '/';
    }
    return len;
}

bool events_parse(struct event_list *list, const char *text, struct error *err) {
    size_t first = list->specs.len;
    do {
        text += strspn(text, " ,");
        size_t len = item_length(text);
        const char *item = arena_copy(&list->arena, text, len);
        if (!(*item == '{' ? add_group(list, item, err) : add_event(list, item, err)))
            return false;
        text += len;
    } while (text[strspn(text, " ,")]);
    list->latest = first;
    return true;
}

bool events_filter(struct event_list *list, const char *filter, struct error *err) {
    bool any = false;
    for (size_t i = list->latest; i < list->specs.len; i++) {
        struct event_spec *spec = &list->specs.items[i];
        if (spec->attr.type != PERF_TYPE_TRACEPOINT)
            continue;
        spec->filter = spec->filter
                           ? arena_printf(&list->arena, "(%s) && (%s)", spec->filter, filter)
                           : filter;
        any = true;
    }
    return any || fail(err, 0, NULL, "--filter must follow an -e that names a tracepoint");
}

void events_set_cgroups(struct event_list *list, const char *names) {
    char *rest = arena_strdup(&list->arena, names);
    bool is_single = !strchr(names, ',');
    vec_each (spec, &list->specs) {
        const char *name = spec->cgroup ? spec->cgroup : is_single ? rest : strsep(&rest, ",");
        spec->cgroup = name && *name ? name : NULL;
    }
}

void events_free(struct event_list *list) {
    arena_free(&list->arena);
    *list = (struct event_list){0};
}
