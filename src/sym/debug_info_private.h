/* What the readers of DWARF lines and DWARF types share. */
#pragma once

#include "base/hashmap.h"
#include "sym/elf_private.h"

#include <elfutils/libdw.h>

#include <dwarf.h>

#include "sym/debug_info.h"

enum { MAX_DIE_DEPTH = 64 };
#define NO_DWARF_ADVICE "build it with -g, or install its debug package"

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct debug_info {
    Dwarf *dwarf; /* NULL if the file has none */
    VEC(Dwarf_Die) units;
    VEC(struct unit_range) ranges; /* in order */
    struct hashmap types;          /* by the address of their DIE */
    struct arena arena;
};

/* NULL if there is no DWARF. */
struct debug_info *debug_info_of(struct elf_file *elf);
/* Finds the function that holds an address and then each call inlined there, the outermost first.
 */
size_t debug_info_functions_at(struct debug_info *info, uint64_t address,
                               Dwarf_Die scopes[MAX_DIE_DEPTH]);
/* An attribute of the DIE or of what it is an instance of, or NULL. */
const char *die_string(Dwarf_Die *die, unsigned name);
/* The same for a number, or `otherwise`. */
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);

/* Declares `child` as each child of a DIE in turn. */
#define die_each_child(child, parent)                                                              \
    for (Dwarf_Die child##_storage,                                                                \
         *child = dwarf_child(parent, &child##_storage) == 0 ? &child##_storage : NULL;            \
         child; child = dwarf_siblingof(child, child) == 0 ? child : NULL)
