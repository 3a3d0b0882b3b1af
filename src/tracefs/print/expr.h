/* The arguments of a `print fmt`: C expressions over a record's fields. */
#pragma once

#include "tracefs/printer.h"

enum expr_kind {
    EXPR_CONSTANT, /* number, and text if it was written as a string */
    EXPR_FIELD,    /* number is the size of an element, if a cast has set that */
    EXPR_ELEMENT,  /* field[a], where an element has `number` bytes */
    EXPR_WIDEN,    /* a, which has `number` bytes, with its sign */
    EXPR_LENGTH,   /* of field */
    EXPR_CHOICE,   /* a ? b : c */
    EXPR_FLAGS,    /* the names of the bits in a, with text between them */
    EXPR_SYMBOLIC,
    EXPR_HEX,     /* b bytes of a, with text between them */
    EXPR_ARRAY,   /* b numbers of c bytes in a */
    EXPR_BITMASK, /* of field */
    EXPR_CPUMASK,
    /* a OPERATOR b; a unary operator has 0 for a */
    EXPR_ADD,
    EXPR_SUB,
    EXPR_MUL,
    EXPR_DIV,
    EXPR_MOD,
    EXPR_AND,
    EXPR_OR,
    EXPR_XOR,
    EXPR_SHL,
    EXPR_SHR,
    EXPR_EQ,
    EXPR_NE,
    EXPR_LT,
    EXPR_LE,
    EXPR_GT,
    EXPR_GE,
    EXPR_BOTH,
    EXPR_EITHER,
    EXPR_NOT,
    EXPR_INVERT,
};

struct value_name {
    uint64_t value;
    const char *name;
};

struct expr {
    enum expr_kind kind;
    uint64_t number;
    const char *text; /* already escaped */
    const struct event_field *field;
    const struct expr *a, *b, *c;
    VEC(struct value_name) names;
};

struct print_fmt {
    const char *format;
    VEC(const struct expr *) arguments;
};

/* Parses the `print fmt` of a format file; false if it holds what we cannot evaluate. */
bool print_fmt_parse(struct arena *arena, const struct event_format *format, unsigned long_size,
                     const char *text, size_t size, struct print_fmt *out);

/* The value of what is neither a field nor a constant. Arithmetic is on unsigned 64-bit numbers, as
 * in trace-cmd and perf. */
uint64_t expr_compute(const struct expr *expr, const struct event_data *data);
/* The same, without a call for the simplest kinds. */
static inline uint64_t expr_number(const struct expr *expr, const struct event_data *data) {
    if (expr->kind == EXPR_FIELD)
        return event_number_at(data, expr->field->offset, expr->field->size);
    return expr->kind == EXPR_CONSTANT ? expr->number : expr_compute(expr, data);
}
/* Carries out one operator. Division by zero gives 0. */
uint64_t expr_apply(enum expr_kind kind, uint64_t a, uint64_t b);
/* The bytes that a pointer argument stands for; empty unless they are in the record. */
struct event_data expr_bytes(const struct expr *expr, const struct event_data *data);
/* Appends what %s shows. */
void expr_print(const struct expr *expr, const struct print_env *env, const struct event_data *data,
                struct strbuf *out);
