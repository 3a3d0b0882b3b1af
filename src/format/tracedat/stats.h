/* The text of the kernel's statistics of a CPU's buffer, per_cpu/cpuN/stats. */
#pragma once

#include "base/util.h"

/* Adds up the events lost in the statistics of any number of CPUs. */
uint64_t stats_lost_events(const char *stats);
/* Adds up the numbers on the lines that start with `label`, such as "overrun: ". */
uint64_t stats_total(const char *stats, const char *label);
