/* Memory that is handed out piece by piece and freed at once. Start from {0}. */
#pragma once

#include "base/alloc.h"

#include <stdarg.h>

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
    size_t total; /* bytes taken from the system, for callers that enforce a limit */
};

/* Returns zeroed memory, aligned for any integer or pointer. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
/* Copies `size` bytes and adds a NUL. */
NEVER_NULL void *arena_copy(struct arena *arena, const void *data, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL char *arena_printf(struct arena *arena, const char *fmt, ...) PRINTF_LIKE(2);
NEVER_NULL char *arena_vprintf(struct arena *arena, const char *fmt, va_list args);
/* Frees everything; the arena can be used again. */
void arena_free(struct arena *arena);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
