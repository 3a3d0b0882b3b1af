#include "bpf/ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

/* Telling the producers how far we are moves a cache line between CPUs, so it is done in steps. */
enum { WINDOW = 256 << 10, RELEASE_STEP = 16 << 10 };

/* The descriptor maps a page for the consumer's position, one for the producer's, and the data
 * twice over, so that a record never wraps. */
static void *map_pages(const struct ring *ring, uint64_t page, uint64_t size, int protection) {
    void *memory =
        mmap(NULL, size, protection, MAP_SHARED, ring->fd, (off_t)(page * getpagesize()));
    return memory == MAP_FAILED ? NULL : memory;
}

bool ring_open(struct ring *ring, int fd, uint64_t size, uint64_t largest_record,
               struct error *err) {
    *ring = (struct ring){fd, size,
                          .largest_record = MIN(align_up(largest_record + 8, getpagesize()), size)};
    if (fd < 0)
        return true;
    ring->consumer = map_pages(ring, 0, getpagesize(), PROT_READ | PROT_WRITE);
    ring->producer = map_pages(ring, 1, getpagesize(), PROT_READ);
    return (ring->consumer && ring->producer) ||
           fail(err, errno, NULL, "cannot map the buffer for events");
}

static void unmap(const void *memory, size_t size) {
    if (memory)
        munmap((void *)memory, size);
}

void ring_close(struct ring *ring) {
    unmap(ring->consumer, getpagesize());
    unmap(ring->producer, getpagesize());
    unmap(ring->window, ring->window_size + ring->largest_record);
    *ring = (struct ring){0};
}

static const uint8_t *record_at(struct ring *ring, uint64_t position) {
    uint64_t offset = position & (ring->size - 1);
    if (offset - ring->window_start >= ring->window_size) {
        unmap(ring->window, ring->window_size + ring->largest_record);
        ring->window_size = MIN(ring->size, WINDOW);
        ring->window_start = offset & ~(ring->window_size - 1);
        ring->window = map_pages(ring, 2 + ring->window_start / getpagesize(),
                                 ring->window_size + ring->largest_record, PROT_READ);
    }
    return ring->window ? ring->window + (offset - ring->window_start) : NULL;
}

bool ring_is_empty(const struct ring *ring) {
    return !ring->consumer || *ring->consumer == __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

int64_t ring_drain(struct ring *ring, record_handler *handle, void *context) {
    if (!ring->consumer)
        return 0;
    uint64_t start = *ring->consumer, position = start, released = start;
    uint64_t end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
    for (bool goes_on = true; goes_on && position < end;) {
        const uint8_t *header = record_at(ring, position);
        if (!header)
            return -1;
        uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (size & BPF_RINGBUF_BUSY_BIT)
            break;
        goes_on = handle(context, header + BPF_RINGBUF_HDR_SZ, size);
        position += BPF_RINGBUF_HDR_SZ + ((size + 7) & ~7U);
        if (position - released >= RELEASE_STEP)
            __atomic_store_n(ring->consumer, released = position, __ATOMIC_RELEASE);
    }
    __atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
    return (int64_t)(position - start);
}
