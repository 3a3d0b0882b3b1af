/* What the operators are in the IR, so that folding and running cannot disagree. */
#pragma once

#include "ir/ir.h"
#include "lang/ast.h"

/* For OP_MUL to OP_BIT_OR. */
static inline enum ir_op operator_instruction(enum operator op) {
    static const uint8_t ops[] = {IR_MUL, IR_DIV, IR_MOD, IR_ADD, IR_SUB,
                                  IR_SHL, IR_SHR, IR_AND, IR_XOR, IR_OR};
    return ops[op - OP_MUL];
}

/* For OP_LT to OP_NE. */
static inline enum ir_cond operator_condition(enum operator op, bool is_signed) {
    static const uint8_t conditions[2][6] = {{IR_LT, IR_LE, IR_GT, IR_GE, IR_EQ, IR_NE},
                                             {IR_SLT, IR_SLE, IR_SGT, IR_SGE, IR_EQ, IR_NE}};
    return conditions[is_signed][op - OP_LT];
}

/* Whether it is signed in earnest, and not only for want of a reason to be unsigned. */
static inline bool may_be_negative(const struct type *type) {
    return type->is_signed && !type->unsigned_size;
}

static inline bool is_unsigned(const struct type *type) {
    return !type->is_signed && type->kind != TYPE_BOOL;
}

/* For every operator but subtraction, whose result is always signed. */
static inline bool arithmetic_is_signed(const struct type *left, const struct type *right) {
    return may_be_negative(left) || may_be_negative(right) ||
           (!is_unsigned(left) && !is_unsigned(right));
}
