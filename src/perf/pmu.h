/* The counting units that the kernel describes in sysfs. */
#pragma once

#include "perf/events.h"

/* Makes `spec` an event of a PMU; false if there is none of that name. */
bool pmu_select(const char *pmu, struct event_spec *spec, struct arena *arena);
/* Applies a list of TERM=VALUE and of event names. `pmu` is NULL for only the general terms. */
bool pmu_apply_terms(const char *pmu, const char *terms, struct event_spec *spec,
                     struct arena *arena, struct error *err);
/* Finds an event by its name alone, in the first PMU that has it. */
bool pmu_find_event(const char *name, struct event_spec *spec, struct arena *arena);
/* Every named event, as "pmu/name/". */
string_vec pmu_list_events(struct arena *arena);
