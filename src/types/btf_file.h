/* One BTF file: its raw records by id and by name, and the C types that they stand for. */
#pragma once

#include "base/hashmap.h"
#include "base/vec.h"
#include "types/btf.h"

#include <linux/btf.h>

/* A name's offset and the record that holds it. */
struct btf_name {
    uint32_t offset, id;
};

/* With the kind here, a search passes over most records without touching them. */
struct btf_position {
    uint32_t offset : 27, kind : 5;
};

struct btf_name_table {
    struct btf_name *slots; /* NULL until searching without it has cost as much as making it */
    size_t mask, records_scanned;
};

struct btf_file {
    const char *module;
    struct btf_file *base; /* a module's ids and strings continue those of vmlinux */
    struct kernel_btf *kernel;
    struct arena *arena;

    void *data;
    size_t size;
    bool mapped;
    const uint8_t *records;
    const char *strings;
    uint32_t records_size, strings_size;

    uint32_t first_id;
    VEC(struct btf_position) offsets; /* of the records, only as far as they have been needed */
    uint32_t indexed_size;
    bool is_sorted; /* by name */
    struct btf_name_table type_names, enumerator_names;
    struct hashmap answers; /* of the scans so far, by kind and name */
    struct hashmap ctypes;  /* by id */
};

/* Reads `path` into a file whose first four fields are set. Only the kernel's own is `trusted`. */
bool btf_file_open(struct btf_file *file, const char *path, bool trusted, struct error *err);
void btf_file_close(struct btf_file *file);

/* The record of an id, with all that follows it in bounds; NULL if there is none. */
const struct btf_type *btf_file_record(struct btf_file *file, uint32_t id);
/* The string at an offset; "" if that is out of bounds. */
const char *btf_file_string(const struct btf_file *file, uint32_t offset);
/* The id of this file's first record with that name (or enumerator), or 0. */
uint32_t btf_file_find(struct btf_file *file, enum btf_names kind, const char *text);
/* False if the visitor stopped it. */
bool btf_file_each_name(struct btf_file *file, enum btf_names kind, name_visitor *visit,
                        void *context);

/* The C type of a record; void if it is damaged. */
NEVER_NULL const struct ctype *btf_file_ctype(struct btf_file *file, uint32_t id);

static inline unsigned record_kind(const struct btf_type *record) {
    return BTF_INFO_KIND(record->info);
}

static inline unsigned record_count(const struct btf_type *record) {
    return BTF_INFO_VLEN(record->info);
}
