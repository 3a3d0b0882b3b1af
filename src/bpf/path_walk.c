#include "bpf/path_walk.h"

#define GET(member) LOAD_MEMBER(kit, walk, struct path_walk, member)
#define SET(member, value) STORE_MEMBER(kit, walk, struct path_walk, member, value)

/* Each of these two ends the walk if what lies above is the same again. */

static void leave_mount(struct kit *kit, struct ir_place walk) {
    struct ir_function *fn = kit->fn;
    ir_ref mount = GET(mount), above[2];
    kit_members(kit, mount, (const char *[]){"mount.mnt_parent", "mount.mnt_mountpoint"}, above);
    SET(has_met_root, ir_const(fn, 1));
    SET(is_complete, ir_compare(fn, IR_EQ, mount, above[0]));
    kit_break_if(kit, IR_NE, GET(is_complete), 0);
    SET(mount, above[0]);
    SET(dentry, above[1]);
    SET(root, kit_member(kit, above[0], "mount.mnt.mnt_root"));
}

static void leave_folder(struct kit *kit, struct ir_place walk, uint32_t room) {
    struct ir_function *fn = kit->fn;
    ir_ref dentry = GET(dentry), parts[2];
    kit_members(kit, dentry, (const char *[]){"dentry.d_parent", "dentry.d_name.name"}, parts);
    ir_ref length = GET(length);
    kit_break_if(kit, IR_GE, length, room);
    ir_ref end =
        ir_index(fn, ir_address(fn, PLACE_OF(walk, struct path_walk, names)), length, room, 1);
    ir_ref added = ir_call(fn, BPF_FUNC_probe_read_kernel_str,
                           IR_ARGS(end, ir_const(fn, PATH_NAME_ROOM), parts[1]));
    kit_break_if(kit, IR_SLE, added, 0);
    SET(length, ir_binary(fn, IR_ADD, GET(length), added));
    SET(dentry, parts[0]);
    SET(is_complete, ir_compare(fn, IR_EQ, dentry, parts[0]));
    kit_break_if(kit, IR_NE, GET(is_complete), 0);
}

static void step(struct kit *kit, ir_ref round, struct ir_place walk, const void *room) {
    (void)round;
    struct ir_function *fn = kit->fn;
    struct ir_block *within_mount =
        ir_when(fn, IR_EQ, ir_binary(fn, IR_XOR, GET(root), GET(dentry)), 0);
    leave_mount(kit, walk);
    ir_return(fn, ir_const(fn, 0));
    ir_begin(fn, within_mount);
    leave_folder(kit, walk, *(const uint32_t *)room);
}

ir_ref path_walk_build(struct kit *kit, struct ir_place walk, ir_ref file, uint32_t room) {
    struct ir_function *fn = kit->fn;
    ir_ref path[2];
    kit_members(kit, file, (const char *[]){"file.f_path.mnt", "file.f_path.dentry"}, path);
    SET(dentry, path[1]);
    SET(mount, ir_binary_imm(fn, IR_SUB, path[0], kit_offset(kit, "mount.mnt")));
    SET(root, kit_member(kit, GET(mount), "mount.mnt.mnt_root"));
    SET(length, ir_const(fn, 0));
    SET(is_complete, ir_const(fn, 0));
    SET(has_met_root, ir_const(fn, 0));
    kit_loop(kit, ir_const(fn, room), walk, step, &room);
    return path[1];
}

void path_walk_text(const struct path_walk *walk,
                    void (*put)(struct strbuf *out, const char *name, size_t len),
                    struct strbuf *out) {
    strbuf_puts(out, !walk->is_complete ? "..." : walk->length ? "" : "/");
    for (size_t end = walk->length; end;) {
        const char *before = memrchr(walk->names, '\0', end - 1);
        size_t start = before ? before + 1 - walk->names : 0;
        strbuf_putc(out, '/');
        put(out, walk->names + start, end - 1 - start);
        end = start;
    }
}
