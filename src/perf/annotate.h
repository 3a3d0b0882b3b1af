/* `trowel annotate`: the samples of a recording by instruction. */
#pragma once

#include "perf/annotation_text.h"
#include "perf/recording.h"

struct annotate_options {
    const char *symbol; /* or NULL for every function with samples */
    struct hotspot_filter filter;
    struct annotation_style style;
    double least_percent;
    bool as_text; /* even on a terminal */
};

/* Returns the exit status. */
int annotate_run(const struct reading_options *reading, const struct annotate_options *options,
                 struct error *err);
