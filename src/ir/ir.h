/* The compiler's intermediate form: SSA over 64-bit values.
 *
 * Control only ever flows forward, and blocks are kept in that order. A script's loops are
 * callbacks that the kernel calls, so no pass needs to iterate, and a value is live exactly from
 * its definition to its last use. */
#pragma once

#include "base/strbuf.h"
#include "base/vec.h"

enum ir_op {
    /* Known at load time. They belong to no block, and are made afresh wherever they are used. */
    IR_CONST,    /* imm */
    IR_FRAME,    /* the address of the stack at `offset` */
    IR_MAP,      /* map number imm */
    IR_MAP_DATA, /* the address of `offset` in the only value of map number imm */
    IR_CALLBACK, /* the function `callee` */

    IR_PARAM, /* parameter number imm */
    IR_PHI,   /* one argument for each predecessor */

    IR_ADD,
    IR_SUB,
    IR_MUL,
    IR_DIV,
    IR_MOD, /* unsigned; x / 0 is 0 and x % 0 is x */
    IR_AND,
    IR_OR,
    IR_XOR,
    IR_SHL,
    IR_SHR,
    IR_SAR,     /* by the count's low six bits */
    IR_COMPARE, /* 1 if `cond` holds, else 0 */
    IR_SWAP,    /* the low `size` bytes, reversed */
    IR_NUMBER,  /* a pointer that the verifier tracks, as a plain number */
    IR_INDEX,   /* a + min(b, limit) * imm, in a form whose bounds the verifier sees */

    /* Memory at the first argument plus `offset`. */
    IR_LOAD,
    IR_STORE,
    IR_ATOMIC_ADD, /* has no result, and orders nothing */
    IR_FETCH_ADD,  /* these three give the old value, and are full barriers */
    IR_EXCHANGE,
    IR_COMPARE_EXCHANGE, /* (address, expected, new) */
    IR_ATOMIC_MAX,       /* unsigned; gives 0 if contention made it give up */

    IR_CALL,  /* helper number imm */
    IR_READ,  /* (to, size, from): the user or the kernel helper, by the address. imm: a string? */
    IR_FETCH, /* (map, key address, key words...): the value's word at `offset`, or 0 */
    IR_CLAIM, /* (map, 16 stack bytes): a free slot, or 0. imm: slots per CPU; limit: all slots */

    IR_JUMP,
    IR_BRANCH,
    IR_RETURN,
};

enum ir_cond { IR_EQ, IR_NE, IR_LT, IR_GE, IR_GT, IR_LE, IR_SLT, IR_SGE, IR_SGT, IR_SLE };

struct ir_value {
    enum ir_op op;
    enum ir_cond cond;
    uint8_t size;       /* in bytes, of a load, store or swap */
    uint8_t bounded;    /* of a call: the argument, from 1, that is cut to `limit`; or 0 */
    bool is_never_zero; /* and the verifier is shown that it is not 0 */
    bool stable;        /* a load, call or fetch that gives the same each time in one firing */
    bool live;          /* for the passes */
    uint32_t id;        /* from 1, within the function */
    int32_t offset;
    uint32_t limit; /* of a fetch: how many writes to its map came before */
    int64_t imm;
    VEC(struct ir_value *) args;
    struct ir_function *callee;
    struct ir_block *block;
    struct ir_block *targets[2]; /* of a branch: if true, if false */
    struct ir_value *replacement;
    const void *origin; /* the front end's mark, which the instructions keep */
};

struct ir_edge {
    struct ir_block *from;
    struct ir_value **variables; /* their values on leaving `from` */
    size_t variable_count;
};

struct ir_block {
    uint32_t id;                   /* its place in the order, from 1 */
    VEC(struct ir_value *) values; /* phis first; a jump, branch or return last */
    VEC(struct ir_edge) edges;     /* incoming */
};

struct ir_function {
    struct arena *arena;
    VEC(struct ir_block *) blocks;
    uint32_t value_count;
    uint32_t frame_size; /* the bytes of stack that IR_FRAME may address */

    /* The state of building. */
    struct ir_block *current;
    VEC(struct ir_value *) variables;
    const void *origin;
};

typedef struct ir_value *ir_ref;

static inline bool ir_is_floating(const struct ir_value *value) {
    return value->op <= IR_CALLBACK;
}

static inline bool ir_is_const(const struct ir_value *value, int64_t n) {
    return value->op == IR_CONST && value->imm == n;
}

/* Whether it overwrites the registers that a call does. */
static inline bool ir_is_call(const struct ir_value *value) {
    return value->op >= IR_ATOMIC_MAX && value->op <= IR_CLAIM;
}

static inline enum ir_cond ir_negate(enum ir_cond cond) {
    return cond ^ 1;
}

/* Which of the arguments of the phis in `to` comes from `from`. */
static inline size_t ir_edge_number(const struct ir_block *from, const struct ir_block *to) {
    size_t edge = 0;
    while (to->edges.items[edge].from != from)
        edge++;
    return edge;
}

/* What the machine computes for IR_ADD to IR_SAR, and for a condition. */
uint64_t ir_evaluate(enum ir_op op, uint64_t a, uint64_t b);
bool ir_holds(enum ir_cond cond, uint64_t a, uint64_t b);

void ir_dump(const struct ir_function *fn, struct strbuf *out);
