#include "format/perfdata/features.h"

#include "base/version.h"
#include "sys/cpus.h"
#include "sys/file.h"

#include <sys/utsname.h>

const char *feature_string(struct cursor *c) {
    struct cursor text = cursor_part(c, cursor_u32(c));
    return cursor_string(&text);
}

void feature_put_string(struct strbuf *out, const char *text) {
    size_t len = strlen(text), size = align_up(len + 1, 64);
    put_u32(out, size);
    strbuf_puts(out, text);
    strbuf_repeat(out, '\0', size - len);
}

bool feature_next_file(struct cursor *c, struct recorded_file *out) {
    struct perf_event_header header;
    cursor_read(c, &header, sizeof(header));
    struct cursor body = cursor_part(c, (uint64_t)header.size - sizeof(header));
    *out = (struct recorded_file){0};
    cursor_u32(&body); /* the pid of a virtual machine */
    cursor_read(&body, out->build_id.bytes, 20);
    uint8_t size = cursor_u32(&body) & 0xff;
    out->build_id.size = header.misc & BUILD_ID_HAS_SIZE ? MIN(size, 20) : 20;
    out->path = cursor_string(&body);
    return !body.overrun;
}

void feature_put_file(struct strbuf *out, const struct recorded_file *file) {
    bool is_kernel = starts_with(file->path, "[kernel");
    size_t start = record_begin(
        out, 0, BUILD_ID_HAS_SIZE | (is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER));
    put_u32(out, UINT32_MAX);
    strbuf_add(out, file->build_id.bytes, 20);
    put_u32(out, MIN(file->build_id.size, 20));
    strbuf_add(out, file->path, strnlen(file->path, PATH_MAX - 16));
    strbuf_putc(out, '\0');
    record_end(out, start);
}

void feature_name_events(struct cursor c, recorded_event_vec *events) {
    uint32_t count = cursor_u32(&c), attr_size = cursor_u32(&c);
    for (size_t i = 0; i < count && i < events->len; i++) {
        cursor_take(&c, attr_size);
        uint64_t id_count = cursor_u32(&c);
        const char *name = feature_string(&c);
        cursor_take(&c, 8 * id_count);
        if (!c.overrun && *name)
            events->items[i].name = name;
    }
}

void feature_put_events(struct strbuf *out, const recorded_event_vec *events) {
    put_u32(out, events->len);
    put_u32(out, sizeof(struct perf_event_attr));
    vec_each (event, events) {
        strbuf_add(out, &event->attr, sizeof(event->attr));
        put_u32(out, event->ids.len);
        feature_put_string(out, event->name);
        strbuf_add(out, event->ids.items, 8 * event->ids.len);
    }
}

static void put_command_line(struct strbuf *out) {
    struct strbuf words = {0};
    read_file_at(AT_FDCWD, "/proc/self/cmdline", &words);
    /* In a pipe the whole of it must fit in one record, and each word takes 68 bytes or more. */
    strbuf_truncate(&words, 1024);
    uint32_t count = 0;
    for (size_t at = 0; at < words.len && count < 512; at += strlen(words.data + at) + 1)
        count++;
    put_u32(out, count);
    for (size_t at = 0; count--; at += strlen(words.data + at) + 1)
        feature_put_string(out, words.data + at);
    strbuf_free(&words);
}

void features_describe_machine(struct strbuf features[FEATURE_COUNT]) {
    struct utsname system;
    uname(&system);
    feature_put_string(&features[FEATURE_HOSTNAME], system.nodename);
    feature_put_string(&features[FEATURE_OS_RELEASE], system.release);
    feature_put_string(&features[FEATURE_VERSION], "trowel " TROWEL_VERSION);
    feature_put_string(&features[FEATURE_ARCH], system.machine);
    put_u32(&features[FEATURE_CPU_COUNT], cpus_possible());
    put_u32(&features[FEATURE_CPU_COUNT], sysconf(_SC_NPROCESSORS_ONLN));
    put_u64(&features[FEATURE_MEMORY], (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 1024);
    put_command_line(&features[FEATURE_COMMAND_LINE]);
}
