/* Operations on a script's maps, for each way of keeping them that object.h describes. */
#include "lower/lowerer.h"

static ir_ref main_hash(struct lowerer *l, const struct map_layout *map) {
    return ir_floating(l->fn, IR_MAP, map->copies[0], 0);
}

struct key lower_key(struct lowerer *l, const struct map *map, const struct node *node) {
    struct key key = {map->layout};
    if (key.map->is_cell)
        return key;
    if (node && !type_is_scalar(map->key) && !type_has_fields(map->key) && !key.map->bucket_count &&
        node->kind == NODE_VARIABLE) {
        key.place = place_of(l, lower_node(l, node), map->key);
        return key;
    }
    key.place = temporary(l, map_hash_key_size(key.map));
    if (node && !type_is_scalar(map->key)) {
        lower_into(l, node, map->key, key.place);
        return key;
    }
    key.word = node ? lower_scalar(l, node) : ir_const(l->fn, 0);
    ir_store(l->fn, key.place, 8, key.word);
    return key;
}

/* A look-up may be reused only until its map is next written, which this count tells. */
static uint32_t *write_count(struct lowerer *l, const struct map_layout *map) {
    return &l->map_writes[map->copies[0]];
}

static ir_ref look_up(struct lowerer *l, ir_ref hash, struct key key) {
    return ir_call(l->fn, BPF_FUNC_map_lookup_elem, IR_ARGS(hash, ir_address(l->fn, key.place)));
}

static void count_length(struct lowerer *l, const struct map_layout *map, int change) {
    if (map->length)
        ir_atomic(l->fn, IR_ATOMIC_ADD, global(l, map->length), ir_const(l->fn, change));
}

static void refuse_update(struct lowerer *l, const struct map_layout *map, ir_ref code) {
    fault(l, "Map full; can't update element", "map_update_elem", map, code);
}

/* Neighbouring thread ids are spread apart, so that their slots share no cache line. */
static struct ir_place thread_slot(struct lowerer *l, struct key key) {
    ir_ref index =
        ir_binary_imm(l->fn, IR_AND, ir_binary_imm(l->fn, IR_MUL, key.word, 37), THREAD_SLOTS - 1);
    return (struct ir_place){ir_index(l->fn, global(l, key.map->thread_table).base, index,
                                      THREAD_SLOTS - 1, sizeof(struct thread_slot))};
}

static ir_ref owner_mark(struct lowerer *l, struct key key) {
    return ir_binary_imm(l->fn, IR_ADD, key.word, 1);
}

/* Goes on if the thread has its slot; else jumps to `in_hash`, or to `nowhere` if it cannot be
 * there. */
static struct ir_place find_thread_slot(struct lowerer *l, struct key key, struct ir_block *in_hash,
                                        struct ir_block *nowhere) {
    struct ir_place slot = thread_slot(l, key);
    struct ir_block *found = ir_block_new(l->fn), *other = ir_block_new(l->fn);
    ir_ref owner = ir_load(l->fn, slot, 8);
    ir_branch(l->fn, IR_EQ, owner, owner_mark(l, key), found, other);
    ir_begin(l->fn, other);
    ir_branch(l->fn, IR_NE, ir_load(l->fn, global(l, key.map->overflowed), 8), ir_const(l->fn, 0),
              in_hash, nowhere);
    ir_begin(l->fn, found);
    return slot;
}

ir_ref map_find(struct lowerer *l, struct key key) {
    struct ir_function *fn = l->fn;
    if (key.map->is_cell)
        return global(l, key.map->copies[0] + 8).base;
    if (!key.map->thread_table)
        return look_up(l, main_hash(l, key.map), key);
    struct ir_block *in_hash = ir_block_new(fn), *end = ir_block_new(fn);
    size_t result = ir_variable_new(fn, ir_const(fn, 0));
    struct ir_place slot = find_thread_slot(l, key, in_hash, end);
    ir_set(fn, result, ir_address(fn, ir_place_at(slot, offsetof(struct thread_slot, value))));
    ir_jump(fn, end);
    ir_begin(fn, in_hash);
    ir_set(fn, result, look_up(l, main_hash(l, key.map), key));
    ir_begin(fn, end);
    return ir_variable_end(fn, result);
}

ir_ref aggregate_value(struct lowerer *l, const struct type *aggregate, struct ir_place words) {
    struct ir_function *fn = l->fn;
    ir_ref first = ir_load(fn, words, 8);
    if (aggregate->aggregate <= AGGREGATE_SUM)
        return first;
    ir_ref second = ir_load(fn, ir_place_at(words, 8), 8);
    if (aggregate->aggregate == AGGREGATE_AVG)
        return divide(l, IR_DIV, second, first, aggregate->is_signed);
    return ir_binary(
        fn, IR_MUL, ir_binary_imm(fn, IR_XOR, second, (int64_t)extreme_encoding(aggregate)), first);
}

static ir_ref element_scalar(struct lowerer *l, const struct map_layout *map,
                             struct ir_place element) {
    return map->value->kind == TYPE_AGGREGATE ? aggregate_value(l, map->value, element)
                                              : ir_load(l->fn, element, 8);
}

static void report_missing(struct lowerer *l) {
    if (reports(l, REPORT_READS))
        fault(l, "Can't lookup map element because it does not exist.", "map_lookup_elem", NULL,
              NULL);
}

static ir_ref read_scalar(struct lowerer *l, struct key key) {
    struct ir_function *fn = l->fn;
    if (key.map->is_cell)
        return element_scalar(l, key.map, (struct ir_place){map_find(l, key)});
    if (key.map->value_size == 8 && !key.map->thread_table && !reports(l, REPORT_READS)) {
        ir_ref fetch = ir_append(
            fn, IR_FETCH, IR_ARGS(main_hash(l, key.map), ir_address(fn, key.place), key.word));
        fetch->stable = key.word != NULL;
        fetch->limit = *write_count(l, key.map);
        return fetch;
    }
    ir_ref element = map_find(l, key);
    size_t result = ir_variable_new(fn, ir_const(fn, 0));
    struct ir_block *missing = ir_when(fn, IR_NE, element, 0), *end = ir_block_new(fn);
    ir_set(fn, result, element_scalar(l, key.map, (struct ir_place){element}));
    ir_jump(fn, end);
    ir_begin(fn, missing);
    report_missing(l);
    ir_begin(fn, end);
    return ir_variable_end(fn, result);
}

struct value map_read(struct lowerer *l, struct key key, const struct type *type) {
    if (type_is_scalar(type))
        return scalar_value(type, read_scalar(l, key));
    struct ir_place copy = temporary(l, key.map->value_size);
    ir_ref element = map_find(l, key);
    struct ir_block *missing = ir_when(l->fn, IR_NE, element, 0), *end = ir_block_new(l->fn);
    copy_memory(l, copy, (struct ir_place){element}, key.map->value_size);
    ir_jump(l->fn, end);
    ir_begin(l->fn, missing);
    zero_memory(l, copy, key.map->value_size);
    if (key.map->key)
        report_missing(l);
    ir_begin(l->fn, end);
    return local_value(type, copy);
}

static ir_ref update_element(struct lowerer *l, ir_ref hash, struct key key, struct ir_place value,
                             int flags) {
    ir_ref key_address = ir_address(l->fn, key.place);
    ir_ref result =
        ir_call(l->fn, BPF_FUNC_map_update_elem,
                IR_ARGS(hash, key_address, ir_address(l->fn, value), ir_const(l->fn, flags)));
    return ir_extend(l->fn, result, 32, true); /* older kernels return an int */
}

static void write_to_hash(struct lowerer *l, struct key key, struct ir_place value,
                          struct ir_block *end) {
    ir_ref hash = main_hash(l, key.map);
    if (key.map->length) { /* which needs to know whether the key is new */
        struct ir_block *not_added =
            ir_when(l->fn, IR_EQ, update_element(l, hash, key, value, BPF_NOEXIST), 0);
        count_length(l, key.map, 1);
        ir_jump(l->fn, end);
        ir_begin(l->fn, not_added);
    }
    ir_ref result = update_element(l, hash, key, value, BPF_ANY);
    ir_jump_if(l->fn, IR_EQ, result, 0, end);
    refuse_update(l, key.map, result);
}

static void claim_thread_slot(struct lowerer *l, struct key key, ir_ref word,
                              struct ir_block *end) {
    struct ir_place slot = thread_slot(l, key);
    ir_ref owner = ir_compare_exchange(l->fn, slot, ir_const(l->fn, 0), owner_mark(l, key));
    struct ir_block *taken = ir_when(l->fn, IR_EQ, owner, 0);
    ir_store(l->fn, ir_place_at(slot, offsetof(struct thread_slot, value)), 8, word);
    ir_jump(l->fn, end);
    ir_begin(l->fn, taken);
    ir_store(l->fn, global(l, key.map->overflowed), 8, ir_const(l->fn, 1));
}

void map_write(struct lowerer *l, struct key key, struct value value) {
    struct ir_function *fn = l->fn;
    const struct map_layout *map = key.map;
    if (map->is_cell) {
        ir_store(fn, global(l, map->copies[0] + 8), 8, scalar_of(l, value));
        ir_store(fn, global(l, map->copies[0]), 8, ir_const(fn, 1));
        return;
    }
    ++*write_count(l, map);
    struct ir_block *end = ir_block_new(fn);
    if (type_is_scalar(map->value)) { /* in place if it can be, which takes no lock and no memory */
        ir_ref word = scalar_of(l, value), element = map_find(l, key);
        struct ir_block *missing = ir_when(fn, IR_NE, element, 0);
        ir_store(fn, (struct ir_place){element}, 8, word);
        ir_jump(fn, end);
        ir_begin(fn, missing);
        if (map->thread_table)
            claim_thread_slot(l, key, word, end);
    }
    if (!type_stored_size(map->value))
        value = value_of_words(l, map->value, IR_ARGS(ir_const(fn, 0)));
    write_to_hash(l, key, place_of(l, value, map->value), end);
    ir_begin(fn, end);
}

static ir_ref delete_from_hash(struct lowerer *l, struct key key) {
    ir_ref result = ir_call(l->fn, BPF_FUNC_map_delete_elem,
                            IR_ARGS(main_hash(l, key.map), ir_address(l->fn, key.place)));
    ir_ref existed =
        ir_compare(l->fn, IR_EQ, ir_extend(l->fn, result, 32, false), ir_const(l->fn, 0));
    if (key.map->length) {
        struct ir_block *end = ir_when(l->fn, IR_NE, existed, 0);
        count_length(l, key.map, -1);
        ir_begin(l->fn, end);
    }
    return existed;
}

static ir_ref find_in_hash(struct lowerer *l, struct key key) {
    ir_ref element = map_find(l, key);
    return ir_compare(l->fn, IR_NE, element, ir_const(l->fn, 0));
}

/* Does something to each bucket of a key, and gives 1 if that gave 1 for any. */
static ir_ref for_each_bucket(struct lowerer *l, struct key key,
                              ir_ref (*visit)(struct lowerer *, struct key)) {
    bool is_series = key.map->value->aggregate == AGGREGATE_TSERIES;
    uint64_t count =
        (uint64_t)key.map->bucket_count * (is_series ? l->assembly->object->cpu_count : 1);
    uint32_t any = scratch_temporary(l, 8).offset;
    zero_memory(l, scratch_at(l, any), 8);
    ir_ref parameters[2];
    struct frame outer = enter_callback(l, 1, parameters);
    key.place = scratch_at(l, key.place.offset);
    ir_store(l->fn, ir_place_at(key.place, key.map->key_size), 8,
             ir_extend(l->fn, parameters[0], 32, false));
    ir_ref found = visit(l, key);
    ir_store(l->fn, scratch_at(l, any), 8,
             ir_binary(l->fn, IR_OR, found, ir_load(l->fn, scratch_at(l, any), 8)));
    ir_ref callback = leave_callback(l, outer), environment = callback_environment(l);
    ir_call(l->fn, BPF_FUNC_loop,
            IR_ARGS(ir_const(l->fn, (int64_t)count), callback, environment, ir_const(l->fn, 0)));
    return ir_load(l->fn, scratch_at(l, any), 8);
}

ir_ref map_has(struct lowerer *l, struct key key) {
    return key.map->bucket_count ? for_each_bucket(l, key, find_in_hash) : find_in_hash(l, key);
}

ir_ref map_delete(struct lowerer *l, struct key key) {
    struct ir_function *fn = l->fn;
    if (key.map->is_cell) {
        ir_ref existed = ir_load(fn, global(l, key.map->copies[0]), 8);
        zero_memory(l, global(l, key.map->copies[0]), 8 + key.map->value_size);
        return existed;
    }
    ++*write_count(l, key.map);
    if (!key.map->thread_table)
        return key.map->bucket_count ? for_each_bucket(l, key, delete_from_hash)
                                     : delete_from_hash(l, key);
    struct ir_block *in_hash = ir_block_new(fn), *end = ir_block_new(fn);
    size_t existed = ir_variable_new(fn, ir_const(fn, 0));
    struct ir_place slot = find_thread_slot(l, key, in_hash, end);
    zero_memory(l, ir_place_at(slot, offsetof(struct thread_slot, value)), 8);
    zero_memory(l, slot, 8);
    ir_set(fn, existed, ir_const(fn, 1));
    ir_jump(fn, end);
    ir_begin(fn, in_hash);
    ir_set(fn, existed, delete_from_hash(l, key));
    ir_begin(fn, end);
    return ir_variable_end(fn, existed);
}

/* If two CPUs add the same key at once, one fails, and both then find the same element. */
static ir_ref make_in(struct lowerer *l, ir_ref hash, struct key key, ir_ref bucket,
                      struct ir_block *refused) {
    static const uint64_t zeros[sizeof(struct tseries_sample) / 8];
    struct ir_function *fn = l->fn;
    ++*write_count(l, key.map);
    if (bucket)
        ir_store(fn, ir_place_at(key.place, key.map->key_size), 8, bucket);
    size_t element = ir_variable_new(fn, look_up(l, hash, key));
    struct ir_block *found = ir_when(fn, IR_EQ, ir_get(fn, element), 0);
    ir_ref result =
        update_element(l, hash, key, constant_place(l, zeros, sizeof(zeros)), BPF_NOEXIST);
    struct ir_block *counted = ir_when(fn, IR_EQ, result, 0);
    if (hash->op == IR_MAP)
        count_length(l, key.map, 1);
    ir_begin(fn, counted);
    ir_set(fn, element, look_up(l, hash, key));
    ir_jump_if(fn, IR_NE, ir_get(fn, element), 0, found);
    refuse_update(l, key.map, result);
    ir_jump(fn, refused);
    ir_begin(fn, found);
    return ir_variable_end(fn, element);
}

ir_ref map_make(struct lowerer *l, struct key key, ir_ref bucket, struct ir_block *refused) {
    return make_in(l, main_hash(l, key.map), key, bucket, refused);
}

ir_ref map_fetch_add(struct lowerer *l, struct key key, ir_ref amount) {
    struct ir_block *end = ir_block_new(l->fn);
    size_t old = ir_variable_new(l->fn, ir_const(l->fn, 0));
    if (key.map->is_cell)
        ir_store(l->fn, global(l, key.map->copies[0]), 8, ir_const(l->fn, 1));
    ir_ref element = key.map->is_cell ? map_find(l, key) : map_make(l, key, NULL, end);
    ir_set(l->fn, old, ir_atomic(l->fn, IR_FETCH_ADD, (struct ir_place){element}, amount));
    ir_begin(l->fn, end);
    return ir_variable_end(l->fn, old);
}

static void merge_words(struct lowerer *l, const struct map_layout *map, struct ir_place to,
                        const ir_ref *words, bool is_alone) {
    struct ir_function *fn = l->fn;
    if (map->merges_by_maximum) {
        ir_ref stored = ir_atomic(fn, IR_ATOMIC_MAX, ir_place_at(to, 8), words[1]);
        ir_store(fn, to, 8, words[0]);
        struct ir_block *end = ir_when(fn, IR_EQ, stored, 0);
        refuse_update(l, map, ir_const(fn, -EBUSY));
        ir_begin(fn, end);
        return;
    }
    for (; *words; words++, to = ir_place_at(to, 8)) {
        if (is_alone)
            ir_store(fn, to, 8, ir_binary(fn, IR_ADD, ir_load(fn, to, 8), *words));
        else
            ir_atomic(fn, IR_ATOMIC_ADD, to, *words);
    }
}

/* `inbox` is NULL for the map itself, or says which inbox. */
static void accumulate_in(struct lowerer *l, struct key key, ir_ref inbox, ir_ref bucket,
                          const ir_ref *words) {
    struct ir_function *fn = l->fn;
    const struct map_layout *map = key.map;
    if (!map->is_cell) {
        ir_ref hash = !inbox ? main_hash(l, map)
                             : ir_select(fn, IR_EQ, inbox, ir_const(fn, 0),
                                         ir_floating(fn, IR_MAP, map->copies[1], 0),
                                         ir_floating(fn, IR_MAP, map->copies[2], 0));
        struct ir_block *end = ir_block_new(fn);
        merge_words(l, map, (struct ir_place){make_in(l, hash, key, bucket, end)}, words, false);
        ir_begin(fn, end);
        return;
    }
    struct ir_place cell = inbox ? cpu_global(l, map->copies[1]) : global(l, map->copies[0]);
    if (inbox && map->inbox_count == 2)
        cell.base = ir_index(fn, cell.base, inbox, 1, map->copies[2] - map->copies[1]);
    struct ir_place element = ir_place_at(cell, 8);
    if (bucket)
        element.base = ir_index(fn, cell.base, bucket, map->bucket_count - 1, 8);
    merge_words(l, map, element, words, inbox && map->has_one_writer);
    ir_store(fn, cell, 8, ir_const(fn, 1));
}

static void send_update(struct lowerer *l, struct key key, ir_ref bucket, const ir_ref *words) {
    uint32_t number, key_size = map_hash_key_size(key.map),
                     size = 8 + key_size + key.map->value_size;
    add_action(l, ACTION_UPDATE, &number)->map = key.map;
    struct ir_place record = temporary(l, size);
    if (bucket)
        ir_store(l->fn, ir_place_at(key.place, key.map->key_size), 8, bucket);
    for (size_t i = 0; words[i]; i++)
        ir_store(l->fn, ir_place_at(record, 8 + key_size + 8 * i), 8, words[i]);
    copy_memory(l, ir_place_at(record, 8), key.place, key_size);
    send_record(l, number, record, ir_const(l->fn, size), size);
}

bool sends_updates(const struct lowerer *l, const struct map_layout *map) {
    return map->is_sent && l->program->kind != PROGRAM_DRIVEN &&
           (is_sampler(l->program) || l->program->variant->uses & USES_UNWINDER);
}

void map_accumulate(struct lowerer *l, struct key key, ir_ref bucket, const ir_ref *words) {
    int inboxes = l->program->kind == PROGRAM_DRIVEN ? 0 : key.map->inbox_count;
    if (sends_updates(l, key.map)) {
        send_update(l, key, bucket, words);
    } else if (inboxes < 2) {
        accumulate_in(l, key, inboxes ? ir_const(l->fn, 0) : NULL, bucket, words);
    } else {
        struct ir_place updaters =
            cpu_global(l, l->assembly->object->cpu_blocks + offsetof(struct cpu_control, updaters));
        ir_atomic(l->fn, IR_FETCH_ADD, updaters, ir_const(l->fn, 1));
        accumulate_in(l, key, ir_load(l->fn, global(l, key.map->selector), 8), bucket, words);
        ir_atomic(l->fn, IR_FETCH_ADD, updaters, ir_const(l->fn, -1));
    }
}
