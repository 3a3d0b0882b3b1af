/* Numbers that are shown by name: symbols, addresses, times, errors. And names turned to numbers.
 */
#include "lower/builtins/builtins.h"

#include "arch/constants.h"
#include "arch/registers.h"

#include <arpa/inet.h>

enum { ERROR_TEXT_SIZE = 64, LAST_ERROR = 133, NAME_SIZE = 32 };

static const struct type ksym_type = {TYPE_KSYM}, usym_type = {TYPE_USYM}, inet_type = {TYPE_INET};
static const struct type macaddr_type = {TYPE_MACADDR};
static const struct type error_text_type = {TYPE_STRING, ERROR_TEXT_SIZE},
                         name_type = {TYPE_STRING, NAME_SIZE};

static struct value lower_symbol(struct lowerer *l, const struct node *call) {
    ir_ref address = lower_scalar(l, kid(call, 0));
    return value_of_words(l, call->type,
                          IR_ARGS(address, call->type->kind == TYPE_USYM ? current_pid(l) : NULL));
}

/* Asks the host once, however many rounds there are. */
static const struct type *check_lookup(struct checker *k, struct node *call) {
    struct host *host = k->compiler->host;
    struct error err;
    if (!call->detail && !(streq(call->name, "kaddr") ? host->kernel_address : host->cgroup_id)(
                             host, kid(call, 0)->text, &call->index, &err))
        compile_failure(k->compiler, kid(call, 0)->span, &err);
    call->detail = call;
    return make_constant(call, &type_uint64, call->index);
}

static const struct type *check_uaddr(struct checker *k, struct node *call) {
    struct host *host = k->compiler->host;
    struct user_symbol *symbol =
        call->detail ? (struct user_symbol *)call->detail : arena_new(k->arena, struct user_symbol);
    struct error err;
    if (!call->detail &&
        !host->user_symbol(host, &k->variant->points.items[0], kid(call, 0)->text, symbol, &err))
        compile_failure(k->compiler, kid(call, 0)->span, &err);
    call->detail = symbol;
    bool is_narrow = symbol->size == 1 || symbol->size == 2 || symbol->size == 4;
    return type_pointer(k->arena, type_integer(k->arena, is_narrow ? symbol->size : 8, false),
                        SPACE_USER);
}

/* At a function's return the instruction pointer is the caller's, so the kernel is asked. */
static struct value lower_uaddr(struct lowerer *l, const struct node *call) {
    const struct user_symbol *symbol = call->detail;
    ir_ref here = ir_const(l->fn, 0);
    if (symbol->is_relative && l->program->variant->provider != PROVIDER_URETPROBE) {
        here = context_word(l, arch_calls.pc);
    } else if (symbol->is_relative) {
        here = ir_call(l->fn, BPF_FUNC_get_func_ip, IR_ARGS(l->frame.context));
        struct ir_block *known = ir_when(l->fn, IR_EQ, here, 0);
        fault(l,
              "uaddr() is wrong here: in a uretprobe it needs Linux 6.6, unless the program is not "
              "a PIE.",
              NULL, NULL, NULL);
        ir_begin(l->fn, known);
    }
    return scalar_value(call->type, ir_binary_imm(l->fn, IR_ADD, here, (int64_t)symbol->address));
}

static const struct type *check_ntop(struct checker *k, struct node *call) {
    const struct node *address = vec_last(&call->kids);
    const struct type *type = address->type;
    bool is_bytes = (type->kind == TYPE_ARRAY || type->kind == TYPE_STRING) &&
                    (type_c_size(type) == 4 || type_c_size(type) == 16);
    if (call->kids.len == 2)
        require(k, kid(call, 0), 'i', "The address family of ntop()");
    if (!is_bytes && type->kind != TYPE_INTEGER)
        refuse(k, address, NULL, "ntop() expects an integer, or an array of 4 or 16 bytes, not %s",
               name_of(k, type));
    return &inet_type;
}

static struct value lower_ntop(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    struct value operands[2];
    lower_operands(l, call, operands);
    struct value address = operands[call->kids.len - 1];
    int64_t size = type_is_scalar(address.type) ? 4 : (int64_t)type_c_size(address.type);
    ir_ref family = call->kids.len == 2 ? scalar_of(l, operands[0])
                                        : ir_const(fn, size == 4 ? AF_INET : AF_INET6),
           zero = ir_const(fn, 0);
    if (type_is_scalar(address.type))
        return value_of_words(
            l, call->type, IR_ARGS(family, ir_extend(fn, scalar_of(l, address), 32, false), zero));
    address = as_foreign(l, address);
    struct value inet = value_of_words(l, call->type, IR_ARGS(family, zero, zero));
    ir_ref wanted =
        ir_select(fn, IR_EQ, family, ir_const(fn, AF_INET), ir_const(fn, 4), ir_const(fn, size));
    read_memory(l, ir_address(fn, ir_place_at(inet.place, 8)), wanted, size, address.scalar,
                address.space, false);
    return inet;
}

static const struct type *check_pton(struct checker *k, struct node *call) {
    const char *text = kid(call, 0)->text;
    bool is_v6 = strchr(text, ':') != NULL;
    uint64_t *words = arena_array(k->arena, uint64_t, 2);
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, text, words) != 1)
        refuse(k, kid(call, 0), NULL, "pton() expects a valid IPv4 or IPv6 address, not '%s'",
               text);
    call->detail = words;
    return type_array(k->arena, &type_uint8, is_v6 ? 16 : 4);
}

static struct value lower_pton(struct lowerer *l, const struct node *call) {
    const int64_t *words = call->detail;
    return value_of_words(l, call->type,
                          IR_ARGS(ir_const(l->fn, words[0]),
                                  call->type->size == 16 ? ir_const(l->fn, words[1]) : NULL));
}

static const struct type *check_macaddr(struct checker *k, struct node *call) {
    const struct type *type = kid(call, 0)->type;
    if (!type_is_scalar(type) &&
        ((type->kind != TYPE_ARRAY && type->kind != TYPE_STRING) || type_c_size(type) < 6))
        refuse(k, kid(call, 0), NULL, "macaddr() expects a pointer or an array of 6 bytes, not %s",
               name_of(k, type));
    return &macaddr_type;
}

static struct value lower_macaddr(struct lowerer *l, const struct node *call) {
    struct value source = addressed_by(l, lower_node(l, kid(call, 0)));
    return value_of_words(l, call->type, IR_ARGS(read_number(l, source.scalar, source.space, 6)));
}

static const struct type *check_strftime(struct checker *k, struct node *call) {
    const struct node *time = kid(call, 1);
    if (time->type->is_monotonic)
        refuse(k, time, "use nsecs, or nsecs(tai)",
               "strftime() cannot take a reading of the monotonic clock");
    if (time->is_constant && time->type->is_signed && (int64_t)time->number < 0)
        refuse(k, time, NULL, "strftime() cannot take a negative time");
    call->index = note_number(k, kid(call, 0)->text);
    return plain_type(k, TYPE_TIMESTAMP);
}

static const struct type *check_cgroup_path(struct checker *k, struct node *call) {
    call->index = note_number(k, call->kids.len > 1 ? kid(call, 1)->text : "*");
    return plain_type(k, TYPE_CGROUP_PATH);
}

static struct value lower_with_note(struct lowerer *l, const struct node *call) {
    ir_ref number = lower_scalar(l, kid(call, call->type->kind == TYPE_TIMESTAMP));
    return value_of_words(l, call->type, IR_ARGS(number, ir_const(l->fn, (int64_t)call->index)));
}

static struct value lower_named(struct lowerer *l, const struct node *call, int count,
                                const char *(*name)(int64_t), const char *otherwise) {
    ir_ref number = lower_scalar(l, kid(call, 0));
    if (number->op == IR_CONST) {
        const char *text = (uint64_t)number->imm < (uint64_t)count ? name(number->imm) : NULL;
        return (struct value){call->type, VALUE_TEXT,
                              .text = arena_strdup(l->fn->arena, text ? text : otherwise)};
    }
    string_vec names = {0};
    for (int i = 0; i < count; i++)
        vec_push_in(l->fn->arena, &names, name(i) ? arena_strdup(l->fn->arena, name(i)) : NULL);
    return string_from_table(l, call->type, &names, otherwise, number);
}

static const char *error_description(int64_t number) {
    return strerrordesc_np((int)number);
}

static const char *signal_description(int64_t number) {
    return number ? strsignal((int)number) : NULL;
}

static struct value lower_strerror(struct lowerer *l, const struct node *call) {
    return lower_named(l, call, LAST_ERROR + 1, error_description, "Unknown error");
}

static struct value lower_errno_name(struct lowerer *l, const struct node *call) {
    return lower_named(l, call, LAST_ERROR + 1, errno_name, "?");
}

static struct value lower_signal_name(struct lowerer *l, const struct node *call) {
    return lower_named(l, call, LAST_SIGNAL + 1, signal_description, "N/A");
}

static struct value lower_signal_symbol(struct lowerer *l, const struct node *call) {
    return lower_named(l, call, LAST_SIGNAL + 1, signal_name, "?");
}

static struct value lower_syscall_name(struct lowerer *l, const struct node *call) {
    return lower_named(l, call, syscall_limit(), syscall_name, "Unknown syscall");
}

// clang-format off
const struct builtin name_builtins[] = {
    {"ksym", "a", &ksym_type, NULL, lower_symbol},
    {"sym", "a", &ksym_type, NULL, lower_symbol},
    {"usym", "a", &usym_type, NULL, lower_symbol, 0, USES_TASK | USES_USER_NAMES},
    {"kaddr", "S", NULL, check_lookup},
    {"cgroupid", "S", NULL, check_lookup},
    {"uaddr", "S", NULL, check_uaddr, lower_uaddr, 0, USES_REGISTERS, IN_USER_CODE},
    {"percpu_kaddr", .macro = "percpu_kaddr(name) { percpu_kaddr(name, cpu) }"},
    {"percpu_kaddr", .macro =
        "percpu_kaddr(name, number) {"
        "  let $cpu = (uint64)number;"
        "  $cpu < ncpus ? kaddr(name) + ((uint64 *)kaddr(\"__per_cpu_offset\"))[$cpu] : 0"
        "}"},
    {"ntop", "v|v", NULL, check_ntop, lower_ntop},
    {"pton", "S", NULL, check_pton, lower_pton},
    {"macaddr", "v", NULL, check_macaddr, lower_macaddr},
    {"strftime", "Si", NULL, check_strftime, lower_with_note},
    {"cgroup_path", "i|S", NULL, check_cgroup_path, lower_with_note},
    {"strerror", "i", &error_text_type, NULL, lower_strerror},
    {"errno_name", "i", &name_type, NULL, lower_errno_name},
    {"signal_name", "i", &name_type, NULL, lower_signal_name},
    {"signal_symbol", "i", &name_type, NULL, lower_signal_symbol},
    {"syscall_name", "i", &name_type, NULL, lower_syscall_name},
    {0},
};
// clang-format on
