/* Calls that show as the events of two probes, on a function's entry and on its return. A function
 * may have only one of them, so depths are worked out at the end. Start from {0}. */
#pragma once

#include "model/timeline.h"

struct probed_calls {
    struct hashmap entries; /* by task and function: those that have not returned */
    VEC(struct timeline_span) spans;
};

void probed_calls_enter(struct probed_calls *calls, const struct timeline_event *event,
                        uint64_t function, uint32_t name);
void probed_calls_return(struct probed_calls *calls, const struct timeline_event *event,
                         uint64_t function);
/* Adds the calls to the timeline, and frees the rest. */
void probed_calls_finish(struct probed_calls *calls, struct timeline *timeline);
