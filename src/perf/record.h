/* Samples into perf.data: `trowel record`. */
#pragma once

#include "perf/sampling.h"
#include "perf/target.h"

struct record_options {
    const char *path;
    bool quiet;
    bool is_read_back;   /* at once, by a reader that tells of losses */
    int64_t compression; /* a zstd level, or 0 */
    bool overwrite;      /* keep only the latest samples, in memory, until a file is finished */
    /* Any of these three finishes the file and begins another. */
    bool switch_on_signal;
    uint64_t switch_size, switch_ns;
};

/* Returns the exit status. */
int record_run(const struct target *target, struct event_list *events,
               const struct sampling *sampling, const struct record_options *options,
               struct error *err);
