/* Where values are put, and how bytes are moved. */
#include "lower/lowerer.h"

enum {
    LARGEST_ON_STACK = 128,
    STACK_BUDGET = 320,   /* the rest is for spills */
    LARGEST_INLINE = 128, /* beyond this a helper moves bytes faster than instructions do */
    MAX_SCRATCH = 4 << 20,
};

struct ir_place global(struct lowerer *l, uint32_t offset) {
    return (struct ir_place){ir_floating(l->fn, IR_MAP_DATA, MAP_GLOBALS, (int32_t)offset)};
}

struct ir_place cpu_global(struct lowerer *l, uint32_t offset) {
    const struct object *object = l->assembly->object;
    ir_ref cpu = ir_call_stable(l->fn, BPF_FUNC_get_smp_processor_id);
    ir_ref block = ir_index(l->fn, global(l, object->cpu_blocks).base, cpu, object->cpu_count - 1,
                            object->cpu_block_size);
    return (struct ir_place){block, (int32_t)(offset - object->cpu_blocks)};
}

struct ir_place constant_place(struct lowerer *l, const void *data, size_t size) {
    struct assembly *a = l->assembly;
    struct hashmap_entry *entry = hashmap_entry(&a->constants, data, size);
    if (!entry->number) {
        entry->number = reserve_globals(a, align_up(size + 1, 8));
        vec_push_in(a->compiler->arena, &a->object->constants,
                    (struct constant_data){entry->number, size, entry->key});
    }
    return global(l, entry->number);
}

struct ir_place scratch_at(struct lowerer *l, uint32_t offset) {
    l->needs_scratch = true;
    return (struct ir_place){l->frame.scratch, (int32_t)offset};
}

struct ir_place scratch_temporary(struct lowerer *l, uint64_t size) {
    if (size > MAX_SCRATCH - l->scratch_used)
        compile_error(l->compiler, current_span(l),
                      "use fewer or smaller strings, stacks and structs at once",
                      "This probe needs more than %d bytes for its values", MAX_SCRATCH);
    struct ir_place place = scratch_at(l, l->scratch_used);
    l->scratch_used += align_up(MAX(size, 1), 8);
    l->scratch_peak = MAX(l->scratch_peak, l->scratch_used);
    return place;
}

struct ir_place temporary(struct lowerer *l, uint64_t size) {
    size = align_up(MAX(size, 1), 8);
    if (l->is_roomy || size > LARGEST_ON_STACK || l->stack_used + size > STACK_BUDGET)
        return scratch_temporary(l, size);
    l->stack_used += size;
    l->fn->frame_size = MAX(l->fn->frame_size, l->stack_used);
    return (struct ir_place){ir_floating(l->fn, IR_FRAME, 0, -(int32_t)l->stack_used)};
}

struct ir_place word_buffer(struct lowerer *l) {
    return (struct ir_place){ir_floating(l->fn, IR_FRAME, 0, -WORD_BUFFER_SIZE)};
}

static void move_by_helper(struct lowerer *l, struct ir_place to, ir_ref from, uint64_t size) {
    ir_call(l->fn, BPF_FUNC_probe_read_kernel,
            IR_ARGS(ir_address(l->fn, to), ir_const(l->fn, (int64_t)size), from));
}

void zero_memory(struct lowerer *l, struct ir_place to, uint64_t size) {
    if (size > LARGEST_INLINE) { /* a read that fails clears its buffer */
        move_by_helper(l, to, ir_const(l->fn, 0), size);
        return;
    }
    for (uint64_t at = 0; at < size; at += 8)
        ir_store(l->fn, ir_place_at(to, at), 8, ir_const(l->fn, 0));
}

void copy_memory(struct lowerer *l, struct ir_place to, struct ir_place from, uint64_t size) {
    if (size > LARGEST_INLINE) {
        move_by_helper(l, to, ir_address(l->fn, from), size);
        return;
    }
    for (uint64_t at = 0; at < size; at += 8)
        ir_store(l->fn, ir_place_at(to, at), 8, ir_load(l->fn, ir_place_at(from, at), 8));
}

ir_ref read_memory(struct lowerer *l, ir_ref to, ir_ref size, uint32_t most, ir_ref from,
                   enum address_space space, bool is_string) {
    static const int helpers[2][2] = {{BPF_FUNC_probe_read_kernel, BPF_FUNC_probe_read_kernel_str},
                                      {BPF_FUNC_probe_read_user, BPF_FUNC_probe_read_user_str}};
    static const char names[2][2][24] = {{"probe_read_kernel", "probe_read_kernel_str"},
                                         {"probe_read_user", "probe_read_user_str"}};
    if (size->op == IR_CONST)
        size = ir_const(l->fn, (int64_t)MIN((uint64_t)size->imm, most));
    ir_ref read = ir_append(l->fn, space == SPACE_ANY ? IR_READ : IR_CALL, IR_ARGS(to, size, from));
    read->imm = space == SPACE_ANY ? is_string : helpers[space == SPACE_USER][is_string];
    if (size->op != IR_CONST)
        ir_bound(read, 2, most);
    bool expects_user = provider_in(l->program->variant->provider, IN_USER_CODE) ||
                        streq(first_point(l)->target, "syscalls");
    check_helper(l, read, names[space == SPACE_ANY ? expects_user : space == SPACE_USER][is_string],
                 REPORT_READS);
    return read;
}

ir_ref read_number(struct lowerer *l, ir_ref address, enum address_space space, unsigned size) {
    if (space == SPACE_CONTEXT)
        return ir_extend(l->fn,
                         ir_binary_imm(l->fn, IR_SHR, context_word(l, address->imm & ~7),
                                       8 * (address->imm & 7)),
                         8 * size, false);
    struct ir_place buffer = word_buffer(l);
    bool is_whole = (size & (size - 1)) == 0;
    if (!is_whole)
        zero_memory(l, buffer, 8);
    read_memory(l, buffer.base, ir_const(l->fn, size), size, address, space, false);
    return ir_load(l->fn, buffer, is_whole ? size : 8);
}

ir_ref context_word(struct lowerer *l, int64_t offset) {
    ir_ref word = ir_load(l->fn, (struct ir_place){l->frame.context, (int32_t)offset}, 8);
    word->stable = true;
    return l->program->variant->provider == PROVIDER_ITER ? ir_number(l->fn, word) : word;
}
