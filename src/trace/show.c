#include "trace/show.h"

#include "sys/file.h"
#include "trace/decode.h"

enum { MOST_HELD = 1 << 20 };

bool show_is_over(const struct show *show) {
    return show->out.failure == EPIPE ||
           (show->options->most_lines && show->lines >= show->options->most_lines);
}

static bool passes_filters(const struct trace_options *options, const struct traced_thread *thread,
                           const struct call *call) {
    if ((options->only_failures && !call_has_failed(call)) ||
        (options->least_frames && !thread->stack.len))
        return false;
    return !options->least_duration_ns || call->end - call->start >= options->least_duration_ns;
}

static void release_held(struct show *show, struct held_lines *held, const struct call *call) {
    struct strbuf *out = &show->out.buf;
    size_t done = 0;
    if (call && call->type == held->type) {
        strbuf_add(out, held->text.data, held->fields_start);
        decode_arguments(show->options->table, call, out);
        done = held->fields_end;
    }
    strbuf_add(out, held->text.data + done, held->text.len - done);
    strbuf_truncate(&held->text, 0);
    output_commit(&show->out);
}

/* Any other was recorded for the sake of an event. */
static bool is_asked_for(const struct trace_options *options, const struct call_record *record) {
    return options->with_calls &&
           selection_has(&options->selection,
                         record->is_32_bit ? OTHER_CALL : MIN(record->number, OTHER_CALL));
}

static bool take_call(void *context, struct traced_thread *thread, const struct call *call) {
    struct show *show = context;
    if (thread->held.text.len)
        release_held(show, &thread->held, call);
    if (!call || show_is_over(show) || call->end < show->from ||
        !is_asked_for(show->options, call->record))
        return false;
    bool is_last_word = call->outcome != CALL_GOES_ON;
    if (show->options->with_summary && is_last_word)
        summary_add(&show->summary, &thread->summary, call);
    if (!passes_filters(show->options, thread, call))
        return false;
    show->lines += is_last_word;
    if (!show->options->with_lines)
        return true;
    line_of_call(&show->style, call, &show->out.buf);
    if (is_last_word)
        strbuf_add(&show->out.buf, thread->stack.data, thread->stack.len);
    output_commit(&show->out);
    return true;
}

/* Ends the file at the last whole line of a write that failed. Returns how much of it stays. */
static size_t keep_whole_lines(int fd, off_t start, const char *text) {
    off_t reached = lseek(fd, 0, SEEK_CUR);
    if (start < 0 || reached <= start)
        return 0;
    const char *last = memrchr(text, '\n', reached - start);
    size_t kept = last ? last + 1 - text : 0;
    if (ftruncate(fd, start + (off_t)kept) != 0)
        notice("the last line of the output is cut short");
    return kept;
}

static void write_or_count(void *context, const char *text, size_t size) {
    struct show *show = context;
    struct output *out = &show->out;
    size_t kept = 0;
    if (size && !out->failure) {
        off_t start = lseek(out->fd, 0, SEEK_CUR);
        if (write_all(out->fd, text, size))
            return;
        out->failure = errno;
        kept = keep_whole_lines(out->fd, start, text);
    }
    if (out->failure != EPIPE)
        show->unsaved += lines_count_shown(text + kept, size - kept);
}

bool show_open(struct show *show, const struct trace_options *options, struct error *err) {
    *show =
        (struct show){options,
                      output_stderr(),
                      {options->table, take_call, show},
                      {options->table, .without_comm = options->without_comm, options->with_calls}};
    if (!options->output_path)
        return true;
    /* As perf, it keeps the earlier file where it can. */
    if (!output_open(&show->out, options->output_path, OUTPUT_KEEP_OLD, 0600, &(struct error){0}) &&
        !output_open(&show->out, options->output_path, OUTPUT_REPLACE, 0600, err))
        return false;
    show->out.divert = write_or_count;
    show->out.receiver = show;
    return true;
}

static size_t most_frames(const struct show *show) {
    return show->options->most_frames ? show->options->most_frames : SIZE_MAX;
}

void show_stack_of_call(struct show *show, struct machine *machine, const struct sample *sample) {
    struct strbuf *stack = &threads_find(&show->threads, sample->tid)->stack;
    size_t first = show->options->kernel_frames ? 0 : sample->kernel_frame_count;
    strbuf_truncate(stack, 0);
    if (sample->frame_count - first >= show->options->least_frames)
        lines_of_stack(machine, sample, first, most_frames(show), stack);
}

static void put_fields(const struct show *show, const struct shown_event *event,
                       const struct sample *sample, struct strbuf *out) {
    if (event->call && !call_type_takes_text(event->call))
        decode_entry_fields(show->options->table, event->call, event->format, &sample->raw, out);
    else if (event->format)
        decode_fields(event->format, &sample->raw, out);
    else
        strbuf_printf(out, "ip: %#lx, period: %lu", sample->ip, sample->period);
}

static void put_event(struct show *show, struct machine *machine, const struct shown_event *event,
                      const struct sample *sample, struct traced_thread *thread) {
    struct held_lines *held = &thread->held;
    if (held->text.len && (event->call || held->text.len > MOST_HELD)) /* its call may be lost */
        release_held(show, held, NULL);
    if (!held->text.len)
        threads_announce(&show->threads, thread, sample->time);
    struct strbuf *out = held->text.len || event->awaits_call ? &held->text : &show->out.buf;
    line_start_of_event(&show->style, event->name, sample, machine_thread_name(machine, sample),
                        out);
    size_t fields_start = out->len;
    put_fields(show, event, sample, out);
    if (event->awaits_call)
        *held = (struct held_lines){*out, fields_start, out->len, event->call};
    strbuf_puts(out, ")\n");
    if (sample->has_stack)
        lines_of_stack(machine, sample, 0, most_frames(show), out);
    output_commit(&show->out);
}

void show_event(struct show *show, struct machine *machine, const struct shown_event *event,
                const struct sample *sample) {
    if (show_is_over(show) || sample->frame_count < show->options->least_frames)
        return;
    struct traced_thread *thread = threads_find(&show->threads, sample->tid);
    if (show->options->with_lines)
        put_event(show, machine, event, sample, thread);
    if (show->options->with_summary)
        summary_add_event(&show->summary, &thread->summary, sample->tid,
                          machine_thread_name(machine, sample), event->name);
    show->lines++;
}

void show_summary(struct show *show) {
    output_flush(&show->out);
    show->out.divert = NULL; /* the summary's lines are not calls */
    if (show->options->with_summary)
        summary_print(&show->summary, show->options->table, show->options->with_errors,
                      &show->out.buf);
}

bool show_close(struct show *show, struct error *err) {
    threads_free(&show->threads);
    summary_free(&show->summary);
    return output_close(&show->out, err);
}
