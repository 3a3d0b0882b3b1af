/* Lines up the hotspots of several recordings by name, so that a rebuild makes no difference. */
#pragma once

#include "analyze/hotspots.h"

enum { MAX_COMPARED = 16 };

struct compared_row {
    const char *keys[KEY_COUNT]; /* as hotspot_key_text gives them, in the query's order */
    struct weight weights[MAX_COMPARED];
};

/* Start from {0} but for the keys. The first recording is the baseline. */
struct comparison {
    struct sort_keys keys;
    VEC(struct compared_row *) rows;
    struct weight all[MAX_COMPARED];
    size_t count;
    size_t renamed; /* rows that were paired although a name differs */
    struct hashmap by_keys;
    struct arena arena;
};

/* Adds the next recording. Its texts are copied. */
void comparison_add(struct comparison *comparison, const struct hotspots *hotspots);
void comparison_free(struct comparison *comparison);
