#include "ftrace/recording.h"

#include "base/hashmap.h"
#include "format/tracedat/layout.h"
#include "format/tracedat/stats.h"
#include "format/tracedat/writer.h"
#include "ftrace/event_setup.h"
#include "ftrace/tracers.h"
#include "sys/cpus.h"
#include "sys/file.h"
#include "sys/output.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Disk space held back, so that the file can still be completed when the disk is full. */
enum { RESERVE = 1 << 20 };

/* What a guardian must see as it is at the moment of our death. */
struct progress {
    struct spool_shared spool_shared;
    enum { NOTHING_WRITTEN, DESCRIBED, DRAINED, INDEXED } stage;
    uint64_t first_page; /* the file offset, once INDEXED */
    struct spool spools[];
};

struct recording {
    const struct recording_options *options;
    const instance_vec *instances;
    struct arena *arena;
    struct journal *journal;
    int fd, reserve;
    uint32_t cpu_count, page_size;
    bool is_latency, is_created, lacks_names;
    struct strbuf description;
    struct hashmap task_names; /* by pid: the whole line */
    uint64_t *read_before;     /* by spool: events that others had read */
    struct progress *progress;
    size_t progress_size, spool_count; /* those that have been opened */
    uint64_t lost, unsaved;
};

void recording_note_task_names(void *context) {
    struct recording *recording = context;
    struct strbuf text = {0};
    read_file_at(recording->instances->items[0].root, "saved_cmdlines", &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        /* A newline in a name leaves a line that readers would stop at. */
        char *name;
        uint64_t pid = strtoul(line, &name, 10);
        const char *known = hashmap_get_u64(&recording->task_names, pid);
        if (!pid || name[0] != ' ' || !name[1] || streq(name, " <...>") ||
            (known && streq(known, line)))
            continue;
        if (!known && recording->task_names.len == TRACEDAT_MAX_TASK_NAMES)
            recording->lacks_names = true;
        else
            hashmap_put_u64(&recording->task_names, pid, arena_strdup(recording->arena, line));
    }
    strbuf_free(&text);
}

static const struct instance *instance_of(const struct recording *recording, size_t spool) {
    return &recording->instances->items[spool / recording->cpu_count];
}

/* The kernel's statistics, and a line of ours for what it had but the file will not. */
static const char *stats_of(struct recording *recording, size_t index, bool recount) {
    const struct spool *spool = &recording->progress->spools[index];
    struct strbuf text = {0};
    if (!recording->options->from_snapshot)
        instance_read_stats(instance_of(recording, index), (int)(index % recording->cpu_count),
                            &text);
    if (text.len && (recount || spool->wrapped)) {
        uint64_t had = stats_total(text.data, "read events: ") +
                       stats_total(text.data, "entries: ") - recording->read_before[index];
        uint64_t unsaved = had - MIN(had, spool_count_events(spool));
        strbuf_printf(&text, TRACEDAT_UNSAVED_LABEL "%lu\n", unsaved);
        recording->unsaved += unsaved;
    }
    recording->lost += stats_lost_events(strbuf_text(&text));
    return strbuf_take_in(recording->arena, &text);
}

static struct tracedat_buffer *describe_buffers(struct recording *recording, bool recount) {
    struct arena *arena = recording->arena;
    size_t count = recording->spool_count, cpus = recording->cpu_count;
    struct tracedat_buffer *buffers = arena_array(arena, struct tracedat_buffer, count / cpus);
    struct tracedat_extent *extents = arena_array(arena, struct tracedat_extent, count);
    const char **stats = arena_array(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        extents[i].size = recording->progress->spools[i].size;
        stats[i] = stats_of(recording, i, recount);
        const struct instance *instance = instance_of(recording, i);
        bool is_private = instance->request && !instance->request->name;
        if (i % cpus == 0)
            buffers[i / cpus] =
                (struct tracedat_buffer){is_private ? "" : instance->name, extents + i, stats + i};
    }
    return buffers;
}

static bool write_at(int fd, const struct strbuf *bytes, uint64_t offset) {
    return lseek(fd, offset, SEEK_SET) >= 0 && write_all(fd, bytes->data, bytes->len);
}

/* Without `buffers`, the index is that of a file without events. False with errno set. */
static bool write_index(struct recording *recording, const struct tracedat_buffer *buffers,
                        const char *latency_text) {
    struct strbuf names = {0}, bytes = {0};
    hashmap_each (entry, &recording->task_names)
        strbuf_printf(&names, "%s\n", (const char *)entry->value);
    struct tracedat_index index = {strbuf_text(&names),
                                   instance_get(instance_of(recording, 0), "trace_clock"),
                                   recording->cpu_count,
                                   recording->page_size,
                                   buffers,
                                   buffers ? recording->instances->len : 0,
                                   latency_text};
    uint64_t start = recording->description.len, size = tracedat_write_index(&bytes, start, &index);
    bool ok = write_at(recording->fd, &bytes, start) && ftruncate(recording->fd, size) == 0;
    if (buffers)
        recording->progress->first_page = buffers[0].cpus[0].offset;
    strbuf_free(&names);
    strbuf_free(&bytes);
    return ok;
}

static bool describe(struct recording *recording) {
    if (recording->progress->stage >= DESCRIBED)
        return true;
    if (!write_at(recording->fd, &recording->description, 0) || !write_index(recording, NULL, NULL))
        return false;
    recording->progress->stage = DESCRIBED;
    return true;
}

static bool write_latency_trace(struct recording *recording) {
    const struct instance *instance = instance_of(recording, 0);
    struct strbuf text = {0};
    bool ok = read_file_at(instance->root, instance_path(instance, "trace"), &text) &&
              write_index(recording, NULL, text.data);
    strbuf_free(&text);
    return ok;
}

/* Each stage can be repeated after a death in the middle of it. False with errno set. */
static bool complete(struct recording *recording, bool after_death) {
    struct progress *progress = recording->progress;
    if (!describe(recording))
        return false;
    for (size_t i = 0; progress->stage < DRAINED && i < recording->spool_count; i++)
        spool_drain(&progress->spools[i]);
    progress->stage = MAX(progress->stage, DRAINED);
    recording_note_task_names(recording);
    if (recording->reserve >= 0 && ftruncate(recording->reserve, 0) != 0)
        errno = 0; /* then the space may well suffice without it */
    if (recording->is_latency)
        return write_latency_trace(recording);
    bool recount = after_death || progress->spool_shared.failure;
    if (progress->stage < INDEXED &&
        !write_index(recording, describe_buffers(recording, recount), NULL))
        return false;
    progress->stage = INDEXED;
    uint64_t offset = progress->first_page;
    for (size_t i = 0; i < recording->spool_count; offset += progress->spools[i++].size)
        if (!spool_move_to(&progress->spools[i], recording->fd, offset))
            return false;
    return true;
}

static void close_spools(struct recording *recording) {
    for (size_t i = 0; i < recording->spool_count; i++)
        spool_close(&recording->progress->spools[i]);
}

/* For a death just after the file was created, before a guardian had its descriptor. */
static void describe_after_death(void *context) {
    struct recording *recording = context;
    struct stat info;
    recording->fd = open_regular_at(AT_FDCWD, recording->options->path, O_WRONLY | O_NOFOLLOW);
    if (fstat(recording->fd, &info) == 0 && !info.st_size && info.st_uid == geteuid())
        describe(recording);
    close_spools(recording);
}

static void complete_after_death(void *context) {
    struct recording *recording = context;
    struct error ignored;
    vec_each (instance, recording->instances)
        instance_write(instance, "tracing_on", "0", &ignored);
    complete(recording, true);
    close_spools(recording);
}

static bool open_spools(struct recording *recording, const char *folder, struct error *err) {
    struct arena *arena = recording->arena;
    const struct recording_options *options = recording->options;
    size_t count = recording->is_latency ? 0 : recording->instances->len * recording->cpu_count;
    recording->read_before = arena_array(arena, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        const struct instance *instance = instance_of(recording, i);
        int cpu = (int)(i % recording->cpu_count);
        if (cpu == 0 && instance_page_size(instance) != recording->page_size)
            return fail(err, 0, NULL, "%s has an unusual buffer_subbuf_size_kb",
                        instance_title(instance));
        struct strbuf stats = {0};
        instance_read_stats(instance, cpu, &stats);
        recording->read_before[i] = stats_total(strbuf_text(&stats), "read events: ");
        strbuf_free(&stats);
        struct spool *spool = &recording->progress->spools[recording->spool_count++];
        *spool =
            (struct spool){&recording->progress->spool_shared, .page_size = recording->page_size,
                           .limit = align_up(options->max_kb * 1024, recording->page_size)};
        const char *file = arena_printf(arena, "per_cpu/cpu%d/%s", cpu,
                                        options->from_snapshot ? "snapshot_raw" : "trace_pipe_raw");
        if (!spool_open(spool, instance->root, instance_path(instance, file), folder, err))
            return false;
    }
    return true;
}

static bool share_progress(struct recording *recording, struct error *err) {
    recording->progress_size = sizeof(struct progress) + recording->instances->len *
                                                             recording->cpu_count *
                                                             sizeof(struct spool);
    struct progress *progress = mmap(NULL, recording->progress_size, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return fail(err, errno, NULL, "cannot prepare the recording");
    recording->progress = progress;
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    progress->spool_shared.room =
        (int64_t)MIN(limit.rlim_cur, INT64_MAX) - (int64_t)recording->description.len - RESERVE / 4;
    progress->spool_shared.stop = eventfd(0, EFD_CLOEXEC);
    return progress->spool_shared.stop >= 0 ||
           fail(err, errno, NULL, "cannot prepare the recording");
}

static bool create_file(struct recording *recording, struct error *err) {
    const char *path = recording->options->path;
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return fail(err, 0, "`trowel ftrace stream` writes text to a pipe",
                    "cannot record to %s: it is not a regular file", path);
    struct output file; /* it holds kernel addresses, so it is for its owner alone */
    bool ok = output_open(&file, path, OUTPUT_KEEP_OLD, 0600, err);
    recording->fd = file.fd;
    return ok;
}

static bool cannot_write(const struct recording *recording, int cause, struct error *err) {
    return fail(err, cause, cause == ENOSPC ? "free some space, or record to another disk" : NULL,
                "cannot write to %s", recording->options->path);
}

static bool write_start(struct recording *recording, const char *folder, struct error *err) {
    recording->reserve = open_nameless_file(folder);
    int cause = describe(recording) ? posix_fallocate(recording->reserve, 0, RESERVE) : errno;
    if (!cause || (recording->progress->stage == DESCRIBED && cause != ENOSPC))
        return true;
    if (recording->progress->stage != DESCRIBED)
        unlink(recording->options->path); /* half a description is of no use */
    return cannot_write(recording, cause, err);
}

static void recording_free(struct recording *recording) {
    if (recording->progress) {
        close_spools(recording);
        close_if_open(recording->progress->spool_shared.stop);
        munmap(recording->progress, recording->progress_size);
    }
    close_if_open(recording->reserve);
    close_if_open(recording->fd);
    strbuf_free(&recording->description);
}

static bool keeps_worst(const struct instance *instance) {
    return KEEPS_WORST &
           tracer_traits(instance->request ? instance->request->tracer
                                           : instance_get(instance, "current_tracer"));
}

struct recording *recording_new(const struct recording_options *options,
                                const instance_vec *instances, struct error *err) {
    const struct instance *first = &instances->items[0];
    struct arena *arena = first->arena;
    struct recording *recording = arena_new(arena, struct recording);
    *recording = (struct recording){options,
                                    instances,
                                    arena,
                                    NULL,
                                    -1,
                                    -1,
                                    cpus_possible(),
                                    instance_page_size(first),
                                    .task_names.arena = arena};
    vec_each (instance, instances)
        recording->is_latency |= keeps_worst(instance);
    if (recording->is_latency && instances->len > 1)
        fail(err, 0, NULL, "a latency trace cannot share a file with other instances");
    else if (describe_instances(instances, !recording->is_latency, &recording->description, err))
        return recording;
    recording_free(recording);
    return NULL;
}

bool recording_create(struct recording *recording, struct journal *journal, struct error *err) {
    const char *folder = dirname(arena_strdup(recording->arena, recording->options->path));
    recording->journal = journal;
    recording->is_created = share_progress(recording, err) && open_spools(recording, folder, err) &&
                            journal_guard(journal, describe_after_death, recording, err) &&
                            create_file(recording, err) &&
                            journal_guard(journal, complete_after_death, recording, err) &&
                            write_start(recording, folder, err);
    return recording->is_created;
}

struct spool *recording_spools(struct recording *recording, size_t *count) {
    *count = recording->spool_count;
    return recording->progress->spools;
}

int recording_failure_fd(const struct recording *recording) {
    return recording->progress->spool_shared.stop;
}

static void say_what_it_holds(const struct recording *recording) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < recording->spool_count; i++)
        bytes += recording->progress->spools[i].size;
    const char *path = recording->options->path;
    if (recording->lost > recording->unsaved)
        notice("%lu events were lost because the kernel's buffer was full; -b sets a larger one",
               recording->lost - recording->unsaved);
    if (recording->unsaved)
        notice("%lu events did not fit into %s", recording->unsaved, path);
    if (recording->lacks_names)
        notice("%s names only the first 1,048,576 tasks", path);
    if (recording->options->quiet)
        return;
    if (recording->is_latency)
        notice("wrote the worst latency to %s", path);
    else if (bytes)
        notice("wrote %lu KB of events to %s", bytes / 1024, path);
    else
        notice("no event occurred; %s holds none", path);
}

static bool stop_and_complete(struct recording *recording, struct error *err) {
    struct progress *progress = recording->progress;
    eventfd_write(progress->spool_shared.stop, 1);
    for (size_t i = 0; i < recording->spool_count; i++)
        spool_join(&progress->spools[i]);
    bool ok = complete(recording, false) || cannot_write(recording, errno, err);
    if (ok)
        say_what_it_holds(recording);
    if (ok && progress->spool_shared.failure) {
        ok = cannot_write(recording, progress->spool_shared.failure, err);
        error_advise(err, "recording stopped there; what came before can be read");
    }
    return ok;
}

bool recording_finish(struct recording *recording, struct error *err) {
    if (!recording)
        return true;
    bool ok = !recording->is_created || stop_and_complete(recording, err);
    recording_free(recording);
    if (!recording->journal)
        return ok;
    /* The guardian holds the ring buffers open, which would keep the instance from being removed.
     */
    return journal_guard(recording->journal, NULL, NULL, ok ? err : &(struct error){0}) && ok;
}
