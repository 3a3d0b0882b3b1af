#include "codegen/sequences.h"

enum { MAX_TRIES = 32 };

/* The verifier first follows the branch that is not taken. If that is the one with the whole range,
 * it covers the other, and the rest of the program is not checked a second time. */
void emit_clamp(struct assembler *as, int reg, uint32_t limit) {
    uint32_t above = asm_label_new(as), within = asm_label_new(as);
    asm_jump_imm(as, BPF_JGT, reg, (int32_t)limit, above);
    asm_goto(as, within);
    asm_place(as, above);
    asm_alu_imm(as, BPF_MOV, reg, (int32_t)limit);
    asm_place(as, within);
}

static void emit_atomic_max(struct assembler *as, int offset) {
    uint32_t again = asm_label_new(as), stored = asm_label_new(as), end = asm_label_new(as);
    asm_alu_imm(as, BPF_MOV, 3, MAX_TRIES);
    asm_load(as, 8, 0, 1, offset);
    asm_place(as, again);
    asm_jump(as, BPF_JGE, 0, 2, stored);
    asm_move(as, 4, 0);
    asm_atomic(as, BPF_CMPXCHG, 1, offset, 2);
    asm_jump(as, BPF_JEQ, 0, 4, stored);
    asm_alu_imm(as, BPF_SUB, 3, 1);
    asm_jump_imm(as, BPF_JNE, 3, 0, again);
    asm_alu_imm(as, BPF_MOV, 0, 0);
    asm_goto(as, end);
    asm_place(as, stored);
    asm_alu_imm(as, BPF_MOV, 0, 1);
    asm_place(as, end);
}

/* Kernel addresses are the upper half of the address space, on x86-64 and on arm64. */
static void emit_read(struct assembler *as, bool is_string) {
    uint32_t kernel = asm_label_new(as), end = asm_label_new(as);
    asm_jump_imm(as, BPF_JSLT, 3, 0, kernel);
    asm_call(as, is_string ? BPF_FUNC_probe_read_user_str : BPF_FUNC_probe_read_user);
    asm_goto(as, end);
    asm_place(as, kernel);
    asm_call(as, is_string ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel);
    asm_place(as, end);
}

static void emit_fetch(struct assembler *as, int offset) {
    uint32_t missing = asm_label_new(as);
    asm_call(as, BPF_FUNC_map_lookup_elem);
    asm_jump_imm(as, BPF_JEQ, 0, 0, missing);
    asm_load(as, 8, 0, 0, offset);
    asm_place(as, missing);
}

/* Tries one slot after another, from this CPU's own. A slot's first word says that it is taken. */
static void emit_claim(struct assembler *as, const struct ir_value *claim) {
    int index = claim->args.items[1]->offset, tries = index + 8;
    uint32_t again = asm_label_new(as), end = asm_label_new(as);
    asm_call(as, BPF_FUNC_get_smp_processor_id);
    asm_alu_imm(as, BPF_MUL, 0, (int32_t)claim->imm);
    asm_alu_imm(as, BPF_MOV, 1, MAX_TRIES);
    asm_place(as, again);
    asm_store(as, 8, 10, tries, 1);
    asm_alu_imm(as, BPF_AND, 0, (int32_t)claim->limit - 1);
    asm_store(as, 4, 10, index, 0);
    asm_load_wide(as, 1, BPF_PSEUDO_MAP_FD, claim->args.items[0]->imm);
    asm_move(as, 2, 10);
    asm_alu_imm(as, BPF_ADD, 2, index);
    asm_call(as, BPF_FUNC_map_lookup_elem);
    asm_jump_imm(as, BPF_JEQ, 0, 0, end);
    asm_alu_imm(as, BPF_MOV, 1, 1);
    asm_atomic(as, BPF_XCHG, 0, 0, 1);
    asm_jump_imm(as, BPF_JEQ, 1, 0, end);
    asm_load(as, 4, 0, 10, index);
    asm_alu_imm(as, BPF_ADD, 0, 1);
    asm_load(as, 8, 1, 10, tries);
    asm_alu_imm(as, BPF_SUB, 1, 1);
    asm_jump_imm(as, BPF_JNE, 1, 0, again);
    asm_alu_imm(as, BPF_MOV, 0, 0);
    asm_place(as, end);
}

void emit_sequence(struct assembler *as, const struct ir_value *value) {
    if (value->is_never_zero)
        asm_alu_imm(as, BPF_SUB, value->bounded, 1);
    if (value->bounded)
        emit_clamp(as, value->bounded, value->limit - value->is_never_zero);
    if (value->is_never_zero)
        asm_alu_imm(as, BPF_ADD, value->bounded, 1);
    if (value->op == IR_ATOMIC_MAX)
        emit_atomic_max(as, value->offset);
    else if (value->op == IR_READ)
        emit_read(as, value->imm);
    else if (value->op == IR_FETCH)
        emit_fetch(as, value->offset);
    else if (value->op == IR_CLAIM)
        emit_claim(as, value);
    else
        asm_call(as, (int)value->imm);
}
