/* The tracepoints of the running kernel. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "model/event.h"

struct event_name {
    const char *category, *name;
};
typedef VEC(struct event_name) event_name_vec;

/* Appends, in order of name, the events that two globs match; none is not a failure. An exact name
 * lists no folder. The tracers' own category, "ftrace", matches only when it is spelled out. */
bool tracefs_list_events(struct arena *arena, const char *category, const char *name,
                         event_name_vec *out, struct error *err);

/* Fills *err for globs that matched nothing, with the nearest names as advice. */
void tracefs_no_such_event(const char *category, const char *name, struct error *err);

/* Reads an event's id and fields. NULL on failure; for an unknown event *err is as above. */
const struct event_format *tracefs_event_format(struct arena *arena, const char *category,
                                                const char *name, struct error *err);
