#include "sym/mappings.h"

#include "sym/ranges.h"

size_t mappings_first_from(const mapping_vec *mappings, uint64_t address) {
    size_t count = count_started(mappings, address);
    return count - (count && address < mappings->items[count - 1].end);
}

const struct mapping *mappings_find(const mapping_vec *mappings, uint64_t address) {
    size_t count = count_started(mappings, address);
    return count && address < mappings->items[count - 1].end ? &mappings->items[count - 1] : NULL;
}

void mappings_insert(mapping_vec *mappings, struct mapping mapping) {
    size_t first = mappings_first_from(mappings, mapping.start);
    size_t end = count_started(mappings, mapping.end - 1);
    struct mapping pieces[3];
    size_t count = 0, after = mappings->len - end;
    if (first < end && mappings->items[first].start < mapping.start) {
        pieces[count] = mappings->items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < end && mappings->items[end - 1].end > mapping.end) {
        pieces[count] = mappings->items[end - 1];
        pieces[count].place += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    for (size_t i = 0; i < count; i++)
        vec_push(mappings, mapping);
    memmove(mappings->items + first + count, mappings->items + end, after * sizeof(mapping));
    memcpy(mappings->items + first, pieces, count * sizeof(mapping));
    mappings->len = first + count + after;
}

bool mapping_decode(const struct perf_event_header *record, pid_t *pid, struct mapping *mapping,
                    struct module_id *id) {
    struct cursor c = record_body(record);
    *pid = (pid_t)cursor_u32(&c);
    cursor_u32(&c);
    *mapping = (struct mapping){.start = cursor_u64(&c)};
    mapping->end = mapping->start + cursor_u64(&c);
    mapping->place = cursor_u64(&c);
    *id = (struct module_id){0};
    if (record->type == PERF_RECORD_MMAP2) {
        struct cursor identity = cursor_part(&c, 24);
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            uint8_t size = cursor_u32(&identity) & 0xff;
            id->build_id.size = MIN(size, 20);
            cursor_read(&identity, id->build_id.bytes, id->build_id.size);
        } else {
            cursor_u64(&identity);
            id->inode = cursor_u64(&identity);
        }
        cursor_u64(&c); /* the protection and the flags */
    }
    id->path = cursor_string(&c);
    return !c.overrun;
}
