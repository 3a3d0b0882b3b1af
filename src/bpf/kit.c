#include "bpf/kit.h"

#include "base/text.h"
#include "ir/passes.h"
#include "sys/closer.h"
#include "sys/file.h"
#include "sys/perf_event.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define FIRST_PID_NAMESPACE 0xEFFFFFFCU /* its inode, in every kernel */
enum { LOG_SIZE = 1 << 20, READ_SLOT = 8, NEARBY = 40 };

static void refused(struct kit *kit, const char *what) {
    if (kit->ok && !(fail(kit->err, errno, NULL, "the kernel refuses %s", what)))
        blame_privilege(kit->err);
    kit->ok = false;
}

int kit_map(struct kit *kit, enum bpf_map_type type, uint32_t value_size, uint32_t entries) {
    bool is_shared = type == BPF_MAP_TYPE_ARRAY && entries == 1;
    int fd = kernel_map_create(type, kit->name, type == BPF_MAP_TYPE_RINGBUF ? 0 : 4, value_size,
                               entries, is_shared ? BPF_F_MMAPABLE : 0);
    if (fd < 0)
        refused(kit, "a BPF map");
    vec_push(&kit->maps, fd);
    return (int)kit->maps.len - 1;
}

void *kit_shared_map(struct kit *kit, size_t size, int *number) {
    *number = kit_map(kit, BPF_MAP_TYPE_ARRAY, size, 1);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, vec_last(&kit->maps), 0);
    if (memory != MAP_FAILED)
        return memory;
    refused(kit, "to share a BPF map");
    return NULL;
}

void kit_begin(struct kit *kit) {
    kit->fn = ir_function_new(&kit->arena);
    kit->fn->frame_size = READ_SLOT;
}

static void end_function(struct ir_function *fn, ir_ref result) {
    ir_return(fn, result);
    ir_fold(fn);
    ir_drop_dead(fn);
}

static void explain_refusal(struct kit *kit, enum bpf_prog_type type, const struct bytecode *code) {
    LIBBPF_OPTS(bpf_prog_load_opts, options, .log_level = 1, .log_size = LOG_SIZE,
                .log_buf = xcalloc(LOG_SIZE, 1));
    refused(kit, "a BPF program");
    close_if_open(bytecode_load(&kit->loading, code, type, kit->name, options));
    size_t len = strlen(options.log_buf);
    if (len && kit->err->cause)
        error_advise(kit->err, "its verifier ends with: %s", options.log_buf + len - MIN(len, 400));
    free(options.log_buf);
}

static int load(struct kit *kit, enum bpf_prog_type type, ir_ref result) {
    struct bytecode code = {0};
    LIBBPF_OPTS(bpf_prog_load_opts, options);
    end_function(kit->fn, result);
    if (!kit->ok || !codegen(&kit->arena, kit->fn, &code)) {
        kit->ok = kit->ok && fail(kit->err, 0, NULL, "a BPF program needs too much stack");
        return -1;
    }
    kit->loading.maps = kit->maps.items;
    int fd = bytecode_load(&kit->loading, &code, type, kit->name, options);
    if (fd < 0)
        explain_refusal(kit, type, &code);
    else
        vec_push(&kit->programs, fd);
    return fd;
}

void kit_attach(struct kit *kit, const char *tracepoint) {
    int program = load(kit, BPF_PROG_TYPE_RAW_TRACEPOINT, ir_const(kit->fn, 0));
    int link = program < 0 ? -1 : bpf_raw_tracepoint_open(tracepoint, program);
    if (link < 0)
        refused(kit, arena_printf(&kit->arena, "the tracepoint %s", tracepoint));
    else
        vec_push(&kit->links, link);
}

/* A program on any counter of a probe runs for all of them. It gets one of its own: a counter that
 * a thread has inherited takes the program away when that thread ends. */
void kit_attach_to_probe(struct kit *kit, uint64_t id, ir_ref result) {
    struct perf_event_attr attr = {PERF_TYPE_TRACEPOINT, sizeof(attr), id, .disabled = true};
    int program = load(kit, BPF_PROG_TYPE_KPROBE, result);
    int counter = program < 0 ? -1 : perf_event_open(&attr, 0, -1, -1, 0);
    if (counter < 0 || ioctl(counter, PERF_EVENT_IOC_SET_BPF, program) != 0)
        refused(kit, "a BPF program on a probe");
    vec_push(&kit->counters, counter);
}

uint64_t kit_misses(const struct kit *kit) {
    uint64_t misses = 0;
    vec_each (program, &kit->programs)
        misses += program_misses(*program);
    return misses;
}

/* Nothing but the kernel's own record says how deep our namespace lies. */
static void find_pid_namespace(struct kit *kit) {
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == FIRST_PID_NAMESPACE)
        return;
    kit_begin(kit);
    ir_ref pid = kit_member(kit, kit_current(kit), "task_struct.thread_pid");
    int program = load(kit, BPF_PROG_TYPE_RAW_TRACEPOINT, kit_member(kit, pid, "pid.level"));
    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (bpf_prog_test_run_opts(program, &run) != 0)
        refused(kit, "to run a BPF program");
    kit->pid_level = run.retval;
    kit->pid_namespace = status.st_ino;
}

bool kit_open(struct kit *kit, const char *name, struct error *err) {
    /* Under no other licence may a program read the kernel's memory. */
    *kit = (struct kit){.name = name,
                        err,
                        .btf = kernel_btf_new(getenv("BPFTRACE_BTF")),
                        .loading = {.license = "GPL", .btf = -1}};
    if ((kit->ok = kernel_btf_open(kit->btf, err)))
        find_pid_namespace(kit);
    return kit->ok;
}

void kit_done(struct kit *kit) {
    kernel_btf_free(kit->btf);
    kit->btf = NULL;
    hashmap_free(&kit->structs);
    arena_free(&kit->arena);
}

void kit_close(struct kit *kit) {
    if (!kit->name)
        return;
    kit_done(kit);
    close_in_background(kit->links.items, kit->links.len);
    vec_each (fd, &kit->counters) /* at once, as they keep their probes from being removed */
        close_if_open(*fd);
    vec_each (fd, &kit->programs)
        close(*fd);
    vec_each (fd, &kit->maps)
        close_if_open(*fd);
    close_if_open(kit->loading.btf);
    vec_free(&kit->links);
    vec_free(&kit->counters);
    vec_free(&kit->programs);
    vec_free(&kit->maps);
    *kit = (struct kit){0};
}

/* Control */

static void leave_if(struct kit *kit, enum ir_cond cond, ir_ref a, int64_t b, int result) {
    struct ir_block *rest = ir_when(kit->fn, cond, a, b);
    ir_return(kit->fn, ir_const(kit->fn, result));
    ir_begin(kit->fn, rest);
}

void kit_return_if(struct kit *kit, enum ir_cond cond, ir_ref a, int64_t b) {
    leave_if(kit, cond, a, b, 0);
}

void kit_break_if(struct kit *kit, enum ir_cond cond, ir_ref a, int64_t b) {
    leave_if(kit, cond, a, b, 1);
}

struct ir_place kit_stack(struct kit *kit, size_t size) {
    kit->fn->frame_size += align_up(size, 8);
    return (struct ir_place){ir_floating(kit->fn, IR_FRAME, 0, 0), -(int32_t)kit->fn->frame_size};
}

void kit_loop(struct kit *kit, ir_ref count, struct ir_place state, kit_body *body,
              const void *data) {
    struct ir_function *outer = kit->fn;
    kit_begin(kit);
    ir_ref round = ir_param(kit->fn, 0), context = ir_param(kit->fn, 1);
    body(kit, round,
         (struct ir_place){ir_load(kit->fn, (struct ir_place){context}, 8), state.offset}, data);
    end_function(kit->fn, ir_const(kit->fn, 0));
    ir_ref callback = ir_floating(outer, IR_CALLBACK, outer->value_count, 0);
    callback->callee = kit->fn;
    kit->fn = outer;
    struct ir_place shared = kit_stack(kit, 8);
    ir_store(outer, shared, 8, state.base);
    ir_call(outer, BPF_FUNC_loop,
            IR_ARGS(count, callback, ir_address(outer, shared), ir_const(outer, 0)));
}

/* The first word of the frame holds what a helper reads or writes at once. */
static struct ir_place read_slot(struct kit *kit) {
    return (struct ir_place){ir_floating(kit->fn, IR_FRAME, 0, 0), -READ_SLOT};
}

ir_ref kit_on_map(struct kit *kit, enum bpf_func_id helper, int map, ir_ref key, ir_ref value) {
    struct ir_function *fn = kit->fn;
    ir_store(fn, read_slot(kit), 4, key);
    return ir_call(fn, helper,
                   IR_ARGS(ir_floating(fn, IR_MAP, map, 0), ir_address(fn, read_slot(kit)), value,
                           ir_const(fn, BPF_ANY)));
}

/* The kernel's memory */

static const struct ctype *find_member(struct kit *kit, const char *member, int32_t *offset) {
    string_vec names = split_text(&kit->arena, member, ".");
    struct hashmap_entry *known =
        hashmap_entry(&kit->structs, names.items[0], strlen(names.items[0]));
    if (!known->value)
        known->value = (void *)kernel_btf_type(kit->btf, BTF_STRUCTS, names.items[0]);
    const struct ctype *type = known->value;
    *offset = 0;
    for (size_t i = 1; type && i < names.len; i++) {
        struct ctype_member part = {0};
        type = ctype_find_member(type, names.items[i], &part) ? part.type : NULL;
        *offset += (int32_t)(part.bit_offset / 8);
    }
    kit->ok = kit->ok && (type || fail(kit->err, 0, NULL, "this kernel has no %s", member));
    return type;
}

int32_t kit_offset(struct kit *kit, const char *member) {
    int32_t offset;
    find_member(kit, member, &offset);
    return offset;
}

ir_ref kit_read(struct kit *kit, ir_ref address, unsigned size) {
    struct ir_function *fn = kit->fn;
    ir_call(fn, BPF_FUNC_probe_read_kernel,
            IR_ARGS(ir_address(fn, read_slot(kit)), ir_const(fn, size), address));
    return ir_load(fn, read_slot(kit), size);
}

ir_ref kit_member(struct kit *kit, ir_ref pointer, const char *member) {
    int32_t offset;
    const struct ctype *type = find_member(kit, member, &offset);
    return kit_read(kit, ir_binary_imm(kit->fn, IR_ADD, pointer, offset),
                    type ? ctype_size(type) : 8);
}

void kit_members(struct kit *kit, ir_ref pointer, const char *const members[2], ir_ref values[2]) {
    struct ir_function *fn = kit->fn;
    int32_t offsets[2], sizes[2];
    for (int i = 0; i < 2; i++) {
        const struct ctype *type = find_member(kit, members[i], &offsets[i]);
        sizes[i] = type ? (int32_t)ctype_size(type) : 8;
    }
    int32_t start = MIN(offsets[0], offsets[1]) & ~7,
            size = MAX(offsets[0] + sizes[0], offsets[1] + sizes[1]) - start;
    if (size > NEARBY) {
        values[0] = kit_member(kit, pointer, members[0]);
        values[1] = kit_member(kit, pointer, members[1]);
        return;
    }
    struct ir_place copy = kit_stack(kit, size);
    ir_call(fn, BPF_FUNC_probe_read_kernel,
            IR_ARGS(ir_address(fn, copy), ir_const(fn, size),
                    ir_binary_imm(fn, IR_ADD, pointer, start)));
    for (int i = 0; i < 2; i++)
        values[i] = ir_load(fn, ir_place_at(copy, offsets[i] - start), sizes[i]);
}

ir_ref kit_current_member(struct kit *kit, const char *member) {
    ir_ref task = ir_call(kit->fn, BPF_FUNC_get_current_task_btf, NULL);
    int32_t offset;
    const struct ctype *type = find_member(kit, member, &offset);
    return ir_load(kit->fn, (struct ir_place){task, offset}, type ? ctype_size(type) : 8);
}

ir_ref kit_current(struct kit *kit) {
    return ir_call(kit->fn, BPF_FUNC_get_current_task, NULL);
}

ir_ref kit_tid(struct kit *kit, ir_ref task) {
    struct ir_function *fn = kit->fn;
    if (!kit->pid_level)
        return kit_member(kit, task, "task_struct.pid");
    int32_t unused;
    const struct ctype *upid = find_member(kit, "upid", &unused);
    int64_t ours =
        kit_offset(kit, "pid.numbers") + (int64_t)(upid ? ctype_size(upid) * kit->pid_level : 0);
    ir_ref pid = kit_member(kit, task, "task_struct.thread_pid");
    ir_ref id = ir_binary_imm(fn, IR_ADD, pid, ours);
    ir_ref namespace = kit_member(kit, kit_member(kit, id, "upid.ns"), "pid_namespace.ns.inum");
    ir_ref is_ours = ir_binary(
        fn, IR_AND, ir_compare(fn, IR_EQ, namespace, ir_const(fn, kit->pid_namespace)),
        ir_compare(fn, IR_GE, kit_member(kit, pid, "pid.level"), ir_const(fn, kit->pid_level)));
    return ir_binary(fn, IR_MUL, kit_member(kit, id, "upid.nr"), is_ours);
}

ir_ref kit_pid(struct kit *kit, ir_ref task) {
    return kit_tid(kit, kit_member(kit, task, "task_struct.group_leader"));
}

ir_ref kit_current_tid(struct kit *kit) {
    if (kit->pid_level)
        return kit_tid(kit, kit_current(kit));
    return ir_extend(kit->fn, ir_call(kit->fn, BPF_FUNC_get_current_pid_tgid, NULL), 32, false);
}

ir_ref kit_current_pid(struct kit *kit) {
    if (kit->pid_level)
        return kit_pid(kit, kit_current(kit));
    return ir_binary_imm(kit->fn, IR_SHR, ir_call(kit->fn, BPF_FUNC_get_current_pid_tgid, NULL),
                         32);
}
