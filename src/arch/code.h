/* What must be understood of machine code and assembly. `machine` is an ELF file's, such as
 * EM_X86_64, and need not be the one that we run on. */
#pragma once

#include "base/util.h"

/* The address of the GOT slot through which a PLT stub jumps, or 0. */
uint64_t arch_stub_slot(int machine, const uint8_t *code, size_t size, uint64_t address);

enum { NO_REGISTER = -1 };

/* The operand of an instruction. Registers are offsets in pt_regs. */
struct operand {
    enum { OPERAND_CONSTANT, OPERAND_REGISTER, OPERAND_MEMORY } kind;
    int64_t value;   /* the constant, or the displacement */
    int base, index; /* or NO_REGISTER. Memory is at value + base + index * scale. */
    int scale;
    int shift;          /* how far to the right a register's value is moved: 8 for %ah */
    const char *symbol; /* whose address is added to the displacement, or NULL; has no NUL */
    size_t symbol_len;
    bool is_pc_relative; /* as in counter(%rip) */
};

/* Parses an operand as the assembler writes it. False for one that pt_regs cannot give. */
bool arch_parse_operand(int machine, const char *text, struct operand *out);
