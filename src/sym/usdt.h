/* The static probes that a program declares in its .note.stapsdt section. */
#pragma once

#include "arch/code.h"
#include "sym/elf.h"

enum usdt_kind {
    USDT_CONSTANT,  /* value */
    USDT_REGISTER,  /* base >> shift */
    USDT_MEMORY,    /* *(value + base + index * scale) */
    USDT_GLOBAL,    /* *(value + the run-time address of the site), for a global variable */
    USDT_UNREADABLE /* `text` names something that a probe cannot reach, such as %xmm0 */
};

/* Once fetched, a value is cut to `size` bytes and then extended. */
struct usdt_argument {
    enum usdt_kind kind;
    int size; /* 1, 2, 4 or 8 */
    bool is_signed, is_float;
    int64_t value;
    int base, index; /* offsets in pt_regs, or NO_REGISTER */
    int scale, shift;
    const char *text; /* as in the note */
};

struct usdt_site {
    const char *provider, *name;
    uint64_t address, offset;  /* of the instruction */
    uint64_t semaphore_offset; /* or 0 */
    VEC(struct usdt_argument) arguments;
};

typedef VEC(struct usdt_site) usdt_site_vec;

bool usdt_has_notes(struct elf_file *elf);
/* Appends every site, in `arena`. A file without any is no error. */
bool usdt_read_sites(struct elf_file *elf, struct arena *arena, usdt_site_vec *sites,
                     struct error *err);
/* Decodes a site's list of arguments. `elf` gives the addresses of variables, and may be NULL. */
void usdt_parse_arguments(struct elf_file *elf, int machine, const char *text, struct arena *arena,
                          struct usdt_site *site);
