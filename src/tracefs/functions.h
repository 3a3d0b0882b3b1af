/* The kernel functions that can be traced. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct kernel_function {
    const char *name;
    const char *module; /* NULL in the kernel proper */
};
typedef VEC(struct kernel_function) kernel_function_vec;

/* Appends them all, in the kernel's order, from available_filter_functions or from `path`, a file
 * of the same form, if that is not NULL. The kernel takes tens of milliseconds: do it once. */
bool kernel_functions_load(struct arena *arena, const char *path, kernel_function_vec *all,
                           struct error *err);

/* Appends those that match two globs, in order of name and each once. A NULL `module` is any; the
 * kernel proper is "vmlinux". */
void kernel_functions_match(struct arena *arena, const kernel_function_vec *all, const char *module,
                            const char *name, kernel_function_vec *out);

/* Fills *err for a glob that matched nothing, with the nearest names as advice. */
void kernel_functions_no_match(const kernel_function_vec *all, const char *name, struct error *err);
