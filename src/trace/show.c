#include "trace/show.h"

bool show_is_over(const struct show *show) {
    return show->out.failure ||
           (show->options->most_lines && show->lines >= show->options->most_lines);
}

static bool passes_filters(const struct trace_options *options, const struct traced_thread *thread,
                           const struct call *call) {
    if ((options->only_failures && !call_has_failed(call)) ||
        (options->least_frames && !thread->stack.len))
        return false;
    return !options->least_duration_ns ||
           (call->end && call->end - call->start >= options->least_duration_ns);
}

static void take_call(void *context, struct traced_thread *thread, const struct call *call) {
    struct show *show = context;
    bool is_last_word = call->outcome != CALL_GOES_ON;
    if (show_is_over(show))
        return;
    if (show->options->with_summary && is_last_word)
        summary_add(&show->summary, &thread->summary, call);
    if (!passes_filters(show->options, thread, call))
        return;
    show->lines += is_last_word;
    if (!show->options->with_lines)
        return;
    line_of_call(&show->style, call, &show->out.buf);
    if (is_last_word)
        strbuf_add(&show->out.buf, thread->stack.data, thread->stack.len);
    output_commit(&show->out);
}

bool show_open(struct show *show, const struct trace_options *options, struct error *err) {
    *show = (struct show){options,
                          output_stderr(),
                          {options->table, take_call, show},
                          {options->table, .is_absolute = options->absolute_times,
                           options->without_comm, options->with_calls}};
    return !options->output_path ||
           output_open(&show->out, options->output_path, OUTPUT_REPLACE, 0600, err);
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

void show_event(struct show *show, struct machine *machine, const char *name,
                const struct event_format *format, const struct sample *sample) {
    if (show_is_over(show) || sample->frame_count < show->options->least_frames)
        return;
    if (show->options->with_calls)
        threads_announce(&show->threads, threads_find(&show->threads, sample->tid));
    show->lines++;
    if (!show->options->with_lines)
        return;
    line_of_event(&show->style, name, format, sample, machine_thread_name(machine, sample),
                  &show->out.buf);
    if (sample->has_stack)
        lines_of_stack(machine, sample, 0, most_frames(show), &show->out.buf);
    output_commit(&show->out);
}

void show_summary(struct show *show) {
    if (show->options->with_summary)
        summary_print(&show->summary, show->options->table, show->options->with_errors,
                      &show->out.buf);
}

bool show_close(struct show *show, struct error *err) {
    threads_free(&show->threads);
    summary_free(&show->summary);
    return output_close(&show->out, err);
}
