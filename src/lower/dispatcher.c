/* A dispatcher: one raw tracepoint that stands for many of the category `syscalls`. */
#include "lower/lowerer.h"

#include "arch/constants.h"
#include "arch/registers.h"

/* Offsets in the record of a system call's tracepoint. */
enum { SYSCALL_NUMBER_FIELD = 8, FIRST_SYSCALL_FIELD = 16 };

/* The raw tracepoints get the registers, and then the number on entry or the result on exit. */
ir_ref syscall_argument(struct lowerer *l, int64_t offset) {
    bool is_entry = l->program->kind == PROGRAM_SYSCALL_ENTRY,
         is_number = offset == SYSCALL_NUMBER_FIELD;
    if (is_entry == is_number)
        return context_word(l, 8);
    int reg = is_number ? arch_calls.syscall_number
                        : arch_calls.syscall_arguments[(offset - FIRST_SYSCALL_FIELD) / 8];
    return read_number(l, ir_binary_imm(l->fn, IR_ADD, context_word(l, 0), reg), SPACE_KERNEL,
                       is_number ? 4 : 8);
}

/* The number of the point for this system call, plus one; 0 if the probe does not want it. */
static ir_ref look_up_syscall(struct lowerer *l) {
    int count = syscall_limit();
    uint16_t *table = arena_array(l->fn->arena, uint16_t, count + 1);
    vec_each (point, &l->program->points)
        table[syscall_of(point, l->program->kind)] = point - l->program->points.items + 1;
    ir_ref start = constant_place(l, table, (count + 1) * sizeof(*table)).base;
    ir_ref entry =
        ir_load(l->fn,
                (struct ir_place){ir_index(l->fn, start, syscall_argument(l, SYSCALL_NUMBER_FIELD),
                                           count, sizeof(*table))},
                sizeof(*table));
    entry->stable = true;
    return entry;
}

ir_ref dispatched_point(struct lowerer *l) {
    return ir_binary_imm(l->fn, IR_SUB, look_up_syscall(l), 1);
}

/* A 32-bit caller's numbers mean other calls, and the tracepoints that we stand for ignore it. */
void filter_syscalls(struct lowerer *l, struct ir_block *skip) {
    int64_t flags = task_offset(l, "thread_info", arch_calls.compat.field);
    if (flags < 0)
        compile_error(l->compiler, current_span(l), "set BPFTRACE_FAST_PATHS=0",
                      "The kernel's BTF does not describe struct thread_info");
    ir_jump_if(l->fn, IR_EQ, look_up_syscall(l), 0, skip);
    struct ir_place word = {ir_call_stable(l->fn, BPF_FUNC_get_current_task_btf), (int32_t)flags};
    ir_jump_if(l->fn, IR_NE,
               ir_binary_imm(l->fn, IR_AND, ir_load(l->fn, word, 4), 1 << arch_calls.compat.bit), 0,
               skip);
}
