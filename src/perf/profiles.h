/* Makes a profile, for a flame graph, from a recording or by sampling. */
#pragma once

#include "format/input.h"
#include "model/profile.h"
#include "perf/sampling.h"
#include "perf/target.h"

/* If the file is damaged, this fails after adding the intact part. */
bool profile_read_perfdata(struct input *in, const struct profile_options *options,
                           struct profile *profile, struct error *err);
/* Samples until the target ends or we are told to stop. *status is that of the command. */
bool profile_sample(const struct target *target, struct event_list *events,
                    const struct sampling *sampling, const struct profile_options *options,
                    struct profile *profile, int *status, struct error *err);
/* The CPU time that one sample stands for, or 0 if the event does not measure time. */
uint64_t time_per_sample(const struct perf_event_attr *attr);
