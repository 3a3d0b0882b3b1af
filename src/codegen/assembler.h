/* Collects instructions with labels, and turns the labels into offsets. Start from {0}. */
#pragma once

#include "codegen/codegen.h"

struct pending_insn {
    struct bpf_insn insn;
    uint32_t label; /* what it jumps to or takes the address of, or 0 */
    const void *origin;
};

struct assembler {
    VEC(struct pending_insn) insns;
    VEC(uint32_t) labels;          /* the position of each, from label 1 */
    VEC(uint32_t) function_labels; /* in order */
    const void *origin;
};

uint32_t asm_label_new(struct assembler *as);
void asm_place(struct assembler *as, uint32_t label);

void asm_insn(struct assembler *as, int code, int dst, int src, int offset, int32_t imm);
void asm_alu(struct assembler *as, int op, int dst, int src);
void asm_alu_imm(struct assembler *as, int op, int dst, int32_t imm);
void asm_move(struct assembler *as, int dst, int src);
/* The two-slot load. `kind` is 0 or a BPF_PSEUDO_ value. */
void asm_load_wide(struct assembler *as, int dst, int kind, uint64_t imm);
void asm_load_function(struct assembler *as, int dst, uint32_t label);
void asm_load(struct assembler *as, unsigned size, int dst, int base, int offset);
void asm_store(struct assembler *as, unsigned size, int base, int offset, int src);
void asm_store_imm(struct assembler *as, unsigned size, int base, int offset, int32_t imm);
void asm_atomic(struct assembler *as, int op, int base, int offset, int src);
void asm_call(struct assembler *as, int helper);
void asm_jump(struct assembler *as, int op, int a, int b, uint32_t label);
void asm_jump_imm(struct assembler *as, int op, int a, int32_t imm, uint32_t label);
void asm_goto(struct assembler *as, uint32_t label);

/* Resolves the labels into *out, and frees the assembler. */
void asm_finish(struct assembler *as, struct arena *arena, struct bytecode *out);
