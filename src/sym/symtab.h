/* Named ranges of addresses, from whatever source. Start from {0}. */
#pragma once

#include "base/vec.h"

struct symbol {
    uint64_t start, size;
    const char *name;     /* as in the file; not owned */
    const char *readable; /* NULL until symtab_readable is asked */
    uint32_t rank;        /* of those that start at one address, the lowest stays */
};

struct symtab {
    VEC(struct symbol) symbols;
    struct arena names; /* for whoever fills the table, and for demangled names */
};

/* Orders what was pushed onto `symbols`, and cuts each short where the next begins. */
void symtab_sort(struct symtab *tab);
/* Adds to a sorted table, replacing whatever overlaps. The name is copied. */
void symtab_insert(struct symtab *tab, uint64_t start, uint64_t size, const char *name);
/* The symbol that holds an address, or NULL. It moves at the next insertion; its names do not. */
struct symbol *symtab_find(const struct symtab *tab, uint64_t address);
/* The demangled name, without parameters. */
const char *symtab_readable(struct symtab *tab, struct symbol *symbol);
void symtab_free(struct symtab *tab);
