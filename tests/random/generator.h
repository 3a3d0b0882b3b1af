/* What the files of the generator share. Each term gets its text as it is made. */
#pragma once

#include "random/tree.h"

/* How tightly a text binds. The binary operators lie between the first two. */
enum { CONDITIONAL = 0, PREFIX = 11, PRIMARY = 12 };

/* A name that can be used here. Inside a macro it is a parameter's, and not the store's own. */
struct binding {
    const char *name;
    struct store *store;
    struct term *argument; /* in place of a store, for a macro's plain parameter */
};

struct context {
    VEC(struct binding) scope;
    int depth;   /* how much further expressions may nest */
    int nesting; /* and statements */
    int loops;   /* and loops */
    bool may_break, may_return;
    bool is_pure; /* nothing may be changed or printed */
};

struct generator {
    struct arena *arena;
    struct program *program;
    uint64_t seed, state;
    enum place place;
    int name_count;
    int fuel; /* when it runs out, only leaves are made */
    struct context here;
};

struct binary_operator {
    char text[3];
    int precedence;
};

/* The arithmetic ones come first, and != follows ==. */
enum { ARITHMETIC_COUNT = 10, FIRST_EQUALITY = 14, OPERATOR_COUNT = 18 };
extern const struct binary_operator binary_operators[OPERATOR_COUNT];
extern const struct shape plain_shapes[STRING + 1];

/* A number from 0 to n - 1. C leaves the order of arguments open, so to keep a seed's program the
 * same under every compiler, no call may have two arguments that both draw. */
uint64_t draw(struct generator *g, uint64_t n);
#define TEXT(g, ...) arena_printf((g)->arena, __VA_ARGS__)
const char *fresh_name(struct generator *g, const char *prefix);

/* Makes a term of the kids up to the first NULL. Its text binds as PRIMARY. */
struct term *term_new(struct generator *g, enum form form, const struct shape *shape,
                      const char *text, struct term *const *kids);
#define KIDS(...) ((struct term *const[]){__VA_ARGS__, NULL})
#define NO_KIDS KIDS(NULL)
/* The text, in parentheses if it binds less tightly than that. */
const char *operand_text(struct generator *g, const struct term *term, int precedence);

struct term *constant_term(struct generator *g, enum shape_kind kind, const char *text,
                           struct datum value);
struct term *random_cast(struct generator *g, struct term *operand);
struct term *unary_term(struct generator *g, const char *op, struct term *operand);
struct term *field_term(struct generator *g, struct term *whole, size_t index);
struct term *literal_term(struct generator *g, uint64_t value);
struct term *cast_term(struct generator *g, struct term *operand, enum shape_kind kind, int bits);
struct term *binary_term(struct generator *g, const char *op, struct term *left,
                         struct term *right);
struct term *read_term(struct generator *g, struct binding from, struct term *key);

const struct shape *random_shape(struct generator *g, int depth);
/* An expression that can be stored with `wanted` without changing the sign of any part. */
struct term *random_expression(struct generator *g, const struct shape *wanted);
struct term *random_integer(struct generator *g);
/* The same for a place that has its type already, so that a record's fields may be reordered. */
struct term *random_for_store(struct generator *g, const struct shape *wanted);
/* NULL for what has no keys. */
struct term *random_key(struct generator *g, const struct store *store);
/* `name` or `name[key]` */
const char *element_text(struct generator *g, const char *name, const struct term *key);
/* One of those in scope that passes the test; its name is NULL if there is none. */
struct binding random_binding(struct generator *g, bool (*test)(const struct store *store));

/* `op=`, or ++ or -- if `is_step`; NULL if there is nothing to change. */
struct term *random_update(struct generator *g, bool is_step);
/* delete(), or NULL if there is no map. */
struct term *random_delete(struct generator *g);
/* Statements in braces, followed by a value unless `wanted` is NULL. */
struct term *random_block(struct generator *g, const struct shape *wanted);
struct term *random_macro_call(struct generator *g, const struct shape *wanted);
