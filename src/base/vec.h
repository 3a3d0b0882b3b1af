/* A growing array of any type, on the heap or in an arena. Start from {0}. */
#pragma once

#include "base/arena.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t len, cap;                                                                           \
    }

typedef VEC(const char *) string_vec;

/* Returns `items` moved to a larger block, from `arena` or, if that is NULL, from the heap. */
NEVER_NULL void *vec_grow(struct arena *arena, void *items, size_t *cap, size_t item_size);

/* Appends a value. It is evaluated first, so it may read or extend the same vector. */
#define vec_push_in(arena, vec, ...)                                                               \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        if (!(vec)->items || (vec)->len == (vec)->cap)                                             \
            (vec)->items = vec_grow(arena, (vec)->items, &(vec)->cap, sizeof(pushed_));            \
        (vec)->items[(vec)->len++] = pushed_;                                                      \
    } while (0)
#define vec_push(vec, ...) vec_push_in(NULL, vec, __VA_ARGS__)

#define vec_last(vec) ((vec)->items[(vec)->len - 1])

/* Declares `item` as a pointer to each element in turn. The loop must not grow the vector. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->len; \
         item++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->len > 1 ? qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), compare) : (void)0)

/* Frees a vector that grew on the heap. */
#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->len = (vec)->cap = 0)

/* Orders the elements of a string_vec by their bytes. */
int compare_strings(const void *a, const void *b);
