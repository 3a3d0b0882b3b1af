#include "base/vec.h"

void *vec_grow(struct arena *arena, void *items, size_t *cap, size_t item_size) {
    size_t old_cap = *cap;
    *cap = old_cap ? old_cap * 2 : 4;
    if (!arena)
        return xreallocarray(items, *cap, item_size);
    void *larger = arena_alloc(arena, *cap * item_size);
    return items ? memcpy(larger, items, old_cap * item_size) : larger;
}

int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
