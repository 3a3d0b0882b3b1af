/* Weighted stacks, as a tree in which stacks share their beginnings. Start from {0}. */
#pragma once

#include "base/hashmap.h"
#include "base/vec.h"

enum frame_kind {
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_INLINED,
    FRAME_LABEL, /* no code: a thread's name, a map's key, or the mark of a stack that was cut */
};

#define CUT_STACK_LABEL "[cut]"

struct profile_frame {
    const char *name; /* any bytes */
    uint32_t name_len;
    enum frame_kind kind;
    int32_t tid; /* of the label at the root of one thread's stacks; else 0 */
};

struct profile_node {
    uint32_t parent, frame; /* a parent always comes before its children */
    uint64_t weight;        /* of the stacks that end here */
    uint64_t before;        /* the same in the profile that this one is compared with */
};

/* Node 0 stands for the empty stack. It has no frame and no weight. */
enum { PROFILE_ROOT = 0 };

struct profile {
    const char *title; /* or NULL */
    const char *unit;  /* of a weight: "us", "ns", "bytes"; NULL means samples */
    const char *host;  /* on which it was taken, or NULL */
    bool is_differential, is_off_cpu;
    /* These are 0 if unknown: the CPU time that a sample stands for, and when (as Unix time) and
     * for how long the samples were taken. */
    uint64_t sample_ns, start_ns, duration_ns;
    uint64_t total, total_before;
    VEC(struct profile_frame) frames;
    VEC(struct profile_node) nodes;

    bool has_overflowed;
    struct hashmap frame_ids, node_ids;
    struct arena arena;
};

/* The number of a frame, which is added if it is new. The name is copied. */
uint32_t profile_frame(struct profile *profile, const char *name, size_t len, enum frame_kind kind);
/* The same for the label of one thread. */
uint32_t profile_thread(struct profile *profile, const char *name, int32_t tid);
/* The node for `frame` called from `parent`, which is added if it is new. */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t frame);
/* Adds to the stack that ends at a node. Weight at the root goes to a label "[no stack]". */
void profile_add(struct profile *profile, uint32_t node, uint64_t weight);
/* The same on the other side of a comparison. */
void profile_add_before(struct profile *profile, uint32_t node, uint64_t weight);
/* Makes the profile differential, with the weights of `earlier` as those before. */
void profile_compare(struct profile *profile, const struct profile *earlier);
/* Adds the stacks of `part` below a label at the root, each weight multiplied by `factor`. */
void profile_graft(struct profile *profile, const char *label, const struct profile *part,
                   double factor);
void profile_free(struct profile *profile);

/* With compression a small recording can describe gigabytes of nodes. A real one spends ten bytes
 * or more on a sample, and its stacks share their beginnings. */
#define CALL_PATHS_LIMIT "1,048,576 call paths (in a large file, 32 for each byte)"
static inline uint64_t most_call_paths(uint64_t file_size) {
    return MAX(1 << 20, 32 * file_size);
}

/* How a recording is to be turned into a profile. */
struct profile_options {
    bool by_thread;    /* a root for each thread, rather than for each name */
    bool with_inlined; /* a frame for each inlined call */
    bool off_cpu;      /* the time spent waiting, of a recording that has both kinds */
    const char *event; /* the one to take, or NULL for the first that has samples */
    const char *symfs; /* the folder below which its programs are, or NULL */
};
