#include "trace/selection.h"

#include "arch/constants.h"
#include "base/text.h"

#include <fnmatch.h>

#define BIT(form) (1U << (form))

/* A group is the calls that have an argument of some forms, or one of some names. */
static const struct group {
    const char *name;
    unsigned forms;
    const char *names;
} groups[] = {
    {"file", BIT(FORM_PATH), ""},
    {"string", BIT(FORM_PATH) | BIT(FORM_TEXT), ""},
    {"desc", BIT(FORM_DESCRIPTOR) | BIT(FORM_FOLDER), ""},
    {"network", BIT(FORM_ADDRESS), "@(socket*|?etsockopt|listen|shutdown|*mmsg)"},
    {"process", 0, "@(clone*|?(v)fork|execve*|exit*|wait*|*kill|pidfd_send_signal)"},
};

static bool is_in_group(const struct call_type *call, const struct group *group) {
    vec_each (argument, &call->arguments)
        if (group->forms & BIT(argument->type->form))
            return true;
    return fnmatch(group->names, call->name, FNM_EXTMATCH) == 0;
}

static bool matches(const char *word, const struct call_type *call) {
    for (size_t i = 0; i < ARRAY_LEN(groups); i++)
        if (streq(word + (*word == '%'), groups[i].name))
            return is_in_group(call, &groups[i]);
    return fnmatch(word, call->name, 0) == 0;
}

static bool mark_matches(const struct call_table *table, const char *word, bool *marks) {
    int named = syscall_number(word);
    bool found = false;
    for (int i = 0; i < CALL_NUMBERS; i++)
        if (i == named || (table->calls[i].name && matches(word, &table->calls[i])))
            found = marks[i] = true;
    return found;
}

static bool no_such_call(const struct call_table *table, const char *word, struct error *err) {
    struct suggestion nearest = {word};
    for (size_t i = 0; i < CALL_NUMBERS; i++)
        if (table->calls[i].name)
            suggestion_offer(&nearest, table->calls[i].name);
    return fail(err, 0, suggestion_advice(&nearest, "`trowel list` shows the events"),
                "there is no system call or event '%s'", word);
}

bool selection_parse(struct selection *selection, const struct call_table *table, const char *list,
                     struct event_list *events, struct error *err) {
    list += starts_with(list, "trace=") ? strlen("trace=") : 0;
    bool is_negated = *list == '!';
    size_t first_event = events->specs.len;
    list += is_negated;
    do {
        const char *word = arena_copy(&events->arena, list, events_item_length(list));
        list += strlen(word);
        if (mark_matches(table, word, is_negated ? selection->unwanted : selection->wanted))
            *(is_negated ? &selection->has_unwanted : &selection->has_wanted) = true;
        else if (is_negated || !events_parse(events, word, err))
            return !is_negated && strpbrk(word, ":/{") ? false : no_such_call(table, word, err);
    } while (*list++);
    events->latest = first_event;
    return true;
}

bool selection_has(const struct selection *selection, size_t number) {
    if (number == OTHER_CALL)
        return !selection->has_wanted;
    return (selection->wanted[number] || !selection->has_wanted) && !selection->unwanted[number];
}

const char *selection_filter(const struct selection *selection, struct arena *arena) {
    const char *filter = NULL;
    if (!selection->has_wanted && !selection->has_unwanted)
        return NULL;
    for (size_t first = 0, end; first < CALL_NUMBERS; first = end + 1) {
        for (end = first; end < CALL_NUMBERS && selection_has(selection, end);)
            end++;
        if (end > first)
            filter = arena_printf(arena, "%s%s(id>=%zu&&id<%zu)", filter ? filter : "",
                                  filter ? "||" : "", first, end);
    }
    return filter;
}
