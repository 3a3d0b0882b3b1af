#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef VEC(int) int_vec;

/* Appends the members of a list such as "0-3,8". */
bool cpus_parse(const char *text, int_vec *cpus, struct error *err);
/* Appends the CPUs that are online now. */
bool cpus_online(int_vec *cpus, struct error *err);
/* The same, for a caller that opens an event on each, and so misses any that comes online later. */
bool cpus_to_cover(int_vec *cpus, struct error *err);
/* Says so, if one has. */
void cpus_name_uncovered(void);
/* One more than the highest CPU number that this boot can ever have. */
int cpus_possible(void);
