#include "base/hashmap.h"

#include <sys/random.h>

/* Keys can be chosen to collide, so a table of more slots than this takes a random seed. Smaller
 * ones are quick at their worst, and spare the system call. */
enum { MOST_UNSEEDED_SLOTS = 1024 };

static uint64_t mix(uint64_t hash, uint64_t word) {
    __uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_with(uint64_t seed, const void *data, size_t size) {
    const uint8_t *bytes = data;
    uint64_t hash = mix(seed ^ 0x243f6a8885a308d3, size), word;
    for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *bytes++;
    return mix(hash, word);
}

uint64_t hash_bytes(const void *data, size_t size) {
    return hash_with(0, data, size);
}

/* Returns the slot that holds the key, or the empty one where it belongs. */
static struct hashmap_entry *probe(const struct hashmap *map, const void *key, size_t key_len,
                                   uint32_t hash) {
    for (size_t i = hash;; i++) {
        struct hashmap_entry *slot = &map->slots[i & (map->cap - 1)];
        if (!slot->key)
            return slot;
        if (slot->hash == hash && slot->key_len == key_len &&
            (!key_len || memcmp(slot->key, key, key_len) == 0))
            return slot;
    }
}

static void *allocate(const struct hashmap *map, size_t size) {
    return map->arena ? arena_alloc(map->arena, size) : xcalloc(1, size);
}

static void release(const struct hashmap *map, void *memory) {
    if (!map->arena)
        free(memory);
}

void hashmap_reserve(struct hashmap *map, size_t count) {
    struct hashmap old = *map;
    while (count * 4 > map->cap * 3)
        map->cap = map->cap ? map->cap * 2 : 16;
    if (map->cap == old.cap)
        return;
    map->slots = allocate(map, map->cap * sizeof(*map->slots));
    if (map->cap > MOST_UNSEEDED_SLOTS && !map->seed)
        (void)!getrandom(&map->seed, sizeof(map->seed), GRND_INSECURE); /* which never waits */
    hashmap_each (entry, &old) {
        if (map->seed != old.seed)
            entry->hash = hash_with(map->seed, entry->key, entry->key_len);
        *probe(map, entry->key, entry->key_len, entry->hash) = *entry;
    }
    release(map, old.slots);
}

struct hashmap_entry *hashmap_find(const struct hashmap *map, const void *key, size_t key_len) {
    if (!map->len)
        return NULL;
    struct hashmap_entry *slot = probe(map, key, key_len, hash_with(map->seed, key, key_len));
    return slot->key ? slot : NULL;
}

struct hashmap_entry *hashmap_entry(struct hashmap *map, const void *key, size_t key_len) {
    if (map->len * 4 >= map->cap * 3)
        hashmap_reserve(map, map->len + 1);
    uint32_t hash = hash_with(map->seed, key, key_len);
    struct hashmap_entry *slot = probe(map, key, key_len, hash);
    if (!slot->key) {
        *slot = (struct hashmap_entry){allocate(map, key_len + 1), key_len, hash};
        if (key_len)
            memcpy(slot->key, key, key_len);
        map->len++;
    }
    return slot;
}

void *hashmap_remove(struct hashmap *map, const void *key, size_t key_len) {
    struct hashmap_entry *entry = hashmap_find(map, key, key_len);
    if (!entry)
        return NULL;
    void *value = entry->value;
    release(map, entry->key);
    map->len--;

    /* Entries that probed past the hole move back into it, so no tombstone is needed. */
    size_t mask = map->cap - 1, hole = entry - map->slots;
    for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
        if (((i - map->slots[i].hash) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole] = (struct hashmap_entry){0};
    return value;
}

struct hashmap_entry *hashmap_next(const struct hashmap *map, struct hashmap_entry *entry) {
    for (size_t i = entry ? (size_t)(entry - map->slots) + 1 : 0; i < map->cap; i++)
        if (map->slots[i].key)
            return &map->slots[i];
    return NULL;
}

void hashmap_free(struct hashmap *map) {
    hashmap_each (entry, map)
        release(map, entry->key);
    release(map, map->slots);
    *map = (struct hashmap){.arena = map->arena};
}
