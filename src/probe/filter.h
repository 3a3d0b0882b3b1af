/* perf's filters for names: globs joined by | and &, each perhaps after a !. */
#pragma once

#include <stdbool.h>

/* A glob may match either `name` or `alias`, which may be NULL. */
bool name_filter_matches(const char *filter, const char *name, const char *alias);
