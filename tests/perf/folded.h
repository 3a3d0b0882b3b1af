/* Questions about folded stacks, which most of the profiler's tests look at. */
#pragma once

#include "harness/test.h"

#define BURN "workloads/burn"

/* The sum of the counts of the lines that match a pattern. */
int64_t weight_of(const char *folded, const char *pattern);
/* The folded stacks of a recording, which must be read without failure. */
char *folded_of(const char *path);
/* The number of samples that a successful `record` says it wrote. */
int64_t samples_written(const struct result *recorded);
/* The number of samples that a program, ours or a peer's, finds in a recording. */
int64_t samples_read_by(const char *program, const char *path);
