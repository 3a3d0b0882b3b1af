/* The allocations of the libraries that are linked in. Without memory libdw crashes in some places,
 * and in others, like libelf, answers as if the file had no names. */
#include "base/alloc.h"
#include "base/write_all.h"

#include <errno.h>
#include <unistd.h>

/* A stranger's file can claim any size, and that must not end a run. */
enum { PLAUSIBLE_SIZE = 256 << 20 };

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);

static void *checked(void *memory, size_t count, size_t size) {
    static const char warning[] =
        "trowel: no memory for over 256 MB; if the run goes on, names may be missing\n";
    static bool has_warned;
    if (memory || !count || !size)
        return memory;
    if (size <= PLAUSIBLE_SIZE / count)
        out_of_memory();
    if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        write_all(STDERR_FILENO, warning, sizeof(warning) - 1);
    errno = ENOMEM;
    return NULL;
}

void *__wrap_malloc(size_t size) {
    return checked(__real_malloc(size), 1, size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return checked(__real_calloc(count, size), count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return checked(__real_realloc(old, size), 1, size);
}
