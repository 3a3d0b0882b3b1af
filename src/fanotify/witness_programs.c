#include "fanotify/witness_programs.h"

enum { R0, R1, R2, R3, R4, R6 = 6, R7, R8, R9, FRAME };

/* The stack, in bytes below FRAME. */
enum { SCRATCH = -8, PID = -16, PARENT = -24, RECORD = -56 };

enum { MAX_EXE_STEPS = 32 };

struct assembler {
    const struct witness_setup *setup;
    instruction_vec code;
    struct error *err;
    bool ok;
};

static size_t emit(struct assembler *a, int code, int to, int from, int offset, int32_t value) {
    vec_push(&a->code, (struct bpf_insn){code, to, from, offset, value});
    return a->code.len - 1;
}

static void set(struct assembler *a, int to, int32_t value) {
    emit(a, BPF_ALU64 | BPF_MOV, to, 0, 0, value);
}

static void set_sum(struct assembler *a, int to, int from, int32_t offset) {
    emit(a, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
    if (offset)
        emit(a, BPF_ALU64 | BPF_ADD, to, 0, 0, offset);
}

static void call(struct assembler *a, enum bpf_func_id helper) {
    emit(a, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

/* Has an earlier jump arrive here. */
static void land(struct assembler *a, size_t jump) {
    a->code.items[jump].off = (int16_t)(a->code.len - jump - 1);
}

static void finish(struct assembler *a) {
    set(a, R0, 0);
    emit(a, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static void finish_unless(struct assembler *a, int test, int reg, int other, int32_t value) {
    size_t jump = emit(a, BPF_JMP | test, reg, other, 0, value);
    finish(a);
    land(a, jump);
}

/* Calls a helper on a map and a key on the stack. An update's value is in R3. */
static void on_map(struct assembler *a, enum bpf_func_id helper, int map, int key) {
    emit(a, BPF_LD | BPF_DW, R1, BPF_PSEUDO_MAP_FD, 0, map);
    emit(a, 0, 0, 0, 0, 0);
    set_sum(a, R2, FRAME, key);
    set(a, R4, BPF_ANY);
    call(a, helper);
}

static int offset_of(struct assembler *a, const char *type, const char *name) {
    const struct ctype *record = kernel_btf_type(a->setup->btf, BTF_STRUCTS, type);
    struct ctype_member member;
    if (record && ctype_find_member(record, name, &member))
        return (int)(member.bit_offset / 8);
    a->ok = fail(a->err, 0, NULL, "this kernel's struct %s has no %s", type, name);
    return 0;
}

/* Copies kernel memory to the stack. */
static void copy(struct assembler *a, int slot, int size, int from, int offset) {
    set_sum(a, R3, from, offset);
    set_sum(a, R1, FRAME, slot);
    set(a, R2, size);
    call(a, BPF_FUNC_probe_read_kernel);
}

static void fetch(struct assembler *a, int to, int size, int from, int offset) {
    copy(a, SCRATCH, size, from, offset);
    emit(a, BPF_LDX | BPF_MEM | (size == 8 ? BPF_DW : BPF_W), to, FRAME, SCRATCH, 0);
}

/* to = ((struct TYPE *)from)->NAME, for a pointer. */
static void follow(struct assembler *a, int to, int from, const char *type, const char *name) {
    fetch(a, to, 8, from, offset_of(a, type, name));
}

static void current_task(struct assembler *a, int to) {
    call(a, BPF_FUNC_get_current_task);
    set_sum(a, to, R0, 0);
}

/* Stores a task's process id in our namespace, or 0 if it has none there. Leaves it in R7 too. */
static void store_pid(struct assembler *a, int slot, int task) {
    const struct ctype *upid = kernel_btf_type(a->setup->btf, BTF_STRUCTS, "upid");
    int ours = offset_of(a, "pid", "numbers") + (upid ? ctype_size(upid) * a->setup->pid_level : 0);
    follow(a, R7, task, "task_struct", "group_leader");
    follow(a, R7, R7, "task_struct", "thread_pid");
    fetch(a, R8, 8, R7, ours + offset_of(a, "upid", "ns"));
    fetch(a, R8, 4, R8, offset_of(a, "pid_namespace", "ns") + offset_of(a, "ns_common", "inum"));
    fetch(a, R7, 4, R7, ours + offset_of(a, "upid", "nr"));
    emit(a, BPF_JMP32 | BPF_JEQ, R8, 0, 1, (int32_t)a->setup->pid_namespace);
    set(a, R7, 0);
    emit(a, BPF_STX | BPF_MEM | BPF_W, FRAME, R7, slot, 0);
}

/* Leaves the entry of `running`, or NULL, in R0. */
static void finish_unless_followed(struct assembler *a, int key) {
    on_map(a, BPF_FUNC_map_lookup_elem, a->setup->running, key);
    if (a->setup->confined)
        finish_unless(a, BPF_JNE, R0, 0, 0);
}

/* Goes up from the dentry in R7 and the mount in R8, adding a name to the exe_names in R6. */
static void step_towards_root(struct assembler *a) {
    fetch(a, R9, 8, R8, offset_of(a, "mount", "mnt") + offset_of(a, "vfsmount", "mnt_root"));
    size_t within_mount = emit(a, BPF_JMP | BPF_JNE | BPF_X, R9, R7, 0, 0);
    follow(a, R9, R8, "mount", "mnt_parent");
    size_t below_root = emit(a, BPF_JMP | BPF_JNE | BPF_X, R9, R8, 0, 0);
    emit(a, BPF_ST | BPF_MEM | BPF_W, R6, 0, offsetof(struct exe_names, complete), 1);
    finish(a);
    land(a, below_root);
    follow(a, R7, R8, "mount", "mnt_mountpoint");
    set_sum(a, R8, R9, 0);
    size_t done = emit(a, BPF_JMP | BPF_JA, 0, 0, 0, 0);

    land(a, within_mount);
    fetch(a, R3, 8, R7, offset_of(a, "dentry", "d_name") + offset_of(a, "qstr", "name"));
    emit(a, BPF_LDX | BPF_MEM | BPF_W, R9, R6, offsetof(struct exe_names, length), 0);
    finish_unless(a, BPF_JLT, R9, 0, EXE_ROOM);
    set_sum(a, R1, R6, offsetof(struct exe_names, names));
    emit(a, BPF_ALU64 | BPF_ADD | BPF_X, R1, R9, 0, 0);
    set(a, R2, EXE_NAME_ROOM);
    call(a, BPF_FUNC_probe_read_kernel_str);
    emit(a, BPF_ALU64 | BPF_ADD | BPF_X, R9, R0, 0, 0);
    emit(a, BPF_STX | BPF_MEM | BPF_W, R6, R9, offsetof(struct exe_names, length), 0);
    follow(a, R7, R7, "dentry", "d_parent");
    land(a, done);
}

/* exes[PID] = the path of the current program. An ending process no longer has one. */
static void note_exe(struct assembler *a) {
    emit(a, BPF_ST | BPF_MEM | BPF_W, FRAME, 0, SCRATCH, 0);
    on_map(a, BPF_FUNC_map_lookup_elem, a->setup->blank, SCRATCH);
    finish_unless(a, BPF_JNE, R0, 0, 0);
    set_sum(a, R3, R0, 0);
    on_map(a, BPF_FUNC_map_update_elem, a->setup->exes, PID);
    on_map(a, BPF_FUNC_map_lookup_elem, a->setup->exes, PID);
    finish_unless(a, BPF_JNE, R0, 0, 0);
    set_sum(a, R6, R0, 0);
    current_task(a, R9);
    follow(a, R9, R9, "task_struct", "mm");
    follow(a, R9, R9, "mm_struct", "exe_file");
    int path = offset_of(a, "file", "f_path");
    fetch(a, R7, 8, R9, path + offset_of(a, "path", "dentry"));
    fetch(a, R8, 8, R9, path + offset_of(a, "path", "mnt"));
    set_sum(a, R8, R8, -offset_of(a, "mount", "mnt"));
    for (int i = 0; i < MAX_EXE_STEPS; i++)
        step_towards_root(a);
}

static void on_fork(struct assembler *a) {
    emit(a, BPF_LDX | BPF_MEM | BPF_DW, R6, R1, 8, 0); /* the child */
    follow(a, R7, R6, "task_struct", "group_leader");
    finish_unless(a, BPF_JEQ | BPF_X, R7, R6, 0);
    store_pid(a, PID, R6);
    finish_unless(a, BPF_JNE, R7, 0, 0);
    on_map(a, BPF_FUNC_map_delete_elem, a->setup->ended, PID); /* its pid's last owner */
    current_task(a, R6);
    store_pid(a, PARENT, R6);
    finish_unless_followed(a, PARENT);
    set_sum(a, R3, FRAME, PARENT);
    on_map(a, BPF_FUNC_map_update_elem, a->setup->running, PID);

    size_t had_room = emit(a, BPF_JMP32 | BPF_JEQ, R0, 0, 0, 0);
    emit(a, BPF_ST | BPF_MEM | BPF_W, FRAME, 0, SCRATCH, (int32_t)WITNESS_FULL_KEY);
    on_map(a, BPF_FUNC_map_lookup_elem, a->setup->running, SCRATCH);
    finish_unless(a, BPF_JNE, R0, 0, 0);
    emit(a, BPF_ST | BPF_MEM | BPF_W, R0, 0, 0, 1);
    land(a, had_room);
    if (a->setup->exes >= 0)
        note_exe(a);
}

static void on_exec(struct assembler *a) {
    current_task(a, R6);
    store_pid(a, PID, R6);
    finish_unless(a, BPF_JNE, R7, 0, 0);
    finish_unless_followed(a, PID);
    note_exe(a);
}

#define IN_RECORD(member) (RECORD + (int)offsetof(struct ended_process, member))

static void on_last_exit(struct assembler *a) {
    current_task(a, R6);
    follow(a, R7, R6, "task_struct", "signal");
    fetch(a, R7, 4, R7, offset_of(a, "signal_struct", "live"));
    finish_unless(a, BPF_JEQ, R7, 0, 0);
    store_pid(a, PID, R6);
    finish_unless(a, BPF_JNE, R7, 0, 0);
    finish_unless_followed(a, PID);
    set_sum(a, R9, R0, 0);

    /* An orphan has been handed to init, so the parent that forked it is the better one. */
    follow(a, R7, R6, "task_struct", "real_parent");
    store_pid(a, IN_RECORD(parent), R7);
    if (!a->setup->confined)
        emit(a, BPF_JMP | BPF_JEQ, R9, 0, 2, 0);
    emit(a, BPF_LDX | BPF_MEM | BPF_W, R7, R9, 0, 0);
    emit(a, BPF_STX | BPF_MEM | BPF_W, FRAME, R7, IN_RECORD(parent), 0);

    follow(a, R7, R6, "task_struct", "real_cred");
    copy(a, IN_RECORD(uid), 4, R7, offset_of(a, "cred", "euid"));
    copy(a, IN_RECORD(gid), 4, R7, offset_of(a, "cred", "egid"));
    follow(a, R7, R6, "task_struct", "group_leader");
    copy(a, IN_RECORD(comm), 16, R7, offset_of(a, "task_struct", "comm"));
    set_sum(a, R3, FRAME, RECORD);
    on_map(a, BPF_FUNC_map_update_elem, a->setup->ended, PID);
    on_map(a, BPF_FUNC_map_delete_elem, a->setup->running, PID);
}

static void pid_level(struct assembler *a) {
    current_task(a, R6);
    follow(a, R6, R6, "task_struct", "thread_pid");
    fetch(a, R0, 4, R6, offset_of(a, "pid", "level"));
    emit(a, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

bool witness_assemble(const struct witness_setup *setup, enum witness_program program,
                      instruction_vec *out, struct error *err) {
    struct assembler a = {setup, .err = err, .ok = true};
    if (program == WITNESS_PID_LEVEL) {
        pid_level(&a);
    } else {
        (program == WITNESS_FORK ? on_fork : program == WITNESS_EXEC ? on_exec : on_last_exit)(&a);
        finish(&a);
    }
    *out = a.code;
    return a.ok;
}
