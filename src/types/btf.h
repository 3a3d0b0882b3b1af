/* The kernel's types and functions. Nothing is read until a question needs it, and
 * modules only on a miss or when named. Everything returned lives as long as the kernel_btf. */
#pragma once

#include "base/error.h"
#include "types/ctype.h"

struct kernel_btf;

/* Stands for the running kernel, or for the raw BTF file at `path` if that is not NULL. */
NEVER_NULL struct kernel_btf *kernel_btf_new(const char *path);
/* Frees it and closes the modules' descriptors; accepts NULL. */
void kernel_btf_free(struct kernel_btf *btf);

/* Whether there is BTF to read, without reading it. */
bool kernel_btf_exists(const struct kernel_btf *btf);
/* Opens it now. Look-ups do so themselves, and miss if they cannot: ask here for the reason. */
bool kernel_btf_open(struct kernel_btf *btf, struct error *err);
/* Whether anything has tried to read it yet. */
bool kernel_btf_was_opened(const struct kernel_btf *btf);
/* Has a module searched before the other modules. False if it has no BTF. */
bool kernel_btf_prefer_module(struct kernel_btf *btf, const char *module);

enum btf_names {
    BTF_STRUCTS,
    BTF_UNIONS,
    BTF_ENUMS,
    BTF_TYPEDEFS, /* and the integers and floats, such as "long unsigned int" */
    BTF_FUNCTIONS,
    BTF_ENUMERATORS,
};

/* Where the tag of a struct, union or enum is found. */
static inline enum btf_names btf_names_of(enum ctype_kind kind) {
    return kind == CTYPE_STRUCT ? BTF_STRUCTS : kind == CTYPE_UNION ? BTF_UNIONS : BTF_ENUMS;
}

/* The struct, union, enum or typedef of that name, or NULL. */
const struct ctype *kernel_btf_type(struct kernel_btf *btf, enum btf_names kind, const char *name);
/* Returns the enum that has this enumerator and sets *value, or returns NULL. */
const struct ctype *kernel_btf_enumerator(struct kernel_btf *btf, const char *name, int64_t *value);

struct btf_symbol {
    /* A function's has the result as `target`, and named parameters as ctype_members. */
    const struct ctype *type;
    uint32_t id;        /* of the function or typedef itself, as fentry wants it */
    const char *module; /* "vmlinux", or a module's name */
};

/* `module` is NULL for any, "vmlinux", or a module's name. */
bool kernel_btf_function(struct kernel_btf *btf, const char *module, const char *name,
                         struct btf_symbol *out);
bool kernel_btf_typedef(struct kernel_btf *btf, const char *module, const char *name,
                        struct btf_symbol *out);
/* The descriptor of a module's BTF in the kernel, for attach_btf_obj_fd; 0 for "vmlinux", or -1.
 * It stays ours. */
int kernel_btf_module_fd(struct kernel_btf *btf, const char *module, struct error *err);

/* Visits "vmlinux" and each module that has BTF, without reading them. */
void kernel_btf_each_module(struct kernel_btf *btf, name_visitor *visit, void *context);
/* Visits the names of one kind in `module` (NULL for all). A name can come more than once. */
void kernel_btf_each_name(struct kernel_btf *btf, const char *module, enum btf_names kind,
                          name_visitor *visit, void *context);
