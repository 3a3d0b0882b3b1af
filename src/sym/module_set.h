/* Every module that has been met, each once. Start from {0}. */
#pragma once

#include "base/hashmap.h"
#include "sym/module.h"

struct module_set {
    VEC(struct module *) list; /* in the order in which they were met */
    struct recorded_files files;
    size_t size; /* about how many bytes all that were ever added take */
    /* The rest is private. */
    struct hashmap by_id, builds_by_path;
};

/* Finds or adds a module. */
struct module *module_set_get(struct module_set *set, const struct module_id *id);
/* Gives the build of a path, for recordings whose MMAP records do not. */
void module_set_expect_build(struct module_set *set, const char *path, const struct build_id *id);
/* Has a module found by its file's build id too: /proc names a file by its inode, and the kernel's
 * records by its build. */
void module_set_learn_build(struct module_set *set, struct module *module);
/* Frees all but the kernel and those marked `is_used`, and clears the marks. */
void module_set_sweep(struct module_set *set);
void module_set_free(struct module_set *set);
