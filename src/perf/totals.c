#include "perf/totals.h"

#include "base/error.h"
#include "model/profile.h"

void sample_totals_add(struct sample_totals *totals, const struct sample *sample) {
    totals->samples++;
    totals->user_stacks += sample->has_stack && sample->frame_count > sample->kernel_frame_count;
    totals->cut_stacks += sample->is_cut;
}

void sample_totals_warn(const struct sample_totals *totals) {
    if (totals->lost)
        notice("%lu samples were lost (%.2f%%); a lower -F or a larger -m loses fewer",
               totals->lost,
               100.0 * (double)totals->lost / ((double)totals->lost + (double)totals->samples));
    if (totals->throttlings)
        notice("the kernel paused sampling %lu times, as the rate was too high",
               totals->throttlings);
    if (totals->cut_stacks)
        notice(
            "%lu of %lu stacks (%.2f%%) stop short of the start of their thread, and are marked %s",
            totals->cut_stacks, totals->user_stacks,
            100.0 * (double)totals->cut_stacks / (double)MAX(totals->user_stacks, 1),
            CUT_STACK_LABEL);
}
