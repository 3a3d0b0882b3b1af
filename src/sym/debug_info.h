/* What a file's DWARF, or that of its debug file, says about its code. Addresses are the file's
 * own, and whatever is returned lives as long as the file. */
#pragma once

#include "sym/elf.h"

#define NO_DWARF_ADVICE "build it with -g, or install its debug package"

bool elf_has_dwarf(struct elf_file *elf);

struct source_frame {
    const char *function; /* demangled, without parameters; or NULL */
    const char *file;     /* or NULL */
    int line;
    const char *folder; /* where it was compiled, if `file` is relative; or NULL */
};

/* Describes an address, the innermost inlined function first and the real one last. Returns how
 * many frames there are, up to `max`; 0 if the DWARF does not cover the address. */
size_t elf_source_frames(struct elf_file *elf, uint64_t address, struct source_frame *frames,
                         size_t max);

typedef VEC(uint64_t) address_vec;

/* Appends where a line of source begins, once for each copy of it. `file` is a path or its last
 * parts; `column` may be 0. It is an error if there is no such code. */
bool elf_line_addresses(struct elf_file *elf, const char *file, int line, int column,
                        address_vec *addresses, struct error *err);

struct ctype;

/* Where a parameter is at its function's first instruction. */
struct parameter {
    const char *name;
    const struct ctype *type;
    enum {
        PARAMETER_IN_REGISTER, /* `offset` is in pt_regs */
        PARAMETER_ON_STACK,    /* `offset` is in bytes above sp */
        PARAMETER_UNREADABLE,  /* optimised away, in a vector register, or in several pieces */
    } where;
    int offset;
};

/* Describes the parameters of the function that starts at `address`. */
bool elf_parameters(struct elf_file *elf, uint64_t address, const struct parameter **parameters,
                    size_t *count, struct error *err);
/* A struct, union, enum or typedef that the file defines, or NULL. `keyword` is "struct", "union",
 * "enum", or "" for a typedef. */
const struct ctype *elf_find_type(struct elf_file *elf, const char *keyword, const char *name);
