/* A script after checking: typed trees, ready to be lowered. */
#pragma once

#include "lang/builtin.h"

struct variable {
    const char *name;
    const struct type *type;
    struct variable *next; /* in the same block */
    struct span span;
    bool is_declared; /* by `let` or `for` */
    bool is_hoisted;  /* used after the block that assigned it, so it is the probe's */
    bool is_fixed;    /* its type was stated */
    bool is_assigned, is_addressed;
    const struct node *sole_value; /* what it is assigned, while that is in one place only */
    bool has_several_values;
    struct variable_home *home; /* for lowering */
};

struct map {
    const char *name;
    struct span span; /* where it is first met */
    enum { KEYS_UNKNOWN, KEYED, KEYLESS } keys;
    const struct type *key, *value;
    const struct map_declaration *declaration;
    const struct node *key_node; /* the first that is not a constant, if there is one */
    bool is_assigned;
    bool is_computed;   /* it is assigned the result of arithmetic */
    bool has_own_value; /* one that is not a copy of another map's aggregate */
    bool has_other_keys_than_tid;
    bool has_open_keys;        /* others than those that name a task, a CPU or a probe */
    struct map_layout *layout; /* for lowering */
};

enum map_access {
    MAP_READ = 1 << 0,
    MAP_ASSIGN = 1 << 1,
    MAP_ACCUMULATE = 1 << 2, /* adds to an element without looking at it */
    MAP_DELETE = 1 << 3,
    MAP_ITERATE = 1 << 4,
    MAP_LENGTH = 1 << 5,
    MAP_PRINT = 1 << 6,
    MAP_CLEAR = 1 << 7, /* or zero */
};

struct map_use {
    struct map *map;
    enum map_access access;
    bool in_loop;
};

/* A probe, for those of its points that can share a typed tree. */
struct variant {
    enum provider provider;
    const struct probe *probe;
    point_vec points;
    struct node *predicate, *body;
    unsigned uses;
    size_t variable_count;
    VEC(struct map_use) map_uses;
};

typedef VEC(struct variant *) variant_vec;

/* What a call of getopt declares. */
struct named_option {
    const char *name, *help;
};

struct checked_script {
    variant_vec variants; /* in source order */
    VEC(struct map *) maps;
    VEC(struct named_option) options;
    string_vec notes; /* texts that values refer to by number, such as the format of a timestamp */
};

/* Expands the probes' wildcards, and groups their points. */
variant_vec expand_probes(struct compiler *c, const struct tree *tree);
/* Expands macros, infers types, folds constants, and refuses what is wrong. */
struct checked_script *check_script(struct compiler *c, const struct tree *tree,
                                    variant_vec variants, builtin_tables builtins);
