/* Timelines from the profiler: of a perf.data file, or of a target as it runs. */
#pragma once

#include "analyze/activity.h"
#include "perf/record.h"
#include "perf/recording.h"

/* A damaged file still gives what is intact, and then fails. With `hides_outsiders`, the tasks that
 * the recording is not of are left out, though its tracepoints may speak of them. */
bool timeline_read_perfdata(struct input *in, const char *symfs, bool hides_outsiders,
                            struct timeline *timeline, struct activity *activity,
                            struct error *err);

/* Records samples, switches, wake-ups, interrupts and `events` into a file. What the kernel does
 * not allow is noted in the timeline. Returns the target's exit status. */
int timeline_record(const struct target *target, struct event_list *events,
                    struct sampling sampling, const char *path, struct timeline *timeline,
                    struct error *err);
/* Begins the list with the clock whose samples have stacks. */
bool timeline_start_events(struct event_list *events, struct error *err);
