#include "sys/closer.h"

#include "base/vec.h"
#include "sys/file.h"

#include <pthread.h>
#include <sys/prctl.h>

/* Closes that wait for the same grace period overlap if each has a thread. */
enum { MAX_THREADS = 64, THREAD_STACK = 256 * 1024 };

struct queue {
    const int *fds;
    size_t count, next;
};

static void *close_queued(void *context) {
    struct queue *queue = context;
    for (size_t i; (i = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED)) < queue->count;)
        close(queue->fds[i]);
    return NULL;
}

static void close_in_parallel(const int *fds, size_t count) {
    struct queue queue = {fds, count};
    pthread_t threads[MAX_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    size_t started = 0;
    while (started < MIN(count / 4, MAX_THREADS) &&
           pthread_create(&threads[started], &attributes, close_queued, &queue) == 0)
        started++;
    close_queued(&queue);
    while (started)
        pthread_join(threads[--started], NULL);
}

static int compare_ints(const void *a, const void *b) {
    return COMPARE(*(const int *)a, *(const int *)b);
}

void close_all_but(const int *fds, size_t count, int also_kept) {
    VEC(int) kept = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&kept, fds[i]);
    vec_push(&kept, also_kept);
    vec_sort(&kept, compare_ints);
    unsigned first = 0;
    vec_each (fd, &kept) {
        if ((unsigned)*fd > first)
            close_range(first, *fd - 1, 0);
        first = *fd + 1;
    }
    close_range(first, ~0U, 0);
    vec_free(&kept);
}

static _Noreturn void run_closer(const int *fds, size_t count, int parent_done) {
    close_all_but(fds, count, parent_done);
    setsid();
    prctl(PR_SET_NAME, "trowel-closer");
    char nothing;
    /* The last close is the one that waits, so it has to be ours. */
    if (chdir("/") == 0 && read(parent_done, &nothing, 1) == 0)
        close_in_parallel(fds, count);
    _exit(0);
}

void close_in_background(const int *fds, size_t count) {
    int done[2] = {-1, -1};
    if (count && pipe2(done, O_CLOEXEC) == 0 && fork() == 0)
        run_closer(fds, count, done[0]);
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
    close_if_open(done[0]);
    close_if_open(done[1]);
}
