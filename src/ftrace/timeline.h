#pragma once

#include "analyze/activity.h"
#include "base/error.h"

/* Follows a trace.dat. A damaged one still gives what is intact, and then fails. */
bool timeline_read_tracedat(const char *path, struct timeline *timeline, struct activity *activity,
                            struct error *err);
