#include "format/perfdata/reader.h"

#include "format/perfdata/notes.h"

#include <zstd.h>

enum { UNPACK_STEP = 256 * 1024, MAX_WINDOW_LOG = 27, MAX_TRACING_DATA = 64 << 20 };

void perfdata_damaged(struct perfdata *file, uint64_t offset, const char *what) {
    if (!file->damage.what[0])
        fail(&file->damage, 0, "what came before is intact, and has been read", "%s %s at byte %lu",
             file->in->name, what, offset);
}

/* Damage among the records matters more than any in the description, and is said instead. */
static struct perf_event_header *stop(struct perfdata *file, uint64_t offset, const char *what) {
    if (what && !file->is_past_limit) {
        file->damage.what[0] = '\0';
        perfdata_damaged(file, offset, what);
        file->damage.cause = file->in->failure;
    }
    file->at_end = true;
    return NULL;
}

static struct perf_event_header *copy_record(const char *bytes, size_t size) {
    return memcpy(xmalloc(size), bytes, size);
}

/* The kernel has 21 types and perf 22. The gaps leave room for both, and tell garbage from them. */
static bool is_plausible(const struct perf_event_header *header) {
    return header->size >= sizeof(*header) && header->type > 0 && header->type < 128;
}

static struct perf_event_header *next_stored(struct perfdata *file) {
    struct input *in = file->in;
    if (in->offset >= file->data_end)
        return stop(file, 0, NULL);
    struct perf_event_header header = {0};
    size_t got;
    const char *bytes = input_peek(in, sizeof(header), &got);
    if (!got && file->is_pipe && !in->failure)
        return stop(file, 0, NULL);
    const char *cut =
        file->is_pipe || file->header.data.size ? "is cut short" : "was never finished, and ends";
    if (got < sizeof(header))
        return stop(file, in->offset, cut);
    memcpy(&header, bytes, sizeof(header));
    if (!is_plausible(&header))
        return stop(file, in->offset, "is damaged");
    bytes = input_peek(in, header.size, &got);
    if (got < header.size)
        return stop(file, in->offset, cut);
    struct perf_event_header *record = copy_record(bytes, header.size);
    input_skip(in, header.size);
    return record;
}

/* Compressed records carry one stream, in which a record may run from one into the next. */
static bool unpack_more(struct perfdata *file) {
    if (file->packed_used == file->packed.len && !file->zstd_has_more)
        return false;
    if (!file->zstd) {
        file->zstd = ZSTD_createDCtx();
        ZSTD_DCtx_setParameter(file->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    }
    struct strbuf *out = &file->unpacked;
    if (file->unpacked_used) {
        memmove(out->data, out->data + file->unpacked_used, out->len - file->unpacked_used);
        strbuf_truncate(out, out->len - file->unpacked_used);
        file->unpacked_used = 0;
    }
    ZSTD_inBuffer source = {file->packed.data, file->packed.len, file->packed_used};
    ZSTD_outBuffer target = {strbuf_reserve(out, UNPACK_STEP), UNPACK_STEP};
    bool ok = !ZSTD_isError(ZSTD_decompressStream(file->zstd, &target, &source));
    strbuf_advance(out, target.pos);
    file->packed_used = source.pos;
    file->zstd_has_more = target.pos == target.size;
    if (!ok)
        stop(file, file->in->offset - file->packed.len, "has damaged compressed data");
    return ok;
}

static struct perf_event_header *next_unpacked(struct perfdata *file) {
    do {
        struct perf_event_header header;
        const char *bytes = strbuf_text(&file->unpacked) + file->unpacked_used;
        size_t left = file->unpacked.len - file->unpacked_used;
        if (left < sizeof(header))
            continue;
        memcpy(&header, bytes, sizeof(header));
        if (!is_plausible(&header) || header.type == RECORD_COMPRESSED ||
            header.type == RECORD_COMPRESSED_PADDED)
            return stop(file, file->in->offset - file->packed.len, "has damaged compressed data");
        if (header.size <= left) {
            file->unpacked_used += header.size;
            return copy_record(bytes, header.size);
        }
    } while (unpack_more(file));
    return NULL;
}

/* Copies what a pipe gives as a record and a file as a section. */
static struct cursor keep(struct perfdata *file, const void *bytes, size_t size) {
    if (!bytes || !perfdata_may_keep(file, size))
        return (struct cursor){.overrun = true};
    return (struct cursor){arena_copy(&file->arena, bytes, size), size};
}

static struct cursor keep_rest(struct perfdata *file, struct cursor *c) {
    return keep(file, c->overrun ? NULL : c->data + c->pos, cursor_left(c));
}

static bool take_tracing_data(struct perfdata *file, uint32_t size) {
    if (size > MAX_TRACING_DATA)
        return perfdata_exceeds(file, "64 MB of event formats");
    size_t got;
    const char *bytes = input_peek(file->in, size, &got);
    perfdata_set_feature(file, FEATURE_TRACING_DATA, keep(file, bytes, got));
    return input_skip(file->in, size);
}

static void take_event_update(struct perfdata *file, struct cursor *c) {
    uint64_t what = cursor_u64(c);
    int64_t event = perfdata_event_of(file, cursor_u64(c));
    struct cursor name = keep_rest(file, c);
    if (what == EVENT_UPDATE_NAME && event >= 0)
        file->events.items[event].name = cursor_string(&name);
}

/* Acts on a record that the recorder made. False if it is damaged. */
static bool take_description(struct perfdata *file, const struct perf_event_header *record) {
    struct cursor c = record_body(record), ahead = c;
    uint64_t number;
    switch (record->type) {
    case RECORD_ATTR:
        number = cursor_u64(&ahead) >> 32; /* the attr's size */
        ahead = cursor_part(&c, number);
        return perfdata_add_event(file, ahead, cursor_part(&c, cursor_left(&c)));
    case RECORD_FEATURE:
        number = cursor_u64(&c);
        perfdata_set_feature(file, number, keep_rest(file, &c));
        break;
    case RECORD_BUILD_ID:
        perfdata_set_feature(file, FEATURE_BUILD_IDS, keep(file, record, record->size));
        break;
    case RECORD_EVENT_UPDATE:
        take_event_update(file, &c);
        break;
    case RECORD_TRACING_DATA:
        return take_tracing_data(file, cursor_u32(&c));
    case RECORD_AUXTRACE:
        return input_skip(file->in, cursor_u64(&c));
    case RECORD_ROUND:
        queue_end_round(&file->queue);
        break;
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED_PADDED:
        number = record->type == RECORD_COMPRESSED ? c.size : cursor_u64(&c);
        ahead = cursor_part(&c, number);
        strbuf_truncate(&file->packed, file->packed_used = 0);
        strbuf_add(&file->packed, ahead.data, ahead.size);
        break;
    default:
        break;
    }
    return !c.overrun;
}

/* Works out a record's event and time. False for a sample of an event that is not in the file. */
static bool place_record(struct perfdata *file, struct queued_record *item) {
    if (!file->events.len)
        return false;
    uint64_t id =
        file->events.len > 1 ? record_event_id(&file->events.items->attr, item->record) : 0;
    int64_t event = id ? perfdata_event_of(file, id) : 0;
    item->event = MAX(event, 0);
    item->time = record_origin(&file->events.items[item->event].attr, item->record).time;
    return event >= 0 || item->record->type != PERF_RECORD_SAMPLE;
}

/* Reads one record. True if it is to be handed over at once, having no time to be ordered by. */
static bool read_record(struct perfdata *file, struct queued_record *item) {
    *item = (struct queued_record){.offset = file->in->offset};
    item->record = next_unpacked(file);
    if (!item->record && !file->at_end)
        item->record = next_stored(file);
    if (!item->record)
        return false;
    enum note_kind note = note_kind_of(item->record);
    if (note == NOTE_SYMBOL || note == NOTE_SHORTFALL)
        return true;
    if (note != NOTE_NONE) {
        file->is_unfinished = note == NOTE_BEGIN;
    } else if (item->record->type >= RECORD_ATTR) {
        if (!take_description(file, item->record))
            stop(file, item->offset, "is damaged");
    } else if (!place_record(file, item)) {
        file->orphans += item->record->type == PERF_RECORD_SAMPLE;
    } else if (!item->time || item->time == UINT64_MAX) {
        return true;
    } else {
        queue_push(&file->queue, *item);
        return false;
    }
    free(item->record);
    return false;
}

bool perfdata_next(struct perfdata *file, struct queued_record *out) {
    free(file->current);
    file->current = NULL;
    while (!queue_pop(&file->queue, out)) {
        if (file->at_end) {
            queue_release_all(&file->queue);
            if (!queue_pop(&file->queue, out))
                return false;
            break;
        }
        if (read_record(file, out))
            break;
    }
    file->current = out->record;
    return true;
}

/* In a pipe, the description comes as the first records. */
static bool description_follows(struct perfdata *file) {
    struct perf_event_header header;
    size_t got;
    const char *bytes = input_peek(file->in, sizeof(header), &got);
    if (got < sizeof(header) || file->at_end)
        return false;
    memcpy(&header, bytes, sizeof(header));
    return header.type >= RECORD_ATTR && header.type != RECORD_ROUND &&
           header.type != RECORD_COMPRESSED && header.type != RECORD_COMPRESSED_PADDED;
}

bool perfdata_open(struct perfdata *file, struct input *in, struct error *err) {
    *file = (struct perfdata){.in = in};
    bool ok = perfdata_read_header(file, err);
    struct queued_record none;
    while (ok && file->is_pipe && !file->is_past_limit && description_follows(file))
        if (read_record(file, &none))
            free(none.record);
    if (file->is_past_limit)
        *err = file->damage;
    if (!ok || file->is_past_limit)
        return false;
    if (!file->events.len)
        return fail(err, 0, NULL, "%s is cut short or damaged before its first event, at byte %lu",
                    in->name, in->offset);
    return true;
}

void perfdata_close(struct perfdata *file) {
    free(file->current);
    queue_free(&file->queue);
    ZSTD_freeDCtx(file->zstd);
    strbuf_free(&file->packed);
    strbuf_free(&file->unpacked);
    hashmap_free(&file->events_by_id);
    vec_free(&file->events);
    vec_free(&file->files);
    arena_free(&file->arena);
}
