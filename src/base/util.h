/* The few macros and one-liners that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

/* The C library's evaluate an argument twice, which may be a costly call or a counter that runs. */
#undef MIN
#undef MAX
#define MIN(a, b) PICK(a, <, b, __COUNTER__)
#define MAX(a, b) PICK(a, >, b, __COUNTER__)
#define PICK(a, op, b, unique) PICK_NAMED(a, op, b, unique)
#define PICK_NAMED(a, op, b, n)                                                                    \
    ({                                                                                             \
        __typeof__(1 ? (a) : (b)) left##n = (a), right##n = (b);                                   \
        left##n op right##n ? left##n : right##n;                                                  \
    })

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* Orders two numbers for qsort, without the overflow of a subtraction. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t align_up(uint64_t n, uint64_t unit) {
    return (n + unit - 1) / unit * unit;
}

static inline bool streq(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix) {
    size_t text_len = strlen(text), suffix_len = strlen(suffix);
    return text_len >= suffix_len && streq(text + text_len - suffix_len, suffix);
}

/* The part of a path after its last slash. */
static inline const char *path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
