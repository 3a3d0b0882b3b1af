/* Prints annotated functions as perf does. */
#pragma once

#include "analyze/annotation.h"
#include "sys/output.h"

struct annotation_style {
    bool with_samples, with_period; /* in place of shares */
    bool with_lines, full_paths;
    bool without_source, intel_syntax;
};

void annotation_print(const struct annotation *annotation, const struct sampled_function *function,
                      const char *event, const struct annotation_style *style, struct output *out);
