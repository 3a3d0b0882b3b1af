#include "format/tracedat/filter.h"

#include "base/text.h"
#include "tracefs/format.h"

#include <traceevent/event-parse.h>

/* libtraceevent follows a record's 16-bit offsets and lengths blindly, so it gets a roomy copy. */
enum { MAX_FIELD_END = 1 << 16, COPY_SIZE = 4 << 16 };

struct event_filter {
    struct tracing_data *data;
    struct tep_handle *tep;
    struct tep_event_filter *wanted, *unwanted; /* NULL until there is one */
    uint8_t *copy;
    bool uses_task_names;
    VEC(bool) last_passed; /* by source */
};

static bool fields_are_sane(const struct event_format *format) {
    for (size_t i = 0; i < format->field_count; i++)
        if ((uint64_t)format->fields[i].offset + format->fields[i].size > MAX_FIELD_END)
            return false;
    return true;
}

static char *name_function(void *context, unsigned long long *address, char **module) {
    const struct print_env *env = context;
    struct address_name symbol;
    *module = NULL;
    if (!env->find_symbol(env->context, *address, &symbol))
        return NULL;
    *address = symbol.start;
    return (char *)symbol.name;
}

struct event_filter *event_filter_new(struct tracing_data *data) {
    struct event_filter *filter = xcalloc(1, sizeof(*filter));
    *filter = (struct event_filter){data, format_parser_new(data->env.long_size),
                                    .copy = xcalloc(1, COPY_SIZE)};
    tep_set_local_bigendian(filter->tep, tep_is_bigendian());
    tep_set_file_bigendian(filter->tep, tep_is_bigendian() != data->swap);
    tep_set_function_resolver(filter->tep, name_function, &data->env);
    for (size_t id = 0; id < data->types.len; id++) {
        const struct event_type *type = tracing_data_type(data, id);
        if (type && fields_are_sane(type->format))
            format_parser_add_fields(filter->tep, type->category, type->text, type->text_size);
    }
    return filter;
}

void event_filter_free(struct event_filter *filter) {
    if (!filter)
        return;
    if (filter->wanted)
        tep_filter_free(filter->wanted);
    if (filter->unwanted)
        tep_filter_free(filter->unwanted);
    tep_free(filter->tep);
    vec_free(&filter->last_passed);
    free(filter->copy);
    free(filter);
}

static bool no_such_event(const struct event_filter *filter, const char *text, struct error *err) {
    char *name = xstrndup(text, strcspn(text, ": "));
    struct suggestion near = {.wanted = path_base(name)};
    vec_each (type, &filter->data->types)
        if (*type)
            suggestion_offer(&near, (*type)->name);
    fail(err, 0, suggestion_advice(&near, "the form is [SYSTEM/]EVENT[: CONDITION]"),
         "the filter '%s' names no event of this recording", text);
    free(name);
    return false;
}

bool event_filter_add(struct event_filter *filter, const char *text, bool excludes,
                      struct error *err) {
    struct tep_event_filter **list = excludes ? &filter->unwanted : &filter->wanted;
    if (!*list && !(*list = tep_filter_alloc(filter->tep)))
        return fail(err, ENOMEM, NULL, "cannot make a filter");
    filter->uses_task_names |= strstr(text, "COMM") != NULL;
    enum tep_errno status = tep_filter_add_filter_str(*list, text);
    if (status == TEP_ERRNO__EVENT_NOT_FOUND || status == TEP_ERRNO__FILTER_NOT_FOUND)
        return no_such_event(filter, text, err);
    if (status < 0) {
        char reason[128] = "";
        tep_strerror(filter->tep, status, reason, sizeof(reason));
        return fail(err, 0, "a filter looks like 'sched_switch: prev_pid == 1 && next_prio < 100'",
                    "cannot understand the filter '%s': %s", text, reason);
    }
    return true;
}

static bool matches(struct event_filter *filter, struct tep_event_filter *list,
                    const struct trace_event *event) {
    if (!list || !event->type || !tep_event_filtered(list, (int)event->type->id))
        return false;
    const char *name = tracing_data_task_name(filter->data, event->pid);
    if (filter->uses_task_names && name && !tep_is_pid_registered(filter->tep, event->pid))
        tep_register_comm(filter->tep, name, event->pid);
    size_t size = MIN(event->data.size, MAX_FIELD_END);
    memcpy(filter->copy, event->data.bytes, size);
    struct tep_record record = {event->time, .size = (int)size, .data = filter->copy,
                                .cpu = (int)event->source->cpu};
    bool matched = tep_filter_match(list, &record) == TEP_ERRNO__FILTER_MATCH;
    memset(filter->copy, 0, size);
    return matched;
}

bool event_filter_passes(struct event_filter *filter, const struct trace_event *event) {
    while (filter->last_passed.len <= event->source_index)
        vec_push(&filter->last_passed, false);
    bool *last_passed = &filter->last_passed.items[event->source_index];
    bool is_stack = event->type && (streq(event->type->name, "kernel_stack") ||
                                    streq(event->type->name, "user_stack"));
    bool wanted = is_stack ? *last_passed : !filter->wanted;
    bool passes = (wanted || matches(filter, filter->wanted, event)) &&
                  !matches(filter, filter->unwanted, event);
    if (!is_stack)
        *last_passed = passes;
    return passes;
}
