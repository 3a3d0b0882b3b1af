#include "ir/build.h"
#include "ir/passes.h"

uint64_t ir_evaluate(enum ir_op op, uint64_t a, uint64_t b) {
    // clang-format off
    switch (op) {
    case IR_ADD: return a + b;
    case IR_SUB: return a - b;
    case IR_MUL: return a * b;
    case IR_DIV: return b ? a / b : 0;
    case IR_MOD: return b ? a % b : a;
    case IR_AND: return a & b;
    case IR_OR:  return a | b;
    case IR_XOR: return a ^ b;
    case IR_SHL: return a << (b & 63);
    case IR_SHR: return a >> (b & 63);
    default:     return (uint64_t)((int64_t)a >> (b & 63));
    }
    // clang-format on
}

bool ir_holds(enum ir_cond cond, uint64_t a, uint64_t b) {
    if (cond & 1)
        return !ir_holds(ir_negate(cond), a, b);
    if (cond == IR_EQ)
        return a == b;
    int order = cond >= IR_SLT ? COMPARE((int64_t)a, (int64_t)b) : COMPARE(a, b);
    return cond == IR_LT || cond == IR_SLT ? order < 0 : order > 0;
}

/* The bits that may be set in a value, as far as its own operation shows. */
static uint64_t possible_bits(const struct ir_value *value) {
    const struct ir_value *last = value->args.len ? vec_last(&value->args) : value;
    if (value->op == IR_COMPARE)
        return 1;
    if (value->op == IR_LOAD || value->op == IR_SWAP)
        return UINT64_MAX >> (64 - 8 * value->size);
    if (last->op == IR_CONST && value->op == IR_AND)
        return last->imm;
    if (last->op == IR_CONST && value->op == IR_SHR)
        return UINT64_MAX >> last->imm;
    return UINT64_MAX;
}

static ir_ref fold_with_constant(struct ir_function *fn, ir_ref value, ir_ref a, uint64_t n) {
    enum ir_op op = value->op;
    if (op >= IR_SHL && n > 63) /* the verifier refuses such a count, which the CPU would mask */
        value->args.items[1] = ir_const(fn, (int64_t)(n &= 63));
    if (n == 0)
        return op == IR_MUL || op == IR_DIV || op == IR_AND ? ir_const(fn, 0) : a;
    if ((n == 1 && (op == IR_MUL || op == IR_DIV)) || (op == IR_AND && !(possible_bits(a) & ~n)))
        return a;
    if ((n & (n - 1)) == 0 && (op == IR_MUL || op == IR_DIV || op == IR_MOD)) {
        value->op = op == IR_MUL ? IR_SHL : op == IR_DIV ? IR_SHR : IR_AND;
        value->args.items[1] = ir_const(fn, op == IR_MOD ? (int64_t)(n - 1) : __builtin_ctzll(n));
    }
    return NULL;
}

static ir_ref fold_arithmetic(struct ir_function *fn, ir_ref value) {
    enum ir_op op = value->op;
    ir_ref *args = value->args.items, first = args[0];
    if (args[0]->op == IR_CONST && args[1]->op == IR_CONST)
        return ir_const(fn, (int64_t)ir_evaluate(op, args[0]->imm, args[1]->imm));
    bool commutes = op == IR_ADD || op == IR_MUL || (op >= IR_AND && op <= IR_XOR);
    if (commutes && first->op == IR_CONST) {
        args[0] = args[1];
        args[1] = first;
    }
    return args[1]->op == IR_CONST ? fold_with_constant(fn, value, args[0], args[1]->imm) : NULL;
}

/* Makes a test of a comparison's result that comparison. Returns the outcome if known, or -1. */
static int fold_condition(ir_ref test) {
    ir_ref *args = test->args.items;
    if (args[0]->op == IR_COMPARE && ir_is_const(args[1], 0) && test->cond <= IR_NE) {
        const struct ir_value *inner = args[0];
        test->cond = test->cond == IR_NE ? inner->cond : ir_negate(inner->cond);
        args[0] = inner->args.items[0];
        args[1] = inner->args.items[1];
    }
    if (args[0]->op == IR_CONST && args[1]->op == IR_CONST)
        return ir_holds(test->cond, args[0]->imm, args[1]->imm);
    return args[0] == args[1] ? ir_holds(test->cond, 0, 0) : -1;
}

static ir_ref fold_phi(const struct ir_value *phi) {
    ir_ref first = phi->args.items[0];
    vec_each (arg, &phi->args)
        if (*arg != first && !(first->op == IR_CONST && ir_is_const(*arg, first->imm)))
            return NULL;
    return first;
}

static void fold_branch(ir_ref branch) {
    int outcome = fold_condition(branch);
    if (outcome < 0)
        return;
    branch->op = IR_JUMP;
    branch->args.len = 0;
    branch->targets[0] = branch->targets[!outcome];
    branch->targets[1] = NULL;
}

/* Returns something simpler that stands for the value, or NULL. May rewrite it in place. */
static ir_ref fold_value(struct ir_function *fn, ir_ref value) {
    if (value->op >= IR_ADD && value->op <= IR_SAR)
        return fold_arithmetic(fn, value);
    if (value->op == IR_PHI)
        return fold_phi(value);
    if (value->op == IR_BRANCH)
        fold_branch(value);
    int outcome = value->op == IR_COMPARE ? fold_condition(value) : -1;
    return outcome < 0 ? NULL : ir_const(fn, outcome);
}

static bool is_taken(const struct ir_edge *edge, const struct ir_block *to) {
    const struct ir_value *last = edge->from->values.len ? vec_last(&edge->from->values) : NULL;
    return last && (last->targets[0] == to || last->targets[1] == to);
}

static void drop_untaken_edges(struct ir_block *block) {
    size_t kept = 0, phis = 0;
    while (phis < block->values.len && block->values.items[phis]->op == IR_PHI)
        phis++;
    for (size_t i = 0; i < block->edges.len; i++) {
        if (!is_taken(&block->edges.items[i], block))
            continue;
        for (ir_ref *phi = block->values.items; phi < block->values.items + phis; phi++)
            (*phi)->args.items[kept] = (*phi)->args.items[i];
        block->edges.items[kept++] = block->edges.items[i];
    }
    block->edges.len = kept;
    for (size_t i = 0; i < phis; i++)
        block->values.items[i]->args.len = kept;
}

static void fold_block(struct ir_function *fn, struct ir_block *block) {
    size_t kept = 0;
    for (size_t i = 0; i < block->values.len; i++) {
        ir_ref value = block->values.items[i];
        ir_follow_replacements(value);
        if (!value->replacement)
            value->replacement = fold_value(fn, value);
        if (!value->replacement)
            block->values.items[kept++] = value;
    }
    block->values.len = kept;
}

void ir_fold(struct ir_function *fn) {
    size_t kept = 0;
    for (size_t i = 0; i < fn->blocks.len; i++) {
        struct ir_block *block = fn->blocks.items[i];
        drop_untaken_edges(block);
        if (i > 0 && !block->edges.len) {
            block->values.len = 0;
            continue;
        }
        fold_block(fn, block);
        fn->blocks.items[kept++] = block;
        block->id = kept;
    }
    fn->blocks.len = kept;
}
