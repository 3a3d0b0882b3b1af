#include "format/tracedat/filter.h"

#include "base/text.h"
#include "format/tracedat/condition.h"

#include <regex.h>

struct rule {
    bool *applies;               /* by event id */
    struct condition *condition; /* or NULL */
    bool excludes;
};

struct event_filter {
    struct tracing_data *data;
    struct arena arena;
    VEC(struct rule) rules;
    bool selects;          /* some rule does not exclude */
    VEC(bool) last_passed; /* by source */
};

struct event_filter *event_filter_new(struct tracing_data *data) {
    struct event_filter *filter = xcalloc(1, sizeof(*filter));
    filter->data = data;
    return filter;
}

void event_filter_free(struct event_filter *filter) {
    if (!filter)
        return;
    vec_each (rule, &filter->rules)
        condition_free(rule->condition);
    arena_free(&filter->arena);
    free(filter);
}

static bool matches(const regex_t *regex, const char *text) {
    return regexec(regex, text, 0, NULL, 0) == 0;
}

/* SYSTEM/EVENT, or a single regular expression for either. */
static bool mark_events(struct event_filter *filter, const char *pattern, bool *applies,
                        struct error *err) {
    struct arena *arena = &filter->arena;
    regex_t regex;
    if (regcomp(&regex, arena_printf(arena, "^%s$", pattern), REG_ICASE | REG_NOSUB) != 0)
        return fail(err, 0, NULL, "'%s' is not a regular expression", pattern);
    struct suggestion near = {.wanted = path_base(pattern)};
    bool found = false;
    vec_each (each, &filter->data->types) {
        const struct event_type *type = *each;
        if (!type)
            continue;
        if (strchr(pattern, '/')
                ? matches(&regex, arena_printf(arena, "%s/%s", type->category, type->name))
                : matches(&regex, type->name) || matches(&regex, type->category))
            found = applies[type->id] = true;
        suggestion_offer(&near, type->name);
    }
    regfree(&regex);
    return found || fail(err, 0, suggestion_advice(&near, "`trowel ftrace report -E` lists them"),
                         "no event of this recording matches '%s'", pattern);
}

static bool check_field(struct event_filter *filter, const bool *applies, const char *name,
                        struct error *err) {
    struct suggestion near = {.wanted = name};
    for (size_t id = 0; id < filter->data->types.len; id++) {
        const struct event_type *type = applies[id] ? tracing_data_type(filter->data, id) : NULL;
        if (type && event_format_field(type->format, name))
            return true;
        for (size_t i = 0; type && i < type->format->field_count; i++)
            suggestion_offer(&near, type->format->fields[i].name);
    }
    return streq(name, "COMM") || streq(name, "CPU") ||
           fail(err, 0,
                suggestion_advice(&near, "a string needs quotes; --events shows the fields"),
                "none of the filter's events has a field called %s", name);
}

bool event_filter_add(struct event_filter *filter, const char *text, bool excludes,
                      struct error *err) {
    struct arena *arena = &filter->arena;
    struct rule rule = {arena_array(arena, bool, filter->data->types.len + 1), NULL, excludes};
    size_t len = strcspn(text, ":");
    string_vec patterns = split_text(arena, arena_copy(arena, text, len), ", \t"), fields = {0};
    if (!patterns.len)
        return fail(err, 0, "the form is EVENT[,EVENT][: CONDITION]", "a filter names no event");
    vec_each (pattern, &patterns)
        if (!mark_events(filter, *pattern, rule.applies, err))
            return false;
    if (text[len] && !(rule.condition = condition_parse(arena, text + len + 1, &fields, err)))
        return false;
    vec_push_in(arena, &filter->rules, rule);
    filter->selects |= !excludes;
    vec_each (name, &fields)
        if (!check_field(filter, rule.applies, *name, err))
            return false;
    return true;
}

bool event_filter_passes(struct event_filter *filter, const struct trace_event *event) {
    if (!event->type)
        return !filter->selects;
    while (filter->last_passed.len <= event->source_index)
        vec_push_in(&filter->arena, &filter->last_passed, false);
    bool *last_passed = &filter->last_passed.items[event->source_index];
    bool is_stack =
        streq(event->type->name, "kernel_stack") || streq(event->type->name, "user_stack");
    bool wanted = is_stack ? *last_passed : !filter->selects, unwanted = false;
    vec_each (rule, &filter->rules)
        if (rule->applies[event->type->id] &&
            (!rule->condition || condition_holds(rule->condition, filter->data, event)))
            *(rule->excludes ? &unwanted : &wanted) = true;
    if (!is_stack)
        *last_passed = wanted && !unwanted;
    return wanted && !unwanted;
}
