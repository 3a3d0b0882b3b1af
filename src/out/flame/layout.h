/* Puts a profile's nodes in the order in which they are drawn. */
#pragma once

#include "base/strbuf.h"
#include "model/profile.h"

struct flame_box {
    uint32_t node, depth;   /* the root's children have depth 0 */
    uint64_t start;         /* the weight to its left */
    uint64_t total, before; /* with everything that it calls */
};

typedef VEC(struct flame_box) flame_box_vec;

/* Every node but the root, each before its children, and those by name. The caller frees it. */
flame_box_vec flame_layout(const struct profile *profile);
/* Appends a frame's name, and a thread's id, with control characters made visible. */
void flame_name(struct strbuf *out, const struct profile_frame *frame);
