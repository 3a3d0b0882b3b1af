/* The names of the events that every CPU and kernel is meant to have. */
#pragma once

#include "base/vec.h"

#include <linux/perf_event.h>

/* Beyond the kernel's types: times that trowel itself measures for `stat`. */
#define TOOL_EVENT_TYPE UINT32_MAX
enum tool_event { TOOL_DURATION, TOOL_USER_TIME, TOOL_SYSTEM_TIME };

struct generic_event {
    char name[28], alias[24]; /* the alias may be empty */
    uint32_t type;
    uint64_t config;
};

typedef VEC(struct generic_event) generic_event_vec;

/* The hardware, software, tool and cache events, in `arena`. */
generic_event_vec generic_events(struct arena *arena);
bool generic_event_find(const char *name, struct generic_event *out);
/* Makes up a name from what an event counts, for a recording that gives none. */
const char *event_name_from_attr(const struct perf_event_attr *attr, struct arena *arena);

static inline bool event_is(const struct perf_event_attr *attr, uint32_t type, uint64_t config) {
    return attr->type == type && attr->config == config;
}

static inline bool event_is_clock(const struct perf_event_attr *attr) {
    return event_is(attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
           event_is(attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}
