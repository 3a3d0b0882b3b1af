/* A source of code that processes map: a file, the vDSO, a process's JIT code, or the kernel.
 * A place in a file or the vDSO is a file offset; in the other two it is the address itself. */
#pragma once

#include "base/hashmap.h"
#include "sym/elf.h"
#include "sym/symtab.h"

enum module_kind { MODULE_FILE, MODULE_VDSO, MODULE_JIT, MODULE_KERNEL };

/* What tells one module from another. A file has a build id, or else an inode, or neither. */
struct module_id {
    const char *path;
    struct build_id build_id;
    uint64_t inode;
};

/* The files that recordings name. Each is read once, by however many paths it is reached. */
struct recorded_files {
    const char *symfs;       /* the folder below which they are, or NULL */
    struct hashmap by_inode; /* to the module that holds the file */
};

struct module {
    struct module_id id;
    enum module_kind kind;
    bool is_mismatched; /* the file at its path is another build, and was not used */
    bool is_sampled;    /* for the profiler to set */
    bool is_used;       /* set it to have the next processes_forget_ended keep the module */

    /* What a recording brought along. It is asked before the module itself. */
    struct symtab recorded;

    struct module *holder; /* of its file and its unwind table, once module_elf is asked; or NULL */

    /* The unwinder's cache, and how to free it. */
    struct unwind_table *unwind_table;
    void (*free_unwind_table)(struct unwind_table *table);

    /* The rest is private. */
    struct recorded_files *files;
    struct elf_file *elf;
    bool sought_elf;
    struct jit_map *jit;
};

/* `files` must outlive the module. */
struct module *module_new(const struct module_id *id, enum module_kind kind,
                          struct recorded_files *files);
void module_free(struct module *module);

/* Gets hold of the file while a process still maps it at [start, end). */
void module_capture(struct module *module, pid_t pid, uint64_t start, uint64_t end);
/* The file, if this very build of it can be had; else NULL. */
struct elf_file *module_elf(struct module *module);
/* Turns a place into an address of module_elf's file. */
bool module_address(struct module *module, uint64_t place, uint64_t *address);

struct module_symbol {
    const char *name;     /* demangled, without parameters; NULL if the place has no name */
    const char *mangled;  /* both live as long as the module */
    uint64_t start, size; /* as a place */
};

struct module_symbol module_symbol_at(struct module *module, uint64_t place);
