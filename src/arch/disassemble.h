/* Machine code as text, through Capstone, for x86 and arm64 wherever we run. */
#pragma once

#include "base/error.h"

struct disassembler;

struct instruction {
    size_t size;     /* at least 1 */
    char text[224];  /* as objdump writes it; ".byte ..." for one that Capstone does not know */
    uint64_t target; /* the address that it jumps to or refers to, or 0 */
    bool is_branch;  /* the text then ends in the target */
    bool is_unknown;
};

/* `machine` is an ELF file's, such as EM_X86_64. On failure returns NULL and fills *err. */
struct disassembler *disassembler_open(int machine, bool intel_syntax, struct error *err);
/* Accepts NULL. */
void disassembler_close(struct disassembler *d);
/* Reads the first instruction of `code`, which must not be empty. */
void disassemble(struct disassembler *d, const uint8_t *code, size_t size, uint64_t address,
                 struct instruction *out);
