#include "perf/record.h"

#include "format/perfdata/notes.h"
#include "format/perfdata/writer.h"
#include "format/tracing_data.h"
#include "perf/sampler.h"
#include "sym/kernel.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <signal.h>
#include <stdio.h>

#define COMMIT_PERIOD_NS (500 * NS_PER_MS)
enum { COMMIT_SIZE = 256 * 1024, DEFAULT_HELD_SIZE = 4 << 20 };

struct recorder {
    const struct record_options *options;
    struct sampler sampler;
    struct strbuf tracing_data;
    struct error *err;

    /* Of the present file. */
    struct perfdata_writer writer;
    bool is_open;
    uint64_t samples, overwritten, first_time, last_time;

    /* With --overwrite, the records wait here. */
    struct strbuf held;
    size_t held_sample_bytes, held_limit;
};

static struct strbuf *destination(struct recorder *r) {
    return r->options->overwrite ? &r->held : &r->writer.records;
}

static void commit(struct recorder *r) {
    if (r->is_open && r->writer.records.len && !perfdata_commit(&r->writer))
        loop_stop(r->sampler.run.loop);
}

/* Drops the oldest samples. The other records stay, as later samples need them. */
static void trim_held(struct recorder *r) {
    size_t kept = 0;
    struct perf_event_header header;
    for (size_t at = 0; at < r->held.len; at += header.size) {
        memcpy(&header, r->held.data + at, sizeof(header));
        if (header.type == PERF_RECORD_SAMPLE && r->held_sample_bytes > r->held_limit) {
            r->held_sample_bytes -= header.size;
            r->samples--;
            r->overwritten++;
            continue;
        }
        memmove(r->held.data + kept, r->held.data + at, header.size);
        kept += header.size;
    }
    strbuf_truncate(&r->held, kept);
}

/* Each symbol goes into the file once, before the first sample that needs it. */
static void save_symbols(struct recorder *r, const struct sample *sample) {
    for (size_t i = 0; i < sample->frame_count; i++) {
        struct location at = machine_name_frame(r->sampler.machine, sample, i).at;
        if (at.module)
            at.module->is_sampled = true;
        if (!at.module || !at.symbol.name || symtab_find(&at.module->recorded, at.symbol.start))
            continue;
        note_put_symbol(&r->writer.records, &at.module->id, &at.symbol);
        symtab_insert(&at.module->recorded, at.symbol.start, at.symbol.size, at.symbol.mangled);
    }
}

static void take_sample(void *context, const struct sample *sample) {
    struct recorder *r = context;
    const struct recorded_event *event = &r->sampler.recorded.items[sample->event];
    save_symbols(r, sample);
    size_t before = destination(r)->len;
    record_put_sample(destination(r), &event->attr, event->ids.len ? event->ids.items[0] : 0,
                      sample);
    r->first_time = r->samples++ ? r->first_time : sample->time;
    r->last_time = sample->time;
    if (r->options->overwrite && (r->held_sample_bytes += r->held.len - before) > 2 * r->held_limit)
        trim_held(r);
    if (r->writer.records.len > COMMIT_SIZE)
        commit(r);
}

/* The kernel gives a build id only if it has that page at hand. Saved symbols go by the id that we
 * have read, so the record must too. */
static void add_build_id(struct recorder *r, const struct perf_event_header *record, char *copy) {
    enum { IDENTITY_OFFSET = 40 };
    struct mapping mapping;
    struct module_id id;
    pid_t pid;
    if (record->type != PERF_RECORD_MMAP2 || !mapping_decode(record, &pid, &mapping, &id))
        return;
    const struct mapping *known =
        processes_mapping(machine_processes(r->sampler.machine), pid, mapping.start);
    if (id.build_id.size || !known || !known->module->id.build_id.size)
        return;
    struct perf_event_header header = *record;
    header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    memcpy(copy, &header, sizeof(header));
    uint32_t size = MIN(known->module->id.build_id.size, 20);
    memcpy(copy + IDENTITY_OFFSET, &size, sizeof(size));
    memcpy(copy + IDENTITY_OFFSET + sizeof(size), known->module->id.build_id.bytes, 20);
}

static void take_record(void *context, const struct perf_event_header *record) {
    struct recorder *r = context;
    struct strbuf *out = destination(r);
    strbuf_add(out, record, record->size);
    add_build_id(r, record, out->data + out->len - record->size);
}

static bool read_formats(struct recorder *r, const struct event_list *events, struct error *err) {
    struct tracing_data_request request = {"0.6"};
    vec_each (spec, &events->specs)
        if (spec->tracepoint.name)
            vec_push(&request.events, spec->tracepoint);
    bool ok = !request.events.len || tracing_data_write(&r->tracing_data, &request, err);
    if (request.events.len)
        tracing_data_write_task_names(&r->tracing_data, "");
    vec_free(&request.events);
    return ok;
}

static bool begin_file(struct recorder *r) {
    struct perfdata_description description = {&r->sampler.recorded, &r->tracing_data,
                                               r->options->compression};
    r->samples = r->overwritten = r->held_sample_bytes = 0;
    r->is_open = perfdata_create(&r->writer, r->options->path, &description, r->err);
    if (r->is_open)
        sampler_describe(&r->sampler, destination(r));
    return r->is_open;
}

static bool switches_output(const struct record_options *options) {
    return options->switch_on_signal || options->switch_size || options->switch_ns;
}

/* Gives a finished file the time as its ending, in hundredths of a second. */
static char *rename_by_time(const char *path, struct error *err) {
    uint64_t now = clock_ns(CLOCK_REALTIME) / (10 * NS_PER_MS);
    for (;; now++) {
        time_t seconds = (time_t)(now / 100);
        char stamp[32];
        strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", localtime_r(&seconds, &(struct tm){0}));
        char *name = xasprintf("%s.%s%02lu", path, stamp, now % 100);
        if (access(name, F_OK) != 0) {
            if (rename(path, name) == 0)
                return name;
            fail(err, errno, NULL, "cannot rename %s to %s", path, name);
            free(name);
            return NULL;
        }
        free(name);
    }
}

static void say_what_did_not_fit(const struct recorder *r) {
    if (!r->writer.unsaved)
        return;
    notice("%lu samples did not fit into %s", r->writer.unsaved,
           streq(r->options->path, "-") ? "standard output" : r->options->path);
    if (r->overwritten)
        notice("%lu earlier samples had been overwritten", r->overwritten);
}

static bool finish_file(struct recorder *r) {
    struct strbuf features[FEATURE_COUNT] = {0};
    vec_each (each, &machine_modules(r->sampler.machine)->list) {
        struct module *module = *each;
        struct recorded_file file = {module->id.path, module->kind == MODULE_KERNEL
                                                          ? kernel_build_id()
                                                          : module->id.build_id};
        if (file.build_id.size && module->is_sampled)
            feature_put_file(&features[FEATURE_BUILD_IDS], &file);
        symtab_free(&module->recorded);
    }
    if (r->samples && !r->options->overwrite) {
        put_u64(&features[FEATURE_SAMPLE_TIMES], r->first_time);
        put_u64(&features[FEATURE_SAMPLE_TIMES], r->last_time);
    }
    trim_held(r);
    strbuf_add(&r->writer.records, r->held.data, r->held.len);
    strbuf_truncate(&r->held, 0);
    r->is_open = false;
    bool ok = perfdata_finish(&r->writer, features, r->err);
    say_what_did_not_fit(r);
    strbuf_free(&features[FEATURE_BUILD_IDS]);
    strbuf_free(&features[FEATURE_SAMPLE_TIMES]);
    char *renamed =
        ok && switches_output(r->options) ? rename_by_time(r->options->path, r->err) : NULL;
    ok = ok && (renamed || !switches_output(r->options));
    if (ok && !r->options->quiet)
        fprintf(stderr, "[ perf record: Captured and wrote %.3f MB %s (%lu samples) ]\n",
                (double)r->writer.size / (1 << 20), renamed ? renamed : r->options->path,
                r->samples);
    free(renamed);
    return ok;
}

static void switch_file(void *context) {
    struct recorder *r = context;
    if (!r->is_open)
        return;
    sampler_drain(&r->sampler);
    bool ok = finish_file(r);
    processes_forget_ended(machine_processes(r->sampler.machine));
    if (!ok || !begin_file(r))
        loop_stop(r->sampler.run.loop);
}

static void on_commit_due(void *context) {
    struct recorder *r = context;
    commit(r);
    if (r->options->switch_size && r->writer.size >= r->options->switch_size)
        switch_file(r);
}

static bool start(struct recorder *r, struct error *err) {
    const struct record_options *options = r->options;
    struct loop *loop = r->sampler.run.loop;
    if (options->switch_on_signal)
        loop_on_signal(loop, SIGUSR2, switch_file, r);
    return sampler_begin(&r->sampler, err) && begin_file(r) &&
           loop_every(loop, COMMIT_PERIOD_NS, on_commit_due, r, err) &&
           (!options->switch_ns || loop_every(loop, options->switch_ns, switch_file, r, err)) &&
           run_start(&r->sampler.run, err);
}

int record_run(const struct target *target, struct event_list *events,
               const struct sampling *sampling, const struct record_options *options,
               struct error *err) {
    if (streq(options->path, "-") && (switches_output(options) || isatty(STDOUT_FILENO)))
        return !fail(err, 0, "name a file with -o", "cannot %s",
                     switches_output(options) ? "switch output in a pipe" : "record to a terminal");
    struct recorder r = {options, .err = err,
                         .held_limit =
                             sampling->ring_size ? sampling->ring_size : DEFAULT_HELD_SIZE};
    elf_allow_downloads(false); /* samples would be lost meanwhile; a reader can fetch them */
    /* While the recording goes to stdout, the command is given stderr in its place. */
    int recording_fd = streq(options->path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (recording_fd >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool ok = sampler_open(&r.sampler, target, events, sampling,
                           (struct sample_sink){take_sample, take_record, &r}, err);
    if (recording_fd >= 0)
        dup2(recording_fd, STDOUT_FILENO);
    close_if_open(recording_fd);
    ok = ok && read_formats(&r, events, err) && start(&r, err);
    if (ok) {
        loop_run(r.sampler.run.loop);
        sampler_end(&r.sampler);
        ok = r.is_open && finish_file(&r);
        if (!options->is_read_back)
            sample_totals_warn(&r.sampler.totals);
    } else if (r.is_open) {
        perfdata_finish(&r.writer, NULL, &(struct error){0});
    }
    int status = ok ? run_status(&r.sampler.run) : 1;
    sampler_close(&r.sampler);
    strbuf_free(&r.writer.records);
    strbuf_free(&r.tracing_data);
    strbuf_free(&r.held);
    return status;
}
