/* Prints each sample of a recording: `trowel script`. */
#pragma once

#include "perf/recording.h"
#include "sys/cpus.h"

/* Each class of event has its own choice of fields. */
enum event_class { CLASS_HARDWARE, CLASS_SOFTWARE, CLASS_TRACEPOINT, CLASS_COUNT };

struct field_choice {
    bool replaces_default;
    unsigned added, removed;
};

struct line_options {
    struct field_choice fields[CLASS_COUNT];
    int_vec pids, tids, cpus; /* an empty list lets everything through */
    string_vec threads;
    int64_t max_stack; /* or 0 */
    bool header, only_header, nanoseconds, hides_stacks, shows_losses, with_inlined;
};

/* Applies a list such as "comm,tid", "+pid,-period" or "trace:time,trace". */
bool line_options_choose(struct line_options *options, const char *text, struct error *err);
/* Returns the exit status. */
int sample_lines_print(const struct reading_options *reading, const struct line_options *options,
                       struct error *err);
