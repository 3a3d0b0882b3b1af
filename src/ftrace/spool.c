#include "ftrace/spool.h"

#include "base/alloc.h"
#include "format/tracedat/page.h"
#include "sys/file.h"
#include "sys/priority.h"
#include "tracefs/tracefs.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

enum { BATCH = 256 * 1024, POLL_MS = 100, THREAD_STACK = 256 * 1024 };

int open_nameless_file(const char *folder) {
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    char *path = xasprintf("%s/.trowel-XXXXXX", folder); /* network file systems */
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

bool spool_open(struct spool *spool, int root, const char *path, const char *folder,
                struct error *err) {
    spool->pipe[0] = spool->pipe[1] = spool->file = -1;
    spool->source = openat(root, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (spool->source < 0)
        return errno == ENOENT || errno == ENODEV ||
               tracefs_fail(err, errno, "cannot open %s", path);
    if (pipe2(spool->pipe, O_CLOEXEC) != 0 || (spool->file = open_nameless_file(folder)) < 0)
        return fail(err, errno, NULL, "cannot create a temporary file in %s", folder);
    fcntl(spool->pipe[0], F_SETPIPE_SZ, MAX(BATCH, spool->page_size));
    return true;
}

static bool give_up(struct spool *spool, int cause) {
    spool->shared->failure = cause;
    eventfd_write(spool->shared->stop, 1);
    return false;
}

static bool empty_pipe(struct spool *spool) {
    for (int waiting; ioctl(spool->pipe[0], FIONREAD, &waiting) == 0 && waiting > 0;) {
        uint64_t at = lseek(spool->file, 0, SEEK_CUR), size = waiting;
        if (spool->limit && at >= spool->limit) {
            spool->wrapped = true;
            at = lseek(spool->file, 0, SEEK_SET);
        }
        if (spool->limit)
            size = MIN(size, spool->limit - at);
        if (!spool->wrapped && atomic_fetch_sub(&spool->shared->room, size) < (int64_t)size)
            return give_up(spool, EFBIG);
        ssize_t moved = splice(spool->pipe[0], NULL, spool->file, NULL, size, SPLICE_F_MOVE);
        if (moved <= 0 && errno != EINTR)
            return give_up(spool, moved ? errno : ENOSPC);
    }
    return true;
}

/* splice hands over only full pages, without copying them. Tells whether there were any. */
static bool move_full_pages(struct spool *spool) {
    return !spool->shared->failure &&
           splice(spool->source, NULL, spool->pipe[1], NULL, MAX(BATCH, spool->page_size),
                  SPLICE_F_MOVE | SPLICE_F_NONBLOCK) > 0 &&
           empty_pipe(spool);
}

static void *follow(void *context) {
    struct spool *spool = context;
    spool->thread_id = gettid();
    favour_reader();
    sem_post(&spool->started);
    struct pollfd watched[] = {{spool->shared->stop, POLLIN}, {spool->source, POLLIN}};
    while (!watched[0].revents) {
        bool was_ready = watched[1].revents, moved = move_full_pages(spool);
        watched[1].revents = 0;
        if (moved || was_ready) /* some kernels call a part-filled page readable: do not spin */
            poll(watched, 1, moved ? 0 : 1);
        else
            poll(watched, 2, POLL_MS);
    }
    return NULL;
}

bool spool_start(struct spool *spool, struct error *err) {
    if (spool->source < 0)
        return true;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    sem_init(&spool->started, 0, 0);
    int cause = pthread_create(&spool->thread, &attributes, follow, spool);
    pthread_attr_destroy(&attributes);
    if (cause)
        return fail(err, cause, NULL, "cannot start a thread for each CPU");
    while (sem_wait(&spool->started) != 0)
        continue;
    return true;
}

void spool_join(struct spool *spool) {
    if (spool->thread_id)
        pthread_join(spool->thread, NULL);
    spool->thread_id = 0;
}

void spool_drain(struct spool *spool) {
    if (spool->source < 0)
        return;
    if (!spool->shared->failure)
        empty_pipe(spool);
    while (move_full_pages(spool))
        continue;
    char *page = xmalloc(spool->page_size);
    while (!spool->shared->failure && read(spool->source, page, spool->page_size) > 0 &&
           write_all(spool->pipe[1], page, spool->page_size))
        empty_pipe(spool);
    free(page);
    uint64_t at = lseek(spool->file, 0, SEEK_CUR);
    at -= at % spool->page_size;
    spool->size = spool->wrapped ? spool->limit : at;
    spool->oldest = spool->wrapped ? at % spool->limit : 0;
}

uint64_t spool_count_events(const struct spool *spool) {
    uint8_t *bytes = xmalloc(spool->page_size);
    uint64_t count = 0;
    for (uint64_t at = 0; at < spool->size && pread(spool->file, bytes, spool->page_size, at) > 0;
         at += spool->page_size) {
        struct ring_page page =
            ring_page_open((struct event_data){bytes, spool->page_size}, sizeof(long));
        for (struct event_data record; ring_page_next(&page, &record);)
            count++;
    }
    free(bytes);
    return count;
}

/* Works from the end, so that the spool shrinks as the recording grows and the disk need not hold
 * both. The spool's length tells what is left to do. */
bool spool_move_to(struct spool *spool, int fd, uint64_t offset) {
    struct stat info;
    if (!spool->size)
        return true;
    char *buffer = xmalloc(BATCH);
    bool ok = fstat(spool->file, &info) == 0;
    for (uint64_t end = ok ? MIN((uint64_t)info.st_size, spool->size) : 0; ok && end;) {
        uint64_t floor = end > spool->oldest ? spool->oldest : 0;
        uint64_t start = end - MIN(end - floor, BATCH);
        uint64_t place = (start + spool->size - spool->oldest) % spool->size;
        ssize_t size = (ssize_t)(end - start);
        ok = pread(spool->file, buffer, size, start) == size &&
             lseek(fd, offset + place, SEEK_SET) >= 0 && write_all(fd, buffer, size);
        if (ok && ftruncate(spool->file, start) != 0)
            errno = 0; /* then the space is freed on close */
        end = start;
    }
    free(buffer);
    return ok;
}

void spool_close(struct spool *spool) {
    int fds[] = {spool->source, spool->pipe[0], spool->pipe[1], spool->file};
    for (size_t i = 0; i < ARRAY_LEN(fds); i++)
        close_if_open(fds[i]);
}
