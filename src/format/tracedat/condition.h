/* The condition of a filter, such as `prev_pid == 1 && next_comm ~ "sh*"`. libtraceevent has these
 * too, but crashes on a half-typed one and misreads strings of variable length. */
#pragma once

#include "format/tracedat/merge.h"

struct condition;

/* Appends the names of the fields that it uses to *fields. NULL with *err filled if it is wrong. */
struct condition *condition_parse(struct arena *arena, const char *text, string_vec *fields,
                                  struct error *err);
/* A comparison with a field that the event lacks is false. COMM and CPU are fields of every event.
 */
bool condition_holds(const struct condition *condition, const struct tracing_data *data,
                     const struct trace_event *event);
/* Frees what is not in the arena; accepts NULL. */
void condition_free(struct condition *condition);
