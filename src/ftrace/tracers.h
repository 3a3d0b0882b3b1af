/* What we know of each of the kernel's tracers. */
#pragma once

#include "ftrace/instance.h"

enum tracer_trait {
    TRACES_FUNCTIONS = 1, /* it needs kernel.ftrace_enabled */
    DRAWS_GRAPH = 2,
    KEEPS_WORST = 4,   /* its `trace` holds the worst case alone, as text */
    TAKES_SAMPLES = 8, /* its own threads measure latency */
    NEEDS_TOP_ON = 16, /* it measures nothing while the top instance has tracing_on at 0 */
};

/* The traits of a tracer; none for NULL or an unknown name. */
unsigned tracer_traits(const char *name);
bool tracer_is_offered(const struct instance *instance, const char *name);
/* Checks that this kernel has the tracer and lets it work. */
bool tracer_check(const struct instance *top, const char *name, struct error *err);
/* Sets the tracer. Where the kernel allows only one of its kind, says who has it. */
bool tracer_start(const struct instance *instance, const char *name, struct error *err);
/* Finds another instance whose tracer has any of these traits. */
const struct instance *tracer_find_other(const struct instance *instance, unsigned traits);
/* Fails, with the fix, if kernel.ftrace_enabled is 0. */
bool check_ftrace_enabled(struct error *err);
