/* The description of a builtin word or function. The rows themselves are in lower/builtins/. */
#pragma once

#include "lang/ast.h"

struct checker;
struct lowerer;
struct value;

/* What a piece of script needs or does. A node has the bits of all below it. */
enum uses {
    USES_TASK = 1 << 0,      /* whichever task or CPU it runs on */
    USES_REGISTERS = 1 << 1, /* the state that the event interrupted */
    USES_CONTEXT = 1 << 2,   /* the event's own data */
    USES_KSTACK = 1 << 3,
    USES_USER_NAMES = 1 << 4, /* addresses that will be named in a process */
    USES_UNWINDER = 1 << 5,
    USES_OUTPUT = 1 << 6,      /* sends a record */
    USES_MAP_COMMAND = 1 << 7, /* print, clear or zero of a whole map */
    USES_LOOP = 1 << 8,
    USES_ASSIGNMENT = 1 << 9,
    USES_LEAVE = 1 << 10, /* may end the firing */
    USES_BREAK = 1 << 11,
    USES_OVERRIDE = 1 << 12,
    USES_VERIFIED = 1 << 13, /* a pointer whose type the verifier has to know */
    USES_TRACE_BUFFER = 1 << 14,
};

enum builtin_flags {
    BUILTIN_WORD = 1,      /* may be written without parentheses */
    BUILTIN_UNSAFE = 2,    /* only under --unsafe */
    BUILTIN_NUMBERED = 4,  /* its name is followed by a number, which goes to the node's `index` */
    BUILTIN_DISCARDED = 8, /* its value is often left unused */
};

struct builtin {
    const char *name;
    /* A letter for each argument. Those after `|` are optional, and `*` repeats the last.
     *   i  an integer     I  an integer constant    a  an address: an integer or a pointer
     *   s  a string       S  a string constant      v  any value
     *   r  raw: left to `check`, as for a type, a mode or a whole map */
    const char *signature;
    const struct type *result; /* if it has no `check` */
    /* Returns the call's type, or NULL if that is not known yet. May make the node a constant. */
    const struct type *(*check)(struct checker *k, struct node *call);
    struct value (*lower)(struct lowerer *l, const struct node *call);
    unsigned flags, uses;
    unsigned providers; /* where it is allowed; 0 for everywhere */
    const char *macro;  /* or else it is written in the language: a definition, less `macro` */
};

/* Tables of rows, each ending at {0}. The list ends at NULL. */
typedef const struct builtin *const *builtin_tables;
