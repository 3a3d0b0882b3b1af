/* Counts calls of kernel functions in the kernel. ftrace's own profiler is missing from common
 * kernels, so a small BPF program does it; all of it ends with our descriptors. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "sys/cpus.h"

struct call_counters {
    size_t count;
    int counts, is_on, tasks; /* maps; `tasks` is -1 when all are counted */
    int program;
    int_vec attachments;
};

/* Attaches to functions with distinct names, switched off. If there are `tasks`, only they and
 * those that they start are counted. Close it even if this fails. */
bool call_counters_open(struct call_counters *counters, const string_vec *functions,
                        const int_vec *tasks, struct error *err);
bool call_counters_switch(const struct call_counters *counters, bool on, struct error *err);
/* Fills `totals`, one for each function, with the calls so far. */
bool call_counters_read(const struct call_counters *counters, uint64_t *totals, struct error *err);
/* Calls that the kernel says it skipped, because they interrupted the counting of another. */
uint64_t call_counters_missed(const struct call_counters *counters);
void call_counters_close(struct call_counters *counters);
