#include "perf/events.h"

#include "base/text.h"
#include "perf/pmu.h"
#include "probe/event.h"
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

static bool tracepoint_exists(struct arena *arena, const char *category, const char *name) {
    event_name_vec found = {0};
    return tracefs_list_events(arena, category, name, &found, &(struct error){0}) && found.len;
}

/* Adds a tracepoint and, if it is a probe, its further parts. */
static bool add_tracepoint(struct event_list *list, struct event_name event, const char *modifiers,
                           struct error *err) {
    struct event_spec spec = {arena_printf(&list->arena, "%s:%s%s%s", event.category, event.name,
                                           *modifiers ? ":" : "", modifiers),
                              {.type = PERF_TYPE_TRACEPOINT},
                              .tracepoint = event,
                              .scale = 1};
    for (unsigned part = 2;; part++, spec.is_part = true) {
        const struct event_format *format =
            tracefs_event_format(&list->arena, event.category, spec.tracepoint.name, err);
        if (!format || !apply_modifiers(&spec, spec.is_part ? "" : modifiers, err))
            return false;
        spec.attr.config = format->id;
        spec.is_probe = event_format_is_probe(format);
        spec.may_be_uprobe = spec.is_probe && !streq(event.category, "probe");
        vec_push_in(&list->arena, &list->specs, spec);
        spec.tracepoint.name = probe_part_name(&list->arena, event.name, part);
        if (!spec.is_probe ||
            !tracepoint_exists(&list->arena, event.category, spec.tracepoint.name))
            return true;
    }
}

static bool is_part_of_another(const event_name_vec *events, const struct event_name *event) {
    size_t len = probe_base_length(event->name);
    for (const struct event_name *other = events->items; event->name[len] && other < event; other++)
        if (streq(other->category, event->category) && strlen(other->name) == len &&
            starts_with(event->name, other->name))
            return true;
    return false;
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
    size_t first = list->specs.len;
    vec_each (each, &found)
        if (!is_part_of_another(&found, each) && !add_tracepoint(list, *each, modifiers, err))
            return false;
    const char *wildcard = arena_printf(&list->arena, "%s:%s", category, name);
    for (size_t i = first; is_glob(wildcard) && i < list->specs.len; i++)
        list->specs.items[i].wildcard = wildcard;
    return true;
}

/* An event that `trowel probe` has made comes before a probe of the same name. */
static bool is_unplaced_probe(struct event_list *list, const char *text) {
    char *rest = arena_strdup(&list->arena, text + (*text == '%'));
    const char *category = strsep(&rest, ":"), *name = strsep(&rest, ":");
    if (!name || !(*text == '%' || starts_with(text, STATIC_PREFIX) || is_probe_point(text)))
        return false;
    event_name_vec found = {0};
    /* Whoever cannot look into tracefs is told why, as placing a probe would need more still. */
    return !tracefs_list_events(&list->arena, category, name, &found, &(struct error){0})
               ? !starts_with(text, STATIC_PREFIX)
               : !found.len || *text == '%';
}

/* POINT [ARGUMENT...] or sdt_PROVIDER:NAME[:MODIFIERS] [ARGUMENT...] */
static bool add_probe(struct event_list *list, const char *text, struct error *err) {
    struct probe_request *request = arena_new(&list->arena, struct probe_request);
    struct event_spec spec = {.attr.type = PERF_TYPE_TRACEPOINT, .scale = 1, .probe = request};
    if (!(is_probe_point(text)
              ? probe_point_parse(&list->arena, text, request, err)
              : probe_request_parse(&list->arena, text, NULL, false, request, err)))
        return false;
    spec.name = request->text;
    const char *modifiers = request->is_point ? NULL : strchr(request->function, ':');
    if (modifiers) {
        request->text = arena_copy(&list->arena, spec.name, strlen(spec.name) - strlen(modifiers));
        request->function =
            arena_copy(&list->arena, request->function, modifiers - request->function);
    }
    if (modifiers && !apply_modifiers(&spec, modifiers + 1, err))
        return false;
    vec_push_in(&list->arena, &list->specs, spec);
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
    if (starts_with(text, STATIC_PREFIX) && !strchr(text, ':') && is_glob(text))
        text = arena_printf(&list->arena, "%s:*", text);
    if (is_unplaced_probe(list, text))
        return add_probe(list, text, err);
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

/* A comma does not count between braces or slashes, or in a probe between quotes. */
size_t events_item_length(const char *text) {
    bool is_probe = is_probe_point(text) || starts_with(text + (*text == '%'), STATIC_PREFIX);
    char fence = is_probe ? '"' : *text == '{' ? '\0' : '/';
    size_t len = 0;
    for (bool in_group = false, is_fenced = false; text[len]; len++) {
        if (text[len] == ',' && !in_group && !is_fenced)
            break;
        in_group = text[len] == '{' || (in_group && text[len] != '}');
        is_fenced ^= text[len] == fence;
    }
    return len;
}

bool events_parse(struct event_list *list, const char *text, struct error *err) {
    size_t first = list->specs.len;
    do {
        text += strspn(text, " ,");
        size_t len = events_item_length(text);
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
    struct error err = {0};
    if (!journal_close(list->journal, &err))
        error_print(&err);
    arena_free(&list->arena);
    *list = (struct event_list){0};
}
