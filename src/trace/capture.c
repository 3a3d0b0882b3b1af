#include "trace/capture.h"

#define GET(member) LOAD_MEMBER(kit, work, struct workspace, member)
#define SET(member, value) STORE_MEMBER(kit, work, struct workspace, member, value)
#define STEP(member) LOAD_MEMBER(kit, step, struct capture_step, member)
#define SET_CAPTURE(member, value) STORE_MEMBER(kit, capture, struct capture, member, value)

enum { MOST_STRINGS = 512 };

static struct ir_place element(struct kit *kit, struct ir_place array, ir_ref index, uint32_t last,
                               uint32_t stride) {
    return (struct ir_place){ir_index(kit->fn, ir_address(kit->fn, array), index, last, stride)};
}

static ir_ref argument(struct kit *kit, struct ir_place work, ir_ref number) {
    struct ir_place all = PLACE_OF(work, struct workspace, record.arguments);
    return ir_load(kit->fn, element(kit, all, number, CALL_ARGUMENTS - 1, 8), 8);
}

static struct ir_place next_capture(struct kit *kit, struct ir_place work) {
    return element(kit, PLACE_OF(work, struct workspace, room), GET(used), CAPTURES_ROOM, 1);
}

static ir_ref bytes_of(struct kit *kit, struct ir_place capture) {
    return ir_address(kit->fn, PLACE_OF(capture, struct capture, bytes));
}

static struct ir_place begin_capture(struct kit *kit, struct ir_place work, ir_ref kind,
                                     ir_ref number) {
    struct ir_place capture = next_capture(kit, work);
    ir_store(kit->fn, capture, 8, ir_const(kit->fn, 0));
    SET_CAPTURE(kind, kind);
    SET_CAPTURE(argument, number);
    return capture;
}

static void end_capture(struct kit *kit, struct ir_place work, struct ir_place capture) {
    struct ir_function *fn = kit->fn;
    ir_ref size = LOAD_MEMBER(kit, capture, struct capture, size);
    size =
        ir_binary_imm(fn, IR_AND, ir_binary_imm(fn, IR_ADD, size, sizeof(struct capture) + 7), -8);
    SET(used, ir_binary(fn, IR_ADD, GET(used), size));
}

/* Leaves the loop's body if a helper could not read. */
static void leave_if_failed(struct kit *kit, struct ir_place work, struct ir_place capture,
                            ir_ref result, bool ends_loop) {
    struct ir_function *fn = kit->fn;
    struct ir_block *rest = ir_when(fn, IR_SLT, result, 0);
    SET(is_incomplete, ir_const(fn, 1));
    SET_CAPTURE(status, ir_const(fn, CAPTURED_NOTHING));
    ir_return(fn, ir_const(fn, ends_loop));
    ir_begin(fn, rest);
}

static ir_ref read_user(struct kit *kit, struct ir_place work, struct ir_place capture,
                        ir_ref address, unsigned size, bool ends_loop) {
    struct ir_function *fn = kit->fn;
    struct ir_place word = kit_stack(kit, 8);
    ir_ref result = ir_call(fn, BPF_FUNC_probe_read_user,
                            IR_ARGS(ir_address(fn, word), ir_const(fn, size), address));
    leave_if_failed(kit, work, capture, result, ends_loop);
    return ir_load(fn, word, size);
}

static void copy_file(struct kit *kit, struct ir_place capture, ir_ref descriptor) {
    struct ir_function *fn = kit->fn;
    ir_ref files = kit_member(kit, kit_current(kit), "task_struct.files"), table[2];
    kit_members(kit, kit_member(kit, files, "files_struct.fdt"),
                (const char *[]){"fdtable.max_fds", "fdtable.fd"}, table);
    descriptor = ir_extend(fn, descriptor, 32, false);
    kit_return_if(kit, IR_NE, ir_compare(fn, IR_GE, descriptor, table[0]), 0);
    ir_ref slot = ir_binary(fn, IR_ADD, table[1], ir_binary_imm(fn, IR_SHL, descriptor, 3));
    ir_ref file = kit_read(kit, slot, 8);
    kit_return_if(kit, IR_EQ, file, 0);

    struct ir_place head = PLACE_OF(capture, struct capture, bytes);
    struct ir_place walk = ir_place_at(head, sizeof(struct captured_file));
    ir_ref dentry = path_walk_build(kit, walk, file, TEXT_ROOM);
    STORE_MEMBER(kit, head, struct captured_file, hash_link,
                 kit_member(kit, dentry, "dentry.d_hash.pprev"));
    STORE_MEMBER(kit, head, struct captured_file, file_system, ir_const(fn, 0));
    struct ir_block *rest =
        ir_when(fn, IR_EQ, LOAD_MEMBER(kit, walk, struct path_walk, has_met_root), 0);
    ir_ref inode = kit_member(kit, file, "file.f_inode");
    STORE_MEMBER(kit, head, struct captured_file, inode, kit_member(kit, inode, "inode.i_ino"));
    STORE_MEMBER(kit, head, struct captured_file, file_system,
                 kit_member(kit, kit_member(kit, inode, "inode.i_sb"), "super_block.s_magic"));
    ir_begin(fn, rest);
    SET_CAPTURE(size, ir_binary_imm(fn, IR_ADD, LOAD_MEMBER(kit, walk, struct path_walk, length),
                                    sizeof(struct captured_file) + sizeof(struct path_walk)));
}

static void copy_string(struct kit *kit, struct ir_place work, struct ir_place capture,
                        ir_ref address) {
    struct ir_function *fn = kit->fn;
    ir_ref size = ir_call(fn, BPF_FUNC_probe_read_user_str,
                          IR_ARGS(bytes_of(kit, capture), ir_const(fn, TEXT_ROOM + 1), address));
    leave_if_failed(kit, work, capture, size, false);
    SET_CAPTURE(size, size);
    SET_CAPTURE(status, ir_compare(fn, IR_GT, size, ir_const(fn, TEXT_ROOM)));
}

static void copy_one_of_strings(struct kit *kit, ir_ref round, struct ir_place work,
                                const void *data) {
    (void)data;
    struct ir_function *fn = kit->fn;
    struct ir_place capture = next_capture(kit, work);
    ir_ref slot = ir_binary(fn, IR_ADD, GET(list),
                            ir_binary_imm(fn, IR_SHL, ir_extend(fn, round, 32, false), 3));
    ir_ref address = read_user(kit, work, capture, slot, 8, true);
    SET_CAPTURE(status, ir_compare(fn, IR_NE, address, ir_const(fn, 0)));
    kit_break_if(kit, IR_EQ, address, 0);
    ir_ref size = LOAD_MEMBER(kit, capture, struct capture, size);
    kit_break_if(kit, IR_GE, size, TEXT_ROOM);
    ir_ref added = ir_call(fn, BPF_FUNC_probe_read_user_str,
                           IR_ARGS(ir_index(fn, bytes_of(kit, capture), size, TEXT_ROOM, 1),
                                   ir_const(fn, TEXT_ROOM), address));
    leave_if_failed(kit, work, capture, added, true);
    SET_CAPTURE(size,
                ir_binary(fn, IR_ADD, LOAD_MEMBER(kit, capture, struct capture, size), added));
    kit_break_if(kit, IR_GE, added, TEXT_ROOM);
}

static void copy_bytes(struct kit *kit, struct ir_place work, struct ir_place capture,
                       ir_ref address, ir_ref size, ir_ref most) {
    struct ir_function *fn = kit->fn;
    SET_CAPTURE(status, ir_compare(fn, IR_GT, size, most));
    SET_CAPTURE(size, ir_select(fn, IR_GT, size, most, most, size));
    size = LOAD_MEMBER(kit, capture, struct capture, size);
    ir_ref result =
        ir_call(fn, BPF_FUNC_probe_read_user, IR_ARGS(bytes_of(kit, capture), size, address));
    leave_if_failed(kit, work, capture, ir_bound(result, 2, TEXT_ROOM), false);
}

static void copy_counted(struct kit *kit, struct ir_place work, struct ir_place capture,
                         struct ir_place step, ir_ref value) {
    struct ir_function *fn = kit->fn;
    ir_ref next = argument(kit, work, ir_binary_imm(fn, IR_ADD, STEP(argument), 1));
    size_t address = ir_variable_new(fn, value), size = ir_variable_new(fn, STEP(most));

    struct ir_block *rest = ir_when(fn, IR_EQ, STEP(kind), CAPTURE_BY_NEXT);
    ir_set(fn, size, ir_binary(fn, IR_MUL, ir_extend(fn, next, 32, false), STEP(unit)));
    ir_begin(fn, rest);

    rest = ir_when(fn, IR_EQ, STEP(kind), CAPTURE_BY_RESULT);
    ir_ref result = GET(record.result); /* with MSG_TRUNC, more than was filled in */
    ir_set(fn, size, ir_select(fn, IR_GT, result, next, next, result));
    ir_begin(fn, rest);

    rest = ir_when(fn, IR_EQ, STEP(kind), CAPTURE_BY_POINTER);
    ir_set(fn, size, read_user(kit, work, capture, next, 4, false));
    ir_begin(fn, rest);

    rest = ir_when(fn, IR_EQ, STEP(kind), CAPTURE_INDIRECT);
    ir_set(fn, size, read_user(kit, work, capture, ir_binary_imm(fn, IR_ADD, value, 8), 4, false));
    ir_set(fn, address, read_user(kit, work, capture, value, 8, false));
    kit_return_if(kit, IR_EQ, ir_get(fn, address), 0);
    ir_begin(fn, rest);

    ir_ref count = ir_get(fn, size);
    copy_bytes(kit, work, capture, ir_variable_end(fn, address), count, STEP(most));
}

static void take_step(struct kit *kit, ir_ref round, struct ir_place work, const void *data) {
    (void)data;
    struct ir_function *fn = kit->fn;
    struct ir_place step =
        element(kit, PLACE_OF(work, struct workspace, plan.steps),
                ir_binary(fn, IR_ADD, ir_extend(fn, round, 32, false), GET(first_step)),
                CALL_ARGUMENTS - 1, sizeof(struct capture_step));
    ir_ref value = argument(kit, work, STEP(argument));
    kit_break_if(kit, IR_GT, GET(used), CAPTURES_ROOM);
    struct ir_place capture = begin_capture(kit, work, STEP(kind), STEP(argument));
    struct ir_block *done = ir_block_new(fn);

    struct ir_block *rest = ir_when(fn, IR_EQ, STEP(kind), CAPTURE_FILE);
    copy_file(kit, capture, value);
    ir_jump(fn, done);
    ir_begin(fn, rest);

    kit_return_if(kit, IR_EQ, value, 0);
    rest = ir_when(fn, IR_EQ, STEP(kind), CAPTURE_STRING);
    copy_string(kit, work, capture, value);
    ir_jump(fn, done);
    ir_begin(fn, rest);

    rest = ir_when(fn, IR_EQ, STEP(kind), CAPTURE_STRINGS);
    SET(list, value);
    kit_loop(kit, ir_const(fn, MOST_STRINGS), work, copy_one_of_strings, NULL);
    ir_jump(fn, done);
    ir_begin(fn, rest);

    copy_counted(kit, work, capture, step, value);
    ir_begin(fn, done);
    end_capture(kit, work, next_capture(kit, work));
}

void capture_steps(struct kit *kit, struct ir_place work, struct ir_place plan, ir_ref first,
                   ir_ref end) {
    struct ir_function *fn = kit->fn;
    ir_ref count = ir_binary(fn, IR_SUB, end, first);
    struct ir_block *rest = ir_when(fn, IR_SGT, count, 0);
    SET(first_step, first);
    for (size_t at = 0; at < sizeof(struct call_plan); at += 4)
        ir_store(fn, ir_place_at(PLACE_OF(work, struct workspace, plan), at), 4,
                 ir_load(fn, ir_place_at(plan, at), 4));
    kit_loop(kit, count, work, take_step, NULL);
    ir_begin(fn, rest);
}

void capture_exec(struct kit *kit, struct ir_place work, ir_ref binprm) {
    struct ir_function *fn = kit->fn;
    struct ir_place capture =
        begin_capture(kit, work, ir_const(fn, CAPTURE_STRING), ir_const(fn, 0));
    ir_ref size = ir_call(fn, BPF_FUNC_probe_read_kernel_str,
                          IR_ARGS(bytes_of(kit, capture), ir_const(fn, TEXT_ROOM),
                                  kit_member(kit, binprm, "linux_binprm.filename")));
    SET_CAPTURE(size, ir_select(fn, IR_SLT, size, ir_const(fn, 0), ir_const(fn, 0), size));
    end_capture(kit, work, capture);

    ir_ref memory = kit_member(kit, kit_current(kit), "task_struct.mm");
    ir_ref start = kit_member(kit, memory, "mm_struct.arg_start");
    size = ir_binary(fn, IR_SUB, kit_member(kit, memory, "mm_struct.arg_end"), start);
    capture = begin_capture(kit, work, ir_const(fn, CAPTURE_STRINGS), ir_const(fn, 1));
    SET_CAPTURE(status, ir_compare(fn, IR_GT, size, ir_const(fn, TEXT_ROOM)));
    size = ir_select(fn, IR_GT, size, ir_const(fn, TEXT_ROOM), ir_const(fn, TEXT_ROOM), size);
    SET_CAPTURE(size, size);
    ir_bound(ir_call(fn, BPF_FUNC_probe_read_user, IR_ARGS(bytes_of(kit, capture), size, start)), 2,
             TEXT_ROOM);
    end_capture(kit, work, capture);
}
