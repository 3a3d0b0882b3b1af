#include "sys/perf_rings.h"

#include "base/vec.h"
#include "sys/file.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { MAX_RECORD_SIZE = 65536, LEAST_RING_SIZE = 2 * MAX_RECORD_SIZE };

struct ring {
    int cpu, fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    uint64_t tail, due, head;
    const struct perf_event_header *next; /* the record at `tail`, or NULL */
    uint64_t next_time;
    uint8_t *joined; /* for a record that wraps around the end */
};

struct perf_rings {
    struct loop *loop;
    int epoll;
    size_t size;
    struct perf_rings_reader reader;
    VEC(struct ring) rings;
};

static void on_wake_up(void *context) {
    struct perf_rings *rings = context;
    struct epoll_event events[64];
    epoll_wait(rings->epoll, events, ARRAY_LEN(events), 0);
    perf_rings_drain(rings);
}

struct perf_rings *perf_rings_open(struct loop *loop, size_t size, struct perf_rings_reader reader,
                                   struct error *err) {
    struct perf_rings *rings = xmalloc(sizeof(*rings));
    size = MAX(size, (size_t)getpagesize());
    *rings = (struct perf_rings){loop, epoll_create1(EPOLL_CLOEXEC), size, reader};
    if (rings->epoll < 0)
        fail(err, errno, NULL, "cannot wait for perf events");
    else if (loop_watch(loop, rings->epoll, on_wake_up, rings, err))
        return rings;
    perf_rings_close(rings);
    return NULL;
}

static bool map_ring(struct perf_rings *rings, struct ring *ring) {
    size_t page = getpagesize();
    ring->size = rings->size;
    void *memory = mmap(NULL, page + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    ring->control = memory == MAP_FAILED ? NULL : memory;
    ring->data = ring->control ? (uint8_t *)memory + page : NULL;
    return ring->control;
}

static void unmap_ring(struct ring *ring) {
    if (ring->control)
        munmap(ring->control, getpagesize() + ring->size);
    ring->control = NULL;
}

static bool add_ring(struct perf_rings *rings, int fd, int cpu, struct error *err) {
    struct ring ring = {cpu, fd};
    while (!map_ring(rings, &ring)) {
        if ((errno != EPERM && errno != ENOMEM) || rings->size <= LEAST_RING_SIZE)
            return fail(err, errno, "raise kernel.perf_event_mlock_kb or `ulimit -l`",
                        "cannot map a buffer for perf events");
        rings->size /= 2;
    }
    vec_push(&rings->rings, ring);
    return true;
}

bool perf_rings_add(struct perf_rings *rings, int fd, int cpu, struct error *err) {
    const struct ring *shared = NULL;
    vec_each (ring, &rings->rings)
        if (ring->cpu == cpu)
            shared = ring;
    if (!shared && !add_ring(rings, fd, cpu, err))
        return false;
    /* Edge-triggered, as the event of a thread that has ended stays hung up for ever. */
    if ((shared && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, shared->fd) != 0) ||
        epoll_ctl(rings->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLET}) != 0)
        return fail(err, errno, NULL, "cannot connect a perf event to its buffer");
    return true;
}

static void peek(struct perf_rings *rings, struct ring *ring) {
    ring->next = NULL;
    if (ring->tail == ring->head)
        return;
    size_t at = ring->tail & (ring->size - 1), until_end = ring->size - at;
    ring->next = (const struct perf_event_header *)(ring->data + at);
    if (ring->next->size > until_end) {
        if (!ring->joined)
            ring->joined = xmalloc(MAX_RECORD_SIZE);
        memcpy(ring->joined, ring->next, until_end);
        memcpy(ring->joined + until_end, ring->data, ring->next->size - until_end);
        ring->next = (const struct perf_event_header *)ring->joined;
    }
    ring->next_time = rings->reader.time_of(rings->reader.context, ring->next);
}

/* The ring whose record comes next, or NULL once all that is due has been taken. */
static struct ring *earliest(struct perf_rings *rings) {
    struct ring *first = NULL;
    bool any_due = false;
    vec_each (ring, &rings->rings) {
        any_due |= ring->tail < ring->due;
        if (ring->next && (!first || ring->next_time < first->next_time))
            first = ring;
    }
    return any_due ? first : NULL;
}

void perf_rings_drain(struct perf_rings *rings) {
    /* Whatever led to a record seen in the first look is there by the second, on whichever CPU. */
    vec_each (ring, &rings->rings)
        ring->due = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    vec_each (ring, &rings->rings) {
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        peek(rings, ring);
    }
    for (struct ring *ring; (ring = earliest(rings));) {
        rings->reader.take(rings->reader.context, ring->next);
        ring->tail += ring->next->size;
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
        peek(rings, ring);
    }
}

void perf_rings_close(struct perf_rings *rings) {
    if (!rings)
        return;
    vec_each (ring, &rings->rings) {
        unmap_ring(ring);
        free(ring->joined);
    }
    if (rings->epoll >= 0)
        loop_unwatch(rings->loop, rings->epoll);
    close_if_open(rings->epoll);
    vec_free(&rings->rings);
    free(rings);
}
