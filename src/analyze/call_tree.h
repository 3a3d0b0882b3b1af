/* Who calls a hotspot, and whom it calls. A whole tree can have a node for each frame of each
 * stack, so only the part that is shown is built. */
#pragma once

#include "analyze/hotspots.h"

struct call_node {
    const char *name;
    bool is_inlined;
    struct weight self, total;        /* `self` is of the paths that end here */
    VEC(struct call_node *) children; /* the heaviest first; empty until it is expanded */
    struct call_path *onward;         /* the paths that go on from here, until then */
};

enum call_direction {
    CALLERS,       /* from the row's function up */
    CALLEES,       /* from it down */
    CALLS_FROM_TOP /* likewise, but its own samples come with the whole path down to it */
};

/* The paths through a row, below a root without a name. */
struct call_node *hotspot_calls(const struct hotspot *row, enum call_direction direction,
                                struct arena *arena);
/* Fills in the children, if that has not been done. */
void call_node_expand(struct call_node *node, struct arena *arena);

static inline bool call_node_is_leaf(const struct call_node *node) {
    return !node->onward && !node->children.len;
}
