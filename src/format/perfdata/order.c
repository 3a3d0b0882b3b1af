#include "format/perfdata/order.h"

/* Old files have no rounds. Past this much, the older half is let go. */
enum { MAX_QUEUED_BYTES = 128 << 20 };

static int compare_records(const void *a, const void *b) {
    const struct queued_record *x = a, *y = b;
    return x->time != y->time ? COMPARE(x->time, y->time) : COMPARE(x->sequence, y->sequence);
}

static void drop_taken(struct record_queue *queue) {
    if (!queue->taken)
        return;
    queue->records.len -= queue->taken;
    memmove(queue->records.items, queue->records.items + queue->taken,
            queue->records.len * sizeof(*queue->records.items));
    queue->taken = queue->released = 0;
}

static void release_until(struct record_queue *queue, uint64_t time) {
    drop_taken(queue);
    vec_sort(&queue->records, compare_records);
    while (queue->released < queue->records.len &&
           queue->records.items[queue->released].time <= time)
        queue->released++;
}

static size_t cost_of(const struct queued_record *record) {
    return record->record->size + 2 * sizeof(*record);
}

void queue_push(struct record_queue *queue, struct queued_record record) {
    drop_taken(queue);
    record.sequence = queue->sequence++;
    queue->latest = MAX(queue->latest, record.time);
    queue->bytes += cost_of(&record);
    vec_push(&queue->records, record);
    if (queue->bytes > MAX_QUEUED_BYTES) {
        release_until(queue, 0);
        queue->released = queue->records.len / 2;
    }
}

void queue_end_round(struct record_queue *queue) {
    release_until(queue, queue->latest_of_last_round);
    queue->latest_of_last_round = queue->latest;
}

void queue_release_all(struct record_queue *queue) {
    release_until(queue, UINT64_MAX);
}

bool queue_pop(struct record_queue *queue, struct queued_record *out) {
    if (queue->taken == queue->released)
        return false;
    *out = queue->records.items[queue->taken++];
    queue->bytes -= cost_of(out);
    return true;
}

void queue_free(struct record_queue *queue) {
    for (size_t i = queue->taken; i < queue->records.len; i++)
        free(queue->records.items[i].record);
    vec_free(&queue->records);
}
