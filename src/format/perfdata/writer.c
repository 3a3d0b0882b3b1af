/* The table of features has to stand right after the data, where the next records would go. So the
 * data always ends in an empty RECORD_ROUND, and a commit writes beyond the table, then grows that
 * record to swallow the table, and last moves the header on. Each state between is a sound file. */
#include "format/perfdata/writer.h"

#include "format/perfdata/notes.h"
#include "format/perfdata/records.h"
#include "sys/file.h"

#include <zstd.h>

/* At most this much goes into one compressed record, so that it fits even if it does not shrink. */
enum { CHUNK_SIZE = 60000, UNPACKED_ROOM = 256 * 1024, COMPRESSION_ZSTD = 1 };

static bool write_at(struct perfdata_writer *writer, uint64_t offset, const void *data,
                     size_t size) {
    struct output *out = &writer->out;
    if (!out->failure &&
        (lseek(out->fd, (off_t)offset, SEEK_SET) < 0 || !write_all(out->fd, data, size)))
        out->failure = errno;
    return !out->failure;
}

static bool append(struct perfdata_writer *writer) {
    struct strbuf *bytes = &writer->out.buf;
    size_t size = bytes->len;
    /* The form for pipes may be going into a file too. */
    off_t start = writer->is_pipe ? lseek(writer->out.fd, 0, SEEK_CUR) : (off_t)writer->size;
    bool ok = writer->is_pipe ? output_flush(&writer->out)
                              : write_at(writer, writer->size, bytes->data, size);
    off_t end = ok ? start : lseek(writer->out.fd, 0, SEEK_CUR);
    if (start >= 0 && end > start)
        writer->torn = (struct file_section){start, end - start};
    strbuf_truncate(bytes, 0);
    writer->size += ok ? size : 0;
    return ok;
}

static struct file_section put_section(struct perfdata_writer *writer, const void *data,
                                       size_t size) {
    struct strbuf *out = &writer->out.buf;
    struct file_section section = {writer->size + out->len, size};
    strbuf_add(out, data, size);
    strbuf_repeat(out, '\0', -size & 7);
    return section;
}

static void put_features(struct perfdata_writer *writer, const struct strbuf *features) {
    for (int number = 0; number < FEATURE_COUNT; number++)
        if (features[number].len)
            writer->features[number] =
                put_section(writer, features[number].data, features[number].len);
}

static void describe_in_file(struct perfdata_writer *writer, const recorded_event_vec *events,
                             const struct strbuf *features) {
    struct file_header *header = &writer->header;
    header->size = sizeof(*header);
    header->attr_size = sizeof(struct perf_event_attr) + sizeof(struct file_section);
    put_section(writer, header, sizeof(*header));
    struct strbuf attrs = {0};
    vec_each (event, events) {
        struct file_section ids = put_section(writer, event->ids.items, 8 * event->ids.len);
        strbuf_add(&attrs, &event->attr, sizeof(event->attr));
        strbuf_add(&attrs, &ids, sizeof(ids));
    }
    header->attrs = put_section(writer, attrs.data, attrs.len);
    strbuf_free(&attrs);
    put_features(writer, features);
    header->data.offset = writer->out.buf.len;
}

static bool describe_in_pipe(struct perfdata_writer *writer, const recorded_event_vec *events,
                             const struct strbuf *features, struct error *err) {
    struct strbuf *out = &writer->out.buf;
    strbuf_puts(out, PERFDATA_MAGIC);
    put_u64(out, PERFDATA_PIPE_HEADER_SIZE);
    vec_each (event, events) {
        if (events->len > 1 && features[FEATURE_EVENTS].len > CHUNK_SIZE)
            return fail(err, 0, "record into a file", "too many events and threads for a pipe");
        size_t start = record_begin(out, RECORD_ATTR, 0);
        strbuf_add(out, &event->attr, sizeof(event->attr));
        strbuf_add(out, event->ids.items, MIN(8 * event->ids.len, CHUNK_SIZE));
        record_end(out, start);
    }
    for (int number = FEATURE_HOSTNAME; number < FEATURE_COUNT; number++) {
        if (!features[number].len || features[number].len > CHUNK_SIZE)
            continue;
        size_t start = record_begin(out, RECORD_FEATURE, 0);
        put_u64(out, number);
        strbuf_add(out, features[number].data, features[number].len);
        record_end(out, start);
    }
    const struct strbuf *formats = &features[FEATURE_TRACING_DATA];
    if (formats->len) {
        size_t start = record_begin(out, RECORD_TRACING_DATA, 0);
        put_u32(out, align_up(formats->len, 8));
        record_end(out, start);
        put_section(writer, formats->data, formats->len);
    }
    return true;
}

static bool describe(struct perfdata_writer *writer, const struct perfdata_description *description,
                     struct error *err) {
    struct strbuf features[FEATURE_COUNT] = {0};
    features_describe_machine(features);
    feature_put_events(&features[FEATURE_EVENTS], description->events);
    strbuf_add(&features[FEATURE_TRACING_DATA], description->tracing_data->data,
               description->tracing_data->len);
    if (writer->compression) {
        /* A version, the method, its level, its ratio, and the room that unpacking needs. */
        const uint32_t about[] = {0, COMPRESSION_ZSTD, writer->compression, 1, UNPACKED_ROOM};
        strbuf_add(&features[FEATURE_COMPRESSION], about, sizeof(about));
        writer->zstd = ZSTD_createCCtx();
    }
    bool ok = true;
    if (writer->is_pipe)
        ok = describe_in_pipe(writer, description->events, features, err);
    else
        describe_in_file(writer, description->events, features);
    for (int number = 0; number < FEATURE_COUNT; number++)
        strbuf_free(&features[number]);
    return ok;
}

static bool close_writer(struct perfdata_writer *writer, struct error *err) {
    strbuf_free(&writer->records);
    strbuf_truncate(&writer->out.buf, 0);
    ZSTD_freeCCtx(writer->zstd);
    writer->zstd = NULL;
    return output_close(&writer->out, err);
}

bool perfdata_create(struct perfdata_writer *writer, const char *path,
                     const struct perfdata_description *description, struct error *err) {
    *writer =
        (struct perfdata_writer){.out = output_stdout(), .compression = description->compression};
    memcpy(writer->header.magic, PERFDATA_MAGIC, 8);
    if (!streq(path, "-") &&
        !output_open(&writer->out, path, OUTPUT_KEEP_OLD | OUTPUT_UNSEEN, 0600, err))
        return false;
    writer->is_pipe = streq(path, "-") || lseek(writer->out.fd, 0, SEEK_CUR) < 0;
    bool ok = describe(writer, description, err);
    note_put_mark(&writer->out.buf, NOTE_BEGIN);
    if (ok && perfdata_commit(writer) && output_publish(&writer->out))
        return true;
    close_writer(writer, err);
    return false;
}

static void put_compressed(struct perfdata_writer *writer, const char *bytes, size_t size) {
    struct strbuf *out = &writer->out.buf;
    struct perf_event_header header = {RECORD_COMPRESSED};
    char *room = strbuf_reserve(out, PERFDATA_MAX_RECORD);
    size_t packed =
        ZSTD_compressCCtx(writer->zstd, room + sizeof(header), PERFDATA_MAX_RECORD - sizeof(header),
                          bytes, size, writer->compression);
    if (ZSTD_isError(packed)) {
        writer->out.failure = ENOMEM;
        return;
    }
    header.size = sizeof(header) + packed;
    memcpy(room, &header, sizeof(header));
    strbuf_advance(out, header.size);
}

static void put_records(struct perfdata_writer *writer, const char *records, size_t size) {
    if (!writer->compression)
        strbuf_add(&writer->out.buf, records, size);
    for (size_t at = 0; writer->compression && at < size; at += CHUNK_SIZE)
        put_compressed(writer, records + at, MIN(CHUNK_SIZE, size - at));
}

static bool commit(struct perfdata_writer *writer, const struct strbuf *late_features) {
    struct strbuf *out = &writer->out.buf;
    record_end(out, record_begin(out, RECORD_ROUND, 0));
    if (writer->is_pipe)
        return append(writer);

    struct file_header header = writer->header;
    uint64_t old_end = header.data.offset + header.data.size, old_size = writer->size;
    header.data.size = writer->size + out->len - header.data.offset;
    for (int number = 0; number < FEATURE_COUNT; number++)
        if (writer->features[number].size || (late_features && late_features[number].len))
            header.features[0] |= UINT64_C(1) << number;
    size_t table = out->len;
    strbuf_repeat(out, '\0',
                  sizeof(struct file_section) * __builtin_popcountll(header.features[0]));
    if (late_features)
        put_features(writer, late_features);
    for (int number = 0; number < FEATURE_COUNT; number++) {
        if (header.features[0] >> number & 1) {
            memcpy(out->data + table, &writer->features[number], sizeof(struct file_section));
            table += sizeof(struct file_section);
        }
    }
    struct perf_event_header grown = {RECORD_ROUND, 0, sizeof(grown) + old_size - old_end};
    bool ok = append(writer) &&
              (!old_size || write_at(writer, old_end - sizeof(grown), &grown, sizeof(grown))) &&
              write_at(writer, 0, &header, sizeof(header));
    if (ok)
        writer->header = header;
    return ok;
}

/* The records stay if they cannot be written. */
static bool commit_records(struct perfdata_writer *writer, bool is_last,
                           const struct strbuf *late_features) {
    if (writer->out.failure)
        return false;
    put_records(writer, writer->records.data, writer->records.len);
    if (is_last)
        note_put_mark(&writer->out.buf, NOTE_END);
    if (writer->out.failure || !commit(writer, late_features))
        return false;
    strbuf_truncate(&writer->records, 0);
    return true;
}

bool perfdata_commit(struct perfdata_writer *writer) {
    return commit_records(writer, false, NULL);
}

/* After a failed write */

static const struct perf_event_header *record_at(const struct strbuf *records, size_t offset) {
    return (const struct perf_event_header *)(records->data + offset);
}

/* Puts the first records that take at most `room` in the file, and returns where the rest begin.
 * Their size is known only once they are compressed, so it tries ever smaller pieces. */
static size_t put_fitting(struct perfdata_writer *writer, size_t room) {
    const struct strbuf *records = &writer->records;
    struct strbuf *out = &writer->out.buf;
    size_t done = 0;
    for (size_t step = CHUNK_SIZE / 2; step && done < records->len;) {
        size_t end = done, before = out->len;
        while (end < records->len && end - done < step)
            end += record_at(records, end)->size;
        put_records(writer, records->data + done, end - done);
        if (out->len <= room) {
            done = end;
        } else {
            strbuf_truncate(out, before);
            step /= 2;
        }
    }
    return done;
}

static struct shortfall shortfall_from(const struct strbuf *records, size_t offset) {
    struct shortfall missing = {0};
    for (; offset < records->len; offset += record_at(records, offset)->size) {
        missing.samples += record_at(records, offset)->type == PERF_RECORD_SAMPLE;
        missing.lost += record_lost_count(record_at(records, offset));
    }
    return missing;
}

/* What has to follow the last record: a note, an empty round and the table of features. */
static size_t ending_size(const struct perfdata_writer *writer) {
    return NOTE_SHORTFALL_SIZE + sizeof(struct perf_event_header) +
           sizeof(struct file_section) * __builtin_popcountll(writer->header.features[0]);
}

/* Uses the space that the failed write has gained for a smaller commit. */
static void salvage(struct perfdata_writer *writer) {
    struct output *out = &writer->out;
    struct file_section torn = writer->torn;
    writer->unsaved = shortfall_from(&writer->records, 0).samples;
    if (!torn.size)
        return;
    if (writer->is_pipe && (ftruncate(out->fd, (off_t)torn.offset) != 0 ||
                            lseek(out->fd, (off_t)torn.offset, SEEK_SET) < 0))
        return;
    if (torn.size < ending_size(writer))
        return;
    int failure = out->failure;
    out->failure = 0;
    for (int number = 0; number < FEATURE_COUNT; number++)
        if (!(writer->header.features[0] >> number & 1)) /* a late one, which was not written */
            writer->features[number].size = 0;
    size_t kept = put_fitting(writer, torn.size - ending_size(writer));
    struct shortfall missing = shortfall_from(&writer->records, kept);
    note_put_shortfall(&out->buf, missing);
    if (commit(writer, NULL))
        writer->unsaved = missing.samples;
    out->failure = failure;
}

bool perfdata_finish(struct perfdata_writer *writer, const struct strbuf features[FEATURE_COUNT],
                     struct error *err) {
    if (!commit_records(writer, true, features) && writer->out.failure != EPIPE)
        salvage(writer);
    return close_writer(writer, err);
}
