/* The type checker, as its own files and the builtins see it.
 *
 * A map's type may come from a probe further down, so the whole script is checked in rounds until
 * no type changes. Until then a NULL type means "not known yet". In the last round, which alone
 * warns and takes notes, nothing is unknown. */
#pragma once

#include "lang/script.h"

struct checker {
    struct compiler *compiler;
    struct arena *arena;
    const struct settings *settings;
    const struct tree *tree;
    struct checked_script *script;
    builtin_tables builtins;
    struct hashmap assigned_elsewhere; /* the maps of probes that were left without a point */
    struct hashmap maps, builtin_macros, builtins_by_name;
    struct hashmap note_counts, option_counts; /* how many there were once each was added */
    bool is_last_round, changed;
    bool func_is_symbol; /* since it has met one in a variable, a map or a conditional */

    struct variant *variant;
    const struct function *function; /* if a `fn` is being checked */
    unsigned uses;                   /* by the node that is being checked */
    int depth, loop_depth, repeat_depth, macro_depth;
    bool is_unevaluated; /* inside sizeof or the like */
    bool is_dead;        /* under a condition that is known to be false */
};

#define refuse(k, node, hint, ...) compile_error((k)->compiler, (node)->span, hint, __VA_ARGS__)
#define warn(k, node, hint, ...)                                                                   \
    ((k)->is_last_round ? compile_warning((k)->compiler, (node)->span, hint, __VA_ARGS__) : (void)0)

/* Checks a node whose value is not used. */
void check_statement(struct checker *k, struct node *node);
/* Checks a node that may be void, or an aggregation. */
const struct type *check_any(struct checker *k, struct node *node);
const struct type *check_value(struct checker *k, struct node *node);
/* A value that is an integer, a bool or a pointer. */
const struct type *check_condition(struct checker *k, struct node *node);
/* The type that a node names, or else that of the expression, which is not evaluated. */
const struct type *check_type_or_value(struct checker *k, struct node *node);
/* Refuses a checked node unless it fits a letter of a builtin's signature. */
void require(struct checker *k, const struct node *node, char letter, const char *what);
/* Refuses a struct that is only declared. */
void require_defined(struct checker *k, const struct node *node, const struct type *type);
/* Refuses or warns, as the setting for an unstable feature says. */
void check_unstable(struct checker *k, const struct node *node, uint64_t setting, const char *name);

/* These make a node a constant, and return its type. */
const struct type *make_constant(struct node *node, const struct type *type, uint64_t value);
const struct type *make_literal(struct checker *k, struct node *node, uint64_t value,
                                bool is_negative);
const struct type *make_text(struct checker *k, struct node *node, const char *text, size_t length);
/* The text of positional parameter `number`; NULL, with a warning, if it was not given. */
const char *parameter_text(struct checker *k, const struct node *node);
/* The number by which a value can refer to a text. */
size_t note_number(struct checker *k, const char *text);

/* Looks up the map of a NODE_MAP, and notes how it is used. Its key, if any, is not checked. */
struct map *use_map(struct checker *k, struct node *node, enum map_access access);
/* Checks a key, which is NULL for a keyless use, against the map's other uses. */
void check_key(struct checker *k, const struct node *use, struct map *map, struct node *key);
/* The type that reading an element gives. */
const struct type *map_element_type(struct checker *k, const struct node *use,
                                    const struct map *map);
/* Joins a type into a variable's or a map's. False if they do not go together. */
bool widen(struct checker *k, const struct node *where, const struct type **slot,
           const struct type *type);

/* The current point, with its arguments described. */
const struct point *described_point(struct checker *k, const struct node *node);
const struct type *argument_type(struct checker *k, const struct node *node,
                                 const struct argument *argument);
/* A pointer to a struct of the kernel's. */
struct type *kernel_struct_pointer(struct checker *k, const struct node *node, const char *name);
/* A member of a struct, with the nearest names if there is none. */
struct ctype_member find_member(struct checker *k, const struct node *node, const struct type *type,
                                const char *name);

static inline const char *name_of(const struct checker *k, const struct type *type) {
    return type_name(k->arena, type);
}

/* One function for each kind of node, for the checker's own files. `is_used`: is its value? */
const struct type *check_block(struct checker *k, struct node *node, bool is_used);
const struct type *check_if(struct checker *k, struct node *node, bool is_used);
const struct type *check_call(struct checker *k, struct node *node, bool is_used);
const struct type *check_expansion(struct checker *k, struct node *node, bool is_used);
const struct type *check_step(struct checker *k, struct node *node, bool is_used);
const struct type *check_unary(struct checker *k, struct node *node);
const struct type *check_binary(struct checker *k, struct node *node);
const struct type *check_cast(struct checker *k, struct node *node);
const struct type *check_field(struct checker *k, struct node *node);
const struct type *check_index(struct checker *k, struct node *node);
const struct type *check_variable(struct checker *k, struct node *node);
const struct type *check_map(struct checker *k, struct node *node);
const struct type *check_type(struct checker *k, struct node *node);
void check_assign(struct checker *k, struct node *node);
void check_let(struct checker *k, struct node *node);
void check_loop(struct checker *k, struct node *node);
void check_jump(struct checker *k, struct node *node);

/* The type of `left op right`, for an arithmetic operator. */
const struct type *arithmetic_type(struct checker *k, const struct node *node,
                                   const struct type *left, const struct type *right);
/* Gives its constant, if it is one, to the node that stands for it. */
const struct type *inherit(struct node *node, const struct node *from);
const struct builtin *find_builtin(struct checker *k, const char *name);
/* Whether a node that has not been checked is that builtin, and no definition of the script's. */
bool is_builtin_word(const struct checker *k, const struct node *node, const char *name);
/* Refuses a builtin in a probe or a mode that does not allow it. */
void check_placement(struct checker *k, const struct node *call, const struct builtin *builtin);
void check_map_declarations(struct checker *k);
