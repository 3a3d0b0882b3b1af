#include "sym/mappings.h"

#include "sym/ranges.h"

enum { FEW_MAPPINGS = 1024 };

/* The place of the first that holds an address or lies above it. */
static size_t first_from(const mapping_vec *mappings, uint64_t address) {
    size_t count = count_started(mappings, address);
    return count - (count && address < mappings->items[count - 1].end);
}

static const struct mapping *find_in(const mapping_vec *mappings, uint64_t address) {
    size_t count = count_started(mappings, address);
    return count && address < mappings->items[count - 1].end ? &mappings->items[count - 1] : NULL;
}

static void insert_in(mapping_vec *mappings, struct mapping mapping) {
    if (!mappings->len || vec_last(mappings).end <= mapping.start) {
        vec_push(mappings, mapping);
        return;
    }
    size_t first = first_from(mappings, mapping.start);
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

const struct mapping *mappings_find(const struct mappings *set, uint64_t address) {
    const struct mapping *found = set->recent.len ? find_in(&set->recent, address) : NULL;
    return found ? found : find_in(&set->settled, address);
}

const mapping_vec *mappings_list(struct mappings *set) {
    if (!set->recent.len)
        return &set->settled;
    mapping_vec merged = {0};
    size_t next = 0;
    vec_each (mapping, &set->recent) {
        while (next < set->settled.len && set->settled.items[next].start < mapping->end)
            vec_push(&merged, set->settled.items[next++]);
        insert_in(&merged, *mapping);
    }
    while (next < set->settled.len)
        vec_push(&merged, set->settled.items[next++]);
    mappings_free(set);
    set->settled = merged;
    return &set->settled;
}

void mappings_insert(struct mappings *set, struct mapping mapping) {
    insert_in(set->settled.len < FEW_MAPPINGS ? &set->settled : &set->recent, mapping);
    /* At about this length, merging costs as much as the insertions since the last merge did. */
    if (set->recent.len * set->recent.len > 16 * set->settled.len)
        mappings_list(set);
}

static void append_under(const mapping_vec *from, const struct mapping *mapping, mapping_vec *out) {
    for (size_t i = first_from(from, mapping->start);
         i < from->len && from->items[i].start < mapping->end; i++)
        if (from->items[i].module != mapping->module)
            vec_push(out, from->items[i]);
}

void mappings_under(const struct mappings *set, const struct mapping *mapping, mapping_vec *out) {
    append_under(&set->settled, mapping, out);
    append_under(&set->recent, mapping, out);
}

void mappings_inherit(struct mappings *set, struct mappings *parent) {
    vec_each (mapping, &parent->recent)
        vec_push(&set->recent, *mapping);
    if (parent->settled.len < FEW_MAPPINGS) {
        vec_each (mapping, &parent->settled)
            vec_push(&set->settled, *mapping);
        return;
    }
    if (!parent->sharers)
        *(parent->sharers = xmalloc(sizeof(*parent->sharers))) = 1;
    ++*parent->sharers;
    set->sharers = parent->sharers;
    set->settled = parent->settled;
}

void mappings_free(struct mappings *set) {
    if (!set->sharers || --*set->sharers == 0) {
        vec_free(&set->settled);
        free(set->sharers);
    }
    vec_free(&set->recent);
    *set = (struct mappings){0};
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
