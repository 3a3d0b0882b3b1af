/* What became of the samples of a run or a recording. */
#pragma once

#include "model/sample.h"

struct sample_totals {
    uint64_t samples, lost, throttlings;
    uint64_t user_stacks, cut_stacks;
};

void sample_totals_add(struct sample_totals *totals, const struct sample *sample);
/* Says on stderr what was lost, throttled or cut, if anything was. */
void sample_totals_warn(const struct sample_totals *totals);
