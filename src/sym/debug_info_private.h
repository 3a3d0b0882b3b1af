/* What the readers of DWARF share. */
#pragma once

#include "base/hashmap.h"
#include "sym/elf_private.h"

#include <elfutils/libdw.h>

#include <dwarf.h>

#include "sym/debug_info.h"

enum { MAX_DIE_DEPTH = 64 };

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct debug_info {
    Dwarf *dwarf;                 /* NULL if the file has none */
    struct elf_file *shared_file; /* what dwz has moved out of it, or NULL */
    Dwarf *shared;
    Dwarf_CFI *eh_frame; /* NULL until a variable needs it */
    VEC(Dwarf_Die) units;
    VEC(struct unit_range) ranges; /* in order */
    struct hashmap types;          /* by the address of their DIE */
    struct arena arena;
};

/* NULL if there is no DWARF. */
struct debug_info *debug_info_of(struct elf_file *elf);
/* The unit whose code holds an address, or NULL. */
Dwarf_Die *debug_info_unit_at(struct debug_info *info, uint64_t address);
/* Finds the function that holds an address and then each call inlined there, the outermost first.
 */
size_t debug_info_functions_at(struct debug_info *info, uint64_t address,
                               Dwarf_Die scopes[MAX_DIE_DEPTH]);
/* An attribute of the DIE or of what it is an instance of, or NULL. */
const char *die_string(Dwarf_Die *die, unsigned name);
/* The same for a number, or `otherwise`. */
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);
/* Its name as it stands, or "". */
const char *die_name(Dwarf_Die *die);
/* A function's name, demangled and without parameters; or NULL. */
const char *die_function_name(struct debug_info *info, Dwarf_Die *function);
/* The address at which a copy of a function is entered, or 0. */
uint64_t die_entry(Dwarf_Die *function);
/* The type of a variable, or of a function's result. */
const struct ctype *die_type(struct debug_info *info, Dwarf_Die *die);

/* What the calling convention has handed out so far. */
struct convention {
    int integers, vectors, stack;
    bool is_lost; /* after a struct passed by value, whose rules are not followed here */
};

struct convention convention_start(int machine, const struct ctype *result);
/* Gives the next parameter its place. */
void place_by_convention(struct convention *next, struct parameter *parameter);

/* Declares `child` as each child of a DIE in turn. */
#define die_each_child(child, parent)                                                              \
    for (Dwarf_Die child##_storage,                                                                \
         *child = dwarf_child(parent, &child##_storage) == 0 ? &child##_storage : NULL;            \
         child; child = dwarf_siblingof(child, child) == 0 ? child : NULL)
