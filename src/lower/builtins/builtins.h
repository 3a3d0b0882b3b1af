/* What the files of builtins share. A builtin is a row, and a function or two beside it. */
#pragma once

#include "lang/checker.h"
#include "lower/lowerer.h"

enum { LAST_SIGNAL = 64 };

extern const struct builtin task_builtins[], probe_builtins[], output_builtins[], string_builtins[],
    name_builtins[], stack_builtins[], map_builtins[], aggregate_builtins[],
    compile_time_builtins[], kernel_builtins[];

/* The index of an argument that is one of `words`, which end at NULL. Refuses any other. */
size_t word_argument(struct checker *k, const struct node *argument, const char *const *words);
/* Checks a call's format, its first argument, against the rest. Leaves a format_vec in `detail`. */
const struct type *check_formatted(struct checker *k, struct node *call);
/* A string from a table, by a number that is known only at run time; `otherwise` beyond it. */
struct value string_from_table(struct lowerer *l, const struct type *type,
                               const string_vec *strings, const char *otherwise, ir_ref number);
/* The address that an argument stands for: its value, or where it lies if it is no scalar. */
struct value addressed_by(struct lowerer *l, struct value value);
/* Whether an argument is a map without a key. */
bool is_bare_map(const struct node *node);
/* For a builtin that only checks. */
struct value lower_nothing(struct lowerer *l, const struct node *call);
/* Lowers `print(@map, ...)`. */
struct value lower_print_map(struct lowerer *l, const struct node *call);
const struct type *check_print_map(struct checker *k, struct node *call);

static inline const struct type *plain_type(struct checker *k, enum type_kind kind) {
    return type_copy(k->arena, &(struct type){kind});
}

/* The type of a string of max_strlen that is read from traced memory. */
static inline const struct type *traced_string(struct checker *k, enum trust trust) {
    struct type *type = type_string(k->arena, k->settings->max_strlen, trust);
    type->may_be_cut = true;
    return type;
}

static inline struct value helper_value(struct lowerer *l, const struct node *call, int helper) {
    return scalar_value(call->type, ir_call_stable(l->fn, helper));
}
