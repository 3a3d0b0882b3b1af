/* The symbols of the running kernel, its modules and its BPF programs. */
#pragma once

#include "sym/build_id.h"

struct kernel_symbols;

struct kernel_symbol {
    const char *name;   /* these two live as long as the table */
    const char *module; /* NULL for the kernel itself */
    uint64_t address, size;
};

/* Reads nothing yet. */
struct kernel_symbols *kernel_symbols_new(void);
/* Accepts NULL. */
void kernel_symbols_free(struct kernel_symbols *kernel);

/* The symbol that holds an address. False also if the kernel hides its addresses from us. */
bool kernel_symbol_at(struct kernel_symbols *kernel, uint64_t address, struct kernel_symbol *out);
/* The address of a function or variable, or 0. Reads /proc/kallsyms only as far as that name. */
uint64_t kernel_address_of(struct kernel_symbols *kernel, const char *name);

/* Reads the running kernel's memory. False, with the cause in errno, if that is not allowed. */
bool kernel_read(uint64_t address, void *out, size_t size);

/* Empty if it cannot be read. */
struct build_id kernel_build_id(void);
