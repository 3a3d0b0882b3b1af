#include "format/tracedat/reader.h"

#include "sys/file.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    READ_SIZE = 64 * 1024,
    ALL_READS_SIZE = 2 << 20, /* with many CPUs each reads less */
    MAX_BUFFERED = 192 << 20, /* against a file that claims huge pages or chunks */
};

bool tracedat_recognize(const char *start, size_t size) {
    return size >= strlen(TRACING_MAGIC) && !memcmp(start, TRACING_MAGIC, strlen(TRACING_MAGIC));
}

static VEC(struct tracedat *) mapped_files;
static struct sigaction usual_bus_action;

/* A file that is recorded anew while we read it shrinks. What is gone then reads as zeros. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    vec_each (each, &mapped_files) {
        const struct cursor *whole = &(*each)->whole;
        size_t at = (uintptr_t)info->si_addr - (uintptr_t)whole->data;
        at -= at % getpagesize();
        if (at < whole->size &&
            mmap((void *)(whole->data + at), whole->size - at, PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
            tracedat_note_damage(*each, at);
            return;
        }
    }
    sigaction(number, &usual_bus_action, NULL);
    raise(number);
}

static void guard_mapping(struct tracedat *file) {
    if (!mapped_files.len)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &usual_bus_action);
    vec_push(&mapped_files, file);
}

static void unmap_file(struct tracedat *file) {
    munmap((void *)file->whole.data, file->whole.size);
    size_t i = 0;
    while (mapped_files.items[i] != file)
        i++;
    mapped_files.items[i] = mapped_files.items[--mapped_files.len];
    if (!mapped_files.len)
        sigaction(SIGBUS, &usual_bus_action, NULL);
}

static bool map_file(struct tracedat *file, struct error *err) {
    struct stat info;
    file->fd = open_regular_at(AT_FDCWD, file->path, O_RDONLY);
    if (file->fd < 0 && errno == EINVAL)
        return fail(err, 0, "save it to a file first", "%s is not a regular file", file->path);
    if (file->fd < 0 || fstat(file->fd, &info) != 0)
        return fail(err, errno, errno == ENOENT ? "`trowel ftrace record` makes one" : NULL,
                    "cannot open %s", file->path);
    if (info.st_size == 0)
        return fail(err, 0, NULL, "%s is empty", file->path);
    void *bytes = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, file->fd, 0);
    if (bytes == MAP_FAILED)
        return fail(err, errno, NULL, "cannot read %s", file->path);
    file->whole = (struct cursor){bytes, info.st_size};
    guard_mapping(file);
    if (tracedat_recognize(bytes, info.st_size))
        return true;
    if (info.st_size >= 8 && (!memcmp(bytes, "PERFILE2", 8) || !memcmp(bytes, "2ELIFREP", 8)))
        return fail(err, 0, "read it with `trowel report` or `trowel script`",
                    "%s is a perf.data file, not a trace.dat", file->path);
    return fail(err, 0, NULL, "%s is not a trace.dat file", file->path);
}

struct tracedat *tracedat_open(const char *path, struct error *err) {
    struct tracedat *file = xcalloc(1, sizeof(*file));
    *file = (struct tracedat){path, .clock = "", .uname = ""};
    if (map_file(file, err) && tracedat_read_headers(file, err)) {
        madvise((void *)file->whole.data, file->whole.size, MADV_DONTNEED);
        return file;
    }
    tracedat_close(file);
    return NULL;
}

void tracedat_close(struct tracedat *file) {
    if (!file)
        return;
    vec_each (region, &file->cpus)
        strbuf_free(&region->buffer);
    vec_each (region, &file->latency_texts)
        strbuf_free(&region->buffer);
    vec_free(&file->cpus);
    vec_free(&file->latency_texts);
    strbuf_free(&file->stats);
    strbuf_free(&file->packed_chunk);
    free(file->sources);
    tracing_data_free(file->data);
    if (file->whole.data)
        unmap_file(file);
    close_if_open(file->fd);
    free(file);
}

void tracedat_note_damage(struct tracedat *file, uint64_t offset) {
    offset = MIN(offset, file->whole.size);
    file->damage_offset = file->damaged ? MIN(file->damage_offset, offset) : offset;
    file->damaged = true;
}

bool tracedat_exceeds(struct tracedat *file, const char *limit) {
    file->limit = file->limit ? file->limit : limit;
    tracedat_note_damage(file, file->whole.size);
    return false;
}

/* Ends a region where it stops making sense. */
static size_t abandon(struct tracedat_region *region, uint64_t offset) {
    tracedat_note_damage(region->file, offset);
    region->size = 0;
    return 0;
}

static uint8_t *make_room(struct tracedat *file, struct strbuf *buffer, size_t size) {
    if (size >= buffer->cap && file->buffered + MAX(size, buffer->cap) > MAX_BUFFERED) {
        tracedat_exceeds(file, "192 MB in one page or chunk of each CPU");
        return NULL;
    }
    file->buffered -= buffer->cap;
    strbuf_reserve(buffer, size);
    file->buffered += buffer->cap;
    return (uint8_t *)buffer->data;
}

/* Pages are read, not mapped, so that they do not pile up in our memory. */
static size_t read_on(struct tracedat_region *region, void *out, size_t size) {
    ssize_t got = out ? pread(region->file->fd, out, size, region->offset + region->done) : 0;
    region->done += MAX(got, 0);
    return MAX(got, 0);
}

static bool read_u32(struct tracedat_region *region, uint32_t *out) {
    bool ok = read_on(region, out, sizeof(*out)) == sizeof(*out);
    *out = !ok ? 0 : region->file->data->swap ? __builtin_bswap32(*out) : *out;
    return ok;
}

static size_t read_chunk(struct tracedat_region *region) {
    struct tracedat *file = region->file;
    if (!region->done && !read_u32(region, &region->chunks_left))
        return abandon(region, region->offset);
    uint32_t size, raw_size = 0;
    for (; !raw_size && region->chunks_left; region->chunks_left--) {
        uint64_t start = region->offset + region->done;
        if (!read_u32(region, &size) || !read_u32(region, &raw_size))
            return abandon(region, start);
        if (size > file->whole.size)
            return abandon(region, start);
        uint8_t *bytes = make_room(file, &file->packed_chunk, size);
        uint8_t *raw = make_room(file, &region->buffer, raw_size);
        if (!bytes || !raw || !size || read_on(region, bytes, size) != size ||
            !packed_unpack(&(struct packed){bytes, size, raw_size, file->compression}, raw))
            return abandon(region, start);
    }
    return raw_size;
}

static size_t read_plain(struct tracedat_region *region) {
    size_t share = MIN(ALL_READS_SIZE / MAX(region->file->cpus.len, 1), READ_SIZE);
    size_t size =
        MIN(MAX(share / region->page_size, 1) * region->page_size, region->size - region->done);
    size_t got = read_on(region, make_room(region->file, &region->buffer, size), size);
    if (got < size)
        abandon(region, region->offset + region->done);
    return got < size ? got - got % region->page_size : got;
}

size_t tracedat_read(struct tracedat_region *region, const uint8_t **bytes) {
    size_t size = !region->size ? 0 : region->compressed ? read_chunk(region) : read_plain(region);
    *bytes = (const uint8_t *)region->buffer.data;
    return size;
}

static size_t read_pages(void *region, const uint8_t **pages) {
    return tracedat_read(region, pages);
}

struct merge *tracedat_events(struct tracedat *file) {
    file->sources = xcalloc(file->cpus.len + 1, sizeof(*file->sources));
    vec_each (region, &file->cpus)
        file->sources[region - file->cpus.items] = (struct page_source){
            read_pages, region, region->instance, region->cpu, region->page_size};
    return merge_new(file->data, file->sources, file->cpus.len, file->scale, false);
}

bool tracedat_was_intact(const struct tracedat *file, const struct merge *merge,
                         struct error *err) {
    const char *advice = "all that was intact has been used";
    if (file->limit)
        return fail(err, 0, advice, "%s is damaged, or past the limit of %s", file->path,
                    file->limit);
    if (file->damaged)
        return fail(err, 0, advice, "%s is %s at byte %lu", file->path,
                    file->damage_offset == file->whole.size ? "cut short" : "damaged or cut short",
                    file->damage_offset);
    if (merge && merge_damaged_pages(merge))
        return fail(err, 0, advice, "%s has %lu damaged pages", file->path,
                    merge_damaged_pages(merge));
    return true;
}

bool clock_counts_nanoseconds(const char *clock) {
    return !streq(clock, "counter") && !streq(clock, "uptime") && !streq(clock, "x86-tsc") &&
           !streq(clock, "ppc-tb");
}
