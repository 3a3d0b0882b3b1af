#include "codegen/assembler.h"

uint32_t asm_label_new(struct assembler *as) {
    vec_push(&as->labels, 0);
    return as->labels.len;
}

static uint32_t *position_of(const struct assembler *as, uint32_t label) {
    return &as->labels.items[label - 1];
}

void asm_place(struct assembler *as, uint32_t label) {
    *position_of(as, label) = as->insns.len;
}

void asm_insn(struct assembler *as, int code, int dst, int src, int offset, int32_t imm) {
    vec_push(&as->insns,
             (struct pending_insn){{code, dst, src, (int16_t)offset, imm}, 0, as->origin});
}

void asm_alu(struct assembler *as, int op, int dst, int src) {
    asm_insn(as, BPF_ALU64 | op | BPF_X, dst, src, 0, 0);
}

void asm_alu_imm(struct assembler *as, int op, int dst, int32_t imm) {
    asm_insn(as, BPF_ALU64 | op, dst, 0, 0, imm);
}

void asm_move(struct assembler *as, int dst, int src) {
    if (dst != src)
        asm_alu(as, BPF_MOV, dst, src);
}

void asm_load_wide(struct assembler *as, int dst, int kind, uint64_t imm) {
    asm_insn(as, BPF_LD | BPF_DW, dst, kind, 0, (int32_t)imm);
    asm_insn(as, 0, 0, 0, 0, (int32_t)(imm >> 32));
}

void asm_load_function(struct assembler *as, int dst, uint32_t label) {
    asm_load_wide(as, dst, BPF_PSEUDO_FUNC, 0);
    as->insns.items[as->insns.len - 2].label = label;
}

static int memory_mode(unsigned size) {
    return BPF_MEM | (size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW);
}

void asm_load(struct assembler *as, unsigned size, int dst, int base, int offset) {
    asm_insn(as, BPF_LDX | memory_mode(size), dst, base, offset, 0);
}

void asm_store(struct assembler *as, unsigned size, int base, int offset, int src) {
    asm_insn(as, BPF_STX | memory_mode(size), base, src, offset, 0);
}

void asm_store_imm(struct assembler *as, unsigned size, int base, int offset, int32_t imm) {
    asm_insn(as, BPF_ST | memory_mode(size), base, 0, offset, imm);
}

void asm_atomic(struct assembler *as, int op, int base, int offset, int src) {
    asm_insn(as, BPF_STX | BPF_ATOMIC | BPF_DW, base, src, offset, op);
}

void asm_call(struct assembler *as, int helper) {
    asm_insn(as, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void asm_jump(struct assembler *as, int op, int a, int b, uint32_t label) {
    asm_insn(as, BPF_JMP | op | BPF_X, a, b, 0, 0);
    vec_last(&as->insns).label = label;
}

void asm_jump_imm(struct assembler *as, int op, int a, int32_t imm, uint32_t label) {
    asm_insn(as, BPF_JMP | op, a, 0, 0, imm);
    vec_last(&as->insns).label = label;
}

void asm_goto(struct assembler *as, uint32_t label) {
    asm_jump_imm(as, BPF_JA, 0, 0, label);
}

/* A jump has 16 bits, and the kernel stretches code as it inlines helpers. So no jump is left
 * much longer than twice this: a longer one hops along islands of jumps, this far apart. */
enum { ISLAND_SPACING = 4000 };

static bool is_jump(const struct pending_insn *pending) {
    return pending->label && BPF_CLASS(pending->insn.code) == BPF_JMP;
}

/* Whether the previous instruction can run on into the next position. */
static bool falls_through(const struct assembler *as) {
    int code = vec_last(&as->insns).insn.code;
    return code != (BPF_JMP | BPF_JA) && code != (BPF_JMP | BPF_EXIT);
}

struct relay {
    VEC(uint32_t) waiting; /* the positions of far jumps that need the next island */
    uint32_t *hop_for;     /* by final label, in the island being built */
};

/* Appends an island for the jumps that are waiting. `next` is the old position that follows. */
static void add_island(struct assembler *as, struct relay *relay, uint32_t next) {
    size_t count = relay->waiting.len, kept = 0, skip = as->insns.len;
    bool needs_skip = falls_through(as);
    if (needs_skip)
        asm_goto(as, 0);
    size_t first = as->insns.len;
    for (size_t i = 0; i < count; i++) {
        uint32_t jump = relay->waiting.items[i], label = as->insns.items[jump].label;
        if (!relay->hop_for[label]) {
            relay->hop_for[label] = asm_label_new(as);
            asm_place(as, relay->hop_for[label]);
            if (*position_of(as, label) > next + 2 * ISLAND_SPACING)
                relay->waiting.items[kept++] = as->insns.len;
            asm_goto(as, label);
        }
        as->insns.items[jump].label = relay->hop_for[label];
    }
    relay->waiting.len = kept;
    for (size_t i = first; i < as->insns.len; i++)
        relay->hop_for[as->insns.items[i].label] = 0;
    if (needs_skip)
        as->insns.items[skip].insn.off = (int16_t)(as->insns.len - first);
}

static void add_islands(struct assembler *as) {
    __typeof__(as->insns) old = as->insns;
    size_t old_labels = as->labels.len, since_island = 0;
    uint32_t *moved_to = xcalloc(old.len + 1, sizeof(*moved_to));
    struct relay relay = {.hop_for = xcalloc(old_labels + 1, sizeof(uint32_t))};
    as->insns = (__typeof__(old)){0};
    for (uint32_t i = 0; i < old.len; i++, since_island++) {
        bool is_second_half = old.items[i].insn.code == 0;
        if (since_island >= ISLAND_SPACING && relay.waiting.len && !is_second_half) {
            add_island(as, &relay, i);
            since_island = 0;
        }
        moved_to[i] = as->insns.len;
        if (is_jump(&old.items[i]) && *position_of(as, old.items[i].label) > i + 2 * ISLAND_SPACING)
            vec_push(&relay.waiting, as->insns.len);
        vec_push(&as->insns, old.items[i]);
    }
    for (size_t i = 0; i < old_labels; i++)
        as->labels.items[i] = moved_to[as->labels.items[i]];
    vec_free(&relay.waiting);
    vec_free(&old);
    free(relay.hop_for);
    free(moved_to);
}

void asm_finish(struct assembler *as, struct arena *arena, struct bytecode *out) {
    if (as->insns.len > 2 * ISLAND_SPACING)
        add_islands(as);
    size_t count = as->insns.len;
    *out = (struct bytecode){arena_array(arena, struct bpf_insn, count),
                             arena_array(arena, const void *, count), count};
    for (size_t i = 0; i < count; i++) {
        const struct pending_insn *pending = &as->insns.items[i];
        out->insns[i] = pending->insn;
        out->origins[i] = pending->origin;
        if (!pending->label)
            continue;
        int32_t distance = (int32_t)(*position_of(as, pending->label) - i - 1);
        if (is_jump(pending))
            out->insns[i].off = (int16_t)distance;
        else
            out->insns[i].imm = distance;
    }
    vec_each (label, &as->function_labels)
        vec_push_in(arena, &out->function_starts, *position_of(as, *label));
    vec_free(&as->insns);
    vec_free(&as->labels);
    vec_free(&as->function_labels);
}
