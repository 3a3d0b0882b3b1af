#include "codegen/codegen.h"

static const char alu_names[16][5] = {
    "+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", "neg", "%=", "^=", "=", "s>>="};
static const char jump_names[16][4] = {"",    "==", ">", ">=", "&",  "!=", "s>",
                                       "s>=", "",   "",  "<",  "<=", "s<", "s<="};

static void dump_source(const struct bpf_insn *insn, bool is_register, struct strbuf *out) {
    strbuf_printf(out, is_register ? "r%d" : "%d", is_register ? insn->src_reg : insn->imm);
}

static void dump_alu(const struct bpf_insn *insn, struct strbuf *out) {
    if (BPF_OP(insn->code) == BPF_END) {
        strbuf_printf(out, "r%d = %s%d r%d", insn->dst_reg, BPF_SRC(insn->code) ? "be" : "le",
                      insn->imm, insn->dst_reg);
        return;
    }
    strbuf_printf(out, "%c%d %s ", BPF_CLASS(insn->code) == BPF_ALU ? 'w' : 'r', insn->dst_reg,
                  alu_names[insn->code >> 4]);
    dump_source(insn, BPF_SRC(insn->code), out);
}

static void dump_jump(const struct bpf_insn *insn, size_t position, struct strbuf *out) {
    if (BPF_OP(insn->code) == BPF_CALL || BPF_OP(insn->code) == BPF_EXIT) {
        strbuf_printf(out, insn->imm ? "call %d" : "exit", insn->imm);
        return;
    }
    if (BPF_OP(insn->code) != BPF_JA) {
        strbuf_printf(out, "if r%d %s ", insn->dst_reg, jump_names[insn->code >> 4]);
        dump_source(insn, BPF_SRC(insn->code), out);
        strbuf_putc(out, ' ');
    }
    strbuf_printf(out, "goto %zu", position + 1 + insn->off);
}

static void dump_memory(const struct bpf_insn *insn, struct strbuf *out) {
    int bits = (const int[]){32, 16, 8, 64}[BPF_SIZE(insn->code) >> 3];
    if (BPF_CLASS(insn->code) == BPF_LDX) {
        strbuf_printf(out, "r%d = *(u%d *)(r%d %+d)", insn->dst_reg, bits, insn->src_reg,
                      insn->off);
        return;
    }
    strbuf_printf(out, "*(u%d *)(r%d %+d) ", bits, insn->dst_reg, insn->off);
    strbuf_printf(out, BPF_MODE(insn->code) == BPF_ATOMIC ? "atomic(%#x) " : "= ", insn->imm);
    dump_source(insn, BPF_CLASS(insn->code) == BPF_STX, out);
}

static void dump_wide(const struct bpf_insn *insn, struct strbuf *out) {
    if (!insn->src_reg)
        strbuf_printf(out, "r%d = 0x%x%08x", insn->dst_reg, insn[1].imm, insn->imm);
    else if (insn->src_reg == BPF_PSEUDO_FUNC)
        strbuf_printf(out, "r%d = callback %+d", insn->dst_reg, insn->imm);
    else
        strbuf_printf(out, insn->src_reg == BPF_PSEUDO_MAP_FD ? "r%d = map%d" : "r%d = &map%d[%d]",
                      insn->dst_reg, insn->imm, insn[1].imm);
}

void bytecode_dump(const struct bytecode *code, struct strbuf *out) {
    for (size_t i = 0; i < code->count; i++) {
        const struct bpf_insn *insn = &code->insns[i];
        int class = BPF_CLASS(insn->code);
        strbuf_printf(out, "%6zu: ", i);
        if (class == BPF_LD)
            dump_wide(&code->insns[i++], out);
        else if (class == BPF_ALU || class == BPF_ALU64)
            dump_alu(insn, out);
        else if (class == BPF_JMP)
            dump_jump(insn, i, out);
        else
            dump_memory(insn, out);
        strbuf_putc(out, '\n');
    }
}
