/* Which system calls are wanted, as -e says. Start from {0}. */
#pragma once

#include "perf/events.h"
#include "trace/table.h"

struct selection {
    bool has_wanted, has_unwanted;
    bool wanted[CALL_NUMBERS], unwanted[CALL_NUMBERS];
};

/* Takes a list of calls, globs and groups, which are left out if it starts with "!". Whatever else
 * it holds goes to `events`. */
bool selection_parse(struct selection *selection, const struct call_table *table, const char *list,
                     struct event_list *events, struct error *err);
/* `number` may be OTHER_CALL. */
bool selection_has(const struct selection *selection, size_t number);
/* A filter for raw_syscalls:sys_enter, in `arena`; NULL if it would pass everything. */
const char *selection_filter(const struct selection *selection, struct arena *arena);
