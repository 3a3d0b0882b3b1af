#include "fanotify/witness_programs.h"

#define SET(member, value) STORE_MEMBER(kit, record, struct ended_process, member, value)

static ir_ref look_up(struct witness *w, int map, ir_ref key) {
    return kit_on_map(&w->kit, BPF_FUNC_map_lookup_elem, map, key, NULL);
}

static struct ir_place element_or_return(struct witness *w, int map, ir_ref key) {
    ir_ref element = look_up(w, map, key);
    kit_return_if(&w->kit, IR_EQ, element, 0);
    return (struct ir_place){element};
}

static ir_ref pid_or_return(struct witness *w, ir_ref task) {
    ir_ref pid = kit_pid(&w->kit, task);
    kit_return_if(&w->kit, IR_EQ, pid, 0);
    return pid;
}

static void return_unless_followed(struct witness *w, ir_ref pid) {
    if (w->confined)
        element_or_return(w, w->running, pid);
}

/* An ending process no longer has a program, so that is noted at fork and exec. */
static void note_exe(struct witness *w, ir_ref pid) {
    struct kit *kit = &w->kit;
    struct ir_place blank = element_or_return(w, w->blank, ir_const(kit->fn, 0));
    kit_on_map(kit, BPF_FUNC_map_update_elem, w->exes, pid, blank.base);
    ir_ref file =
        kit_member(kit, kit_member(kit, kit_current(kit), "task_struct.mm"), "mm_struct.exe_file");
    kit_return_if(kit, IR_EQ, file, 0);
    path_walk_build(kit, element_or_return(w, w->exes, pid), file, EXE_ROOM);
}

static void attach_fork(struct witness *w) {
    struct kit *kit = &w->kit;
    kit_begin(kit);
    struct ir_function *fn = kit->fn;
    ir_ref child = ir_number(fn, ir_load(fn, (struct ir_place){ir_param(fn, 0), 8}, 8));
    kit_return_if(kit, IR_NE,
                  ir_binary(fn, IR_XOR, kit_member(kit, child, "task_struct.group_leader"), child),
                  0);
    ir_ref pid = pid_or_return(w, child);
    kit_on_map(kit, BPF_FUNC_map_delete_elem, w->ended, pid, NULL); /* its pid's last owner */
    ir_ref parent = kit_current_pid(kit);
    return_unless_followed(w, parent);
    struct ir_place value = kit_stack(kit, 4);
    ir_store(fn, value, 4, parent);
    ir_ref refusal =
        kit_on_map(kit, BPF_FUNC_map_update_elem, w->running, pid, ir_address(fn, value));
    struct ir_block *had_room = ir_when(fn, IR_NE, ir_extend(fn, refusal, 32, false), 0);
    ir_store(fn, element_or_return(w, w->running, ir_const(fn, WITNESS_FULL_KEY)), 4,
             ir_const(fn, 1));
    ir_begin(fn, had_room);
    if (w->with_exe)
        note_exe(w, pid);
    kit_attach(kit, "sched_process_fork");
}

static void attach_exec(struct witness *w) {
    kit_begin(&w->kit);
    ir_ref pid = pid_or_return(w, kit_current(&w->kit));
    return_unless_followed(w, pid);
    note_exe(w, pid);
    kit_attach(&w->kit, "sched_process_exec");
}

/* An orphan has been handed to init, so the parent that forked it is the better one. */
static void note_parent(struct witness *w, struct ir_place record, ir_ref task, ir_ref pid) {
    struct kit *kit = &w->kit;
    SET(parent, kit_pid(kit, kit_member(kit, task, "task_struct.real_parent")));
    struct ir_place forker = {look_up(w, w->running, pid)};
    struct ir_block *rest = ir_when(kit->fn, IR_NE, forker.base, 0);
    SET(parent, ir_load(kit->fn, forker, 4));
    ir_begin(kit->fn, rest);
}

static void attach_last_exit(struct witness *w) {
    struct kit *kit = &w->kit;
    kit_begin(kit);
    struct ir_function *fn = kit->fn;
    ir_ref task = kit_current(kit);
    kit_return_if(
        kit, IR_NE,
        kit_member(kit, kit_member(kit, task, "task_struct.signal"), "signal_struct.live"), 0);
    ir_ref pid = pid_or_return(w, task);
    return_unless_followed(w, pid);

    struct ir_place record = kit_stack(kit, sizeof(struct ended_process));
    note_parent(w, record, task, pid);
    ir_ref credentials = kit_member(kit, task, "task_struct.real_cred");
    SET(uid, kit_member(kit, credentials, "cred.euid"));
    SET(gid, kit_member(kit, credentials, "cred.egid"));
    ir_ref comm = ir_binary_imm(fn, IR_ADD, kit_member(kit, task, "task_struct.group_leader"),
                                kit_offset(kit, "task_struct.comm"));
    ir_call(fn, BPF_FUNC_probe_read_kernel,
            IR_ARGS(ir_address(fn, PLACE_OF(record, struct ended_process, comm)), ir_const(fn, 16),
                    comm));
    kit_on_map(kit, BPF_FUNC_map_update_elem, w->ended, pid, ir_address(fn, record));
    kit_on_map(kit, BPF_FUNC_map_delete_elem, w->running, pid, NULL);
    kit_attach(kit, "sched_process_exit");
}

void witness_attach(struct witness *witness) {
    attach_last_exit(witness);
    attach_fork(witness);
    if (witness->with_exe)
        attach_exec(witness);
}
