/* A trace.dat as weighted stacks, for a flame graph. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* A function graph is weighted by the nanoseconds that each call spent in itself. Without one, each
 * kernel stack (from -T, --func-stack or a trigger) counts once. For a damaged file, what is intact
 * is in *profile and the result is false. */
bool tracedat_read_profile(const char *path, const struct profile_options *options,
                           struct profile *profile, struct error *err);
