/* Arrays of ranges of addresses, of any struct whose first member is `uint64_t start`. */
#pragma once

#include "base/util.h"

/* Orders them, for vec_sort. */
static inline int compare_starts(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline size_t search_starts(const void *items, size_t count, size_t size, uint64_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many of a sorted vector start at or before an address. Only the last of them can hold it. */
#define count_started(vec, address)                                                                \
    search_starts((vec)->items, (vec)->len, sizeof(*(vec)->items), address)
