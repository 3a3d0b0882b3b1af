/* Lays out counts as text, CSV or JSON. */
#pragma once

#include "perf/stat.h"

/* A mean over runs. */
struct average {
    double count, mean, squares;
};

void average_add(struct average *average, double value);

struct stat_row {
    const struct event_spec *spec;
    char label[40]; /* the CPU or the thread, or empty */
    size_t slot;    /* rows that have the same label have the same slot */
    struct average value, enabled, running;
};

struct stat_results {
    VEC(struct stat_row) rows;
    struct average elapsed, user, system; /* in seconds; the last two only for a command */
};

/* `time_ns` is that of an interval's end since the start, or 0 for the whole run. */
void stat_print_rows(struct strbuf *out, const struct stat_options *options,
                     const struct stat_results *results, uint64_t time_ns);
/* The rows of the whole run, between a heading and the times. */
void stat_print_summary(struct strbuf *out, const struct stat_options *options,
                        const struct stat_results *results, const struct target *target);
/* The heading above intervals. */
void stat_print_columns(struct strbuf *out, const struct stat_options *options);
