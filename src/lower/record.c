/* Records: how a probe tells the engine what to print or do. */
#include "lower/lowerer.h"

/* A longer string is sent only as far as it goes. */
enum { LONGEST_FIXED_STRING = 64, RECORD_HEADER = 8 };

static struct action *action_of(struct lowerer *l, uint32_t number) {
    return &l->assembly->object->actions.items[number];
}

struct action *add_action(struct lowerer *l, enum action_kind kind, uint32_t *number) {
    struct object *object = l->assembly->object;
    *number = object->actions.len;
    vec_push_in(l->compiler->arena, &object->actions,
                (struct action){kind, span_in_script(current_span(l)), RECORD_HEADER});
    return action_of(l, *number);
}

static ir_ref submit(struct lowerer *l, uint32_t action, struct ir_place record, ir_ref size,
                     uint32_t most, ir_ref wake) {
    struct ir_function *fn = l->fn;
    bool is_driven = l->program->kind == PROGRAM_DRIVEN;
    ir_store(fn, record, 8, ir_const(fn, action));
    ir_ref result = ir_call(fn, BPF_FUNC_ringbuf_output,
                            IR_ARGS(ir_floating(fn, IR_MAP, is_driven ? MAP_OWN_RING : MAP_RING, 0),
                                    ir_address(fn, record), size, wake));
    l->output_size += most + RECORD_HEADER;
    l->assembly->object->largest_record =
        MAX(l->assembly->object->largest_record, most + RECORD_HEADER);
    l->assembly->needs_ring |= !is_driven;
    return size->op == IR_CONST ? result : ir_bound(result, 3, most);
}

/* Waking the engine costs more than the rest of a firing. So only the first record after it has
 * gone to sleep does, and it then looks for more by itself. */
static ir_ref wake_flags(struct lowerer *l) {
    struct ir_function *fn = l->fn;
    size_t flags = ir_variable_new(fn, ir_const(fn, BPF_RB_NO_WAKEUP));
    if (l->program->kind != PROGRAM_DRIVEN) {
        struct ir_block *awake = ir_when(fn, IR_NE, ir_load(fn, CONTROL(l, reader_sleeps), 8), 0);
        ir_store(fn, CONTROL(l, reader_sleeps), 8, ir_const(fn, 0));
        ir_set(fn, flags, ir_const(fn, BPF_RB_FORCE_WAKEUP));
        ir_begin(fn, awake);
    }
    return ir_variable_end(fn, flags);
}

void send_record(struct lowerer *l, uint32_t action, struct ir_place record, ir_ref size,
                 uint32_t most) {
    ir_ref result = submit(l, action, record, size, most, wake_flags(l));
    if (action_of(l, action)->kind == ACTION_STACK_COPY ||
        action_of(l, action)->kind == ACTION_EXIT)
        return; /* no event is lost with these */
    l->assembly->events_send |= l->program->kind != PROGRAM_DRIVEN;
    struct ir_block *sent = ir_when(l->fn, IR_NE, result, 0);
    ir_atomic(l->fn, IR_ATOMIC_ADD, CONTROL(l, lost_records), ir_const(l->fn, 1));
    if (action_of(l, action)->kind == ACTION_WATCH &&
        action_of(l, action)->point->provider == PROVIDER_WATCHPOINT)
        ir_atomic(l->fn, IR_ATOMIC_ADD, CONTROL(l, lost_pauses), ir_const(l->fn, 1));
    ir_begin(l->fn, sent);
}

void send_word(struct lowerer *l, uint32_t action, ir_ref word) {
    ir_store(l->fn, ir_place_at(word_buffer(l), 8), 8, word);
    send_record(l, action, word_buffer(l), ir_const(l->fn, 16), 16);
}

void append_string(struct lowerer *l, struct value string, struct ir_place record,
                   struct ir_place end, uint32_t most) {
    struct ir_function *fn = l->fn;
    string = as_foreign(l, string);
    ir_ref size = string.limit->op == IR_CONST ? ir_const(fn, string.limit->imm + 1)
                                               : ir_binary_imm(fn, IR_ADD, string.limit, 1);
    ir_ref start = ir_load(fn, end, 8), to = ir_index(fn, ir_address(fn, record), start, most, 1);
    ir_ref length =
        read_memory(l, to, size, string.type->size + 1, string.scalar, string.space, true);
    /* After a failure there is one NUL. Without a branch, since the verifier would follow both. */
    ir_ref failed_bits = ir_binary_imm(fn, IR_SAR, ir_binary_imm(fn, IR_SUB, length, 1), 63);
    length = ir_binary(fn, IR_SUB,
                       ir_binary(fn, IR_AND, length, ir_binary_imm(fn, IR_XOR, failed_bits, -1)),
                       failed_bits);
    ir_store(fn, end, 8, ir_binary(fn, IR_ADD, start, length));
}

static struct action_argument plan_argument(struct lowerer *l, const struct node *node,
                                            uint32_t *fixed_size) {
    struct action_argument argument = {node->type};
    uint64_t size = type_stored_size(node->type);
    if (size > MAX_VALUE_SIZE)
        compile_error(l->compiler, node->span, NULL, "This value takes more than %d bytes",
                      MAX_VALUE_SIZE);
    if (node->is_constant) {
        argument.form = ARGUMENT_IS_KNOWN;
        argument.constant =
            lower_constant(l, node).kind == VALUE_TEXT ? node->text : (const void *)&node->number;
    } else if (node->type->kind == TYPE_STRING && size > LONGEST_FIXED_STRING) {
        argument.form = ARGUMENT_IS_TRAILING;
    } else {
        argument.offset = *fixed_size;
        *fixed_size += size;
    }
    return argument;
}

void send_arguments(struct lowerer *l, uint32_t action, const struct node *call, size_t first) {
    uint32_t fixed_size = RECORD_HEADER, trailing_size = 0;
    for (size_t i = first; i < call->kids.len; i++) {
        struct action_argument argument = plan_argument(l, kid(call, i), &fixed_size);
        trailing_size += argument.form == ARGUMENT_IS_TRAILING ? argument.type->size + 1 : 0;
        vec_push_in(l->compiler->arena, &action_of(l, action)->arguments, argument);
    }
    action_of(l, action)->fixed_size = fixed_size;
    struct ir_place record = trailing_size
                                 ? scratch_temporary(l, (uint64_t)fixed_size + trailing_size)
                                 : temporary(l, fixed_size);
    if (trailing_size) /* until it is sent, the header holds the length so far */
        ir_store(l->fn, record, 8, ir_const(l->fn, fixed_size));
    uint32_t most = fixed_size;
    bool may_unwind = l->may_unwind;
    for (size_t i = first; i < call->kids.len; i++) {
        struct action_argument argument = action_of(l, action)->arguments.items[i - first];
        l->may_unwind = true;
        if (argument.form == ARGUMENT_IS_FIXED)
            lower_into(l, kid(call, i), argument.type, ir_place_at(record, argument.offset));
        if (argument.form != ARGUMENT_IS_TRAILING)
            continue;
        append_string(l, lower_node(l, kid(call, i)), record, record, most);
        most += argument.type->size + 1;
    }
    l->may_unwind = may_unwind;
    send_record(l, action, record,
                trailing_size ? ir_load(l->fn, record, 8) : ir_const(l->fn, fixed_size), most);
}

/* Copies of one place, by unroll or for several points, count as one. */
static uint32_t fault_action(struct lowerer *l, const char *message, const char *helper,
                             const struct map_layout *map) {
    struct span span = span_in_script(current_span(l));
    const void *key[] = {span.source, (const void *)(uintptr_t)span.start, message, helper, map};
    struct hashmap_entry *entry = hashmap_entry(&l->assembly->faults, key, sizeof(key));
    if (!entry->number) {
        uint32_t number;
        struct action *action = add_action(l, ACTION_FAULT, &number);
        action->text = message;
        action->helper = helper;
        action->map = map;
        action->offset = reserve_globals(l->assembly, 8);
        entry->number = number + 1;
    }
    return entry->number - 1;
}

void fault(struct lowerer *l, const char *message, const char *helper, const struct map_layout *map,
           ir_ref code) {
    struct ir_function *fn = l->fn;
    uint32_t action = fault_action(l, message, helper, map);
    ir_ref earlier =
        ir_atomic(fn, IR_FETCH_ADD, global(l, action_of(l, action)->offset), ir_const(fn, 1));
    struct ir_block *end = ir_when(fn, IR_EQ, earlier, 0);
    struct ir_place record = {ir_floating(fn, IR_FRAME, 0, FAULT_RECORD)};
    ir_store(fn, ir_place_at(record, 8), 8, code ? code : ir_const(fn, 0));
    submit(l, action, record, ir_const(fn, 16), 16, ir_const(fn, BPF_RB_FORCE_WAKEUP));
    ir_begin(fn, end);
}

bool reports(const struct lowerer *l, enum strictness strictness) {
    int asked = l->compiler->options->helper_warnings;
    if (compat_before(l->settings, 23))
        return asked > (strictness == REPORT_READS);
    return asked || strictness == REPORT_ALWAYS;
}

void check_helper(struct lowerer *l, ir_ref result, const char *helper,
                  enum strictness strictness) {
    if (!reports(l, strictness))
        return;
    ir_ref code = ir_extend(l->fn, result, 32, true);
    struct ir_block *end = ir_when(l->fn, IR_SLT, code, 0);
    fault(l, NULL, helper, NULL, code);
    ir_begin(l->fn, end);
}
