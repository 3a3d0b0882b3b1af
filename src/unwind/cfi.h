/* Call frame information: for each instruction, where the caller's registers are kept.
 * libdw's reader is not used, as it links in a back end for each of twenty CPUs. */
#pragma once

#include "arch/frames.h"
#include "base/vec.h"
#include "sym/elf.h"

enum rule_kind {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_OFFSET,     /* saved at CFA + offset */
    RULE_IS_OFFSET,     /* is CFA + offset */
    RULE_IN_REGISTER,   /* is register `source` + offset */
    RULE_AT_EXPRESSION, /* saved at the address that the expression gives */
    RULE_IS_EXPRESSION,
};

struct rule {
    uint8_t kind, target, source;
    uint32_t expression_size;
    union {
        uint64_t offset;
        const uint8_t *expression;
    };
};

struct cfi_row {
    struct rule cfa; /* the canonical frame address: sp as it was before the call */
    struct rule rules[MAX_DWARF_REGISTERS];
    unsigned return_register;
    bool is_signal_frame;
};

struct cfi_entry {
    uint64_t start, offset;
};

/* One section of it. Set the first three members, and leave the rest zero. */
struct cfi {
    struct elf_section frames; /* .eh_frame or .debug_frame */
    struct elf_section header; /* .eh_frame_hdr, or empty */
    bool is_debug_frame;
    VEC(struct cfi_entry) index; /* made if there is no header */
    bool indexed;
};

/* False if nothing describes that address, or what does is damaged. */
bool cfi_find_row(struct cfi *cfi, uint64_t address, struct cfi_row *row);
/* The extent of the function that holds an address. */
bool cfi_find_function(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *size);
void cfi_free(struct cfi *cfi);
