/* Random programs: a tree of the test's own, its text as a script, and what it must print.
 * Nothing here uses the compiler's code, so that the two cannot share a fault. */
#pragma once

#include "base/strbuf.h"
#include "base/vec.h"

/* An integer is 64 bits here. Its width never shows unless a cast or `let` fixes it, so its type
 * is only its sign. The first four kinds are in order: where two meet, the later one wins. */
enum shape_kind {
    BOOLEAN,
    EITHER_SIGN, /* a literal that is not negative, and what is computed from those alone */
    UNSIGNED,
    SIGNED,
    STRING,
    TUPLE,
    RECORD, /* its fields are a, b, c */
};

enum { MAX_FIELDS = 3, INPUT_COUNT = 6 };

struct shape {
    enum shape_kind kind;
    size_t count;
    const struct shape *fields[MAX_FIELDS];
};

struct datum {
    uint64_t number;
    const char *text;           /* NULL is empty */
    const struct datum *fields; /* NULL is all zeros */
};

enum holding { PLAIN, COUNT, SUM, LEAST, GREATEST, AVERAGE, STATS };

struct element {
    struct datum key, value;
    uint64_t count;
};

/* A variable or a map, with its contents while the program is evaluated. */
struct store {
    const struct shape *shape, *key; /* the key is NULL unless it is a map with keys */
    enum holding holding;
    int bits; /* of a variable whose type is stated, or 0 */
    bool is_map, is_read_only;
    const char *name;
    struct datum value;
    VEC(struct element) elements;
};

/* Beside each are its kids. A key is left out if there is none. */
enum form {
    CONSTANT,    /* also an input, which only the evaluator knows to be constant */
    READ,        /* key */
    UNARY,       /* operand */
    BINARY,      /* left, right */
    CAST,        /* operand */
    CHOICE,      /* condition, then, else; as a statement it may lack the else */
    OR_ELSE,     /* first, second */
    COMPOUND,    /* the fields, as they are written */
    FIELD,       /* operand */
    STRING_CALL, /* the arguments */
    SEQUENCE,    /* the statements; its value is the last one's. Also a macro's call. */
    ASSIGN,      /* value, key */
    UPDATE,      /* operand, key; its value is the new one, or if `is_reversed` the old */
    HAS_KEY,     /* key */
    DELETE,      /* key */
    LENGTH,
    CLEAR,
    PRINT_MAP,
    PRINT,     /* value */
    WHILE,     /* condition, body */
    FOR_RANGE, /* start, end, body. Also unroll, with no store. */
    FOR_MAP,   /* a READ that names the map, body */
    BREAK,
    CONTINUE,
    RETURN,
};

struct term {
    enum form form;
    const struct shape *shape;
    VEC(struct term *) kids;
    const char *op; /* an operator, or a function's name */
    struct store *store;
    struct datum constant;
    int number; /* a cast's bits, or a field's index */
    bool is_reversed;

    const char *text;
    int precedence;       /* of its text */
    bool may_be_constant; /* the compiler might fold it */
    bool is_literal;      /* it folds to a literal, whose type follows from its value */
};

/* Where the program runs. The code is generated differently for each. */
enum place { IN_BEGIN, IN_TRACEPOINT, IN_UPROBE, PLACE_COUNT };

struct program {
    struct term *body;
    VEC(struct store *) maps;
    struct strbuf script; /* the caller frees it */
};

/* What the script's @in holds, and the arguments of the probed function. */
extern const uint64_t random_inputs[INPUT_COUNT];

struct program generate_program(struct arena *arena, uint64_t seed, enum place place);

/* Runs a program once, and appends the lines that it prints, those of its maps included. */
void evaluate_program(struct arena *arena, const struct program *program, string_vec *lines);
/* The value of arithmetic on literals. */
uint64_t evaluate_literal(const struct term *term);
/* The kind of `left op right`, where `op` is neither a comparison nor logical. */
enum shape_kind arithmetic_kind(const char *op, enum shape_kind left, enum shape_kind right);
