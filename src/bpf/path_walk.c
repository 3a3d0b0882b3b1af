#include "bpf/path_walk.h"

#define GET(member) LOAD_MEMBER(kit, walk, struct path_walk, member)
#define SET(member, value) STORE_MEMBER(kit, walk, struct path_walk, member, value)

/* Sets a member to what lies above, and ends the walk if that is the same again. */
static void go_up(struct kit *kit, struct ir_place walk, size_t member, ir_ref above) {
    struct ir_function *fn = kit->fn;
    ir_ref is_top = ir_compare(fn, IR_EQ, ir_load(fn, ir_place_at(walk, member), 8), above);
    ir_store(fn, ir_place_at(walk, member), 8, above);
    SET(is_complete, is_top);
    ir_return(fn, is_top);
}

static void step(struct kit *kit, ir_ref round, struct ir_place walk, const void *data) {
    (void)round;
    struct ir_function *fn = kit->fn;
    uint32_t room = *(const uint32_t *)data;
    ir_ref dentry = GET(dentry), mount = GET(mount);
    ir_ref root = kit_member(kit, mount, "mount.mnt.mnt_root");
    struct ir_block *within_mount = ir_when(fn, IR_EQ, ir_binary(fn, IR_XOR, root, dentry), 0);
    SET(dentry, kit_member(kit, mount, "mount.mnt_mountpoint"));
    go_up(kit, walk, offsetof(struct path_walk, mount), kit_member(kit, mount, "mount.mnt_parent"));

    ir_begin(fn, within_mount);
    ir_ref name = kit_member(kit, dentry, "dentry.d_name.name"), length = GET(length);
    kit_break_if(kit, IR_GE, length, room);
    ir_ref end =
        ir_index(fn, ir_address(fn, PLACE_OF(walk, struct path_walk, names)), length, room, 1);
    ir_ref added = ir_call(fn, BPF_FUNC_probe_read_kernel_str,
                           IR_ARGS(end, ir_const(fn, PATH_NAME_ROOM), name));
    kit_break_if(kit, IR_SLE, added, 0);
    SET(length, ir_binary(fn, IR_ADD, GET(length), added));
    go_up(kit, walk, offsetof(struct path_walk, dentry),
          kit_member(kit, dentry, "dentry.d_parent"));
}

void path_walk_build(struct kit *kit, struct ir_place walk, ir_ref file, uint32_t room) {
    struct ir_function *fn = kit->fn;
    SET(dentry, kit_member(kit, file, "file.f_path.dentry"));
    SET(mount, ir_binary_imm(fn, IR_SUB, kit_member(kit, file, "file.f_path.mnt"),
                             kit_offset(kit, "mount.mnt")));
    SET(length, ir_const(fn, 0));
    SET(is_complete, ir_const(fn, 0));
    kit_loop(kit, ir_const(fn, room), walk, step, &room);
}

void path_walk_text(const struct path_walk *walk,
                    void (*put)(const char *name, size_t len, struct strbuf *out),
                    struct strbuf *out) {
    strbuf_puts(out, !walk->is_complete ? "..." : walk->length ? "" : "/");
    for (size_t end = walk->length; end;) {
        const char *before = memrchr(walk->names, '\0', end - 1);
        size_t start = before ? before + 1 - walk->names : 0;
        strbuf_putc(out, '/');
        put(walk->names + start, end - 1 - start, out);
        end = start;
    }
}
