/* kstack and ustack. A stack is a value like any other: its frames are in the key or the record. */
#include "lower/builtins/builtins.h"

#include "arch/registers.h"

enum { DEFAULT_DEPTH = 127, MAX_DEPTH = 1024, PAGE = 4096 };

static const struct type *check_stack(struct checker *k, struct node *call) {
    struct type stack = {strchr(call->name, 'u') ? TYPE_USTACK : TYPE_KSTACK, DEFAULT_DEPTH,
                         .stack_mode = k->settings->stack_mode};
    struct node *first = kid(call, 0), *depth = kid(call, 1);
    if (first && (depth || (node_is_word(first) && stack_mode_named(first->name) >= 0)))
        stack.stack_mode = word_argument(k, first, stack_modes);
    else
        depth = first;
    if (stack.kind == TYPE_KSTACK && stack.stack_mode == STACK_BUILD_ID && depth != first)
        refuse(k, first, NULL, "Only a user stack has the mode build_id");
    if (stack.kind == TYPE_KSTACK && stack.stack_mode == STACK_BUILD_ID)
        stack.stack_mode = STACK_BPFTRACE;
    if (call->builtin->uses & USES_UNWINDER)
        check_unstable(k, call, k->settings->unstable_dw_ustack, "dw_ustack");
    if (depth && !check_value(k, depth))
        return NULL;
    if (depth) {
        require(k, depth, 'I', "The depth of a stack");
        if (depth->number < 1 || depth->number > MAX_DEPTH)
            refuse(k, depth, NULL, "The depth of a stack is from 1 to %d", MAX_DEPTH);
        stack.size = depth->number;
    }
    return type_copy(k->arena, &stack);
}

/* A read that touches an unmapped page fails whole, so the stack is copied a page at a time. */
static ir_ref copy_stack(struct lowerer *l, ir_ref sp, struct ir_place to) {
    struct ir_function *fn = l->fn;
    struct ir_block *end = ir_block_new(fn);
    size_t copied = ir_variable_new(fn, ir_const(fn, 0));
    ir_ref size =
        ir_binary(fn, IR_SUB, ir_const(fn, PAGE), ir_binary_imm(fn, IR_AND, sp, PAGE - 1));
    for (uint32_t most = 0; most < STACK_COPY_SIZE; most += PAGE) {
        ir_ref next = ir_index(fn, ir_address(fn, to), ir_get(fn, copied), most, 1);
        ir_ref read = ir_call(fn, BPF_FUNC_probe_read_user,
                              IR_ARGS(next, size, ir_binary(fn, IR_ADD, sp, ir_get(fn, copied))));
        ir_jump_if(fn, IR_NE, ir_bound(read, 2, PAGE), 0, end);
        ir_set(fn, copied, ir_binary(fn, IR_ADD, ir_get(fn, copied), size));
        size = ir_const(fn, PAGE);
    }
    ir_begin(fn, end);
    return ir_variable_end(fn, copied);
}

/* Sends the registers and the stack for the engine to unwind. Gives the ticket that stands for
 * them. */
static ir_ref send_stack_copy(struct lowerer *l, ir_ref pid) {
    struct ir_function *fn = l->fn;
    uint32_t action, header = 8 + sizeof(struct stack_copy);
    add_action(l, ACTION_STACK_COPY, &action);
    struct ir_place record = scratch_temporary(l, header + STACK_COPY_SIZE),
                    copy = ir_place_at(record, 8);
    struct ir_place registers = ir_place_at(copy, offsetof(struct stack_copy, registers));
    ir_ref ticket = ir_binary_imm(
        fn, IR_ADD, ir_atomic(fn, IR_FETCH_ADD, CONTROL(l, last_ticket), ir_const(fn, 1)), 1);
    ir_store(fn, ir_place_at(copy, offsetof(struct stack_copy, ticket)), 8, ticket);
    ir_store(fn, ir_place_at(copy, offsetof(struct stack_copy, pid)), 8, pid);
    ir_ref saved = ir_call(fn, BPF_FUNC_task_pt_regs,
                           IR_ARGS(ir_call_stable(fn, BPF_FUNC_get_current_task_btf)));
    ir_call(fn, BPF_FUNC_probe_read_kernel,
            IR_ARGS(ir_address(fn, registers), ir_const(fn, arch_calls.pt_regs_size), saved));
    ir_ref size = copy_stack(l, ir_load(fn, ir_place_at(registers, arch_calls.sp), 8),
                             ir_place_at(record, header));
    send_record(l, action, record, ir_binary_imm(fn, IR_ADD, size, header),
                header + STACK_COPY_SIZE);
    return ticket;
}

static bool is_unwound(const struct lowerer *l, const struct node *call) {
    bool is_wanted = is_sampler(l->program) ||
                     (call->builtin->uses & USES_UNWINDER && l->program->kind != PROGRAM_DRIVEN);
    return is_wanted && l->may_unwind && call->type->kind == TYPE_USTACK &&
           call->type->stack_mode != STACK_BUILD_ID && kernel_btf_exists(l->compiler->host->btf);
}

static struct value lower_stack(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    const struct type *type = call->type;
    bool is_user = type->kind == TYPE_USTACK;
    struct ir_place stack = temporary(l, type_stored_size(type));
    int flags = (is_user ? BPF_F_USER_STACK : 0) |
                (type->stack_mode == STACK_BUILD_ID ? BPF_F_USER_BUILD_ID : 0);
    zero_memory(l, stack, sizeof(struct stack_header));
    ir_ref frames = ir_address(fn, ir_place_at(stack, sizeof(struct stack_header))),
           room = ir_const(fn, (int64_t)type->size * type_frame_size(type));
    ir_ref size = ir_extend(fn,
                            ir_call(fn, BPF_FUNC_get_stack,
                                    IR_ARGS(l->frame.context, frames, room, ir_const(fn, flags))),
                            32, true);
    check_helper(l, size, "get_stack", REPORT_READS);
    struct ir_block *empty = ir_when(fn, IR_SGT, size, 0);
    ir_store(fn, ir_place_at(stack, offsetof(struct stack_header, size)), 4, size);
    ir_ref pid = is_user && type->stack_mode != STACK_BUILD_ID ? current_pid(l) : NULL;
    if (pid)
        ir_store(fn, ir_place_at(stack, offsetof(struct stack_header, pid)), 4, pid);
    if (pid && is_unwound(l, call))
        ir_store(fn, ir_place_at(stack, offsetof(struct stack_header, ticket)), 8,
                 send_stack_copy(l, pid));
    ir_begin(fn, empty);
    return local_value(type, stack);
}

// clang-format off
enum { USER_STACK = USES_TASK | USES_USER_NAMES };

const struct builtin stack_builtins[] = {
    {"kstack", "|rr", NULL, check_stack, lower_stack, BUILTIN_WORD, USES_KSTACK},
    {"stack", "|rr", NULL, check_stack, lower_stack, BUILTIN_WORD, USES_KSTACK},
    {"ustack", "|rr", NULL, check_stack, lower_stack, BUILTIN_WORD, USER_STACK},
    {"dw_ustack", "|rr", NULL, check_stack, lower_stack, BUILTIN_WORD, USER_STACK | USES_UNWINDER},
    {0},
};
// clang-format on
