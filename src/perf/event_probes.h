/* Probes that are placed for one run, and removed after it even if we are killed. */
#pragma once

#include "perf/events.h"
#include "perf/target.h"

/* Turns each probe that events_parse met into the tracepoints that it stands for in the target.
 * They last until events_free. `with_fields` asks for their arguments. sampler_open does this
 * itself; call it earlier to read their formats. A second call does nothing. */
bool events_place_probes(struct event_list *list, const struct target *target, bool with_fields,
                         struct error *err);
