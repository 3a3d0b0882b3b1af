/* One page of the kernel's ring buffer. libtraceevent's reader trusts the lengths; this does not.
 */
#pragma once

#include "model/event.h"

enum { LOST_UNKNOWN = -1 };

struct ring_page {
    struct event_data data; /* up to the end of the last record */
    size_t next;
    uint64_t time; /* of the record just returned */
    int64_t lost;  /* events overwritten before this page: a count, or LOST_UNKNOWN */
    bool damaged;
};

static inline struct ring_page ring_page_open(struct event_data bytes, unsigned long_size) {
    enum { SIZE_BITS = 27, COUNT_STORED = 30, EVENTS_LOST = 31 };
    uint64_t commit = event_number_at(&bytes, 8, long_size);
    struct ring_page page = {bytes, 8 + long_size, event_number_at(&bytes, 0, 8)};
    size_t end = page.next + commit % (1 << SIZE_BITS);
    if (commit >> EVENTS_LOST & 1)
        page.lost = commit >> COUNT_STORED & 1
                        ? (int64_t)(event_number_at(&bytes, end, long_size) & INT64_MAX)
                        : LOST_UNKNOWN;
    page.damaged = end > bytes.size;
    page.data.size = page.damaged ? 0 : end;
    return page;
}

/* Finds the next record; false at the end of the page. */
static inline bool ring_page_next(struct ring_page *page, struct event_data *record) {
    enum { LONG_RECORD = 0, PADDING = 29, TIME_EXTEND = 30, TIME_STAMP = 31, DELTA_BITS = 27 };
    bool big_endian = page->data.swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    while (page->next + 4 <= page->data.size) {
        uint32_t header = event_number_at(&page->data, page->next, 4);
        uint32_t type = big_endian ? header >> DELTA_BITS : header % 32;
        uint64_t delta = big_endian ? header % (1 << DELTA_BITS) : header / 32;
        size_t start = page->next + 4, size = 4 * type;
        if (type == LONG_RECORD || type >= PADDING) {
            uint64_t word = event_number_at(&page->data, start, 4);
            if (type == PADDING && !delta)
                break;
            start += 4;
            size = type >= TIME_EXTEND ? 0 : align_up(MAX(word, 4) - 4, 4);
            if (type >= TIME_EXTEND)
                delta += word << DELTA_BITS;
            if (type == TIME_STAMP) /* it holds all but the top 5 bits */
                page->time = page->time >> 59 << 59;
        }
        page->time += delta;
        page->next = start + size;
        page->damaged = page->next > page->data.size;
        if (type < PADDING && !page->damaged) {
            *record = (struct event_data){page->data.bytes + start, size, page->data.swap};
            return true;
        }
    }
    return false;
}
