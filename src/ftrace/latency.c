#include "ftrace/latency.h"

#include "base/escape.h"
#include "ftrace/live.h"
#include "ftrace/tracers.h"
#include "out/ftrace/event_lines.h"
#include "sys/clock.h"
#include "tracefs/tracefs.h"

#include <stdio.h>

struct worst_case {
    uint64_t microseconds;
    uint32_t cpu;
    char task[80], began[200], ended[200];
    struct strbuf trace;
};

static void print_worst(const char *tracer, const struct worst_case *worst, struct strbuf *out) {
    char *text = xasprintf("Worst %s latency: %lu us\n  task:  %s\n  CPU:   %u\n  began: %s\n"
                           "  ended: %s\n\n%s",
                           tracer, worst->microseconds, worst->task, worst->cpu, worst->began,
                           worst->ended, strbuf_text(&worst->trace));
    escape_lines(out, text, strlen(text));
    free(text);
}

static void announce(const struct trace_request *request) {
    const char *tracer = request->instances.items[0].tracer;
    if (request->command || request->duration_ns)
        notice("measuring %s latency", tracer);
    else
        notice("measuring %s latency; press Ctrl-C to stop", tracer);
}

static void nothing_measured(const char *tracer, struct strbuf *out) {
    strbuf_printf(out, "No %s latency was recorded.\n", tracer);
    if (streq(tracer, "wakeup_rt") || streq(tracer, "wakeup_dl"))
        notice("no task of that scheduling class was woken");
    else if (streq(tracer, "hwlat"))
        notice("hwlat reports gaps of 10 us or more, once for each second that it runs");
    else if (streq(tracer, "osnoise"))
        notice("osnoise reports once for each second that it runs");
}

/* The tracers that keep their worst case describe it in the header of their trace. */

static void copy_rest_of_line(const char *text, const char *label, char *out, size_t size) {
    const char *start = strstr(text, label);
    if (start) {
        start += strlen(label) + strspn(start + strlen(label), " ");
        snprintf(out, size, "%.*s", (int)strcspn(start, "\n"), start);
    }
}

/* "  sh-12  1d.h3.  2us : ..." names the task that was running, up to the first blank after it. */
static void describe_line_at(const char *text, const char *mark, const char *what, char *out,
                             size_t size) {
    const char *start = strstr(text, mark);
    while (start && start > text && start[-1] != '\n')
        start--;
    start = start ? start + strspn(start, " ") : "?";
    snprintf(out, size, "%s %.*s", what, (int)strcspn(start, " "), start);
}

static bool parse_worst(const char *text, struct worst_case *worst) {
    const char *header = strstr(text, "\n# latency: "),
               *cpu = header ? strstr(header, "CPU#") : NULL;
    if (!cpu || !(worst->microseconds = strtoull(header + strlen("\n# latency: "), NULL, 10)))
        return false;
    worst->cpu = strtoul(cpu + strlen("CPU#"), NULL, 10);
    copy_rest_of_line(header, "| task:", worst->task, sizeof(worst->task));
    /* Only the tracers of disabled interrupts and preemption name the two places. */
    describe_line_at(header, " + [", "woken in", worst->began, sizeof(worst->began));
    describe_line_at(header, " ==> [", "took the CPU from", worst->ended, sizeof(worst->ended));
    copy_rest_of_line(header, "=> started at:", worst->began, sizeof(worst->began));
    copy_rest_of_line(header, "=> ended at:", worst->ended, sizeof(worst->ended));
    return true;
}

static bool measure_worst(struct trace_request *request, struct error *err) {
    struct session session;
    struct worst_case worst = {0};
    bool ok = session_open(&session, request, err) && session_set_up(&session, false, err) &&
              session_switch(&session, true, err);
    if (ok)
        announce(request);
    ok = ok && session_release(&session, err);
    if (ok)
        loop_run(session.loop);
    ok = ok && session_switch(&session, false, err) &&
         tracefs_read(instance_path(&session.instances.items[0], "trace"), &worst.trace, err);
    ok &= session_close(&session, err);
    if (worst.trace.len) {
        struct output out = output_stdout();
        const char *tracer = request->instances.items[0].tracer;
        if (parse_worst(worst.trace.data, &worst))
            print_worst(tracer, &worst, &out.buf);
        else
            nothing_measured(tracer, &out.buf);
        ok &= output_close(&out, err);
    }
    strbuf_free(&worst.trace);
    return ok;
}

/* The tracers that take samples give a run of events, in which we look for the worst. */

enum { HISTORY_SIZE = 64 * 1024 };

struct sampling {
    struct live live;
    const char *tracer;
    struct event_lines *lines;
    struct strbuf line, *history; /* for each CPU, its events since its last whole sample */
    struct worst_case worst;
    uint64_t worst_ns;
};

static void describe_moment(char *out, size_t size, const char *what, uint64_t time) {
    snprintf(out, size, "%s at %lu.%06lu", what, time / NS_PER_SEC, time % NS_PER_SEC / NS_PER_US);
}

/* Returns the latency in a sample, and describes the span that holds it. */
static uint64_t read_sample(const char *tracer, const struct trace_event *event,
                            struct worst_case *sample) {
    uint64_t latency, span;
    const char *began = "within a window that opened", *ended = "that window closed";
    if (streq(tracer, "timerlat")) {
        span = latency = trace_event_number(event, "timer_latency");
        began = "the timer was due";
        ended = trace_event_number(event, "context") ? "its thread ran" : "its interrupt ran";
    } else if (streq(tracer, "osnoise")) {
        latency = trace_event_number(event, "max_sample") * NS_PER_US;
        span = trace_event_number(event, "runtime") * NS_PER_US;
    } else {
        latency = MAX(trace_event_number(event, "duration"),
                      trace_event_number(event, "outer_duration")) *
                  NS_PER_US;
        uint64_t first =
            trace_event_number(event, "tv_sec") * NS_PER_SEC + trace_event_number(event, "tv_nsec");
        describe_moment(sample->began, sizeof(sample->began),
                        "no sooner than the first gap, Unix time", first);
        describe_moment(sample->ended, sizeof(sample->ended), "within the window that closed",
                        event->time);
        return latency;
    }
    describe_moment(sample->began, sizeof(sample->began), began, event->time - span);
    describe_moment(sample->ended, sizeof(sample->ended), ended, event->time);
    return latency;
}

static void take_event(void *context, const struct trace_event *event) {
    struct sampling *sampling = context;
    struct strbuf *history = &sampling->history[event->source_index];
    bool is_sample = event->type && streq(event->type->name, sampling->tracer);
    strbuf_truncate(&sampling->line, 0);
    event_lines_add(sampling->lines, sampling->live.merge, event);
    if (is_sample || history->len < HISTORY_SIZE)
        strbuf_add(history, sampling->line.data, sampling->line.len);
    if (!is_sample)
        return;
    struct worst_case sample = {.cpu = event->source->cpu, .trace = sampling->worst.trace};
    uint64_t latency = read_sample(sampling->tracer, event, &sample);
    if (latency > sampling->worst_ns) {
        sample.microseconds = latency / NS_PER_US;
        snprintf(sample.task, sizeof(sample.task), "%s-%d",
                 tracing_data_task_label(sampling->live.data, event->pid), event->pid);
        strbuf_truncate(&sample.trace, 0);
        strbuf_add(&sample.trace, history->data, history->len);
        sampling->worst = sample;
        sampling->worst_ns = latency;
    }
    /* timerlat samples each period twice: in the interrupt, and then in the thread. */
    if (!streq(sampling->tracer, "timerlat") || trace_event_number(event, "context"))
        strbuf_truncate(history, 0);
}

static bool measure_samples(struct trace_request *request, struct error *err) {
    struct instance_request *wanted = &request->instances.items[0];
    struct sampling sampling = {.tracer = wanted->tracer};
    struct live *live = &sampling.live;
    if (streq(wanted->tracer, "timerlat")) /* these tell what delayed the thread */
        vec_push_in(&request->arena, &wanted->events, (struct event_request){"osnoise:*_noise"});
    bool ok = live_open(live, request, err);
    if (ok) {
        sampling.history = arena_array(&request->arena, struct strbuf, live->cpus.len);
        sampling.lines =
            event_lines_new(live->data, &(struct event_lines_options){0}, &sampling.line);
        announce(request);
        ok = live_run(live, take_event, &sampling, err);
        event_lines_finish(sampling.lines);
        for (size_t i = 0; i < live->cpus.len; i++)
            strbuf_free(&sampling.history[i]);
    }
    if (ok && sampling.worst_ns)
        print_worst(wanted->tracer, &sampling.worst, &live->out.buf);
    else if (ok)
        nothing_measured(wanted->tracer, &live->out.buf);
    strbuf_free(&sampling.worst.trace);
    strbuf_free(&sampling.line);
    return live_close(live, err) && ok;
}

bool ftrace_latency(struct trace_request *request, struct error *err) {
    unsigned traits = tracer_traits(request->instances.items[0].tracer);
    return traits & TAKES_SAMPLES ? measure_samples(request, err) : measure_worst(request, err);
}
