/* The probe that fired, and its arguments. */
#include "lower/builtins/builtins.h"

#include "arch/registers.h"
#include "base/text.h"

enum { MAX_RAW_ARGUMENTS = 12 };

static const struct type *check_arg(struct checker *k, struct node *call) {
    enum provider provider = k->variant->provider;
    const struct point *point = &k->variant->points.items[0];
    size_t count = provider == PROVIDER_USDT            ? point->arguments.len
                   : provider == PROVIDER_RAWTRACEPOINT ? MAX_RAW_ARGUMENTS
                                                        : (size_t)arch_calls.argument_count;
    if (call->index >= count)
        refuse(k, call,
               provider == PROVIDER_USDT ? NULL : "sarg0 and so on are the arguments on the stack",
               "There is no %s here: %s has %zu arguments at most", call->name, point->name, count);
    if (provider == PROVIDER_USDT && point->arguments.items[call->index].where == ARGUMENT_MISSING)
        refuse(k, call, NULL, "%s of %s is in %s, which a probe cannot read", call->name,
               point->name, point->arguments.items[call->index].declaration);
    return &type_uint64;
}

static struct value lower_arg(struct lowerer *l, const struct node *call) {
    enum provider provider = l->program->variant->provider;
    if (provider == PROVIDER_USDT)
        return lower_argument(l, &first_point(l)->arguments.items[call->index], call->type);
    struct argument slot = {.offset = provider == PROVIDER_RAWTRACEPOINT
                                          ? 8 * (int64_t)call->index
                                          : arch_calls.arguments[call->index],
                            .size = 8};
    return lower_argument(l, &slot, call->type);
}

static struct value lower_sarg(struct lowerer *l, const struct node *call) {
    ir_ref address = ir_binary_imm(l->fn, IR_ADD, context_word(l, arch_calls.sp),
                                   arch_calls.first_stack_argument + 8 * (int64_t)call->index);
    return foreign_value(l, call->type, address, SPACE_ANY);
}

static const struct type *check_args(struct checker *k, struct node *call) {
    const struct point *point = described_point(k, call);
    struct field *fields = arena_array(k->arena, struct field, point->arguments.len);
    for (size_t i = 0; i < point->arguments.len; i++)
        fields[i] = (struct field){point->arguments.items[i].name,
                                   argument_type(k, call, &point->arguments.items[i])};
    call->detail = point;
    return type_compound(k->arena, TYPE_RECORD, fields, point->arguments.len);
}

static struct value lower_args(struct lowerer *l, const struct node *call) {
    const struct point *point = call->detail;
    struct ir_place record = temporary(l, type_stored_size(call->type));
    for (size_t i = 0; i < point->arguments.len; i++) {
        const struct type *type = call->type->fields[i].type;
        store_value(l, lower_argument(l, &point->arguments.items[i], type), type,
                    ir_place_at(record, type_field_offset(call->type, i)));
    }
    return local_value(call->type, record);
}

static const struct type *check_retval(struct checker *k, struct node *call) {
    if (k->variant->provider != PROVIDER_FEXIT)
        return &type_uint64;
    const struct point *point = described_point(k, call);
    const struct type *type = type_from_c(k->arena, point->result);
    if (!type_is_scalar(type))
        refuse(k, call, NULL, "%s returns %s, so there is no retval", point->function,
               name_of(k, type));
    return type;
}

static struct value lower_retval(struct lowerer *l, const struct node *call) {
    if (l->program->variant->provider != PROVIDER_FEXIT)
        return scalar_value(call->type, context_word(l, arch_calls.result));
    zero_memory(l, word_buffer(l), 8);
    ir_call(l->fn, BPF_FUNC_get_func_ret, IR_ARGS(l->frame.context, word_buffer(l).base));
    return scalar_value(call->type, ir_extend(l->fn, ir_load(l->fn, word_buffer(l), 8),
                                              8 * call->type->size, call->type->is_signed));
}

static const char *text_of_point(const struct node *call, const struct point *point) {
    return streq(call->name, "probe") ? point->name
           : point->shown_function    ? point->shown_function
                                      : point->function;
}

/* Both are known for each point, so they cost no look-up of a symbol. */
static const struct type *check_point_text(struct checker *k, struct node *call) {
    size_t longest = 0;
    vec_each (point, &k->variant->points)
        longest = MAX(longest, strlen(text_of_point(call, point)));
    const char *first = text_of_point(call, &k->variant->points.items[0]);
    if (k->variant->points.len == 1)
        make_text(k, call, first, strlen(first));
    return type_string(k->arena, longest + 1, TRUST_NAME);
}

static struct value lower_point_text(struct lowerer *l, const struct node *call) {
    string_vec texts = {0};
    vec_each (point, &l->program->points)
        vec_push_in(l->fn->arena, &texts, text_of_point(call, point));
    if (texts.len == 1)
        return (struct value){call->type, VALUE_TEXT, .text = texts.items[0]};
    return string_from_table(l, call->type, &texts, "", point_number(l));
}

static const struct type *check_func(struct checker *k, struct node *call) {
    bool is_user = provider_in(k->variant->provider, IN_UPROBES);
    if (k->func_is_symbol) {
        k->uses |= USES_REGISTERS | (is_user ? USES_TASK | USES_USER_NAMES : 0);
        return plain_type(k, is_user ? TYPE_USYM : TYPE_KSYM);
    }
    struct type *name = type_copy(k->arena, check_point_text(k, call));
    name->is_func = true;
    return name;
}

/* The helper knows only the entries of kernel functions, and before Linux 6.6 no user ones. */
static struct value lower_func(struct lowerer *l, const struct node *call) {
    if (call->type->kind == TYPE_STRING)
        return lower_point_text(l, call);
    bool uses_pc = l->program->variant->provider == PROVIDER_UPROBE;
    vec_each (point, &l->program->points)
        uses_pc |= point->provider == PROVIDER_KPROBE && (point->offset || point->address);
    ir_ref address = uses_pc ? context_word(l, arch_calls.pc)
                             : ir_call(l->fn, BPF_FUNC_get_func_ip, IR_ARGS(l->frame.context));
    return value_of_words(l, call->type,
                          IR_ARGS(address, call->type->kind == TYPE_USYM ? current_pid(l) : NULL));
}

static const struct type *check_probetype(struct checker *k, struct node *call) {
    enum provider provider = k->variant->provider;
    const char *name = provider <= PROVIDER_SELF ? "special" : provider_name(provider);
    return make_text(k, call, name, strlen(name));
}

static const struct type *check_ctx(struct checker *k, struct node *call) {
    enum provider provider = k->variant->provider;
    if (provider == PROVIDER_TRACEPOINT || provider == PROVIDER_RAWTRACEPOINT) {
        k->uses |= USES_REGISTERS; /* which keeps the context what the tracepoint's own is */
        return type_pointer(k->arena, &type_void, SPACE_KERNEL);
    }
    if (!provider_in(provider, IN_PERF_EVENTS | IN(ITER)))
        return kernel_struct_pointer(k, call, "pt_regs");
    struct type *type = kernel_struct_pointer(
        k, call,
        provider == PROVIDER_ITER
            ? arena_printf(k->arena, "bpf_iter__%s", k->variant->points.items[0].function)
            : "bpf_perf_event_data");
    type->space = SPACE_CONTEXT;
    return type;
}

static struct value lower_ctx(struct lowerer *l, const struct node *call) {
    return scalar_value(call->type, ir_number(l->fn, l->frame.context));
}

static const struct type *check_reg(struct checker *k, struct node *call) {
    struct suggestion near = {.wanted = kid(call, 0)->text};
    if (arch_register_offset(near.wanted) >= 0)
        return &type_uint64;
    for (const struct cpu_register *reg = arch_calls.registers; reg->name; reg++)
        suggestion_offer(&near, reg->name);
    refuse(k, kid(call, 0), suggestion_advice(&near, NULL),
           "'%s' is not a valid register on this architecture", near.wanted);
}

static struct value lower_reg(struct lowerer *l, const struct node *call) {
    return scalar_value(call->type, context_word(l, arch_register_offset(kid(call, 0)->text)));
}

static struct value lower_usermode(struct lowerer *l, const struct node *call) {
    ir_ref mode = ir_binary_imm(l->fn, IR_AND, context_word(l, arch_calls.user_mode.offset),
                                arch_calls.user_mode.mask);
    return scalar_value(
        call->type, ir_compare(l->fn, IR_EQ, mode, ir_const(l->fn, arch_calls.user_mode.value)));
}

// clang-format off
enum {
    ANY_PROBE = (1U << PROVIDER_COUNT) - 1,
    NUMBERED = BUILTIN_WORD | BUILTIN_NUMBERED,
    WITH_ARGS = IN(TRACEPOINT) | IN(RAWTRACEPOINT) | IN_FUNCTION_HOOKS | IN(UPROBE),
};

const struct builtin probe_builtins[] = {
    {"arg", "", NULL, check_arg, lower_arg, NUMBERED, USES_CONTEXT,
     IN(KPROBE) | IN(UPROBE) | IN(USDT) | IN(RAWTRACEPOINT)},
    {"sarg", "", &type_uint64, NULL, lower_sarg, NUMBERED, USES_REGISTERS, IN(KPROBE) | IN(UPROBE)},
    {"args", "", NULL, check_args, lower_args, BUILTIN_WORD, USES_CONTEXT, WITH_ARGS},
    {"retval", "", NULL, check_retval, lower_retval, BUILTIN_WORD, USES_CONTEXT,
     IN(KRETPROBE) | IN(URETPROBE) | IN(FEXIT)},
    {"func", "", NULL, check_func, lower_func, BUILTIN_WORD, 0,
     IN_KPROBES | IN_UPROBES | IN_FUNCTION_HOOKS},
    {"probe", "", NULL, check_point_text, lower_point_text, BUILTIN_WORD, 0, ANY_PROBE},
    {"probetype", "", NULL, check_probetype, NULL, BUILTIN_WORD, 0, ANY_PROBE},
    {"ctx", "", NULL, check_ctx, lower_ctx, BUILTIN_WORD, USES_CONTEXT,
     IN_REGISTERS | IN(ITER) | IN(TRACEPOINT) | IN(RAWTRACEPOINT)},
    {"reg", "S", NULL, check_reg, lower_reg, 0, USES_REGISTERS, IN_REGISTERS},
    {"usermode", "", &type_uint8, NULL, lower_usermode, BUILTIN_WORD, USES_REGISTERS, IN_REGISTERS},
    {0},
};
// clang-format on
