#include "trace/programs.h"

#include "arch/registers.h"
#include "trace/capture.h"

#include <sys/mman.h>

#define GET(member) LOAD_MEMBER(&p->kit, work, struct workspace, member)
#define SET(member, value) STORE_MEMBER(&p->kit, work, struct workspace, member, value)
#define PLAN(member) LOAD_MEMBER(&p->kit, call.plan, struct call_plan, member)
#define CONTROL(member) shared(p, p->control_map, offsetof(struct trace_control, member))

/* Each program has a workspace on each CPU, as one may be preempted by another. */
enum { WORKSPACES = RECORD_END + 1 };

struct thread {
    ir_ref tid, mark, state;
    struct ir_place byte;
};

struct call {
    ir_ref number, is_32_bit;
    struct ir_place plan;
};

static struct ir_place shared(struct trace_programs *p, int map, size_t offset) {
    return (struct ir_place){ir_floating(p->kit.fn, IR_MAP_DATA, map, (int32_t)offset)};
}

static ir_ref context(struct trace_programs *p, int number) {
    return ir_load(p->kit.fn, (struct ir_place){p->context, 8 * number}, 8);
}

static void count(struct trace_programs *p, struct ir_place counter) {
    ir_atomic(p->kit.fn, IR_ATOMIC_ADD, counter, ir_const(p->kit.fn, 1));
}

static void begin(struct trace_programs *p) {
    kit_begin(&p->kit);
    p->context = ir_param(p->kit.fn, 0);
    kit_return_if(&p->kit, IR_EQ, ir_load(p->kit.fn, CONTROL(is_on), 8), 0);
}

/* Threads */

static struct thread thread_of(struct trace_programs *p, ir_ref tid) {
    struct ir_function *fn = p->kit.fn;
    struct ir_place byte = {ir_index(fn, shared(p, p->threads_map, 0).base, tid, MOST_TIDS - 1, 1)};
    ir_ref both = ir_load(fn, byte, 1);
    return (struct thread){tid, ir_binary_imm(fn, IR_AND, both, THREAD_MARKED),
                           ir_binary_imm(fn, IR_AND, both, THREAD_STATES), byte};
}

static void set_state(struct trace_programs *p, struct thread thread, ir_ref state) {
    ir_store(p->kit.fn, thread.byte, 1, ir_binary(p->kit.fn, IR_OR, thread.mark, state));
}

/* Returns from the program unless the running thread is followed. */
static struct thread followed_thread(struct trace_programs *p) {
    struct kit *kit = &p->kit;
    struct thread thread = thread_of(p, kit_current_tid(kit));
    if (p->request.is_system_wide) {
        kit_return_if(kit, IR_EQ, thread.tid, 0);
        kit_return_if(kit, IR_NE, thread_of(p, kit_current_pid(kit)).mark, 0);
    } else {
        kit_return_if(kit, IR_EQ, thread.mark, 0);
    }
    return thread;
}

static struct ir_place exec_slot(struct trace_programs *p, ir_ref first_tid) {
    ir_ref slot = ir_binary_imm(p->kit.fn, IR_AND, first_tid, EXEC_SLOTS - 1);
    return (struct ir_place){ir_index(p->kit.fn, CONTROL(execing).base, slot, EXEC_SLOTS - 1, 8)};
}

static void note_exec(struct trace_programs *p, ir_ref tid) {
    struct ir_function *fn = p->kit.fn;
    ir_ref first_tid = ir_call(fn, BPF_FUNC_get_current_pid_tgid, NULL);
    ir_store(fn, exec_slot(p, first_tid), 8,
             ir_binary(fn, IR_OR, ir_binary_imm(fn, IR_SHL, first_tid, 32), tid));
}

/* Calls */

static struct call call_of(struct trace_programs *p, ir_ref number) {
    struct kit *kit = &p->kit;
    struct ir_function *fn = kit->fn;
    const char *flags =
        arena_printf(fn->arena, "task_struct.thread_info.%s", arch_calls.compat.field);
    ir_ref is_32_bit =
        ir_binary_imm(fn, IR_SHR, kit_current_member(kit, flags), arch_calls.compat.bit);
    is_32_bit = ir_binary_imm(fn, IR_AND, is_32_bit, 1);
    number = ir_extend(fn, number, 32, false);
    ir_ref row = ir_binary(fn, IR_ADD, number, ir_binary_imm(fn, IR_MUL, is_32_bit, OTHER_CALL));
    return (struct call){
        number,
        is_32_bit,
        {ir_index(fn, CONTROL(plans).base, row, OTHER_CALL, sizeof(struct call_plan))}};
}

static void return_unless_wanted(struct trace_programs *p, struct call call, bool counts) {
    struct ir_function *fn = p->kit.fn;
    if (p->request.has_cpus) {
        ir_ref cpu = ir_call(fn, BPF_FUNC_get_smp_processor_id, NULL);
        struct ir_place is_wanted = {
            ir_index(fn, CONTROL(is_wanted_cpu).base, cpu, MOST_CPUS - 1, 1)};
        kit_return_if(&p->kit, IR_EQ, ir_load(fn, is_wanted, 1), 0);
    }
    struct ir_block *wanted = ir_when(fn, IR_EQ, PLAN(is_wanted), 0);
    if (counts) {
        kit_return_if(&p->kit, IR_EQ, call.is_32_bit, 0);
        count(p, CONTROL(passed_32_bit));
    }
    ir_return(fn, ir_const(fn, 0));
    ir_begin(fn, wanted);
}

/* Records */

static struct ir_place begin_record(struct trace_programs *p, enum record_kind kind, ir_ref tid) {
    struct ir_function *fn = p->kit.fn;
    struct ir_place work = {
        kit_on_map(&p->kit, BPF_FUNC_map_lookup_elem, p->work_map, ir_const(fn, kind), NULL)};
    kit_return_if(&p->kit, IR_EQ, work.base, 0);
    SET(record.time, ir_call(fn, BPF_FUNC_ktime_get_ns, NULL));
    SET(record.tid, tid);
    SET(record.kind, ir_const(fn, kind));
    SET(used, ir_const(fn, 0));
    SET(is_incomplete, ir_const(fn, 0));
    return work;
}

static void describe_thread(struct trace_programs *p, struct ir_place work) {
    struct ir_function *fn = p->kit.fn;
    SET(record.pid, kit_current_pid(&p->kit));
    ir_call(
        fn, BPF_FUNC_get_current_comm,
        IR_ARGS(ir_address(fn, PLACE_OF(work, struct workspace, record.comm)), ir_const(fn, 16)));
}

static void describe_call(struct trace_programs *p, struct ir_place work, struct call call) {
    struct ir_function *fn = p->kit.fn;
    struct ir_place registers = PLACE_OF(work, struct workspace, registers);
    SET(record.number, ir_select(fn, IR_GT, call.number, ir_const(fn, UINT16_MAX),
                                 ir_const(fn, UINT16_MAX), call.number));
    SET(record.is_32_bit, call.is_32_bit);
    describe_thread(p, work);
    ir_call(fn, BPF_FUNC_probe_read_kernel,
            IR_ARGS(ir_address(fn, registers),
                    ir_const(fn, MAX(arch_calls.pt_regs_size, arch_calls.syscall_number)),
                    context(p, 0)));
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        ir_store(fn, ir_place_at(PLACE_OF(work, struct workspace, record.arguments), 8 * i), 8,
                 ir_load(fn, ir_place_at(registers, arch_calls.syscall_arguments[i]), 8));
}

static ir_ref whole_size(struct trace_programs *p, struct ir_place work) {
    return ir_binary_imm(p->kit.fn, IR_ADD, GET(used), sizeof(struct call_record));
}

/* Gives 0 if there was room. The reader looks often, which costs less than waking it would. */
static ir_ref send(struct trace_programs *p, struct ir_place work, ir_ref size) {
    struct ir_function *fn = p->kit.fn;
    ir_ref sent = ir_call(fn, BPF_FUNC_ringbuf_output,
                          IR_ARGS(ir_floating(fn, IR_MAP, p->ring_map, 0),
                                  ir_address(fn, PLACE_OF(work, struct workspace, record)), size,
                                  ir_const(fn, BPF_RB_NO_WAKEUP)));
    return ir_bound(sent, 3, LARGEST_RECORD);
}

/* The programs */

static void attach_entry(struct trace_programs *p) {
    begin(p);
    struct ir_function *fn = p->kit.fn;
    struct thread thread = followed_thread(p);
    struct call call = call_of(p, context(p, 1));
    struct ir_block *is_exec = ir_block_new(fn), *rest = ir_block_new(fn);
    ir_jump_if(fn, IR_NE, PLAN(is_exec), 0, is_exec);
    kit_return_if(&p->kit, IR_EQ, thread.state, THREAD_HELD);
    ir_jump(fn, rest);
    ir_begin(fn, is_exec);
    note_exec(p, thread.tid);
    ir_begin(fn, rest);
    set_state(p, thread, ir_const(fn, THREAD_OUTSIDE));
    return_unless_wanted(p, call, true);

    struct ir_place work = begin_record(p, RECORD_ENTRY, thread.tid);
    describe_call(p, work, call);
    capture_steps(&p->kit, work, call.plan, ir_const(fn, 0), PLAN(entry_steps));
    ir_ref refused = send(p, work, whole_size(p, work));
    set_state(p, thread,
              ir_select(fn, IR_NE, refused, ir_const(fn, 0), ir_const(fn, THREAD_UNRECORDED),
                        ir_binary_imm(fn, IR_ADD, GET(is_incomplete), THREAD_ENTERED)));
    kit_attach(&p->kit, "sys_enter");
}

/* A call has an exit and no entry if it began before we did, or if seccomp turned it down. */
static void attach_exit(struct trace_programs *p) {
    begin(p);
    struct ir_function *fn = p->kit.fn;
    struct thread thread = followed_thread(p);
    kit_return_if(&p->kit, IR_EQ, thread.state, THREAD_HELD);
    set_state(p, thread, ir_const(fn, THREAD_OUTSIDE));
    kit_return_if(&p->kit, IR_EQ, thread.state, THREAD_NEWBORN);
    ir_ref registers = ir_number(fn, context(p, 0));
    struct call call = call_of(
        p, kit_read(&p->kit, ir_binary_imm(fn, IR_ADD, registers, arch_calls.syscall_number), 4));
    struct ir_block *rest = ir_when(fn, IR_EQ, thread.state, THREAD_OUTSIDE);
    kit_return_if(&p->kit, IR_GT, call.number, INT32_MAX); /* rt_sigreturn forgets its number */
    return_unless_wanted(p, call, false);
    ir_begin(fn, rest);

    struct ir_place work = begin_record(p, RECORD_EXIT, thread.tid);
    SET(record.result, context(p, 1));
    ir_ref repeats = ir_compare(fn, IR_NE, thread.state, ir_const(fn, THREAD_ENTERED));
    ir_ref first =
        ir_select(fn, IR_NE, repeats, ir_const(fn, 0), ir_const(fn, 0), PLAN(entry_steps));
    ir_ref end = ir_select(fn, IR_SLT, GET(record.result), ir_const(fn, 0), PLAN(entry_steps),
                           PLAN(all_steps));
    size_t size = ir_variable_new(fn, ir_const(fn, SHORT_RECORD));
    rest = ir_when(fn, IR_NE, ir_binary(fn, IR_OR, repeats, ir_binary(fn, IR_XOR, first, end)), 0);
    describe_call(p, work, call);
    SET(record.lacks_entry,
        ir_binary(fn, IR_AND, repeats,
                  ir_compare(fn, IR_NE, thread.state, ir_const(fn, THREAD_INCOMPLETE))));
    capture_steps(&p->kit, work, call.plan, first, end);
    ir_set(fn, size, whole_size(p, work));
    ir_begin(fn, rest);
    kit_return_if(&p->kit, IR_EQ, send(p, work, ir_variable_end(fn, size)), 0);
    count(p, CONTROL(lost));
    kit_attach(&p->kit, "sys_exit");
}

static void attach_fork(struct trace_programs *p) {
    begin(p);
    struct ir_function *fn = p->kit.fn;
    struct thread parent = followed_thread(p);
    struct thread child = thread_of(p, kit_tid(&p->kit, context(p, 1)));
    kit_return_if(&p->kit, IR_EQ, child.tid, 0);
    child.mark = p->request.is_system_wide ? ir_const(fn, 0) : parent.mark;
    set_state(p, child, ir_const(fn, THREAD_NEWBORN));
    kit_attach(&p->kit, "sched_process_fork");
}

static void attach_exec(struct trace_programs *p) {
    begin(p);
    struct ir_function *fn = p->kit.fn;
    ir_ref first_tid = ir_extend(fn, context(p, 1), 32, false);
    ir_ref noted = ir_load(fn, exec_slot(p, first_tid), 8);
    kit_return_if(&p->kit, IR_NE,
                  ir_binary(fn, IR_XOR, ir_binary_imm(fn, IR_SHR, noted, 32), first_tid), 0);
    ir_store(fn, exec_slot(p, first_tid), 8, ir_const(fn, 0));
    struct thread before = thread_of(p, ir_extend(fn, noted, 32, false));
    struct thread after = thread_of(p, kit_current_tid(&p->kit));
    ir_store(fn, before.byte, 1, ir_const(fn, 0));
    after.mark = before.mark;
    set_state(p, after, before.state);

    struct ir_place work = begin_record(p, RECORD_EXEC, after.tid);
    SET(record.result, before.tid);
    describe_thread(p, work);
    capture_exec(&p->kit, work, context(p, 2));
    send(p, work, whole_size(p, work));
    kit_attach(&p->kit, "sched_process_exec");
}

static void attach_end(struct trace_programs *p) {
    begin(p);
    struct ir_function *fn = p->kit.fn;
    struct thread thread = thread_of(p, kit_current_tid(&p->kit));
    ir_store(fn, thread.byte, 1, ir_const(fn, 0));
    kit_return_if(&p->kit, IR_EQ, p->request.is_system_wide ? thread.tid : thread.mark, 0);
    struct ir_place work = begin_record(p, RECORD_END, thread.tid);
    SET(record.result, thread.state);
    send(p, work, ir_const(fn, SHORT_RECORD));
    kit_return_if(&p->kit, IR_NE, thread.state, THREAD_UNRECORDED);
    count(p, CONTROL(lost));
    kit_attach(&p->kit, "sched_process_exit");
}

bool programs_open(struct trace_programs *p, struct programs_request request, struct error *err) {
    *p = (struct trace_programs){.request = request};
    struct kit *kit = &p->kit;
    if (!kit_open(kit, "trowel_trace", err))
        return false;
    p->control = kit_shared_map(kit, sizeof(*p->control), &p->control_map);
    p->threads = kit_shared_map(kit, MOST_TIDS, &p->threads_map);
    p->work_map = kit_map(kit, BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(struct workspace), WORKSPACES);
    p->ring_map = kit_map(kit, BPF_MAP_TYPE_RINGBUF, 0, request.ring_size);
    attach_entry(p);
    attach_exit(p);
    if (request.follows_children || request.is_system_wide)
        attach_fork(p);
    attach_exec(p);
    attach_end(p);
    kit_done(kit);
    return kit->ok && ring_open(&p->ring, kit->maps.items[p->ring_map], request.ring_size,
                                LARGEST_RECORD, err);
}

void programs_close(struct trace_programs *p) {
    if (p->control) {
        p->control->is_on = false;
        munmap(p->control, sizeof(*p->control));
    }
    if (p->threads)
        munmap((void *)p->threads, MOST_TIDS);
    ring_close(&p->ring);
    kit_close(&p->kit);
    *p = (struct trace_programs){0};
}
