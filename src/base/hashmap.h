/* A hash map from byte strings to a pointer or a number. Start from {0}; keys are copied. */
#pragma once

#include "base/arena.h"

struct hashmap_entry {
    char *key; /* followed by a NUL; stays where it is until the entry is removed */
    uint32_t key_len, hash;
    union {
        void *value;
        uint64_t number;
    };
};

struct hashmap {
    struct hashmap_entry *slots;
    size_t len, cap;
    uint64_t seed;
    struct arena *arena; /* if set, all memory comes from it and hashmap_free is not needed */
};

/* Returns the entry, or NULL. An entry moves at the next insertion or removal. */
struct hashmap_entry *
hashmap_find(const struct hashmap *map, const void *key, size_t key_len) __asm__(
    "base_hashmap_find"); /* the static libbpf has a function of this name */
/* Returns the entry, added with a zero value if it was not there. */
NEVER_NULL struct hashmap_entry *hashmap_entry(struct hashmap *map, const void *key,
                                               size_t key_len);
/* Makes room for `count` entries in all, which spares the copying as it grows. */
void hashmap_reserve(struct hashmap *map, size_t count);
/* Removes the entry and returns its value, or NULL. */
void *hashmap_remove(struct hashmap *map, const void *key, size_t key_len);
/* Returns the entry after `entry`, or the first for NULL, in an order that may differ from run
 * to run. */
struct hashmap_entry *hashmap_next(const struct hashmap *map, struct hashmap_entry *entry);
/* Frees the keys and slots, but not what the values point to; the map can be used again. */
void hashmap_free(struct hashmap *map);

#define hashmap_each(entry, map)                                                                   \
    for (struct hashmap_entry *entry = hashmap_next(map, NULL); entry;                             \
         entry = hashmap_next(map, entry))

static inline void *hashmap_get(const struct hashmap *map, const void *key, size_t key_len) {
    struct hashmap_entry *entry = hashmap_find(map, key, key_len);
    return entry ? entry->value : NULL;
}

static inline void *hashmap_get_str(const struct hashmap *map, const char *key) {
    return hashmap_get(map, key, strlen(key));
}

static inline void hashmap_put_str(struct hashmap *map, const char *key, void *value) {
    hashmap_entry(map, key, strlen(key))->value = value;
}

static inline void *hashmap_get_u64(const struct hashmap *map, uint64_t key) {
    return hashmap_get(map, &key, sizeof(key));
}

static inline void hashmap_put_u64(struct hashmap *map, uint64_t key, void *value) {
    hashmap_entry(map, &key, sizeof(key))->value = value;
}

/* The same in every run. */
uint64_t hash_bytes(const void *data, size_t size);
