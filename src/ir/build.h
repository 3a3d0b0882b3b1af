/* Builds IR, one value after another, at the end of the current block. */
#pragma once

#include "ir/ir.h"

struct ir_function *ir_function_new(struct arena *arena);

/* A block takes its place in the order when it begins, after all the jumps to it. */
struct ir_block *ir_block_new(struct ir_function *fn);
/* Makes `block` current. The previous block falls into it, if it has not ended. */
void ir_begin(struct ir_function *fn, struct ir_block *block);
/* These end the current block. Code that follows before ir_begin is unreachable, and allowed. */
void ir_jump(struct ir_function *fn, struct ir_block *target);
void ir_branch(struct ir_function *fn, enum ir_cond cond, ir_ref a, ir_ref b,
               struct ir_block *if_true, struct ir_block *if_false);
void ir_return(struct ir_function *fn, ir_ref value);
/* Jumps if the condition holds, and otherwise goes on. */
void ir_jump_if(struct ir_function *fn, enum ir_cond cond, ir_ref a, int64_t b,
                struct ir_block *target);
/* Starts code that runs only if the condition holds. End it with ir_begin of the result. */
struct ir_block *ir_when(struct ir_function *fn, enum ir_cond cond, ir_ref a, int64_t b);

/* Variables become phis where paths meet. They are made and dropped like a stack. */
size_t ir_variable_new(struct ir_function *fn, ir_ref initial);
void ir_set(struct ir_function *fn, size_t variable, ir_ref value);
ir_ref ir_get(const struct ir_function *fn, size_t variable);
/* Drops a variable and all that were made after it, and returns its last value. */
ir_ref ir_variable_end(struct ir_function *fn, size_t variable);

ir_ref ir_const(struct ir_function *fn, int64_t n);
ir_ref ir_floating(struct ir_function *fn, enum ir_op op, int64_t imm, int32_t offset);
/* Appends any operation; `args` ends at NULL. The caller sets the other fields. */
ir_ref ir_append(struct ir_function *fn, enum ir_op op, const ir_ref *args);
#define IR_ARGS(...) ((const ir_ref[]){__VA_ARGS__, NULL})

ir_ref ir_param(struct ir_function *fn, int number);
ir_ref ir_binary(struct ir_function *fn, enum ir_op op, ir_ref a, ir_ref b);
ir_ref ir_binary_imm(struct ir_function *fn, enum ir_op op, ir_ref a, int64_t b);
ir_ref ir_compare(struct ir_function *fn, enum ir_cond cond, ir_ref a, ir_ref b);
/* `cond(a, b) ? if_true : if_false` */
ir_ref ir_select(struct ir_function *fn, enum ir_cond cond, ir_ref a, ir_ref b, ir_ref if_true,
                 ir_ref if_false);
/* Keeps the low `bits`, and extends them to 64. */
ir_ref ir_extend(struct ir_function *fn, ir_ref value, unsigned bits, bool is_signed);
ir_ref ir_swap(struct ir_function *fn, ir_ref value, unsigned size);
ir_ref ir_number(struct ir_function *fn, ir_ref pointer);
ir_ref ir_index(struct ir_function *fn, ir_ref base, ir_ref index, uint32_t last, uint32_t stride);

/* A place in memory that the verifier knows. */
struct ir_place {
    ir_ref base;
    int32_t offset;
};

static inline struct ir_place ir_place_at(struct ir_place place, size_t offset) {
    return (struct ir_place){place.base, place.offset + (int32_t)offset};
}

ir_ref ir_address(struct ir_function *fn, struct ir_place place);
ir_ref ir_load(struct ir_function *fn, struct ir_place place, unsigned size);
void ir_store(struct ir_function *fn, struct ir_place place, unsigned size, ir_ref value);
/* IR_ATOMIC_ADD, IR_FETCH_ADD, IR_EXCHANGE or IR_ATOMIC_MAX on a 64-bit word. */
ir_ref ir_atomic(struct ir_function *fn, enum ir_op op, struct ir_place place, ir_ref value);
ir_ref ir_compare_exchange(struct ir_function *fn, struct ir_place place, ir_ref expected,
                           ir_ref value);

ir_ref ir_call(struct ir_function *fn, int helper, const ir_ref *args);
/* Calls a helper that takes nothing and gives the same throughout a firing. */
ir_ref ir_call_stable(struct ir_function *fn, int helper);
/* Has argument `number` (from 1) of a call cut to `limit`, unsigned, where the verifier sees it. */
ir_ref ir_bound(ir_ref call, int number, uint32_t limit);
