/* Lists the events that can be counted and sampled here: `trowel list`. */
#pragma once

#include "base/error.h"
#include "sys/cpus.h"

struct list_options {
    bool only_names;
    bool with_files; /* after each static probe */
    int_vec pids;    /* whose static probes are wanted */
};

/* Each word is a class such as "sw", a glob, or after "sdt" a file. Returns the exit status. */
int list_events(const string_vec *words, const struct list_options *options, struct error *err);
