/* printf and the other calls that send a record. */
#include "lower/builtins/builtins.h"

enum { MAX_JOINED = 16, MAX_DEBUG_ARGUMENTS = 3, MAX_PINNED_ARGUMENTS = 12 };

static void check_conversion(struct checker *k, const struct node *call,
                             const struct node *argument, char letter) {
    const struct type *type = argument->type;
    if (letter == 'r' && type->kind != TYPE_BUFFER)
        refuse(k, argument, "buf() makes one", "%s: %%r expects a buffer, not %s", call->name,
               name_of(k, type));
    if (letter != 'r' && letter != 's' && !type_is_scalar(type))
        refuse(k, argument, "%s prints any value", "%s: %%%c expects an integer, not %s",
               call->name, letter, name_of(k, type));
}

const struct type *check_formatted(struct checker *k, struct node *call) {
    struct error err;
    format_vec *format =
        call->detail ? (format_vec *)call->detail : arena_new(k->arena, format_vec);
    if (!call->detail &&
        !format_parse(k->arena, kid(call, 0)->text, strlen(kid(call, 0)->text), format, &err))
        compile_failure(k->compiler, kid(call, 0)->span, &err);
    call->detail = format;
    if (format->len != call->kids.len)
        refuse(k, call, NULL, "%s: %s arguments for the format (%zu supplied, %zu expected)",
               call->name, call->kids.len > format->len ? "too many" : "not enough",
               call->kids.len - 1, format->len - 1);
    for (size_t i = 1; i < call->kids.len; i++) {
        check_conversion(k, call, kid(call, i), format->items[i - 1].letter);
        format->items[i - 1].is_literal = kid(call, i)->is_constant;
    }
    return &type_void;
}

/* For the kernel's own printf: a string goes by its address. */
static ir_ref kernel_format_argument(struct lowerer *l, struct value value,
                                     const struct node *node) {
    if (type_is_scalar(value.type))
        return scalar_of(l, value);
    if (value.type->kind != TYPE_STRING)
        compile_error(l->compiler, node->span, NULL,
                      "The kernel formats this itself, and knows only integers and strings");
    const struct type *terminated = type_string(l->fn->arena, value.type->size + 1, TRUST_NAME);
    return ir_number(l->fn, ir_address(l->fn, place_of(l, value, terminated)));
}

static ir_ref format_address(struct lowerer *l, const struct node *call) {
    return constant_place(l, kid(call, 0)->text, kid(call, 0)->number).base;
}

static void lower_pinned_printf(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    size_t count = call->kids.len - 1;
    if (count > MAX_PINNED_ARGUMENTS)
        compile_error(l->compiler, call->span, NULL,
                      "In a pinned iterator printf takes %d values at most", MAX_PINNED_ARGUMENTS);
    struct ir_place words = temporary(l, 8 * count);
    for (size_t i = 0; i < count; i++)
        ir_store(fn, ir_place_at(words, 8 * i), 8,
                 kernel_format_argument(l, lower_node(l, kid(call, i + 1)), kid(call, i + 1)));
    ir_ref file = iterator_file(l), size = ir_const(fn, (int64_t)kid(call, 0)->number + 1);
    ir_call(fn, BPF_FUNC_seq_printf,
            IR_ARGS(file, format_address(l, call), size, ir_address(fn, words),
                    ir_const(fn, 8 * (int64_t)count)));
}

static struct value lower_formatted(struct lowerer *l, const struct node *call) {
    static const char names[][8] = {"printf", "errorf", "warnf", "cat", "system"};
    enum action_kind kind = ACTION_PRINTF;
    while (!streq(names[kind], call->name))
        kind++;
    if (kind == ACTION_PRINTF && first_point(l)->pin) {
        lower_pinned_printf(l, call);
        return no_value();
    }
    uint32_t action;
    add_action(l, kind, &action)->format = *(const format_vec *)call->detail;
    send_arguments(l, action, call, 1);
    return no_value();
}

static const struct type *check_debugf(struct checker *k, struct node *call) {
    check_formatted(k, call);
    if (call->kids.len > 1 + MAX_DEBUG_ARGUMENTS)
        refuse(k, call, NULL, "debugf takes %d values at most", MAX_DEBUG_ARGUMENTS);
    vec_each (piece, (const format_vec *)call->detail)
        if (piece->letter && !strchr("diuxXpsc", piece->letter))
            refuse(k, kid(call, 0), "it has %d, %u, %x, %p and %s", "debugf has no %%%c",
                   piece->letter);
    return &type_void;
}

static struct value lower_debugf(struct lowerer *l, const struct node *call) {
    struct value values[1 + MAX_DEBUG_ARGUMENTS];
    ir_ref args[3 + MAX_DEBUG_ARGUMENTS] = {format_address(l, call),
                                            ir_const(l->fn, (int64_t)kid(call, 0)->number + 1)};
    lower_operands(l, call, values);
    for (size_t i = 1; i < call->kids.len; i++)
        args[i + 1] = kernel_format_argument(l, values[i], kid(call, i));
    check_helper(l, ir_call(l->fn, BPF_FUNC_trace_printk, args), "trace_printk", REPORT_ALWAYS);
    return no_value();
}

static const struct type *check_print(struct checker *k, struct node *call) {
    if (is_bare_map(kid(call, 0)))
        return check_print_map(k, call);
    if (call->kids.len > 1)
        refuse(k, kid(call, 1), NULL, "Only a whole map is printed with a top and a divisor");
    check_value(k, kid(call, 0));
    return &type_void;
}

static struct value lower_print(struct lowerer *l, const struct node *call) {
    if (is_bare_map(kid(call, 0)))
        return lower_print_map(l, call);
    uint32_t action;
    add_action(l, ACTION_PRINT, &action);
    send_arguments(l, action, call, 0);
    return no_value();
}

static struct value lower_time(struct lowerer *l, const struct node *call) {
    uint32_t action;
    add_action(l, ACTION_TIME, &action)->text = call->kids.len ? kid(call, 0)->text : "%H:%M:%S\n";
    send_arguments(l, action, call, call->kids.len);
    return no_value();
}

static const struct type *check_join(struct checker *k, struct node *call) {
    const struct type *type = kid(call, 0)->type;
    if (type->kind != TYPE_ARRAY)
        require(k, kid(call, 0), 'a', "Argument 1 of join()");
    return &type_void;
}

static struct value lower_join(struct lowerer *l, const struct node *call) {
    static const struct type string = {TYPE_STRING, JOINED_SIZE};
    struct ir_function *fn = l->fn;
    struct value list = lower_node(l, kid(call, 0));
    ir_ref address = type_is_scalar(list.type) ? scalar_of(l, list) : as_foreign(l, list).scalar;
    uint32_t action, most = 8;
    add_action(l, ACTION_JOIN, &action)->text = call->kids.len > 1 ? kid(call, 1)->text : " ";
    struct ir_place record = scratch_temporary(l, 8 + MAX_JOINED * (JOINED_SIZE + 1));
    struct ir_block *end = ir_block_new(fn);
    ir_store(fn, record, 8, ir_const(fn, 8));
    for (int i = 0;; i++, most += JOINED_SIZE + 1) {
        ir_ref element =
            read_number(l, ir_binary_imm(fn, IR_ADD, address, 8 * (int64_t)i), SPACE_ANY, 8);
        ir_jump_if(fn, IR_EQ, element, 0, end);
        if (i == MAX_JOINED)
            break;
        append_string(l, foreign_value(l, &string, element, SPACE_ANY), record, record, most);
    }
    fault(l, "join() shows the first 16 strings, and there were more.", NULL, NULL, NULL);
    ir_begin(fn, end);
    send_record(l, action, record, ir_load(fn, record, 8), most);
    return no_value();
}

/* The first code that is not 0 is the status. exit() turns the probes off itself, so no event
 * follows it. */
static struct value lower_exit(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    ir_ref code = call->kids.len ? lower_scalar(l, kid(call, 0)) : NULL;
    if (code) {
        struct ir_block *decided = ir_when(fn, IR_EQ, ir_load(fn, CONTROL(l, exit_code), 8), 0);
        ir_store(fn, CONTROL(l, exit_code), 8, code);
        ir_begin(fn, decided);
    }
    ir_store(fn, CONTROL(l, is_on), 8, ir_const(fn, 0));
    ir_store(fn, CONTROL(l, exit_requested), 8, ir_const(fn, 1));
    if (l->program->kind != PROGRAM_DRIVEN) {
        uint32_t action;
        add_action(l, ACTION_EXIT, &action);
        send_word(l, action, ir_const(fn, 0));
    }
    leave(l);
    return no_value();
}

static struct value lower_unwatch(struct lowerer *l, const struct node *call) {
    uint32_t action;
    ir_ref address = lower_scalar(l, kid(call, 0));
    add_action(l, ACTION_UNWATCH, &action);
    send_word(l, action, address);
    return no_value();
}

// clang-format off
const struct builtin output_builtins[] = {
    {"printf", "S|v*", NULL, check_formatted, lower_formatted, 0, USES_OUTPUT},
    {"errorf", "S|v*", NULL, check_formatted, lower_formatted, 0, USES_OUTPUT},
    {"warnf", "S|v*", NULL, check_formatted, lower_formatted, 0, USES_OUTPUT},
    {"cat", "S|v*", NULL, check_formatted, lower_formatted, 0, USES_OUTPUT},
    {"system", "S|v*", NULL, check_formatted, lower_formatted, BUILTIN_UNSAFE, USES_OUTPUT},
    {"debugf", "S|v*", NULL, check_debugf, lower_debugf, 0, USES_TRACE_BUFFER},
    {"print", "r|II", NULL, check_print, lower_print, 0, USES_OUTPUT},
    {"time", "|S", &type_void, NULL, lower_time, 0, USES_OUTPUT},
    {"join", "v|S", NULL, check_join, lower_join, 0, USES_OUTPUT},
    {"exit", "|i", &type_void, NULL, lower_exit, 0, USES_LEAVE},
    {"unwatch", "a", &type_void, NULL, lower_unwatch, 0, USES_OUTPUT},
    {"assert", .macro =
        "assert(condition, message) {"
        "  if !condition { errorf(\"assert failed: %s\", message); exit(1); }"
        "}"},
    {0},
};
// clang-format on
