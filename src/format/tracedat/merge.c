#include "format/tracedat/merge.h"

struct lane {
    struct trace_event head; /* its next event */
    bool has_head;
    struct ring_page page;
    const uint8_t *pages; /* those after `page` */
    size_t pages_size;
};

struct merge {
    struct tracing_data *data;
    struct time_scale scale;
    bool live, has_read;
    struct lane *lanes, **heap; /* the heap holds those that have a head, earliest first */
    size_t lane_count, heap_len;
    enum { NOTHING_RETURNED, RETURNED, PEEKED } state; /* of heap[0] */
    struct trace_event current;
    struct strbuf current_bytes;
    uint64_t damaged_pages;
};

struct merge *merge_new(struct tracing_data *data, const struct page_source *sources, size_t count,
                        struct time_scale scale, bool live) {
    struct merge *merge = xcalloc(1, sizeof(*merge));
    *merge = (struct merge){data,
                            scale,
                            live,
                            .lane_count = count,
                            .lanes = xcalloc(count + 1, sizeof(struct lane)),
                            .heap = xcalloc(count + 1, sizeof(struct lane *))};
    for (size_t i = 0; i < count; i++)
        merge->lanes[i].head = (struct trace_event){&sources[i], i};
    return merge;
}

static bool turn_page(struct merge *merge, struct lane *lane) {
    const struct page_source *source = lane->head.source;
    merge->damaged_pages += lane->page.damaged;
    lane->page = (struct ring_page){0};
    if (!lane->pages_size) {
        lane->pages_size = source->read(source->context, &lane->pages);
        if (!lane->pages_size)
            return false;
        merge->has_read = true;
    }
    size_t size = MIN(source->page_size, lane->pages_size);
    lane->page = ring_page_open((struct event_data){lane->pages, size, merge->data->swap},
                                merge->data->env.long_size);
    lane->pages += size;
    lane->pages_size -= size;
    if (lane->page.lost)
        lane->head.lost = lane->page.lost;
    return true;
}

static void advance(struct merge *merge, struct lane *lane) {
    struct trace_event *event = &lane->head;
    if (lane->has_head)
        event->lost = 0;
    while (!(lane->has_head = ring_page_next(&lane->page, &event->data)))
        if (!turn_page(merge, lane))
            return;
    const struct time_scale *scale = &merge->scale;
    event->time = lane->page.time;
    if (scale->multiplier)
        event->time = (__uint128_t)event->time * scale->multiplier >> scale->shift % 64;
    event->time += scale->offset;
    /* Every kernel begins a record with these four fields. */
    uint64_t id = event_number_at(&event->data, 0, 2);
    event->type = id < merge->data->types.len ? merge->data->types.items[id] : NULL;
    if (event->type && !event->type->format)
        event->type = tracing_data_type(merge->data, id);
    event->flags = event_number_at(&event->data, 2, 1);
    event->preempt_count = event_number_at(&event->data, 3, 1);
    event->pid = (int32_t)event_number_at(&event->data, 4, 4);
}

static bool is_earlier(const struct lane *a, const struct lane *b) {
    return a->head.time != b->head.time ? a->head.time < b->head.time : a < b;
}

static void heap_add(struct merge *merge, struct lane *lane) {
    size_t at = merge->heap_len++;
    for (; at && is_earlier(lane, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = lane;
}

/* Puts the first lane where it now belongs. */
static void heap_settle(struct merge *merge) {
    struct lane **heap = merge->heap;
    struct lane *lane = heap[0]->has_head ? heap[0] : heap[--merge->heap_len];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < merge->heap_len; at = child) {
        child += child + 1 < merge->heap_len && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], lane))
            break;
        heap[at] = heap[child];
    }
    heap[at] = lane;
}

/* A live CPU that is found empty after all others were read can only bring later events. */
static void poll_empty_lanes(struct merge *merge) {
    do {
        merge->has_read = false;
        for (struct lane *lane = merge->lanes; lane < merge->lanes + merge->lane_count; lane++) {
            if (lane->has_head)
                continue;
            advance(merge, lane);
            if (lane->has_head)
                heap_add(merge, lane);
        }
    } while (merge->live && merge->has_read);
}

const struct trace_event *merge_next(struct merge *merge) {
    if (merge->state == RETURNED)
        advance(merge, merge->heap[0]);
    if (merge->state != NOTHING_RETURNED)
        heap_settle(merge);
    if (!merge->heap_len || (merge->live && merge->has_read))
        poll_empty_lanes(merge);
    merge->state = merge->heap_len ? RETURNED : NOTHING_RETURNED;
    if (!merge->heap_len)
        return NULL;
    merge->current = merge->heap[0]->head;
    return &merge->current;
}

const struct trace_event *merge_peek(struct merge *merge) {
    struct lane *lane = merge->heap[0];
    if (merge->state == RETURNED) {
        struct event_data *data = &merge->current.data; /* its page may be about to go */
        strbuf_truncate(&merge->current_bytes, 0);
        strbuf_add(&merge->current_bytes, data->bytes, data->size);
        data->bytes = (const uint8_t *)merge->current_bytes.data;
        advance(merge, lane);
        merge->state = PEEKED;
    }
    return lane->has_head ? &lane->head : NULL;
}

void merge_skip_peeked(struct merge *merge) {
    advance(merge, merge->heap[0]);
}

uint64_t merge_damaged_pages(const struct merge *merge) {
    return merge->damaged_pages;
}

void merge_free(struct merge *merge) {
    if (!merge)
        return;
    strbuf_free(&merge->current_bytes);
    free(merge->lanes);
    free(merge->heap);
    free(merge);
}
