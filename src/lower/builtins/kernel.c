/* Calls into the kernel: those that need a typed pointer, and those that change something. */
#include "lower/builtins/builtins.h"

#include "arch/constants.h"

static void require_struct(struct checker *k, const struct node *call, const struct node *argument,
                           const char *name, bool may_be_whole) {
    const struct type *type = argument->type,
                      *target = type->kind == TYPE_POINTER ? type->element : type;
    if (target->kind != TYPE_STRUCT || !streq(target->ctype->name, name) ||
        (target == type && !may_be_whole))
        refuse(k, argument, NULL, "%s() expects a pointer to struct %s, not %s", call->name, name,
               name_of(k, type));
}

static const struct type *check_path(struct checker *k, struct node *call) {
    const struct node *size = kid(call, 1);
    require_struct(k, call, kid(call, 0), "path", true);
    if (size && (size->number < 1 || size->number > MAX_VALUE_SIZE))
        refuse(k, size, NULL, "The size of path() must be positive");
    return type_string(k->arena, size ? size->number : k->settings->max_strlen, TRUST_NAME);
}

/* The helper builds the path from the end of its buffer, and then moves it. So what follows the
 * NUL is rubbish, and a path that is too long is left there without its front. */
static struct value lower_path(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    struct ir_block *end = ir_block_new(fn);
    struct ir_place buffer = scratch_temporary(l, call->type->size);
    ir_store(fn, buffer, 8, ir_const(fn, 0));
    ir_ref path = lower_verified(l, kid(call, 0), end);
    ir_ref result = ir_call(fn, BPF_FUNC_d_path,
                            IR_ARGS(path, ir_address(fn, buffer), ir_const(fn, call->type->size)));
    ir_jump_if(fn, IR_EQ, ir_extend(fn, result, 32, true), -ENAMETOOLONG, end);
    check_helper(l, result, "d_path", REPORT_ALWAYS);
    ir_begin(fn, end);
    struct value string = as_foreign(l, local_value(call->type, buffer));
    string.limit = ir_const(fn, call->type->size - 1);
    return string;
}

static const struct type *check_socket_cookie(struct checker *k, struct node *call) {
    require_struct(k, call, kid(call, 0), "sock", false);
    return &type_uint64;
}

static struct value lower_socket_cookie(struct lowerer *l, const struct node *call) {
    struct ir_block *end = ir_block_new(l->fn);
    size_t cookie = ir_variable_new(l->fn, ir_const(l->fn, 0));
    ir_ref socket = lower_verified(l, kid(call, 0), end);
    ir_set(l->fn, cookie, ir_call(l->fn, BPF_FUNC_get_socket_cookie, IR_ARGS(socket)));
    ir_begin(l->fn, end);
    return scalar_value(call->type, ir_variable_end(l->fn, cookie));
}

static const struct type *check_skboutput(struct checker *k, struct node *call) {
    require_struct(k, call, kid(call, 1), "sk_buff", false);
    return type_integer(k->arena, 4, true);
}

static struct value lower_skboutput(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    uint32_t action;
    add_action(l, ACTION_PACKET, &action)->text = kid(call, 0)->text;
    struct ir_place header = temporary(l, sizeof(struct packet_header));
    struct ir_place length = ir_place_at(header, offsetof(struct packet_header, length));
    ir_store(fn, header, 8, ir_const(fn, action));
    lower_into(l, kid(call, 2), &type_uint64, length);
    lower_into(l, kid(call, 3), &type_uint64,
               ir_place_at(header, offsetof(struct packet_header, skipped)));
    ir_store(fn, ir_place_at(header, offsetof(struct packet_header, time)), 8,
             ir_call(fn, BPF_FUNC_ktime_get_boot_ns, NULL));
    struct ir_block *end = ir_block_new(fn);
    size_t result = ir_variable_new(fn, ir_const(fn, -EINVAL));
    ir_ref packet = lower_verified(l, kid(call, 1), end);
    ir_ref flags = ir_binary_imm(fn, IR_OR, ir_binary_imm(fn, IR_SHL, ir_load(fn, length, 8), 32),
                                 BPF_F_CURRENT_CPU);
    ir_ref sent =
        ir_call(fn, BPF_FUNC_skb_output,
                IR_ARGS(packet, ir_floating(fn, IR_MAP, MAP_PACKETS, 0), flags,
                        ir_address(fn, header), ir_const(fn, sizeof(struct packet_header))));
    ir_set(fn, result, ir_extend(fn, sent, 32, true));
    ir_begin(fn, end);
    return scalar_value(call->type, ir_variable_end(fn, result));
}

static const struct type *check_signal(struct checker *k, struct node *call) {
    const struct node *which = kid(call, 0);
    bool is_name = which->type->kind == TYPE_STRING;
    require(k, which, is_name ? 'S' : 'i', "A signal");
    call->index = is_name ? (uint64_t)signal_number(which->text) : which->number;
    if (which->is_constant && (call->index < 1 || call->index > LAST_SIGNAL))
        refuse(k, which, "give a number from 1 to 64, or a name such as \"SIGTERM\"",
               "This is not a valid signal");
    return &type_void;
}

static struct value lower_signal(struct lowerer *l, const struct node *call) {
    bool to_thread = streq(call->name, "signal_thread");
    ir_ref number = kid(call, 0)->is_constant ? ir_const(l->fn, (int64_t)call->index)
                                              : lower_scalar(l, kid(call, 0));
    ir_ref result = ir_call(l->fn, to_thread ? BPF_FUNC_send_signal_thread : BPF_FUNC_send_signal,
                            IR_ARGS(number));
    check_helper(l, result, to_thread ? "send_signal_thread" : "send_signal", REPORT_ALWAYS);
    return no_value();
}

static struct value lower_override(struct lowerer *l, const struct node *call) {
    ir_ref result = lower_scalar(l, kid(call, 0));
    ir_call(l->fn, BPF_FUNC_override_return, IR_ARGS(l->frame.context, result));
    return no_value();
}

/* The helper takes its bytes only from memory that the verifier knows, so they are copied first. */
static struct value lower_write_user(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    struct value operands[3];
    lower_operands(l, call, operands);
    uint32_t most = kid(call, 2)->is_constant ? MIN(MAX(kid(call, 2)->number, 1), MAX_VALUE_SIZE)
                                              : l->settings->max_strlen;
    struct value source = addressed_by(l, operands[1]);
    ir_ref size = scalar_of(l, operands[2]), bytes = ir_address(fn, scratch_temporary(l, most + 1));
    struct ir_block *end = ir_block_new(fn);
    size_t done = ir_variable_new(fn, ir_const(fn, 0));
    ir_jump_if(fn, IR_GE, ir_binary_imm(fn, IR_SUB, size, 1), most, end);
    ir_jump_if(fn, IR_NE, read_memory(l, bytes, size, most, source.scalar, source.space, false), 0,
               end);
    ir_ref written =
        ir_call(fn, BPF_FUNC_probe_write_user, IR_ARGS(scalar_of(l, operands[0]), bytes, size));
    ir_bound(written, 3, most)->is_never_zero = true;
    ir_set(fn, done, ir_compare(fn, IR_EQ, ir_extend(fn, written, 32, false), ir_const(fn, 0)));
    ir_begin(fn, end);
    return scalar_value(call->type, ir_variable_end(fn, done));
}

// clang-format off
enum {
    TYPED = IN_FUNCTION_HOOKS | IN(ITER),
    IN_A_TASK = IN_KERNEL_CODE | IN_USER_CODE | IN(PROFILE),
};

const struct builtin kernel_builtins[] = {
    {"path", "v|I", NULL, check_path, lower_path, 0, USES_VERIFIED, TYPED},
    {"socket_cookie", "v", NULL, check_socket_cookie, lower_socket_cookie, 0, USES_VERIFIED,
     TYPED | IN(RAWTRACEPOINT)},
    {"skboutput", "Svii", NULL, check_skboutput, lower_skboutput, BUILTIN_DISCARDED, USES_VERIFIED,
     TYPED | IN(RAWTRACEPOINT)},
    {"signal", "v", NULL, check_signal, lower_signal, BUILTIN_UNSAFE, USES_TASK, IN_A_TASK},
    {"signal_thread", "v", NULL, check_signal, lower_signal, BUILTIN_UNSAFE, USES_TASK, IN_A_TASK},
    {"override", "i", &type_void, NULL, lower_override, BUILTIN_UNSAFE, USES_OVERRIDE, IN(KPROBE)},
    {"write_user", "avi", &type_bool, NULL, lower_write_user, BUILTIN_UNSAFE | BUILTIN_DISCARDED,
     USES_TASK},
    {"is_err", .macro = "is_err(pointer) { (uint64)pointer >= (uint64)-4095 }"},
    {"container_of", .macro =
        "container_of(pointer, type, member) {"
        "  (type *)((uint64)pointer - offsetof(type, member))"
        "}"},
    {0},
};
// clang-format on
