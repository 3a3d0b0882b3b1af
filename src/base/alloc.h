/* Allocation that cannot fail: without memory the program says so and ends. */
#pragma once

#include "base/util.h"

#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull))

_Noreturn void out_of_memory(void);

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t max_len);
NEVER_NULL char *xasprintf(const char *fmt, ...) PRINTF_LIKE(1);
