/* The stretches of a recording that --time chooses. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { MAX_TIME_RANGES = 32 };

struct time_ranges {
    struct time_range {
        uint64_t from, until; /* nanoseconds, or billionths of a percent of the recording */
    } items[MAX_TIME_RANGES];
    size_t count; /* with none, every time is chosen */
    bool are_shares;
};

/* Takes times ("608.25,609 610,") or shares ("0%-10%,10%/3", the last being the third tenth). */
bool time_ranges_parse(struct time_ranges *ranges, const char *text, struct error *err);
/* Turns shares into times, given those of the first and the last sample. */
void time_ranges_place(struct time_ranges *ranges, uint64_t first, uint64_t last);
bool time_ranges_contain(const struct time_ranges *ranges, uint64_t time);
