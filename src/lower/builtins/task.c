/* Who is running, where and when. */
#include "lower/builtins/builtins.h"

enum { COMM_SIZE = 16 };
enum clock { CLOCK_IS_BOOT, CLOCK_IS_MONOTONIC, CLOCK_IS_TAI, CLOCK_IS_SW_TAI };

static const struct type comm_type = {TYPE_STRING, COMM_SIZE, .trust = TRUST_NAME};
static const struct type username_type = {TYPE_USERNAME};

/* `index` says whether the id is wanted in the first PID namespace. */
static const struct type *check_id(struct checker *k, struct node *call) {
    static const char *const namespaces[] = {"curr_ns", "init", NULL};
    call->index = call->kids.len ? word_argument(k, kid(call, 0), namespaces)
                                 : compat_before(k->settings, 23);
    return compat_before(k->settings, 22) ? &type_uint64 : &type_uint32;
}

static struct value half_of(struct lowerer *l, const struct node *call, ir_ref pair,
                            bool is_upper) {
    return scalar_value(call->type, is_upper ? ir_binary_imm(l->fn, IR_SHR, pair, 32)
                                             : ir_extend(l->fn, pair, 32, false));
}

static struct value lower_id(struct lowerer *l, const struct node *call) {
    return half_of(l, call, current_ids(l, call->index), streq(call->name, "pid"));
}

static struct value lower_owner(struct lowerer *l, const struct node *call) {
    struct value id = half_of(l, call, ir_call_stable(l->fn, BPF_FUNC_get_current_uid_gid),
                              streq(call->name, "gid"));
    return call->type->kind == TYPE_USERNAME ? value_of_words(l, call->type, IR_ARGS(id.scalar))
                                             : id;
}

/* The kernel pads a name with zeros, so two loads do what the helper does, and sooner. */
static struct value lower_comm(struct lowerer *l, const struct node *call) {
    bool is_hot = l->program->kind != PROGRAM_DRIVEN && l->settings->fast_paths &&
                  !l->compiler->host->btf_is_foreign;
    int64_t offset = is_hot ? task_offset(l, "comm", NULL) : -1;
    struct ir_place name = temporary(l, COMM_SIZE);
    if (offset >= 0) {
        copy_memory(l, name,
                    (struct ir_place){ir_call_stable(l->fn, BPF_FUNC_get_current_task_btf),
                                      (int32_t)offset},
                    COMM_SIZE);
    } else {
        zero_memory(l, name, COMM_SIZE);
        ir_call(l->fn, BPF_FUNC_get_current_comm,
                IR_ARGS(ir_address(l->fn, name), ir_const(l->fn, COMM_SIZE)));
    }
    return local_value(call->type, name);
}

static struct value lower_cpu(struct lowerer *l, const struct node *call) {
    return helper_value(l, call, BPF_FUNC_get_smp_processor_id);
}

static struct value lower_numaid(struct lowerer *l, const struct node *call) {
    return helper_value(l, call, BPF_FUNC_get_numa_node_id);
}

static struct value lower_cgroup(struct lowerer *l, const struct node *call) {
    return helper_value(l, call, BPF_FUNC_get_current_cgroup_id);
}

static const struct type *check_ncpus(struct checker *k, struct node *call) {
    return make_constant(call, &type_uint64, k->compiler->host->cpu_count);
}

static const struct type *check_curtask(struct checker *k, struct node *call) {
    if (call->type)
        return call->type;
    struct type *type = kernel_struct_pointer(k, call, "task_struct");
    type->is_loose = true;
    return type;
}

static struct value lower_curtask(struct lowerer *l, const struct node *call) {
    return helper_value(l, call, BPF_FUNC_get_current_task);
}

static const struct type *check_nsecs(struct checker *k, struct node *call) {
    static const char *const clocks[] = {"boot", "monotonic", "tai", "sw_tai", NULL};
    static const struct type monotonic = {TYPE_INTEGER, 8, .is_monotonic = true};
    call->index = call->kids.len ? word_argument(k, kid(call, 0), clocks) : CLOCK_IS_BOOT;
    return call->index == CLOCK_IS_MONOTONIC ? &monotonic : &type_uint64;
}

static struct value lower_nsecs(struct lowerer *l, const struct node *call) {
    static const int helpers[] = {BPF_FUNC_ktime_get_boot_ns, BPF_FUNC_ktime_get_ns,
                                  BPF_FUNC_ktime_get_tai_ns, BPF_FUNC_ktime_get_boot_ns};
    ir_ref now = ir_call(l->fn, helpers[call->index], NULL);
    if (call->index == CLOCK_IS_SW_TAI)
        now = ir_binary(l->fn, IR_ADD, now, ir_load(l->fn, CONTROL(l, tai_offset), 8));
    return scalar_value(call->type, now);
}

static struct value lower_elapsed(struct lowerer *l, const struct node *call) {
    ir_ref now = ir_call(l->fn, BPF_FUNC_ktime_get_boot_ns, NULL);
    return scalar_value(call->type,
                        ir_binary(l->fn, IR_SUB, now, ir_load(l->fn, CONTROL(l, start_time), 8)));
}

static struct value lower_jiffies(struct lowerer *l, const struct node *call) {
    return scalar_value(call->type, ir_call(l->fn, BPF_FUNC_jiffies64, NULL));
}

static struct value lower_rand(struct lowerer *l, const struct node *call) {
    return half_of(l, call, ir_call(l->fn, BPF_FUNC_get_prandom_u32, NULL), false);
}

static const struct type *check_cpid(struct checker *k, struct node *call) {
    if (!k->compiler->options->child_pid && !k->is_dead)
        warn(k, call, "has_cpid tells whether there is one",
             "cpid is 0, as no command was given with -c");
    return make_constant(call, &type_uint32, k->compiler->options->child_pid);
}

static const struct type *check_has_cpid(struct checker *k, struct node *call) {
    return make_constant(call, &type_bool, k->compiler->options->child_pid != 0);
}

static const struct type *check_contained(struct checker *k, struct node *call) {
    return make_constant(call, &type_bool, k->compiler->host->pid_namespace_inode != 0);
}

/* Walks the namespace's tree of ids, which works on kernels that have no kfunc for it. */
static const char comm_of_pid[] =
    "comm(id) {"
    "  let $id = (uint64)id; let $own = curtask.thread_pid;"
    "  let $level = __in_pid_namespace ? $own.level : 0;"
    "  let $ids = (uint64)$own + offsetof(struct pid, numbers);"
    "  let $entry = (uint64)((struct upid *)$ids + $level).ns.idr.idr_rt.xa_head;"
    "  unroll(4) {"
    "    if ($entry & 3) == 2 {"
    "      let $node = (struct xa_node *)($entry - 2);"
    "      $entry = (uint64)$node.slots[($id >> $node.shift) & 63];"
    "    }"
    "  }"
    "  let $link = (uint64)((struct pid *)$entry).tasks[0].first;"
    "  let $number = ((struct upid *)($entry + offsetof(struct pid, numbers)) + $level).nr;"
    "  $link && $number == $id"
    "      ? ((struct task_struct *)($link - offsetof(struct task_struct, pid_links))).comm : "
    "\"N/A\""
    "}";

// clang-format off
#define OF_TASK(name, expression) \
    {name, .flags = BUILTIN_WORD, .macro = name "() { " name "(curtask) }"}, \
    {name, .macro = name "(task) { " expression " }"}

const struct builtin task_builtins[] = {
    {"pid", "|r", NULL, check_id, lower_id, BUILTIN_WORD, USES_TASK},
    {"tid", "|r", NULL, check_id, lower_id, BUILTIN_WORD, USES_TASK},
    {"uid", "", &type_uint64, NULL, lower_owner, BUILTIN_WORD, USES_TASK},
    {"gid", "", &type_uint64, NULL, lower_owner, BUILTIN_WORD, USES_TASK},
    {"username", "", &username_type, NULL, lower_owner, BUILTIN_WORD, USES_TASK},
    {"comm", .flags = BUILTIN_WORD, .macro = comm_of_pid},
    {"comm", "", &comm_type, NULL, lower_comm, BUILTIN_WORD, USES_TASK},
    {"cpu", "", &type_uint64, NULL, lower_cpu, BUILTIN_WORD, USES_TASK},
    {"numaid", "", &type_uint64, NULL, lower_numaid, BUILTIN_WORD, USES_TASK},
    {"ncpus", "", NULL, check_ncpus, NULL, BUILTIN_WORD},
    {"cgroup", "", &type_uint64, NULL, lower_cgroup, BUILTIN_WORD, USES_TASK},
    {"curtask", "", NULL, check_curtask, lower_curtask, BUILTIN_WORD, USES_TASK},
    {"nsecs", "|r", NULL, check_nsecs, lower_nsecs, BUILTIN_WORD},
    {"elapsed", "", &type_uint64, NULL, lower_elapsed, BUILTIN_WORD},
    {"jiffies", "", &type_uint64, NULL, lower_jiffies, BUILTIN_WORD},
    {"rand", "", &type_uint32, NULL, lower_rand, BUILTIN_WORD},
    {"cpid", "", NULL, check_cpid, NULL, BUILTIN_WORD},
    {"has_cpid", "", NULL, check_has_cpid, NULL, BUILTIN_WORD},
    {"__in_pid_namespace", "", NULL, check_contained, NULL, BUILTIN_WORD},
    OF_TASK("ppid", "(uint32)((struct task_struct *)task).real_parent.pid"),
    OF_TASK("pcomm", "((struct task_struct *)task).real_parent.comm"),
    OF_TASK("leader_tid", "(uint32)((struct task_struct *)task).group_leader.pid"),
    OF_TASK("leader_comm", "((struct task_struct *)task).group_leader.comm"),
    {0},
};
// clang-format on
