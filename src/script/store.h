/* The contents of a script's maps, whichever way they are kept. */
#pragma once

#include "script/load.h"

/* Elements side by side in two arrays. A key is a hash key, with its bucket if it has one; a cell
 * is given as if it were a hash map too. */
struct snapshot {
    struct strbuf keys, values;
    size_t count;
    uint32_t key_size, value_size;
};

static inline const uint8_t *snapshot_key(const struct snapshot *s, size_t index) {
    return (const uint8_t *)s->keys.data + index * s->key_size;
}

static inline const uint8_t *snapshot_value(const struct snapshot *s, size_t index) {
    return (const uint8_t *)s->values.data + index * s->value_size;
}

/* Adds an element that is all zero. */
void snapshot_add_zero(struct snapshot *s);
void snapshot_free(struct snapshot *s);

/* Empties the map's inboxes into it. Each of the others does so first. */
bool store_collect(struct kernel_object *k, const struct map_layout *map, struct error *err);
/* With `clear`, removes the elements in the same step. */
bool store_read(struct kernel_object *k, const struct map_layout *map, bool clear,
                struct snapshot *out, struct error *err);
bool store_zero(struct kernel_object *k, const struct map_layout *map, struct error *err);
/* Merges an aggregate into an element of a hash map that no probe is writing. */
void store_merge(struct kernel_object *k, const struct map_layout *map, const void *key,
                 const uint64_t *words);
