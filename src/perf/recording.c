#include "perf/recording.h"

#include "arch/frames.h"
#include "format/perfdata/notes.h"
#include "format/tracing_data.h"
#include "perf/event_names.h"
#include "perf/frames.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_PERIOD_NS (300 * NS_PER_MS)
enum { RECORDS_PER_GLANCE = 64, MAX_NAMED_MISMATCHES = 5 };
/* What has exited is forgotten at the first size, and must make room for many more records. */
enum { CROWDED_SIZE = 128 << 20, MAX_LIVING_SIZE = 96 << 20 };

static const char *default_path(void) {
    struct stat info;
    bool is_piped = fstat(STDIN_FILENO, &info) == 0 && S_ISFIFO(info.st_mode);
    return is_piped && access("perf.data", F_OK) != 0 ? "-" : "perf.data";
}

static void learn_builds(struct recording *r) {
    for (; r->files_seen < r->file.files.len; r->files_seen++) {
        const struct recorded_file *file = &r->file.files.items[r->files_seen];
        if (streq(file->path, KERNEL_PATH))
            machine_expect_kernel(r->machine, &file->build_id, "");
        else
            module_set_expect_build(machine_modules(r->machine), file->path, &file->build_id);
    }
}

static struct event_type *tracepoint_of(struct recording *r, const struct recorded_event *event) {
    bool is_known = r->tracing_data && event->attr.type == PERF_TYPE_TRACEPOINT;
    return is_known ? tracing_data_type(r->tracing_data, event->attr.config) : NULL;
}

/* More may come among the records, as from `perf inject`. */
static void name_events(struct recording *r) {
    for (; r->events_seen < r->file.events.len; r->events_seen++) {
        struct recorded_event *event = &r->file.events.items[r->events_seen];
        const struct event_type *type = event->name ? NULL : tracepoint_of(r, event);
        if (type)
            event->name = arena_printf(&r->file.arena, "%s:%s", type->category, type->name);
        else if (!event->name)
            event->name = event_name_from_attr(&event->attr, &r->file.arena);
    }
}

static bool find_kernel_symbol(void *context, uint64_t address, struct address_name *out) {
    struct recording *r = context;
    struct sample sample = {.frames = &address, .frame_count = 1, .kernel_frame_count = 1};
    struct module_symbol symbol = machine_name_frame(r->machine, &sample, 0).at.symbol;
    *out = (struct address_name){symbol.name, symbol.start};
    return symbol.name;
}

static const char *find_constant_string(void *context, uint64_t address) {
    return hashmap_get_u64(&((struct recording *)context)->tracing_data->strings, address);
}

static void read_formats(struct recording *r) {
    struct cursor formats = r->file.features[FEATURE_TRACING_DATA];
    struct error why;
    if (formats.size && !(r->tracing_data = tracing_data_read(&formats, &why)))
        perfdata_damaged(&r->file, r->file.header.data.offset,
                         "has damaged event formats, for the records");
    if (r->tracing_data)
        r->tracing_data->env = (struct print_env){r->tracing_data->env.long_size,
                                                  find_kernel_symbol, find_constant_string, r};
}

static bool place_time_ranges(struct recording *r, struct error *err) {
    struct cursor c = r->file.features[FEATURE_SAMPLE_TIMES];
    uint64_t first = cursor_u64(&c), last = cursor_u64(&c);
    if (!last || last < first)
        return fail(err, 0, "give --time two times as `trowel script` prints them",
                    "%s does not say when its samples begin and end", r->file.in->name);
    time_ranges_place(&r->options.times, first, last);
    return true;
}

bool recording_open(struct recording *r, const struct reading_options *options, struct input *in,
                    struct error *err) {
    *r = (struct recording){.options = *options, .own_input.fd = -1};
    if (!in &&
        !input_open(in = &r->own_input, options->path ? options->path : default_path(), err)) {
        if (err->cause == ENOENT && !options->path)
            error_advise(err, "make it with `trowel record`, or name another file with -i");
        return false;
    }
    if (!perfdata_open(&r->file, in, err))
        return false;
    r->machine = machine_new(PROCESSES_RECORDED);
    machine_modules(r->machine)->files.symfs = options->symfs;
    raise_descriptor_limit(); /* each file that names a frame is held open */
    machine_expect_kernel(r->machine, &(struct build_id){0},
                          perfdata_text(&r->file, FEATURE_OS_RELEASE));
    struct elf_file *image = NULL;
    if (options->vmlinux && !(image = elf_open(options->vmlinux, err)))
        return false;
    machine_use_kernel_image(r->machine, image);
    learn_builds(r);
    read_formats(r);
    name_events(r);
    const char *arch = perfdata_text(&r->file, FEATURE_ARCH);
    r->can_unwind = !*arch || streq(arch, arch_frames.name);
    return !options->times.are_shares || place_time_ranges(r, err);
}

void recording_close(struct recording *r) {
    tracing_data_free(r->tracing_data);
    machine_free(r->machine);
    perfdata_close(&r->file);
    hashmap_free(&r->last_counts);
    input_close(&r->own_input);
}

static void deliver(struct recording *r, const struct recording_visitor *visitor,
                    const struct sample *sample) {
    if (!time_ranges_contain(&r->options.times, sample->time))
        return;
    sample_totals_add(&r->totals, sample);
    visitor->sample(visitor->context, sample);
}

/* A sample that carries the counts of its group stands for each member that has moved on. */
static void deliver_members(struct recording *r, const struct recording_visitor *visitor,
                            struct raw_sample *raw, uint64_t format) {
    struct cursor *c = &raw->counts;
    uint64_t times = __builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    bool is_group = format & PERF_FORMAT_GROUP;
    cursor_take(c, is_group ? 8 * (1 + times) : 0);
    while (cursor_left(c) && !c->overrun) {
        uint64_t count = cursor_u64(c);
        cursor_take(c, is_group ? 0 : 8 * times);
        uint64_t id = cursor_u64(c);
        cursor_take(c, format & PERF_FORMAT_LOST ? 8 : 0);
        int64_t event = perfdata_event_of(&r->file, id);
        if (event < 0)
            continue;
        struct hashmap_entry *last = hashmap_entry(&r->last_counts, &id, sizeof(id));
        raw->sample.event = event;
        raw->sample.period = count - last->number;
        last->number = count;
        if (raw->sample.period)
            deliver(r, visitor, &raw->sample);
    }
}

static bool take_sample(struct recording *r, const struct recording_visitor *visitor,
                        const struct queued_record *item) {
    const struct perf_event_attr *attr = &r->file.events.items[item->event].attr;
    struct raw_sample raw;
    uint64_t frames[MAX_SAMPLE_FRAMES];
    if (!record_decode_sample(attr, item->record, &raw))
        return false;
    raw.sample.event = item->event;
    bool unwinds = r->can_unwind && !r->options.without_unwinding;
    sample_fill_frames(&raw, attr, unwinds ? r->machine : NULL, frames);
    if (raw.counts.size && attr->read_format & PERF_FORMAT_ID)
        deliver_members(r, visitor, &raw, attr->read_format);
    else
        deliver(r, visitor, &raw.sample);
    return true;
}

static bool take_note(struct recording *r, const struct perf_event_header *record) {
    if (note_kind_of(record) == NOTE_SYMBOL)
        return note_apply_symbol(record, machine_processes(r->machine));
    struct shortfall missing = note_shortfall(record);
    r->has_filled_disk = true;
    r->unsaved += missing.samples;
    r->totals.lost += missing.lost;
    return true;
}

static bool take_record(struct recording *r, const struct recording_visitor *visitor,
                        const struct queued_record *item) {
    const struct perf_event_header *record = item->record;
    if (record->type == PERF_RECORD_SAMPLE)
        return take_sample(r, visitor, item);
    if (record->type == RECORD_ROUND)
        return take_note(r, record);
    uint64_t lost = record_lost_count(record);
    /* perf ends by repeating each event's losses as LOST_SAMPLES, without a time. */
    bool is_repeat = record->type == PERF_RECORD_LOST_SAMPLES && !item->time;
    *(is_repeat ? &r->repeated_losses : &r->totals.lost) += lost;
    r->totals.throttlings += record->type == PERF_RECORD_THROTTLE;
    struct sample origin = record_origin(&r->file.events.items[item->event].attr, record);
    if (lost && !is_repeat && visitor->loss)
        visitor->loss(visitor->context, &origin, lost);
    bool is_sound = machine_apply(r->machine, record);
    if (is_sound && visitor->record)
        visitor->record(visitor->context, &origin, record);
    return is_sound;
}

static bool adds_symbol(const struct perf_event_header *record) {
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    return record->type == RECORD_ROUND || record->type == PERF_RECORD_KSYMBOL ||
           (is_mapping &&
            (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL);
}

/* Each fork inherits its parent's mappings, so a small file can describe gigabytes. */
static bool processes_fit(struct recording *r, const struct perf_event_header *latest) {
    struct processes *processes = machine_processes(r->machine);
    r->symbol_bytes += adds_symbol(latest) ? sizeof(struct symbol) + latest->size : 0;
    if (r->symbol_bytes + processes_size(processes) <= CROWDED_SIZE)
        return true;
    processes_forget_exited(processes);
    if (r->symbol_bytes + processes_size(processes) > MAX_LIVING_SIZE)
        return perfdata_exceeds(&r->file, "96 MB of threads, mappings and symbols at one time");
    r->has_forgotten = true;
    return true;
}

static bool stacks_fit(struct recording *r, const struct stack_table *stacks) {
    const struct input *in = r->file.in;
    return !stacks || stack_table_calls(stacks) <= most_call_paths(MAX(in->size, in->offset)) ||
           perfdata_exceeds(&r->file, CALL_PATHS_LIMIT);
}

static void show_progress(struct recording *r) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now < r->progress_due)
        return;
    const struct input *in = r->file.in;
    fprintf(stderr, "\rReading: %lu samples", r->totals.samples);
    if (in->is_seekable && in->size)
        fprintf(stderr, ", %.0f%%", 100.0 * (double)in->offset / (double)in->size);
    r->progress_due = now + PROGRESS_PERIOD_NS;
    r->shows_progress = true;
}

void recording_read(struct recording *r, const struct recording_visitor *visitor) {
    bool wants_progress =
        isatty(STDERR_FILENO) && (!visitor->prints || lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0);
    r->progress_due = clock_ns(CLOCK_MONOTONIC) + PROGRESS_PERIOD_NS;
    struct queued_record item;
    for (uint64_t count = 0;
         !(visitor->failure && *visitor->failure) && perfdata_next(&r->file, &item); count++) {
        learn_builds(r);
        name_events(r);
        /* Its size was sound, so the records after it are too. */
        if (!take_record(r, visitor, &item) && !r->bad_records++)
            r->first_bad_offset = item.offset;
        if (!processes_fit(r, item.record) || !stacks_fit(r, visitor->stacks))
            break;
        if (wants_progress && count % RECORDS_PER_GLANCE == 0)
            show_progress(r);
    }
    name_events(r);
    r->totals.lost = MAX(r->totals.lost, r->repeated_losses);
    if (r->shows_progress)
        fputs("\r\033[K", stderr);
}

static void warn_of_other_builds(struct recording *r) {
    size_t count = 0;
    vec_each (each, &machine_modules(r->machine)->list) {
        const struct module *module = *each;
        if (!module->is_mismatched || count++ >= MAX_NAMED_MISMATCHES)
            continue;
        if (module->kind == MODULE_KERNEL)
            notice("the recording is of another kernel than this, so some of its code has no name");
        else
            notice("%s has another build id than when it was recorded, and was not used",
                   module->id.path);
    }
    if (count > MAX_NAMED_MISMATCHES)
        notice("so have %zu more files; --symfs names a folder with the right ones",
               count - MAX_NAMED_MISMATCHES);
}

bool recording_conclude(struct recording *r, struct error *err) {
    const struct perfdata *file = &r->file;
    sample_totals_warn(&r->totals);
    warn_of_other_builds(r);
    bool has_copies = false;
    vec_each (event, &file->events)
        has_copies |= (event->attr.sample_type & PERF_SAMPLE_STACK_USER) != 0;
    if (has_copies && !r->can_unwind && !r->options.without_unwinding)
        notice("stacks recorded on %s can be unwound only there",
               perfdata_text(&r->file, FEATURE_ARCH));
    if (r->has_forgotten)
        notice("to save memory, processes were forgotten once they had exited; any later samples "
               "of theirs have no names");
    if (file->orphans)
        notice("%lu samples belong to no event of the recording, and were left out", file->orphans);
    if (r->has_filled_disk)
        notice("%s ends where its disk was full: %lu samples did not fit", file->in->name,
               r->unsaved);
    if (file->damage.what[0]) {
        *err = file->damage;
        return false;
    }
    if (r->bad_records)
        return fail(err, 0, "the rest is intact, and has been read",
                    "%s has %lu damaged records, the first at byte %lu", file->in->name,
                    r->bad_records, r->first_bad_offset);
    if (file->is_unfinished && file->at_end && !r->has_filled_disk)
        notice("%s was not finished; its last second may be missing", file->in->name);
    return true;
}

const struct event_format *recording_event_format(struct recording *r,
                                                  const struct sample *sample) {
    const struct event_type *type = tracepoint_of(r, &r->file.events.items[sample->event]);
    return type ? type->format : NULL;
}

void recording_print_trace(struct recording *r, const struct sample *sample, struct strbuf *out) {
    struct event_type *type = tracepoint_of(r, &r->file.events.items[sample->event]);
    if (type && sample->raw.size)
        event_print(tracing_data_printer(r->tracing_data, type), &sample->raw, out);
}
