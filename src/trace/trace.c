/* System calls come through one BPF ring; events and stacks come from the profiler's sampler. Both
 * read the same clock, and before each sample the ring is read up to its time. */
#include "trace/trace.h"

#include "arch/constants.h"
#include "perf/sampler.h"
#include "sym/procfs.h"
#include "sys/clock.h"
#include "sys/priority.h"
#include "trace/bystanders.h"
#include "trace/programs.h"
#include "trace/show.h"
#include "trace/waiting.h"

#include <sched.h>

/* On a terminal, a longer call is shown before it returns. */
#define LONG_CALL_NS (500 * NS_PER_MS)
enum { USUAL_RING = 16 << 20, LEAST_RING = 64 << 10, LARGEST_RING = 1 << 30 };
enum { BUSY_BYTES = 64 << 10, BUSY_WAIT_MS = 1, QUIET_WAIT_MS = 10 };

struct tracer {
    const struct trace_options *options;
    struct event_list *events;
    struct show show;
    struct trace_programs programs;
    struct sampler sampler;        /* without events, only its run is used */
    size_t stack_event;            /* the one that gives calls their stacks, or SIZE_MAX */
    VEC(struct shown_event) shown; /* one for each event */
    int_vec ignored;
    struct pipeline pipeline;
    uint64_t until;      /* the time of the latest record that is taken now */
    struct strbuf early; /* a record that was read before its time */
};

static bool is_ignored(struct tracer *t, pid_t pid) {
    vec_each (ignored, &t->ignored)
        if (*ignored == pid)
            return true;
    if (!t->sampler.run.is_system_wide || !bystander_reads_output(&t->pipeline, pid))
        return false;
    if (t->programs.threads)
        t->programs.threads[pid] = THREAD_MARKED;
    return true;
}

/* Lines come as calls return, so the first of them need not be the earliest. */
static void note_time(struct tracer *t, uint64_t time) {
    if (!t->show.style.first_time && !t->options->absolute_times)
        t->show.style.first_time = time;
}

static bool take_record(void *context, const uint8_t *bytes, size_t size) {
    struct tracer *t = context;
    const struct call_record *record = (const void *)bytes;
    if (record->time > t->until) {
        strbuf_add(&t->early, bytes, size);
        return false;
    }
    if (size > SHORT_RECORD && is_ignored(t, record->pid))
        return true;
    if (record->kind == RECORD_ENTRY)
        note_time(t, record->time);
    threads_take_record(&t->show.threads, record, size);
    return true;
}

/* Returns how many bytes there were. */
static int64_t take_calls_until(struct tracer *t, uint64_t time) {
    t->until = time;
    if (t->early.len && ((const struct call_record *)t->early.data)->time > time)
        return 0;
    if (t->early.len)
        take_record(t, (const uint8_t *)t->early.data, t->early.len);
    strbuf_truncate(&t->early, 0);
    return ring_drain(&t->programs.ring, take_record, t);
}

static void take_sample(void *context, const struct sample *sample) {
    struct tracer *t = context;
    take_calls_until(t, sample->time);
    if (is_ignored(t, sample->pid))
        return;
    note_time(t, sample->time);
    if (sample->event == t->stack_event)
        show_stack_of_call(&t->show, t->sampler.machine, sample);
    else
        show_event(&t->show, t->sampler.machine, &t->shown.items[sample->event], sample);
}

/* Setting up */

static const struct call_type *entered_call(const struct call_table *table,
                                            const struct event_format *format) {
    if (!format || !streq(format->category, "syscalls") || !starts_with(format->name, "sys_enter_"))
        return NULL;
    const char *name = format->name + strlen("sys_enter_");
    int number = syscall_number(streq(name, "umount") ? "umount2" : name);
    if (number < 0 && starts_with(name, "new")) /* as in newstat */
        number = syscall_number(name + strlen("new"));
    return number >= 0 && number < CALL_NUMBERS && table->calls[number].name ? &table->calls[number]
                                                                             : NULL;
}

static bool learn_formats(struct tracer *t, struct error *err) {
    vec_each (spec, &t->events->specs) {
        const struct event_format *format = NULL;
        if (spec->attr.type == PERF_TYPE_TRACEPOINT &&
            !(format = tracefs_event_format(&t->events->arena, spec->tracepoint.category,
                                            spec->tracepoint.name, err)))
            return false;
        vec_push(&t->shown,
                 (struct shown_event){spec->name, format, entered_call(t->options->table, format)});
    }
    return true;
}

static bool open_events(struct tracer *t, const struct target *target, struct sampling *sampling,
                        struct error *err) {
    struct event_list *events = t->events;
    bool needs_stacks =
        sampling->stacks != STACKS_NONE && t->options->with_calls && t->options->with_lines;
    if (needs_stacks) {
        if (!events_parse(events, "raw_syscalls:sys_enter", err))
            return false;
        vec_last(&events->specs).is_implied = true;
        vec_last(&events->specs).filter = selection_filter(&t->options->selection, &events->arena);
    }
    if (!events->specs.len)
        return run_prepare(&t->sampler.run, target, err);
    vec_each (spec, &events->specs)
        if (spec->attr.type == PERF_TYPE_SOFTWARE && !event_is_clock(&spec->attr) &&
            !spec->attr.sample_period)
            spec->attr.sample_period = 1;
    sampling->has_clock = true;
    sampling->clock = CLOCK_MONOTONIC;
    if (!sampler_open(&t->sampler, target, events, sampling,
                      (struct sample_sink){take_sample, .context = t}, err))
        return false;
    t->stack_event = needs_stacks ? events->specs.len - 1 : SIZE_MAX;
    return learn_formats(t, err);
}

/* A tracepoint has only the address of a call's text. */
static bool needs_call(const struct tracer *t, const struct shown_event *event) {
    return t->options->with_lines && event->call && call_type_takes_text(event->call);
}

static void plan_calls(struct tracer *t, struct call_plan *plans) {
    const struct trace_options *options = t->options;
    for (size_t i = 0; i <= OTHER_CALL; i++)
        plans[i].is_wanted = options->with_calls && selection_has(&options->selection, i);
    vec_each (event, &t->shown)
        if ((event->awaits_call = needs_call(t, event)))
            plans[event->call - options->table->calls].is_wanted = true;
    for (size_t i = 0; i < CALL_NUMBERS; i++) {
        const struct call_type *call = &options->table->calls[i];
        plans[i].is_exec = call->name && starts_with(call->name, "execve");
        if (options->with_lines)
            call_type_plan(call, &plans[i]);
    }
}

static void follow_thread(struct tracer *t, pid_t pid, pid_t tid) {
    if (t->programs.threads[tid] & THREAD_MARKED)
        return;
    t->programs.threads[tid] = THREAD_MARKED;
    waiting_call(t->programs.control->plans, pid, tid, &threads_find(&t->show.threads, tid)->entry);
}

/* A thread that starts meanwhile is either listed again here, or the child of a followed one. */
static void follow_running(struct tracer *t) {
    const struct run *run = &t->sampler.run;
    vec_each (thread, &run->threads)
        follow_thread(t, thread->pid, thread->tid);
    vec_each (pid, &run->target->pids) {
        int_vec tids = {0};
        proc_list_threads(*pid, &tids);
        vec_each (tid, &tids)
            follow_thread(t, *pid, *tid);
        vec_free(&tids);
    }
}

static bool start_calls(struct tracer *t, size_t ring_size, struct error *err) {
    const struct run *run = &t->sampler.run;
    struct programs_request request = {
        run->is_system_wide, !run->target->no_inherit, run->target->cpus.len,
        ring_size ? MIN(MAX(ring_size, LEAST_RING), LARGEST_RING) : USUAL_RING};
    if (!programs_open(&t->programs, request, err))
        return false;
    struct trace_control *control = t->programs.control;
    plan_calls(t, control->plans);
    vec_each (cpu, &run->target->cpus)
        control->is_wanted_cpu[MIN(*cpu, MOST_CPUS - 1)] = true;
    for (size_t i = 0; run->is_system_wide && i < t->ignored.len; i++)
        t->programs.threads[MIN(t->ignored.items[i], MOST_TIDS - 1)] = THREAD_MARKED;
    if (run->starts_on_exec)
        t->programs.threads[run->child.pid] = THREAD_MARKED | THREAD_HELD;
    __atomic_store_n(&control->is_on, true, __ATOMIC_SEQ_CST);
    if (!run->starts_on_exec && !run->is_system_wide)
        follow_running(t);
    return true;
}

static void start_calls_for_events(struct tracer *t, size_t ring_size) {
    struct error why;
    bool is_needed = false;
    vec_each (event, &t->shown)
        is_needed |= needs_call(t, event);
    if (is_needed && !start_calls(t, ring_size, &why)) {
        notice("the paths of system calls are shown as addresses: %s", why.what);
        programs_close(&t->programs);
    }
}

static bool start(struct tracer *t, const struct target *target, struct sampling *sampling,
                  struct error *err) {
    vec_each (pid, &t->options->ignored_pids)
        vec_push(&t->ignored, *pid);
    pipeline_open(&t->pipeline, t->show.out.fd);
    if (target_is_system_wide(target))
        bystanders_list(t->show.out.fd, &t->ignored);
    if (!open_events(t, target, sampling, err) ||
        (t->options->with_calls && !start_calls(t, sampling->ring_size, err)))
        return false;
    if (!t->options->with_calls)
        start_calls_for_events(t, sampling->ring_size);
    if (t->events->specs.len && !sampler_begin(&t->sampler, err))
        return false;
    if (sampling->delay_ns)
        t->show.from = clock_ns(CLOCK_MONOTONIC) + sampling->delay_ns;
    favour_reader();
    return run_start(&t->sampler.run, err);
}

/* Running */

static bool follow(struct tracer *t, struct error *err) {
    bool is_watched = isatty(t->show.out.fd);
    for (int64_t bytes = 0;
         !show_is_over(&t->show) && !t->show.out.failure &&
         loop_step(t->sampler.run.loop, bytes > BUSY_BYTES ? BUSY_WAIT_MS : QUIET_WAIT_MS);) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (t->events->specs.len)
            sampler_drain(&t->sampler);
        if ((bytes = take_calls_until(t, now)) < 0)
            return fail(err, errno, NULL, "cannot read the buffer of system calls");
        if (is_watched)
            threads_announce_older(&t->show.threads, LONG_CALL_NS, now);
        output_flush(&t->show.out);
        pipeline_expire(&t->pipeline);
    }
    return true;
}

static void warn(const struct tracer *t) {
    const struct trace_control *control = t->programs.control;
    sample_totals_warn(&t->sampler.totals);
    if (t->show.unsaved)
        notice("%lu calls and events did not fit into %s", t->show.unsaved, t->show.out.name);
    if (!control)
        return;
    uint64_t misses = kit_misses(&t->programs.kit);
    if (control->lost && !show_is_over(&t->show))
        notice("lost %lu system calls; give a larger buffer with -m, or fewer calls with -e",
               control->lost);
    if (misses)
        notice("lost %lu entries or exits, which came while the kernel was recording another",
               misses);
    if (control->passed_32_bit && t->options->with_calls)
        notice("%lu calls of 32-bit programs are left out; without -e they are shown by number",
               control->passed_32_bit);
}

static void finish(struct tracer *t) {
    if (t->programs.control)
        __atomic_store_n(&t->programs.control->is_on, false, __ATOMIC_SEQ_CST);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (t->events->specs.len)
        sampler_end(&t->sampler);
    /* A program may be in the middle of a record. */
    while (take_calls_until(t, UINT64_MAX) >= 0 && !ring_is_empty(&t->programs.ring))
        sched_yield();
    threads_finish(&t->show.threads, t->programs.threads, now);
    show_summary(&t->show);
    output_flush(&t->show.out);
    warn(t);
}

int trace_run(const struct target *target, struct event_list *events, struct sampling *sampling,
              const struct trace_options *options, struct error *err) {
    struct tracer t = {options, events};
    bool ok =
        show_open(&t.show, options, err) && start(&t, target, sampling, err) && follow(&t, err);
    if (ok)
        finish(&t);
    int status = ok ? run_status(&t.sampler.run) : 1;
    programs_close(&t.programs);
    if (t.sampler.machine)
        sampler_close(&t.sampler);
    else
        run_close(&t.sampler.run);
    pipeline_close(&t.pipeline);
    strbuf_free(&t.early);
    vec_free(&t.shown);
    vec_free(&t.ignored);
    return show_close(&t.show, ok ? err : &(struct error){0}) ? status : 1;
}
