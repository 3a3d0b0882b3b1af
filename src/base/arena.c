#include "base/arena.h"

#include <stdio.h>

enum { CHUNK_SIZE = 32 * 1024 };

/* ASan sees an overrun only at the edge of a chunk, so for the fuzzers nothing shares one. */
#ifdef FUZZING
enum { LARGEST_SHARED = 0 };
#else
enum { LARGEST_SHARED = CHUNK_SIZE / 4 };
#endif

struct arena_chunk {
    struct arena_chunk *next;
    char data[];
};

static char *add_chunk(struct arena *arena, size_t size) {
    struct arena_chunk *chunk = xcalloc(1, sizeof(*chunk) + size);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->total += size;
    return chunk->data;
}

void *arena_alloc(struct arena *arena, size_t size) {
    if (size > LARGEST_SHARED)
        return add_chunk(arena, MIN(size, SIZE_MAX / 2));
    size = align_up(size ? size : 1, sizeof(uint64_t));
    if (size > arena->left) {
        arena->next = add_chunk(arena, CHUNK_SIZE);
        arena->left = CHUNK_SIZE;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size + 1);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *fmt, va_list args) {
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, fmt, args) + 1;
    char *text = arena_alloc(arena, size);
    vsnprintf(text, size, fmt, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    char *text = arena_vprintf(arena, fmt, args);
    va_end(args);
    return text;
}

void arena_free(struct arena *arena) {
    for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
