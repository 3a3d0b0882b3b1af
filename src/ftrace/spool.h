/* One CPU's pages on their way from the kernel to a recording, which wants them in one piece. They
 * wait in a nameless file beside it. A spool lives in shared memory and keeps its progress in its
 * descriptors, so a guardian can carry on from any point at which the recorder died. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <semaphore.h>

struct spool_shared {
    _Atomic int64_t room; /* bytes that all spools together may still take */
    _Atomic int failure;  /* the errno of a failed write */
    int stop;             /* an eventfd: written on failure, or to end the threads */
};

struct spool {
    struct spool_shared *shared;
    int source, pipe[2], file; /* source is -1 for a CPU that has no buffer */
    uint32_t page_size;
    uint64_t limit; /* the file is then used as a ring; 0 for none */
    bool wrapped;
    uint64_t oldest, size; /* set by spool_drain */
    pthread_t thread;
    pid_t thread_id; /* 0 unless the thread runs */
    sem_t started;
};

/* Set shared, page_size and limit first. `path` is a raw ring buffer of tracefs. */
bool spool_open(struct spool *spool, int root, const char *path, const char *folder,
                struct error *err);
/* Starts a thread that moves pages as they fill, until shared->stop is written. */
bool spool_start(struct spool *spool, struct error *err);
void spool_join(struct spool *spool);
/* Takes what the kernel still has, part-filled pages too. Tracing must be off. */
void spool_drain(struct spool *spool);
/* Counts the events in a drained spool. */
uint64_t spool_count_events(const struct spool *spool);
/* Moves the pages to `offset` in `fd`, freeing their space as it goes. False with errno set. */
bool spool_move_to(struct spool *spool, int fd, uint64_t offset);
void spool_close(struct spool *spool);

/* Makes a file without a name in a folder; -1 with errno set. */
int open_nameless_file(const char *folder);
