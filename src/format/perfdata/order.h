/* Puts records in time order. A file holds each CPU's records in batches, and marks rounds after
 * which no batch reaches back further than the round before. Start from {0}. */
#pragma once

#include "format/perfdata/layout.h"

struct queued_record {
    struct perf_event_header *record; /* from malloc */
    uint64_t time, sequence;
    uint64_t offset; /* in the file */
    uint32_t event;
};

struct record_queue {
    VEC(struct queued_record) records;
    size_t taken, released; /* those before `released` are in order, and free to go */
    size_t bytes;
    uint64_t sequence, latest, latest_of_last_round;
};

/* These three may be called only while queue_pop has nothing to give. */
void queue_push(struct record_queue *queue, struct queued_record record);
void queue_end_round(struct record_queue *queue);
void queue_release_all(struct record_queue *queue);

/* The caller frees the record. */
bool queue_pop(struct record_queue *queue, struct queued_record *out);
void queue_free(struct record_queue *queue);
