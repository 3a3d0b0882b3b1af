#include "script/store.h"

#include "sys/clock.h"

#include <bpf/bpf.h>
#include <sched.h>

enum { BATCH_BYTES = 256 << 10 };

void snapshot_add_zero(struct snapshot *s) {
    strbuf_repeat(&s->keys, 0, s->key_size);
    strbuf_repeat(&s->values, 0, s->value_size);
    s->count++;
}

void snapshot_free(struct snapshot *s) {
    strbuf_free(&s->keys);
    strbuf_free(&s->values);
    s->count = 0;
}

static struct snapshot empty_snapshot(const struct map_layout *map) {
    return (struct snapshot){.key_size = map_hash_key_size(map),
                             .value_size = map->is_cell && map->bucket_count ? 8 : map->value_size};
}

static void add_element(struct snapshot *s, const void *key, const void *value) {
    strbuf_add(&s->keys, key, s->key_size);
    strbuf_add(&s->values, value, s->value_size);
    s->count++;
}

static bool read_hash(const struct map_layout *map, int fd, bool clear, struct snapshot *s,
                      struct error *err) {
    uint32_t position,
        room = MIN(MAX(BATCH_BYTES / (s->key_size + s->value_size), 16), map->capacity);
    for (bool is_first = true;;) {
        uint32_t count = room;
        void *keys = strbuf_reserve(&s->keys, (size_t)room * s->key_size),
             *values = strbuf_reserve(&s->values, (size_t)room * s->value_size);
        int result = (clear ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
            fd, is_first ? NULL : &position, &position, keys, values, &count, NULL);
        if (result == -ENOSPC) { /* one bucket holds more than that */
            room *= 2;
            continue;
        }
        if (result < 0 && result != -ENOENT)
            return fail(err, -result, NULL, "cannot read the map %s", map->name);
        strbuf_advance(&s->keys, (size_t)count * s->key_size);
        strbuf_advance(&s->values, (size_t)count * s->value_size);
        s->count += count;
        is_first = false;
        if (result == -ENOENT)
            return true;
    }
}

static uint64_t take_word(uint64_t *word, bool clear) {
    return clear && *word ? __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST)
                          : __atomic_load_n(word, __ATOMIC_RELAXED);
}

static void merge_word(const struct map_layout *map, uint64_t *into, uint64_t word) {
    *into = map->merges_by_maximum ? MAX(*into, word) : *into + word;
}

void store_merge(struct kernel_object *k, const struct map_layout *map, const void *key,
                 const uint64_t *words) {
    uint64_t merged[2] = {0};
    int fd = k->maps[map->copies[0]];
    bool is_new = bpf_map_lookup_elem(fd, key, merged) != 0;
    for (size_t i = 0; i < map->value_size / 8; i++)
        merge_word(map, &merged[i], words[i]);
    if (bpf_map_update_elem(fd, key, merged, BPF_ANY) == 0) {
        if (is_new && map->length)
            ++*global_word(k, map->length);
        return;
    }
    /* The first word counts the updates, except in a sum, a histogram's too, a minimum or a
     * maximum. */
    bool is_count =
        map->value->kind == TYPE_AGGREGATE && map->value->aggregate != AGGREGATE_SUM &&
        !(map->has_sum && ((const uint64_t *)key)[map->key_size / 8] > map_last_bucket(map));
    __atomic_fetch_add(global_word(k, map->refused), is_count ? words[0] : 1, __ATOMIC_RELAXED);
}

/* An updater that is not counted here yet will see the new selector. One can be preempted, but not
 * for a second; if it is, its update waits in the inbox for the next time. */
static void wait_for_updaters(const struct kernel_object *k) {
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + NS_PER_SEC;
    for (int cpu = 0; cpu < k->object->cpu_count; cpu++) {
        const struct cpu_control *control =
            (const void *)global_word(k, k->object->cpu_blocks + cpu * k->object->cpu_block_size);
        while (__atomic_load_n(&control->updaters, __ATOMIC_SEQ_CST) &&
               clock_ns(CLOCK_MONOTONIC) < deadline)
            sched_yield();
    }
}

static void collect_cells(struct kernel_object *k, const struct map_layout *map, uint32_t inbox) {
    uint64_t *cell = global_word(k, map->copies[0]);
    for (int cpu = 0; cpu < k->object->cpu_count; cpu++) {
        uint64_t *words = global_word(k, inbox + cpu * k->object->cpu_block_size);
        if (!take_word(&words[0], true))
            continue;
        cell[0] = 1;
        for (size_t i = 1; i <= map->value_size / 8; i++)
            merge_word(map, &cell[i], take_word(&words[i], true));
    }
}

bool store_collect(struct kernel_object *k, const struct map_layout *map, struct error *err) {
    if (!map->inbox_count || k->is_collected)
        return true;
    uint32_t inbox = map->copies[1];
    if (map->inbox_count == 2) {
        inbox =
            map->copies[1 + __atomic_fetch_xor(global_word(k, map->selector), 1, __ATOMIC_SEQ_CST)];
        wait_for_updaters(k);
    }
    if (map->is_cell) {
        collect_cells(k, map, inbox);
        return true;
    }
    struct snapshot taken = empty_snapshot(map);
    bool ok = read_hash(map, k->maps[inbox], true, &taken, err);
    for (size_t i = 0; i < taken.count; i++)
        store_merge(k, map, snapshot_key(&taken, i), (const uint64_t *)snapshot_value(&taken, i));
    snapshot_free(&taken);
    return ok;
}

static void read_cell(struct kernel_object *k, const struct map_layout *map, bool clear,
                      struct snapshot *s) {
    uint64_t *cell = global_word(k, map->copies[0]);
    if (!take_word(&cell[0], clear))
        return;
    for (uint64_t bucket = 0; bucket < MAX(map->bucket_count, 1); bucket++) {
        uint64_t words[2] = {take_word(&cell[1 + bucket], clear),
                             s->value_size > 8 ? take_word(&cell[2], clear) : 0};
        if (words[0] || bucket == 0)
            add_element(s, &bucket, words);
    }
}

static struct thread_slot *thread_table(const struct kernel_object *k,
                                        const struct map_layout *map) {
    return (struct thread_slot *)global_word(k, map->thread_table);
}

static void read_thread_table(struct kernel_object *k, const struct map_layout *map, bool clear,
                              struct snapshot *s) {
    for (struct thread_slot *slot = thread_table(k, map);
         slot < thread_table(k, map) + THREAD_SLOTS; slot++) {
        uint64_t value = slot->value, tid = take_word(&slot->owner, clear) - 1;
        if (tid != UINT64_MAX)
            add_element(s, &tid, &value);
    }
}

/* Walking an empty hash map still visits each of its buckets. */
static bool hash_may_hold_any(const struct kernel_object *k, const struct map_layout *map) {
    return !map->thread_table || *global_word(k, map->overflowed);
}

bool store_read(struct kernel_object *k, const struct map_layout *map, bool clear,
                struct snapshot *out, struct error *err) {
    *out = empty_snapshot(map);
    if (!store_collect(k, map, err))
        return false;
    if (map->is_cell) {
        read_cell(k, map, clear, out);
        return true;
    }
    if (map->thread_table)
        read_thread_table(k, map, clear, out);
    bool ok =
        !hash_may_hold_any(k, map) || read_hash(map, k->maps[map->copies[0]], clear, out, err);
    if (clear && map->length)
        __atomic_fetch_sub(global_word(k, map->length), out->count, __ATOMIC_RELAXED);
    return ok;
}

bool store_zero(struct kernel_object *k, const struct map_layout *map, struct error *err) {
    struct snapshot all;
    bool ok = store_read(k, map, false, &all, err);
    void *zeros = xcalloc(1, map->value_size);
    for (size_t i = 0; !map->is_cell && i < all.count; i++)
        bpf_map_update_elem(k->maps[map->copies[0]], snapshot_key(&all, i), zeros, BPF_EXIST);
    for (size_t i = 0; map->thread_table && i < THREAD_SLOTS; i++)
        thread_table(k, map)[i].value = 0;
    for (size_t i = 1; map->is_cell && i <= map->value_size / 8; i++)
        take_word(global_word(k, map->copies[0]) + i, true);
    free(zeros);
    snapshot_free(&all);
    return ok;
}
