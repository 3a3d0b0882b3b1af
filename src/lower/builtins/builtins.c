#include "lower/builtins/builtins.h"

const struct builtin *const builtin_rows[] = {
    task_builtins,
    probe_builtins,
    output_builtins,
    map_builtins,
    aggregate_builtins,
    string_builtins,
    name_builtins,
    stack_builtins,
    compile_time_builtins,
    kernel_builtins,
    NULL,
};

size_t word_argument(struct checker *k, const struct node *argument, const char *const *words) {
    const char *choices = "choose from:";
    for (size_t i = 0; words[i]; i++) {
        if (node_is_word(argument) && streq(argument->name, words[i]))
            return i;
        choices = arena_printf(k->arena, "%s%s %s", choices, i ? "," : "", words[i]);
    }
    refuse(k, argument, choices, "This is not one of the words that are allowed here");
}

bool is_bare_map(const struct node *node) {
    return node->kind == NODE_MAP && !node->kids.len;
}

struct value string_from_table(struct lowerer *l, const struct type *type,
                               const string_vec *strings, const char *otherwise, ir_ref number) {
    uint64_t stride = type_stored_size(type);
    char *table = arena_alloc(l->fn->arena, (strings->len + 1) * stride);
    for (size_t i = 0; i <= strings->len; i++)
        strncpy(table + i * stride,
                i < strings->len && strings->items[i] ? strings->items[i] : otherwise,
                type->size - 1);
    ir_ref start = constant_place(l, table, (strings->len + 1) * stride).base;
    return local_value(type,
                       (struct ir_place){ir_index(l->fn, start, number, strings->len, stride)});
}

struct value addressed_by(struct lowerer *l, struct value value) {
    if (!type_is_scalar(value.type))
        return as_foreign(l, value);
    enum address_space space =
        value.type->space == SPACE_CONTEXT ? SPACE_KERNEL : value.type->space;
    return (struct value){value.type, VALUE_FOREIGN, scalar_of(l, value), .space = space};
}

struct value lower_nothing(struct lowerer *l, const struct node *call) {
    (void)l, (void)call;
    return no_value();
}
