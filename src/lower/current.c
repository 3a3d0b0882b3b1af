/* The task that is running. */
#include "lower/lowerer.h"

ir_ref current_ids(struct lowerer *l, bool in_first_namespace) {
    const struct host *host = l->compiler->host;
    struct ir_function *fn = l->fn;
    if (in_first_namespace || !host->pid_namespace_inode)
        return ir_call_stable(fn, BPF_FUNC_get_current_pid_tgid);
    ir_ref device = ir_const(fn, (int64_t)host->pid_namespace_device),
           inode = ir_const(fn, (int64_t)host->pid_namespace_inode);
    ir_call(fn, BPF_FUNC_get_ns_current_pid_tgid,
            IR_ARGS(device, inode, word_buffer(l).base, ir_const(fn, 8)));
    return ir_load(fn, word_buffer(l), 8);
}

ir_ref current_pid(struct lowerer *l) {
    return ir_binary_imm(l->fn, IR_SHR, current_ids(l, false), 32);
}

int64_t task_offset(struct lowerer *l, const char *member, const char *inner) {
    const struct ctype *task = kernel_btf_type(l->compiler->host->btf, BTF_STRUCTS, "task_struct");
    struct ctype_member outer, found = {0};
    if (!task || !ctype_find_member(task, member, &outer) ||
        (inner && !ctype_find_member(outer.type, inner, &found)))
        return -1;
    return (int64_t)(outer.bit_offset + found.bit_offset) / 8;
}
