/* From IR to BPF instructions. */
#pragma once

#include "ir/ir.h"

#include <linux/bpf.h>

struct bytecode {
    /* A load of a map has the map's number where the kernel wants a descriptor. */
    struct bpf_insn *insns;
    const void **origins; /* for each instruction, the origin of its IR value */
    size_t count;
    VEC(uint32_t) function_starts; /* the main function's, then its callbacks' */
};

/* Compiles a function and the callbacks that it reaches. False if they overflow the BPF stack. */
bool codegen(struct arena *arena, const struct ir_function *entry, struct bytecode *out);

void bytecode_dump(const struct bytecode *code, struct strbuf *out);
