/* Instruction selection: each IR value becomes a few instructions on its allocated places. */
#include "codegen/codegen.h"

#include "codegen/regalloc.h"
#include "codegen/sequences.h"

enum { RESULT = 0, TEMP_A = 4, TEMP_B = 5, FRAME = 10 };

/* The frames of a chain of callbacks share the stack, each rounded up. */
enum { STACK_SIZE = 512, FRAME_UNIT = 32 };

struct unit {
    const struct ir_function *fn;
    uint32_t label;
    uint32_t stack_above; /* what its callers use */
};

struct selector {
    struct assembler as;
    VEC(struct unit) units;
    const struct location *locations; /* these three are of the current function */
    uint32_t first_label, stack_used;
};

static bool is_small_const(const struct ir_value *value) {
    return value->op == IR_CONST && value->imm == (int32_t)value->imm;
}

/* The register that holds a value, or -1. */
static int register_of(const struct selector *s, const struct ir_value *value) {
    bool held = !ir_is_floating(value) && s->locations[value->id].kind == IN_REGISTER;
    return held ? s->locations[value->id].where : -1;
}

/* Each callback is named in one place, so meeting it is the moment to queue it. */
static uint32_t queue_function(struct selector *s, const struct ir_function *fn) {
    vec_push(&s->units, (struct unit){fn, asm_label_new(&s->as), s->stack_used});
    return vec_last(&s->units).label;
}

static void load_into(struct selector *s, int reg, const struct ir_value *value) {
    struct assembler *as = &s->as;
    if (is_small_const(value)) {
        asm_alu_imm(as, BPF_MOV, reg, (int32_t)value->imm);
    } else if (value->op == IR_CONST) {
        asm_load_wide(as, reg, 0, value->imm);
    } else if (value->op == IR_FRAME) {
        asm_move(as, reg, FRAME);
        asm_alu_imm(as, BPF_ADD, reg, value->offset);
    } else if (value->op == IR_MAP) {
        asm_load_wide(as, reg, BPF_PSEUDO_MAP_FD, value->imm);
    } else if (value->op == IR_MAP_DATA) {
        asm_load_wide(as, reg, BPF_PSEUDO_MAP_VALUE, (uint64_t)value->offset << 32 | value->imm);
    } else if (value->op == IR_CALLBACK) {
        asm_load_function(as, reg, queue_function(s, value->callee));
    } else if (register_of(s, value) >= 0) {
        asm_move(as, reg, register_of(s, value));
    } else {
        asm_load(as, 8, reg, FRAME, s->locations[value->id].where);
    }
}

/* Returns a register that holds the value: its own, or else `temp`. */
static int operand(struct selector *s, const struct ir_value *value, int temp) {
    if (register_of(s, value) >= 0)
        return register_of(s, value);
    load_into(s, temp, value);
    return temp;
}

/* The register in which to compute a value, without overwriting `still_needed`. */
static int work_register(const struct selector *s, const struct ir_value *value,
                         const struct ir_value *still_needed) {
    int reg = register_of(s, value);
    return reg < 0 || (still_needed && reg == register_of(s, still_needed)) ? RESULT : reg;
}

static void put_result(struct selector *s, const struct ir_value *value, int reg) {
    struct location location = s->locations[value->id];
    if (location.kind == IN_REGISTER)
        asm_move(&s->as, location.where, reg);
    else if (location.kind == ON_STACK)
        asm_store(&s->as, 8, FRAME, location.where, reg);
}

static void select_arithmetic(struct selector *s, const struct ir_value *value) {
    static const uint8_t codes[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_MOD, BPF_AND,
                                    BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH, BPF_ARSH};
    const struct ir_value *a = value->args.items[0], *b = value->args.items[1];
    int code = codes[value->op - IR_ADD], reg = work_register(s, value, b);
    bool divides = value->op == IR_DIV || value->op == IR_MOD;
    load_into(s, reg, a);
    if (value->op == IR_AND && ir_is_const(b, UINT32_MAX))
        asm_insn(&s->as, BPF_ALU | BPF_MOV | BPF_X, reg, reg, 0, 0);
    else if (is_small_const(b) && !(divides && b->imm < 0))
        asm_alu_imm(&s->as, code, reg, (int32_t)b->imm);
    else
        asm_alu(&s->as, code, reg, operand(s, b, TEMP_B));
    put_result(s, value, reg);
}

static void jump_on(struct selector *s, const struct ir_value *test, enum ir_cond cond,
                    uint32_t label) {
    static const uint8_t codes[] = {BPF_JEQ, BPF_JNE,  BPF_JLT,  BPF_JGE,  BPF_JGT,
                                    BPF_JLE, BPF_JSLT, BPF_JSGE, BPF_JSGT, BPF_JSLE};
    int a = operand(s, test->args.items[0], TEMP_A);
    const struct ir_value *b = test->args.items[1];
    if (is_small_const(b))
        asm_jump_imm(&s->as, codes[cond], a, (int32_t)b->imm, label);
    else
        asm_jump(&s->as, codes[cond], a, operand(s, b, TEMP_B), label);
}

static void select_compare(struct selector *s, const struct ir_value *value) {
    uint32_t holds = asm_label_new(&s->as);
    asm_alu_imm(&s->as, BPF_MOV, RESULT, 1);
    jump_on(s, value, value->cond, holds);
    asm_alu_imm(&s->as, BPF_MOV, RESULT, 0);
    asm_place(&s->as, holds);
    put_result(s, value, RESULT);
}

/* Converting 64 bits to the machine's own byte order does nothing, but to the verifier the result
 * is no longer a pointer. Both architectures are little-endian. */
static void select_byte_order(struct selector *s, const struct ir_value *value) {
    int reg = work_register(s, value, NULL);
    load_into(s, reg, value->args.items[0]);
    if (value->op == IR_SWAP)
        asm_insn(&s->as, BPF_ALU | BPF_END | BPF_TO_BE, reg, 0, 0, 8 * value->size);
    else
        asm_insn(&s->as, BPF_ALU | BPF_END, reg, 0, 0, 64);
    put_result(s, value, reg);
}

static void select_index(struct selector *s, const struct ir_value *value) {
    load_into(s, TEMP_B, value->args.items[1]);
    emit_clamp(&s->as, TEMP_B, value->limit);
    if (value->imm != 1)
        asm_alu_imm(&s->as, BPF_MUL, TEMP_B, (int32_t)value->imm);
    int reg = work_register(s, value, NULL);
    load_into(s, reg, value->args.items[0]);
    asm_alu(&s->as, BPF_ADD, reg, TEMP_B);
    put_result(s, value, reg);
}

static void select_memory(struct selector *s, const struct ir_value *value) {
    struct assembler *as = &s->as;
    const struct ir_value *address = value->args.items[0], *data = vec_last(&value->args);
    int base = address->op == IR_FRAME ? FRAME : operand(s, address, TEMP_A);
    int offset = value->offset + (address->op == IR_FRAME ? address->offset : 0);
    int result = RESULT;
    if (value->op == IR_LOAD) {
        result = work_register(s, value, NULL);
        asm_load(as, value->size, result, base, offset);
    } else if (value->op == IR_STORE && is_small_const(data)) {
        asm_store_imm(as, value->size, base, offset, (int32_t)data->imm);
    } else if (value->op == IR_STORE) {
        asm_store(as, value->size, base, offset, operand(s, data, TEMP_B));
    } else if (value->op == IR_ATOMIC_ADD) {
        asm_atomic(as, BPF_ADD, base, offset, operand(s, data, TEMP_B));
    } else if (value->op == IR_COMPARE_EXCHANGE) {
        load_into(s, RESULT, value->args.items[1]);
        asm_atomic(as, BPF_CMPXCHG, base, offset, operand(s, data, TEMP_B));
    } else {
        load_into(s, result = TEMP_B, data);
        asm_atomic(as, value->op == IR_EXCHANGE ? BPF_XCHG : BPF_FETCH, base, offset, TEMP_B);
    }
    put_result(s, value, result);
}

static bool is_source(const int *sources, size_t count, int reg) {
    for (size_t i = 0; i < count; i++)
        if (sources[i] == reg)
            return true;
    return false;
}

/* Moves register sources[i] (-1: none) to r1 + i, all as if at once. */
static void shuffle_registers(struct assembler *as, int *sources, size_t count) {
    for (bool waiting = true; waiting;) {
        int blocked = -1;
        bool moved = false;
        for (int i = 0; i < (int)count; i++) {
            if (sources[i] < 0)
                continue;
            if (sources[i] != i + 1 && is_source(sources, count, i + 1)) {
                blocked = i;
                continue;
            }
            asm_move(as, i + 1, sources[i]);
            sources[i] = -1;
            moved = true;
        }
        waiting = blocked >= 0;
        if (waiting && !moved) { /* only a cycle is left: break it through r0 */
            asm_move(as, RESULT, sources[blocked]);
            sources[blocked] = RESULT;
        }
    }
}

static void select_call(struct selector *s, const struct ir_value *value) {
    int sources[5];
    size_t count = value->op == IR_CLAIM ? 0 : value->op == IR_FETCH ? 2 : value->args.len;
    for (size_t i = 0; i < count; i++)
        sources[i] = register_of(s, value->args.items[i]);
    shuffle_registers(&s->as, sources, count);
    for (size_t i = 0; i < count; i++)
        if (register_of(s, value->args.items[i]) < 0)
            load_into(s, (int)i + 1, value->args.items[i]);
    emit_sequence(&s->as, value);
    put_result(s, value, RESULT);
}

/* A phi's place is its own from here on, so it can be set whichever way the branch goes. */
static void set_phis(struct selector *s, const struct ir_block *from, const struct ir_block *to) {
    if (to->values.items[0]->op != IR_PHI)
        return;
    size_t edge = ir_edge_number(from, to);
    for (ir_ref *phi = to->values.items; (*phi)->op == IR_PHI; phi++)
        put_result(s, *phi, operand(s, (*phi)->args.items[edge], work_register(s, *phi, NULL)));
}

static void select_jump(struct selector *s, const struct ir_value *value) {
    uint32_t next = value->block->id + 1, otherwise = value->targets[0]->id;
    for (int i = 0; i < 2 && value->targets[i]; i++)
        set_phis(s, value->block, value->targets[i]);
    if (value->op == IR_BRANCH) {
        bool negate = value->targets[0]->id == next;
        jump_on(s, value, negate ? ir_negate(value->cond) : value->cond,
                s->first_label + value->targets[negate]->id);
        otherwise = value->targets[!negate]->id;
    }
    if (otherwise != next)
        asm_goto(&s->as, s->first_label + otherwise);
}

static void select_value(struct selector *s, const struct ir_value *value) {
    s->as.origin = value->origin;
    if (value->op == IR_PARAM) {
        put_result(s, value, (int)value->imm + 1);
    } else if (value->op >= IR_ADD && value->op <= IR_SAR) {
        select_arithmetic(s, value);
    } else if (value->op == IR_COMPARE) {
        select_compare(s, value);
    } else if (value->op == IR_SWAP || value->op == IR_NUMBER) {
        select_byte_order(s, value);
    } else if (value->op == IR_INDEX) {
        select_index(s, value);
    } else if (ir_is_call(value)) {
        select_call(s, value);
    } else if (value->op >= IR_LOAD && value->op <= IR_COMPARE_EXCHANGE) {
        select_memory(s, value);
    } else if (value->op == IR_RETURN) {
        load_into(s, RESULT, value->args.items[0]);
        asm_insn(&s->as, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    } else if (value->op != IR_PHI) {
        select_jump(s, value);
    }
}

static bool select_function(struct selector *s, struct arena *arena, struct unit unit) {
    struct allocation allocation = allocate_registers(arena, unit.fn);
    s->locations = allocation.locations;
    s->stack_used = unit.stack_above + align_up(MAX(allocation.frame_size, 1), FRAME_UNIT);
    s->first_label = s->as.labels.len;
    for (size_t i = 0; i < unit.fn->blocks.len; i++)
        asm_label_new(&s->as);
    vec_push(&s->as.function_labels, unit.label);
    asm_place(&s->as, unit.label);
    vec_each (block, &unit.fn->blocks) {
        asm_place(&s->as, s->first_label + (*block)->id);
        vec_each (value, &(*block)->values)
            select_value(s, *value);
    }
    return s->stack_used <= STACK_SIZE;
}

bool codegen(struct arena *arena, const struct ir_function *entry, struct bytecode *out) {
    struct selector s = {0};
    bool fits = true;
    queue_function(&s, entry);
    for (size_t i = 0; i < s.units.len; i++)
        fits &= select_function(&s, arena, s.units.items[i]);
    asm_finish(&s.as, arena, out);
    vec_free(&s.units);
    return fits;
}
