/* The part of perf.data that is not records: its header, events and features. */
#include "format/perfdata/reader.h"

#include "format/tracing_data.h"

#include <unistd.h>

enum {
    MAX_EVENTS = 16384,
    MAX_IDS = 1 << 20,
    MAX_FILES = 1 << 18,
    MAX_DESCRIPTION_SIZE = 128 << 20
};

bool is_perfdata(const char *start, size_t len) {
    return len >= 8 && (!memcmp(start, PERFDATA_MAGIC, 8) || !memcmp(start, "2ELIFREP", 8) ||
                        !memcmp(start, "PERFFILE", 8));
}

bool perfdata_exceeds(struct perfdata *file, const char *limit) {
    if (!file->is_past_limit)
        fail(&file->damage, 0, "it is damaged, or must be recorded again in parts",
             "%s has more than %s, which is the limit", file->in->name, limit);
    file->is_past_limit = true;
    return false;
}

bool perfdata_may_keep(struct perfdata *file, uint64_t size) {
    return file->arena.total + size <= MAX_DESCRIPTION_SIZE ||
           perfdata_exceeds(file, "128 MB of description");
}

bool perfdata_add_event(struct perfdata *file, struct cursor attr, struct cursor ids) {
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return false;
    if (file->events.len == MAX_EVENTS)
        return perfdata_exceeds(file, "16,384 events");
    if ((file->id_count += ids.size / 8) > MAX_IDS)
        return perfdata_exceeds(file, "1,048,576 event ids");
    struct recorded_event event = {0};
    cursor_read(&attr, &event.attr, MIN(attr.size, sizeof(event.attr)));
    while (cursor_left(&ids) >= 8) {
        uint64_t id = cursor_u64(&ids);
        vec_push_in(&file->arena, &event.ids, id);
        hashmap_entry(&file->events_by_id, &id, sizeof(id))->number = file->events.len;
    }
    vec_push(&file->events, event);
    return true;
}

int64_t perfdata_event_of(const struct perfdata *file, uint64_t id) {
    const struct hashmap_entry *entry = hashmap_find(&file->events_by_id, &id, sizeof(id));
    return entry ? (int64_t)entry->number : -1;
}

const char *perfdata_text(const struct perfdata *file, enum feature number) {
    struct cursor c = file->features[number];
    return feature_string(&c);
}

static void add_files(struct perfdata *file, struct cursor list) {
    for (struct recorded_file each; feature_next_file(&list, &each);) {
        if (file->files.len == MAX_FILES) {
            perfdata_exceeds(file, "262,144 build ids");
            return;
        }
        vec_push(&file->files, each);
    }
}

/* `body` must live as long as the file. */
void perfdata_set_feature(struct perfdata *file, uint64_t number, struct cursor body) {
    if (number >= FEATURE_COUNT)
        return;
    file->features[number] = body;
    if (number == FEATURE_EVENTS)
        feature_name_events(body, &file->events);
    if (number == FEATURE_BUILD_IDS)
        add_files(file, body);
}

static struct cursor read_section(struct perfdata *file, struct file_section section) {
    uint64_t size = file->in->size;
    if (section.offset > size || section.size > size - section.offset ||
        !perfdata_may_keep(file, section.size))
        return (struct cursor){.overrun = true};
    uint8_t *bytes = arena_alloc(&file->arena, section.size + 1);
    ssize_t got = pread(file->in->fd, bytes, section.size, (off_t)section.offset);
    return (struct cursor){bytes, MAX(got, 0), .overrun = got != (ssize_t)section.size};
}

static bool read_events(struct perfdata *file) {
    struct cursor attrs = read_section(file, file->header.attrs);
    do {
        struct cursor attr =
            cursor_part(&attrs, file->header.attr_size - sizeof(struct file_section));
        struct file_section ids;
        cursor_read(&attrs, &ids, sizeof(ids));
        if (attrs.overrun || !perfdata_add_event(file, attr, read_section(file, ids)))
            return false;
    } while (cursor_left(&attrs));
    return true;
}

static void read_features(struct perfdata *file) {
    uint64_t present = file->header.features[0];
    struct file_section place = {file->data_end, 0};
    place.size = sizeof(place) * __builtin_popcountll(present);
    struct cursor table = read_section(file, place);
    for (int number = 0; number < 64; number++) {
        if (!(present >> number & 1))
            continue;
        cursor_read(&table, &place, sizeof(place));
        bool is_whole = !table.overrun && place.offset <= file->in->size &&
                        place.size <= file->in->size - place.offset;
        if (!is_whole)
            perfdata_damaged(file, file->in->size, "is cut short or damaged in its description");
        else if (number < FEATURE_COUNT)
            perfdata_set_feature(file, number, read_section(file, place));
    }
}

static bool read_file_header(struct perfdata *file, struct error *err) {
    struct input *in = file->in;
    struct file_section data = file->header.data;
    if (!in->is_seekable)
        return fail(err, 0, "give the file's name with -i, or record with `-o -`",
                    "%s is a recording that was not made for a pipe", in->name);
    if (!read_events(file) || !input_skip(in, data.offset))
        return fail(err, 0, NULL, "%s is cut short or damaged before its first record, at byte %lu",
                    in->name, MIN(in->size, data.offset));
    /* perf fills in the size last, so it is 0 if perf was killed. */
    bool is_whole = data.size && data.size <= in->size - data.offset;
    file->data_end = is_whole ? data.offset + data.size : UINT64_MAX;
    if (is_whole)
        read_features(file);
    if (file->features[FEATURE_DIRECTORY].size)
        return fail(err, 0, "join its parts with `perf inject`",
                    "%s is one part of a recording made with --threads", in->name);
    return true;
}

bool perfdata_read_header(struct perfdata *file, struct error *err) {
    struct input *in = file->in;
    size_t len;
    const char *start = input_peek(in, PERFDATA_PIPE_HEADER_SIZE, &len);
    if (in->failure)
        return fail(err, in->failure, NULL, "cannot read %s", in->name);
    if (starts_with(start, TRACING_MAGIC))
        return fail(err, 0, "read it with `trowel ftrace report`",
                    "%s is a trace.dat recording, not perf.data", in->name);
    if (!is_perfdata(start, len))
        return fail(err, 0, "make one with `trowel record`", "%s is %s", in->name,
                    !len                            ? "empty"
                    : starts_with(start, "\177ELF") ? "an ELF file, not a perf.data recording"
                                                    : "not a perf.data recording");
    if (memcmp(start, PERFDATA_MAGIC, 8) != 0)
        return fail(err, 0, NULL, "%s is from %s, and cannot be read", in->name,
                    start[0] == '2' ? "a big-endian machine" : "a perf older than 3.4");
    memcpy(&file->header, start, len);
    file->is_pipe = file->header.size == PERFDATA_PIPE_HEADER_SIZE;
    if (file->is_pipe) {
        file->data_end = UINT64_MAX;
        return input_skip(in, PERFDATA_PIPE_HEADER_SIZE);
    }
    start = input_peek(in, sizeof(file->header), &len);
    memcpy(&file->header, start, len);
    return read_file_header(file, err);
}
