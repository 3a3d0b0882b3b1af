/* `trowel diff`: how the shares of functions differ between recordings. */
#pragma once

#include "perf/report.h"

enum diff_measure { DIFF_DELTA_ABS, DIFF_DELTA, DIFF_RATIO, DIFF_WEIGHTED };

struct diff_options {
    struct report_options report; /* for its keys, filter, separator and headings */
    string_vec paths;             /* the baseline first */
    enum diff_measure measure;
    int64_t weights[2]; /* of the baseline and the other, for DIFF_WEIGHTED */
    size_t order;       /* the recording whose column ranks the rows */
    bool baseline_only;
};

/* Returns the exit status. */
int diff_run(const struct reading_options *reading, const struct diff_options *options,
             struct error *err);
