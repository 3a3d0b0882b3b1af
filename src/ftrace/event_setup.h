/* From `-e`, `-f` and `-R` to enabled events. */
#pragma once

#include "ftrace/instance.h"

/* Fills instance->events from its request, and changes nothing. */
bool events_choose(struct instance *instance, bool ignore_missing, struct error *err);
/* Sets their filters and triggers, and enables them. */
bool events_enable(const struct instance *instance, struct error *err);

/* Appends the tracing data, up to its task names, for whatever these instances can hold. */
bool describe_instances(const instance_vec *instances, bool with_kallsyms, struct strbuf *out,
                        struct error *err);
