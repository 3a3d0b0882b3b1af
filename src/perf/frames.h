/* Gives a sample its frames: those that the kernel walked, and those unwound from a stack's copy.
 */
#pragma once

#include "analyze/machine.h"
#include "format/perfdata/records.h"

/* Fills in raw->sample, whose frames go into `frames`. Without `machine` nothing is unwound. */
void sample_fill_frames(struct raw_sample *raw, const struct perf_event_attr *attr,
                        struct machine *machine, uint64_t frames[MAX_SAMPLE_FRAMES]);
