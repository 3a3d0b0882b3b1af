/* The syntax tree, and what the checker adds to it. */
#pragma once

#include "lang/compiler.h"
#include "lang/type.h"

/* Beside each kind are its `kids`. One in brackets may be NULL. */
enum node_kind {
    NODE_INTEGER,
    NODE_STRING,
    NODE_PARAMETER,
    NODE_PARAMETER_COUNT,
    NODE_VARIABLE,
    NODE_MAP,      /* the key, if it has one; several are made a tuple */
    NODE_CALL,     /* the arguments. Also a bare word: a builtin, a macro or a constant. */
    NODE_UNARY,    /* operand */
    NODE_BINARY,   /* left, right */
    NODE_STEP,     /* target; `op` is OP_ADD for ++ and OP_SUB for -- */
    NODE_CAST,     /* type, operand */
    NODE_FIELD,    /* operand; `name` is NULL for a tuple's `index` */
    NODE_INDEX,    /* operand, index */
    NODE_TUPLE,    /* the elements */
    NODE_RECORD,   /* the elements, each a NODE_LABEL */
    NODE_LABEL,    /* value */
    NODE_BLOCK,    /* the statements; if `has_value`, the last is the block's value */
    NODE_IF,       /* condition, [then: NULL in `a ?: b`], [else] */
    NODE_COMPTIME, /* operand */
    NODE_ASSIGN,   /* [target: NULL for _], value; `op` is OP_NONE for plain = */
    NODE_LET,      /* variable, [type], [value] */
    NODE_WHILE,    /* condition, body */
    NODE_UNROLL,   /* count, body */
    NODE_FOR,      /* variable, map or start, [end], body */
    NODE_BREAK,
    NODE_CONTINUE,
    NODE_RETURN, /* [value] */
    /* Types. */
    NODE_TYPE_NAME,    /* `index` is the ctype_kind of a tag, or CTYPE_VOID for a plain name */
    NODE_TYPE_POINTER, /* element */
    NODE_TYPE_ARRAY,   /* element, [count] */
    NODE_TYPEOF,       /* a type or an expression */
};

enum operator{
    OP_NONE,
    OP_MUL,
    OP_DIV,
    OP_MOD,
    OP_ADD,
    OP_SUB,
    OP_SHL,
    OP_SHR,
    OP_BIT_AND,
    OP_BIT_XOR,
    OP_BIT_OR,
    OP_LT,
    OP_LE,
    OP_GT,
    OP_GE,
    OP_EQ,
    OP_NE,
    OP_AND,
    OP_OR,
    OP_NEGATE,
    OP_NOT,
    OP_COMPLEMENT,
    OP_DEREFERENCE,
    OP_ADDRESS,
};

struct node {
    enum node_kind kind;
    enum operator op;
    bool has_parentheses; /* of a call */
    bool has_value;       /* of a block */
    bool is_postfix;      /* of a step */
    struct span span;
    const char *name;
    uint64_t index; /* of a tuple's field, or of a parameter */
    VEC(struct node *) kids;

    /* A literal's value, and after checking that of any constant. A string's `number` is its
     * length. */
    bool is_constant;
    bool is_literal; /* an integer constant that takes its type from its value */
    uint64_t number;
    const char *text;

    /* From resolving names and checking. */
    unsigned uses;             /* what it and all below it use: `enum uses` */
    const struct type *type;   /* NULL while it is unknown */
    struct variable *variable; /* the one named; of a block, the first of its own */
    struct map *map;
    const struct builtin *builtin;
    struct node *expansion; /* what a macro call stands for */
    const void *detail;     /* whatever else a builtin's check leaves for its lowering */
};

typedef VEC(struct node *) node_vec;

/* NULL if there is no such kid. */
struct node *kid(const struct node *node, size_t index);

static inline bool node_is_type(const struct node *node) {
    return node->kind >= NODE_TYPE_NAME;
}

/* A word without parentheses, such as `pid`. */
static inline bool node_is_word(const struct node *node) {
    return node->kind == NODE_CALL && !node->has_parentheses;
}

/* Whether a call, once checked, is of that builtin. */
bool node_is_builtin(const struct node *node, const char *name);
/* Looks through macro calls and blocks that hold nothing but a value. */
const struct node *node_unwrap(const struct node *node);

NEVER_NULL struct node *node_new(struct compiler *c, enum node_kind kind, struct span span);
/* Appends a kid, which may be NULL, and returns the parent. */
struct node *node_add(struct compiler *c, struct node *parent, struct node *child);
/* Copies one node, with room for its kids, at `depth` in a tree that is being copied. */
NEVER_NULL struct node *node_copy(struct compiler *c, const struct node *node, int depth);
void node_dump(const struct node *node, int depth, struct arena *arena, struct strbuf *out);

const char *operator_text(enum operator op);

struct macro {
    const char *name;
    node_vec parameters; /* each a NODE_VARIABLE, a NODE_MAP or a word */
    struct node *body;
    struct span span;
    struct macro *next; /* with the same name */
};

/* A `fn`. Each parameter is a NODE_LET. */
struct function {
    const char *name;
    node_vec parameters;
    struct node *result, *body;
    struct span span;
};

struct map_declaration {
    const char *name, *kind;
    uint64_t size;
    struct span span;
};

struct point_text {
    const char *text;
    struct span span;
};

struct probe {
    VEC(struct point_text) points;
    struct node *predicate, *body;
};

/* A whole script, with its imports. */
struct tree {
    VEC(struct probe) probes;
    struct hashmap macros; /* the first of each name */
    VEC(struct function) functions;
    VEC(struct map_declaration) map_declarations;
    size_t import_count, point_count;
    bool has_config;
    bool counts_parameters; /* it uses $#, so it expects some to be missing */
};
