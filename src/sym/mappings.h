/* Where a process has its modules, and the kernel's records that say so. */
#pragma once

#include "sym/module.h"

#include <linux/perf_event.h>

struct mapping {
    uint64_t start, end;
    uint64_t place; /* of `start`, in the module */
    struct module *module;
};

typedef VEC(struct mapping) mapping_vec;

/* Each vector is in order and without overlaps. Once `settled` is long, new mappings gather in
 * `recent`, which lies over it, so that an insertion does not move them all. Start from {0}. */
struct mappings {
    mapping_vec settled, recent;
    size_t *sharers; /* of a long `settled`, which a fork does not copy; or NULL */
};

/* The one that holds an address, or NULL. */
const struct mapping *mappings_find(const struct mappings *set, uint64_t address);
/* Puts a mapping over whatever was there, keeping the parts that stick out. */
void mappings_insert(struct mappings *set, struct mapping mapping);
/* Appends to `out` those of other modules that inserting this one would cover, the older first. */
void mappings_under(const struct mappings *set, const struct mapping *mapping, mapping_vec *out);
/* All of them, in order. */
const mapping_vec *mappings_list(struct mappings *set);
/* Makes an empty set the same as the parent's. */
void mappings_inherit(struct mappings *set, struct mappings *parent);
/* Leaves it empty. */
void mappings_free(struct mappings *set);

/* What follows the header of any of the kernel's records. */
static inline struct cursor record_body(const struct perf_event_header *record) {
    return (struct cursor){(const uint8_t *)(record + 1), record->size - sizeof(*record)};
}

/* Reads an MMAP or MMAP2 record, but for the module. False if it is damaged. */
bool mapping_decode(const struct perf_event_header *record, pid_t *pid, struct mapping *mapping,
                    struct module_id *id);
