/* Takes an instance and gives it the settings that were asked for, all through its journal. */
#pragma once

#include "ftrace/instance.h"

/* Makes the instance, or takes an idle one. A private one gives way to the top instance if only
 * that has the tracer. Tracing is left off. */
bool setup_acquire(struct instance *instance, struct error *err);
/* Sets everything but tracing_on. `tasks` lists the only ones to trace, or is "". */
bool setup_apply(const struct instance *instance, const char *tasks, bool with_children,
                 struct error *err);
/* Checks that each function pattern matches something, which otherwise the kernel tells later. */
bool setup_check_functions(const struct instance_request *request, struct error *err);
