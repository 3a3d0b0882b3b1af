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

/* These take a vector that is in order and without overlaps. */
/* The place of the first that holds an address or lies above it. */
size_t mappings_first_from(const mapping_vec *mappings, uint64_t address);
/* The one that holds an address, or NULL. */
const struct mapping *mappings_find(const mapping_vec *mappings, uint64_t address);
/* Puts a mapping over whatever was there, keeping the parts that stick out. */
void mappings_insert(mapping_vec *mappings, struct mapping mapping);

/* What follows the header of any of the kernel's records. */
static inline struct cursor record_body(const struct perf_event_header *record) {
    return (struct cursor){(const uint8_t *)(record + 1), record->size - sizeof(*record)};
}

/* Reads an MMAP or MMAP2 record, but for the module. False if it is damaged. */
bool mapping_decode(const struct perf_event_header *record, pid_t *pid, struct mapping *mapping,
                    struct module_id *id);
