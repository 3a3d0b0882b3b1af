#include "perf/sample_lines.h"

#include "base/escape.h"
#include "base/text.h"
#include "perf/describe.h"
#include "sym/debug_info.h"
#include "sys/clock.h"
#include "sys/output.h"

static const char field_names[][8] = {"comm",  "pid",  "tid", "cpu", "time",   "period", "event",
                                      "trace", "addr", "ip",  "sym", "symoff", "dso",    "srcline"};
enum {
    COMM = 1 << 0,
    PID = 1 << 1,
    TID = 1 << 2,
    CPU = 1 << 3,
    TIME = 1 << 4,
    PERIOD = 1 << 5,
    EVENT = 1 << 6,
    TRACE = 1 << 7,
    ADDR = 1 << 8,
    IP = 1 << 9,
    SYM = 1 << 10,
    SYMOFF = 1 << 11,
    DSO = 1 << 12,
    SRCLINE = 1 << 13,
};

static bool choose_field(struct field_choice *choice, const char *word, struct error *err) {
    char sign = strchr("+-", *word) ? *word++ : '\0';
    struct suggestion near = {.wanted = word};
    for (size_t i = 0; i < ARRAY_LEN(field_names); i++) {
        if (streq(word, field_names[i])) {
            choice->replaces_default |= !sign;
            *(sign == '-' ? &choice->removed : &choice->added) |= 1U << i;
            return true;
        }
        suggestion_offer(&near, field_names[i]);
    }
    return fail(err, 0, suggestion_advice(&near, "`trowel script --help` lists the fields"),
                "there is no field '%s'", word);
}

bool line_options_choose(struct line_options *options, const char *text, struct error *err) {
    static const char classes[][8] = {"hw:", "sw:", "trace:"};
    size_t first = 0, end = CLASS_COUNT;
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        if (starts_with(text, classes[i])) {
            text += strlen(classes[i]);
            end = (first = i) + 1;
        }
    }
    struct arena arena = {0};
    string_vec words = split_text(&arena, text, ", ");
    bool ok = words.len || fail(err, 0, NULL, "-F needs at least one field");
    for (size_t i = first; i < end; i++)
        vec_each (word, &words)
            ok = ok && choose_field(&options->fields[i], *word, err);
    arena_free(&arena);
    return ok;
}

struct printer {
    const struct line_options *options;
    struct recording recording;
    struct output out;
    int event_width;
};

static unsigned fields_of(const struct printer *p, const struct perf_event_attr *attr) {
    enum event_class class = attr->type == PERF_TYPE_TRACEPOINT ? CLASS_TRACEPOINT
                             : attr->type == PERF_TYPE_SOFTWARE ? CLASS_SOFTWARE
                                                                : CLASS_HARDWARE;
    const struct field_choice *choice = &p->options->fields[class];
    bool shows_stack = attr->sample_type & PERF_SAMPLE_CALLCHAIN && !p->options->hides_stacks;
    unsigned fields = COMM | TID | CPU | TIME | EVENT |
                      (class == CLASS_TRACEPOINT ? TRACE : PERIOD) |
                      (class != CLASS_TRACEPOINT || shows_stack ? IP | SYM | SYMOFF | DSO : 0);
    fields = ((choice->replaces_default ? 0 : fields) | choice->added) & ~choice->removed;
    /* A name needs a frame to stand in. */
    fields |= choice->added & (SYM | DSO | SRCLINE) && !(choice->removed & IP) ? IP : 0;
    return fields & ~((attr->sample_type & PERF_SAMPLE_CPU ? 0 : CPU) |
                      (attr->sample_type & PERF_SAMPLE_TIME ? 0 : TIME) |
                      (class == CLASS_TRACEPOINT ? 0 : TRACE));
}

static void put_text(struct strbuf *out, const char *text, int width) {
    size_t start = out->len;
    escape_text(out, text, strlen(text));
    strbuf_pad(out, start, width, ' ');
}

static void put_address(struct strbuf *out, uint64_t address) {
    size_t start = out->len;
    strbuf_hex(out, address);
    strbuf_pad(out, start, 16, ' ');
}

static void put_origin(struct printer *p, const struct sample *sample, unsigned fields,
                       bool is_padded) {
    struct strbuf *out = &p->out.buf;
    if (fields & COMM) {
        put_text(out, machine_thread_name(p->recording.machine, sample), is_padded ? 16 : 0);
        strbuf_putc(out, ' ');
    }
    if (fields & PID && fields & TID)
        strbuf_printf(out, "%5d/%-5d ", sample->pid, sample->tid);
    else if (fields & (PID | TID))
        strbuf_printf(out, "%5d ", fields & PID ? sample->pid : sample->tid);
    if (fields & CPU)
        strbuf_printf(out, "[%03d] ", sample->cpu);
    if (fields & TIME && p->options->nanoseconds)
        strbuf_printf(out, "%5lu.%09lu: ", sample->time / NS_PER_SEC, sample->time % NS_PER_SEC);
    else if (fields & TIME)
        strbuf_printf(out, "%5lu.%06lu: ", sample->time / NS_PER_SEC,
                      sample->time % NS_PER_SEC / NS_PER_US);
}

static void put_name(struct strbuf *out, const struct named_frame *frame, const char *name,
                     const char *path, unsigned fields) {
    if (fields & SYM) {
        strbuf_putc(out, ' ');
        put_text(out, name ? name : "[unknown]", 0);
    }
    if (fields & SYM && fields & SYMOFF && frame->at.symbol.name) {
        strbuf_puts(out, "+0x");
        strbuf_hex(out, frame->at.offset);
    }
    if (fields & DSO) {
        strbuf_puts(out, " (");
        put_text(out, path, 0);
        strbuf_putc(out, ')');
    }
}

static void put_source(struct strbuf *out, const struct source_frame *source, unsigned fields) {
    if (!(fields & SRCLINE))
        return;
    strbuf_puts(out, "\n  ");
    put_text(out, source->file ? path_base(source->file) : "??", 0);
    strbuf_printf(out, ":%d", source->line);
}

/* In a stack, as in perf's, the address of a frame is its offset in the file. */
static void put_frame(struct printer *p, const struct sample *sample, size_t index, unsigned fields,
                      bool in_stack) {
    struct strbuf *out = &p->out.buf;
    struct named_frame frame = {.at.place = sample->frames[index]};
    if (in_stack || fields & (SYM | DSO | SRCLINE))
        frame = machine_name_frame(p->recording.machine, sample, index);
    bool inlines = in_stack && p->options->with_inlined;
    struct source_frame sources[MAX_INLINED];
    sources[0] = (struct source_frame){0};
    size_t found = inlines || fields & SRCLINE ? frame_sources(&frame, sources) : 0;
    for (size_t i = 0, count = inlines ? MAX(found, 1) : 1; i < count; i++) {
        bool is_inlined = i + 1 < count;
        strbuf_putc(out, in_stack ? '\t' : ' ');
        put_address(out, in_stack ? frame.at.place : sample->ip);
        put_name(out, &frame, is_inlined ? sources[i].function : frame.at.symbol.name,
                 is_inlined ? "inlined" : frame.path, fields);
        put_source(out, &sources[i], fields);
        strbuf_puts(out, in_stack ? "\n" : "");
    }
}

static void put_stack(struct printer *p, const struct sample *sample, unsigned fields) {
    struct strbuf *out = &p->out.buf;
    size_t most = p->options->max_stack ? (size_t)p->options->max_stack : SIZE_MAX;
    strbuf_putc(out, '\n');
    for (size_t i = 0; i < MIN(sample->frame_count, most); i++)
        put_frame(p, sample, i, fields, true);
    if (sample->is_cut && sample->frame_count < most && fields & SYM) {
        strbuf_puts(out, "\tffffffffffffffff");
        put_name(out, &(struct named_frame){0}, CUT_STACK_LABEL, "[unknown]", fields);
        strbuf_putc(out, '\n');
    }
}

static bool is_among(const int_vec *wanted, int number) {
    vec_each (each, wanted)
        if (*each == number)
            return true;
    return !wanted->len;
}

static bool is_wanted(struct printer *p, const struct sample *sample) {
    const struct line_options *options = p->options;
    bool has_name = !options->threads.len;
    vec_each (name, &options->threads)
        has_name |= streq(*name, machine_thread_name(p->recording.machine, sample));
    return has_name && is_among(&options->pids, sample->pid) &&
           is_among(&options->tids, sample->tid) && is_among(&options->cpus, sample->cpu);
}

static void print_sample(void *context, const struct sample *sample) {
    struct printer *p = context;
    if (!is_wanted(p, sample))
        return;
    struct strbuf *out = &p->out.buf;
    const struct recorded_event *event = &p->recording.file.events.items[sample->event];
    unsigned fields = fields_of(p, &event->attr);
    bool shows_stack = fields & IP && sample->has_stack && !p->options->hides_stacks;
    put_origin(p, sample, fields, !shows_stack);
    if (fields & PERIOD)
        strbuf_printf(out, "%10lu ", sample->period);
    if (fields & EVENT) {
        put_text(out, event->name, p->event_width);
        strbuf_puts(out, ": ");
    }
    if (fields & TRACE)
        recording_print_trace(&p->recording, sample, out);
    if (fields & ADDR)
        put_address(out, sample->address);
    if (shows_stack) {
        put_stack(p, sample, fields);
    } else if (fields & IP) {
        struct sample leaf = *sample;
        leaf.frames = &sample->ip;
        leaf.kernel_frame_count = sample->in_kernel;
        put_frame(p, &leaf, 0, fields, false);
    }
    strbuf_putc(out, '\n');
    output_commit(&p->out);
}

static void print_loss(void *context, const struct sample *origin, uint64_t count) {
    struct printer *p = context;
    put_origin(p, origin, fields_of(p, &p->recording.file.events.items->attr), true);
    strbuf_printf(&p->out.buf, "PERF_RECORD_LOST lost %lu\n", count);
}

static bool check_cpus(const struct printer *p, struct error *err) {
    bool is_asked = p->options->cpus.len, is_there = false;
    for (size_t i = 0; i < CLASS_COUNT; i++)
        is_asked |= (p->options->fields[i].added & CPU) != 0;
    vec_each (event, &p->recording.file.events)
        is_there |= (event->attr.sample_type & PERF_SAMPLE_CPU) != 0;
    if (is_there || !is_asked)
        return true;
    if (p->options->cpus.len)
        return fail(err, 0, "record with --sample-cpu", "the samples do not say their CPU");
    notice("the samples do not say their CPU; `record --sample-cpu` keeps it");
    return true;
}

int sample_lines_print(const struct reading_options *reading, const struct line_options *options,
                       struct error *err) {
    struct printer p = {options, .out = output_stdout()};
    int status = !recording_open(&p.recording, reading, NULL, err) || !check_cpus(&p, err);
    if (!status) {
        vec_each (event, &p.recording.file.events)
            p.event_width = MAX(p.event_width, (int)strnlen(event->name, 64));
        if (options->header)
            describe_header(&p.recording, &p.out.buf);
        if (!options->only_header)
            recording_read(&p.recording,
                           &(struct recording_visitor){print_sample,
                                                       options->shows_losses ? print_loss : NULL,
                                                       &p.out.failure, .prints = true, &p});
        if (output_flush(&p.out) && !recording_conclude(&p.recording, err))
            status = STATUS_DAMAGED;
    }
    recording_close(&p.recording);
    return output_close(&p.out, err) ? status : 1;
}
