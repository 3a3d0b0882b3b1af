/* Keys with their counts, sums, histograms or other values, in the order in which they are shown.
 */
#pragma once

#include "base/vec.h"
#include "model/datum.h"

enum table_kind { TABLE_VALUES, TABLE_AVERAGES, TABLE_STATS, TABLE_HISTOGRAMS, TABLE_SERIES };

struct bucket {
    uint64_t low, high;      /* `high` is the first value that it does not hold */
    bool is_below, is_above; /* it has no low end, and `high` may be 0; or no high end */
    uint64_t count;
};

struct series_point {
    bool has_value;
    struct datum value;
};

struct table_row {
    struct datum key;
    struct datum value; /* or the average; of a histogram, the total of its counts */
    union {
        const struct datum *stats;         /* count, average and total, as a record */
        const struct bucket *buckets;      /* from the first that is not empty to the last */
        const struct series_point *points; /* the oldest first */
    };
    size_t count; /* of buckets or points, or of the values in an average */
    size_t first; /* the place of its first bucket among the bounds */
    uint64_t sum; /* of the values in an average, or in a histogram that keeps it */
};

struct table {
    const char *name;
    enum table_kind kind;
    bool has_keys;
    VEC(struct table_row) rows;
    bool has_plain_keys;  /* of numbers and whole texts, so that no two read the same */
    bool adds_up;         /* its values are counts or sums */
    bool keeps_least;     /* its values are minima */
    bool may_be_negative; /* what was added to it */
    string_vec key_names; /* for the parts of a key; "key" where the script suggests none */

    /* Of histograms: a linear one has a step; another divides each power of two by 2^bits. */
    uint64_t step;
    unsigned bits;
    VEC(struct bucket) bounds; /* every bucket that it can have, if it keeps sums */
    /* Of series, in nanoseconds: the length of an interval, and when the newest began, as Unix
     * time. */
    uint64_t interval, newest;
};

/* Puts the rows in the order of their keys, or of their values, which are numbers, and then keys.
 */
void table_sort(struct table *table, bool by_value);
