#include "ir/ir.h"

// clang-format off
static const char op_names[][20] = {
    "const", "frame", "map", "map_data", "callback", "param", "phi",
    "add", "sub", "mul", "div", "mod", "and", "or", "xor", "shl", "shr", "sar",
    "compare", "swap", "number", "index", "load", "store",
    "atomic_add", "fetch_add", "exchange", "compare_exchange", "atomic_max",
    "call", "read", "fetch", "claim", "jump", "branch", "return",
};
// clang-format on
_Static_assert(ARRAY_LEN(op_names) == IR_RETURN + 1, "every operation has a name");

static const char cond_names[][4] = {"eq", "ne",  "lt",  "ge",  "gt",
                                     "le", "slt", "sge", "sgt", "sle"};

static void dump_argument(const struct ir_value *arg, struct strbuf *out) {
    if (arg->op == IR_CONST)
        strbuf_printf(out, " %ld", arg->imm);
    else if (arg->op == IR_FRAME)
        strbuf_printf(out, " frame%+d", arg->offset);
    else if (ir_is_floating(arg))
        strbuf_printf(out, " %s%ld%+d", op_names[arg->op], arg->imm, arg->offset);
    else
        strbuf_printf(out, " v%u", arg->id);
}

static void dump_value(const struct ir_value *value, struct strbuf *out) {
    strbuf_printf(out, "    v%u = %s", value->id, op_names[value->op]);
    if (value->op == IR_COMPARE || value->op == IR_BRANCH)
        strbuf_printf(out, ".%s", cond_names[value->cond]);
    if (value->size)
        strbuf_printf(out, ".%u", value->size);
    if (value->imm)
        strbuf_printf(out, " #%ld", value->imm);
    vec_each (arg, &value->args)
        dump_argument(*arg, out);
    if (value->offset)
        strbuf_printf(out, " at %+d", value->offset);
    for (int i = 0; i < 2 && value->targets[i]; i++)
        strbuf_printf(out, " b%u", value->targets[i]->id);
    strbuf_putc(out, '\n');
}

void ir_dump(const struct ir_function *fn, struct strbuf *out) {
    vec_each (block, &fn->blocks) {
        strbuf_printf(out, "  b%u:\n", (*block)->id);
        vec_each (value, &(*block)->values)
            dump_value(*value, out);
    }
}
