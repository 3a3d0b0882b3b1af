#include "perf/indexed.h"

#include "base/hashmap.h"
#include "bpf/kit.h"
#include "bpf/ring.h"
#include "sym/usdt.h"
#include "sys/clock.h"

#include <sched.h>
#include <sys/mman.h>

enum { RING_SIZE = 8 << 20 };

struct value {
    uint64_t time;
    struct value_key {
        uint32_t tid;
        uint16_t event, field;
    } key;
    uint64_t number;
};

struct indexed_reader {
    struct kit kit;
    struct ring ring;
    int ring_map, lost_map;
    uint64_t *lost;
    VEC(struct value) waiting; /* in order of time */
    size_t next;               /* the first of them that is not yet in `latest` */
    uint64_t read_until, collected_at;
    struct hashmap latest; /* numbers by key */
    struct strbuf fields;
    struct error why;
};

/* In the kernel */

static void read_argument(struct kit *kit, ir_ref registers, const struct usdt_argument *from,
                          struct ir_place to) {
    struct ir_function *fn = kit->fn;
    ir_ref index = ir_load(fn, (struct ir_place){registers, from->index}, 8);
    ir_ref address = ir_binary(fn, IR_ADD, ir_binary_imm(fn, IR_MUL, index, from->scale),
                               ir_const(fn, from->value));
    if (from->base != NO_REGISTER)
        address = ir_binary(fn, IR_ADD, address,
                            ir_load(fn, (struct ir_place){registers, from->base}, 8));
    ir_store(fn, to, 8, ir_const(fn, 0));
    ir_call(fn, BPF_FUNC_probe_read_user,
            IR_ARGS(ir_address(fn, to), ir_const(fn, from->size), address));
}

static void attach(struct indexed_reader *reader, const struct event_spec *spec, size_t event) {
    struct kit *kit = &reader->kit;
    kit_begin(kit);
    struct ir_function *fn = kit->fn;
    ir_ref registers = ir_param(fn, 0);
    struct ir_place value = kit_stack(kit, sizeof(struct value));
    STORE_MEMBER(kit, value, struct value, time, ir_call(fn, BPF_FUNC_ktime_get_ns, NULL));
    STORE_MEMBER(kit, value, struct value, key.tid, kit_current_tid(kit));
    STORE_MEMBER(kit, value, struct value, key.event, ir_const(fn, event));
    for (size_t i = 0; i < spec->indexed.len; i++) {
        STORE_MEMBER(kit, value, struct value, key.field, ir_const(fn, i));
        read_argument(kit, registers, spec->indexed.items[i].from,
                      PLACE_OF(value, struct value, number));
        ir_ref refused =
            ir_call(fn, BPF_FUNC_ringbuf_output,
                    IR_ARGS(ir_floating(fn, IR_MAP, reader->ring_map, 0), ir_address(fn, value),
                            ir_const(fn, sizeof(struct value)), ir_const(fn, BPF_RB_NO_WAKEUP)));
        struct ir_block *sent = ir_when(fn, IR_NE, refused, 0);
        ir_atomic(fn, IR_ATOMIC_ADD,
                  (struct ir_place){ir_floating(fn, IR_MAP_DATA, reader->lost_map, 0)},
                  ir_const(fn, 1));
        ir_return(fn, ir_const(fn, 0));
        ir_begin(fn, sent);
    }
    kit_attach_to_probe(kit, spec->attr.config, ir_const(fn, 1));
}

static bool start(struct indexed_reader *reader, const struct event_list *events) {
    struct kit *kit = &reader->kit;
    if (events->specs.items->attr.clockid != CLOCK_MONOTONIC)
        return fail(&reader->why, 0, NULL, "they need -k monotonic");
    if (!kit_open(kit, "trowel_indexed", &reader->why))
        return false;
    reader->lost = kit_shared_map(kit, sizeof(*reader->lost), &reader->lost_map);
    reader->ring_map = kit_map(kit, BPF_MAP_TYPE_RINGBUF, 0, RING_SIZE);
    vec_each (spec, &events->specs)
        if (spec->indexed.len)
            attach(reader, spec, spec - events->specs.items);
    kit_done(kit);
    return kit->ok && ring_open(&reader->ring, kit->maps.items[reader->ring_map], RING_SIZE,
                                sizeof(struct value), &reader->why);
}

struct indexed_reader *indexed_open(const struct event_list *events) {
    bool any = false;
    vec_each (spec, &events->specs)
        any |= spec->indexed.len > 0;
    if (!any)
        return NULL;
    struct indexed_reader *reader = xcalloc(1, sizeof(*reader));
    if (start(reader, events))
        return reader;
    notice("USDT arguments with an index are recorded as 0: %s", reader->why.what);
    indexed_close(reader);
    return NULL;
}

/* Here */

static bool keep_value(void *context, const uint8_t *record, size_t size) {
    (void)size;
    struct indexed_reader *reader = context;
    vec_push(&reader->waiting, *(const struct value *)record);
    /* Two CPUs may send theirs out of order. */
    struct value *first = reader->waiting.items + reader->next;
    for (struct value *at = &vec_last(&reader->waiting); at > first && at[-1].time > at->time;
         at--) {
        struct value later = at[-1];
        at[-1] = *at;
        *at = later;
    }
    return true;
}

/* Waits for a value that is half written, as those behind it may have their samples already. */
static void read_ring(struct indexed_reader *reader) {
    reader->read_until = clock_ns(CLOCK_MONOTONIC);
    uint64_t end = __atomic_load_n(reader->ring.producer, __ATOMIC_ACQUIRE);
    while (ring_drain(&reader->ring, keep_value, reader) >= 0 && *reader->ring.consumer < end)
        sched_yield();
}

static void advance_to(struct indexed_reader *reader, uint64_t time) {
    for (; reader->next < reader->waiting.len; reader->next++) {
        const struct value *value = &reader->waiting.items[reader->next];
        if (value->time > time)
            break;
        hashmap_entry(&reader->latest, &value->key, sizeof(value->key))->number = value->number;
    }
}

void indexed_fill(struct indexed_reader *reader, const struct event_spec *spec,
                  struct sample *sample) {
    if (!reader)
        return;
    if (sample->time >= reader->read_until)
        read_ring(reader);
    advance_to(reader, sample->time);
    strbuf_truncate(&reader->fields, 0);
    strbuf_add(&reader->fields, sample->raw.bytes, sample->raw.size);
    sample->raw.bytes = (const uint8_t *)reader->fields.data;
    vec_each (indexed, &spec->indexed) {
        struct value_key key = {sample->tid, sample->event, indexed - spec->indexed.items};
        const struct hashmap_entry *entry = hashmap_find(&reader->latest, &key, sizeof(key));
        uint64_t number = entry ? entry->number : 0;
        if (indexed->from->is_signed)
            number = sign_extend(number, indexed->from->size);
        const struct event_field *field = indexed->field;
        if (field && field->offset + field->size <= sample->raw.size)
            memcpy(reader->fields.data + field->offset, &number, MIN(field->size, sizeof(number)));
    }
}

void indexed_collect(struct indexed_reader *reader) {
    if (!reader)
        return;
    /* What was sampled before the last call has been handed over by now. */
    advance_to(reader, reader->collected_at);
    reader->waiting.len -= reader->next;
    if (reader->next)
        memmove(reader->waiting.items, reader->waiting.items + reader->next,
                reader->waiting.len * sizeof(struct value));
    reader->next = 0;
    read_ring(reader);
    reader->collected_at = reader->read_until;
}

void indexed_warn(const struct indexed_reader *reader) {
    if (reader && *reader->lost)
        notice(
            "%lu samples were lost for want of room for their indexed arguments; name the others "
            "after the probe",
            *reader->lost);
}

void indexed_close(struct indexed_reader *reader) {
    if (!reader)
        return;
    if (reader->lost)
        munmap(reader->lost, sizeof(*reader->lost));
    ring_close(&reader->ring);
    kit_close(&reader->kit);
    vec_free(&reader->waiting);
    hashmap_free(&reader->latest);
    strbuf_free(&reader->fields);
    free(reader);
}
