/* A function's instructions with their samples and their source. */
#pragma once

#include "analyze/hotspots.h"
#include "sym/source_files.h"

struct instruction_weight {
    uint64_t offset;
    struct weight weight;
};

struct sampled_function {
    const struct function *function;
    struct module *module;
    const char *mangled;  /* or NULL */
    uint64_t start, size; /* as a place; the size is 0 if nothing tells it */
    struct weight weight;
    VEC(struct instruction_weight) instructions; /* in order */
};

typedef VEC(struct sampled_function *) sampled_function_vec;

/* The functions that were running at the samples of a query's event and filter, the heaviest first.
 * The stacks must have been counted with_instructions. */
sampled_function_vec sampled_functions(struct machine *machine, const counted_stack_vec *stacks,
                                       const struct hotspot_query *query, struct arena *arena);

struct annotated_line {
    enum { LINE_FUNCTION, LINE_SOURCE, LINE_INSTRUCTION } kind;
    const char *text; /* untrusted */
    const char *file; /* or NULL */
    int line;
    uint64_t address, jump; /* `jump` is its target if that is in the same function, or 0 */
    struct weight weight;
};

struct annotation {
    uint64_t address;
    VEC(struct annotated_line) lines;
    size_t unknown; /* instructions that are shown as bytes */
};

/* Start from {0} but for what is to be set, and free `sources` at the end. */
struct annotator {
    struct machine *machine;
    bool without_source, intel_syntax;
    struct source_files sources;
};

/* Fails if the code cannot be had. The result lives in `arena` and the annotator. */
bool annotate(struct annotator *annotator, const struct sampled_function *function,
              struct arena *arena, struct annotation *out, struct error *err);
