/* The life of a run: load, BEGIN, trace, END, print the maps. */
#include "script/session.h"

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/priority.h"

#include <sched.h>
#include <signal.h>

enum {
    /* While records keep coming we look for them by ourselves, so that no probe has to wake us. */
    BUSY_PAUSE_US = 250,
    BUSY_LOOKS = 8,
    LARGE_BATCH = 64 << 10,
    /* A record can slip in just as we go to sleep. It is found by these looks. */
    FIRST_NAP_MS = 10,
    LONGEST_NAP_MS = 2000,
};

void session_fail(struct session *s) {
    s->has_failed = true;
    loop_stop(s->loop);
}

void flush_messages(struct compilation *compilation) {
    write_all(STDERR_FILENO, compilation->messages.data, compilation->messages.len);
    strbuf_truncate(&compilation->messages, 0);
}

static struct view_style style_for(const struct settings *settings, enum output_format format) {
    return (struct view_style){
        .bools_as_numbers = compat_before(settings, 24),
        .pointers_as_numbers = compat_before(settings, 18),
        .enums_as_numbers = compat_before(settings, 22),
        .wordy_stats = compat_before(settings, 24),
        .space_after_heading = compat_before(settings, 23),
        .narrow_key_stacks = compat_before(settings, 22),
        .ranges_of_one = compat_before(settings, 24),
        .always_abbreviates = compat_before(settings, 21),
        .plain_json = compat_before(settings, 24),
        .raw_strings = !settings->escape_strings || format == FORMAT_JSON,
    };
}

static void unload(struct session *s) {
    detach_all(&s->attachments);
    kernel_object_free(&s->kernel);
}

static bool load(struct session *s, struct compilation *compilation, struct machine *machine) {
    const struct compile_options *options = s->compile_options;
    s->object = compilation->object;
    s->settings = &s->object->settings;
    s->attachments =
        (struct attachments){&s->kernel, options->pid, options->child_pid,
                             options->no_warnings ? NULL : &compilation->messages, options->color};
    if (!kernel_object_create(&s->kernel, s->object, machine, s->err))
        return false;
    s->kernel.verbose = s->options->verbose;
    return attach_all(&s->attachments, s->err);
}

/* A failure that belongs to a place in the script is shown as the compiler's are. */
static int compile_and_load(struct session *s, struct compilation *compilation,
                            struct machine *machine) {
    for (bool roomy = false;; roomy = true) {
        if (!compile_lower(compilation, roomy))
            return STATUS_BAD_SCRIPT;
        strbuf_add(&s->out->buf, compilation->dump.data, compilation->dump.len);
        if (load(s, compilation, machine))
            return 0;
        if (roomy || !s->kernel.was_too_complex)
            break;
        unload(s);
    }
    if (s->attachments.failed_at.source) {
        span_report(&compilation->messages, s->attachments.failed_at, SEVERITY_ERROR,
                    s->compile_options->color, error_text(machine->arena, s->err), s->err->advice);
        *s->err = (struct error){0};
    }
    return STATUS_CANNOT_TRACE;
}

/* The one process whose addresses may have to be named, TRACK_EVERYTHING, or 0 for none but us. */
static pid_t process_to_track(const struct session *s, bool *needs_names) {
    pid_t wanted = 0;
    vec_each (program, &s->object->programs) {
        if (!(program->variant->uses & USES_USER_NAMES))
            continue;
        *needs_names = true;
        pid_t pid = s->compile_options->pid ? s->compile_options->pid
                    : program->only_pid     ? program->only_pid
                                            : TRACK_EVERYTHING;
        if (program->kind != PROGRAM_DRIVEN)
            wanted = wanted && wanted != pid ? TRACK_EVERYTHING : pid;
    }
    return wanted;
}

static void start_naming(struct session *s) {
    bool needs_names = false;
    pid_t pid = process_to_track(s, &needs_names);
    struct error err;
    s->decoder = (struct decoder){s->object, s->kernel.machine->kernel,
                                  needs_names ? processes_new(PROCESSES_ON_DEMAND) : NULL};
    s->decoder.boot_time = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    if (pid && !(s->tracker = tracker_start(s->decoder.processes, s->loop, pid, &err)) &&
        err.cause != ESRCH && !s->compile_options->no_warnings)
        notice("the frames of processes that have ended will lack names: %s", err.what);
    if (pid && !loop_every(s->loop, NS_PER_SEC, forget_ended_processes, s, s->err))
        session_fail(s);
}

static void print_maps(struct session *s) {
    vec_each (map, &s->object->maps)
        if (output_commit(s->out) && !s->has_failed)
            print_map(s, *map, NULL);
}

void session_take_signal(void *session) {
    if (!drive_all(session, PROVIDER_SELF))
        print_maps(session);
}

static void on_records(void *session) {
    (void)session; /* waking the loop was all: it reads the ring at each turn */
}

static bool watch_sources(struct session *s) {
    const struct kernel_map *maps = s->object->kernel_maps.items;
    const int *fds = s->kernel.maps;
    int pid = s->compile_options->pid;
    loop_on_signal(s->loop, SIGUSR1, session_take_signal, s);
    if (pid && (s->target = process_open(pid)) < 0)
        return fail(s->err, errno, NULL, "cannot watch process %d", pid);
    int ending = s->options->child ? s->options->child->pidfd : s->target;
    return ring_open(&s->events, fds[MAP_RING], maps[MAP_RING].max_entries,
                     s->object->largest_record, s->err) &&
           ring_open(&s->own_records, fds[MAP_OWN_RING], maps[MAP_OWN_RING].max_entries,
                     s->object->largest_record, s->err) &&
           (fds[MAP_RING] < 0 || loop_watch(s->loop, fds[MAP_RING], on_records, s, s->err)) &&
           (ending < 0 || loop_watch(s->loop, ending, NULL, NULL, s->err));
}

static void flush_lines(struct session *s) {
    if (!s->options->buffers_fully && !output_flush(s->out))
        loop_stop(s->loop);
}

static void trace(struct session *s) {
    struct control *control = control_of(s);
    if (s->events.consumer)
        favour_reader();
    for (int idle_looks = BUSY_LOOKS, nap_ms = FIRST_NAP_MS; !control->exit_requested;) {
        uint64_t taken = drain_events(s);
        if (taken < LARGE_BATCH)
            flush_lines(s);
        idle_looks = taken ? 0 : MIN(idle_looks + 1, BUSY_LOOKS);
        nap_ms =
            taken ? FIRST_NAP_MS : MIN(nap_ms * (idle_looks == BUSY_LOOKS ? 4 : 1), LONGEST_NAP_MS);
        bool sleeps = idle_looks == BUSY_LOOKS;
        if (sleeps)
            __atomic_store_n(&control->reader_sleeps, 1, __ATOMIC_SEQ_CST);
        else if (taken < LARGE_BATCH)
            usleep(BUSY_PAUSE_US);
        bool may_wait = sleeps && ring_is_empty(&s->events) && !control->exit_requested;
        if (!loop_step(s->loop, !may_wait ? 0 : s->events.consumer ? nap_ms : -1))
            break;
    }
}

/* Whether anything but BEGIN and END can happen. */
static bool has_reason_to_wait(const struct session *s) {
    bool waits = s->options->child || compat_before(s->settings, 24);
    vec_each (program, &s->object->programs)
        waits |= program->variant->provider > PROVIDER_END;
    return waits;
}

/* The banner waits in the buffer until the probes are on, for whoever starts a workload on it. */
bool session_begin(struct session *s) {
    struct control *control = control_of(s);
    bool banner_is_buffered =
        !compat_since(s->settings, 24) && s->options->format != FORMAT_FOLDED && !s->options->page;
    s->has_begun = true;
    control->start_time = clock_ns(CLOCK_BOOTTIME);
    control->tai_offset = clock_ns(CLOCK_TAI) - control->start_time;
    if (banner_is_buffered)
        print_banner(s);
    drive_all(s, PROVIDER_BEGIN);
    stats_start(s);
    bool goes_on = !control->exit_requested && !s->has_failed;
    __atomic_store_n(&control->is_on, goes_on, __ATOMIC_SEQ_CST);
    if (!banner_is_buffered) {
        struct strbuf begun = s->out->buf;
        s->out->buf = (struct strbuf){0};
        print_banner(s);
        strbuf_add(&s->out->buf, begun.data, begun.len);
        strbuf_free(&begun);
    }
    if (goes_on)
        flush_lines(s);
    return goes_on;
}

/* A probe that was running when the switch went off may still be writing its record. */
void session_stop(struct session *s) {
    __atomic_store_n(&control_of(s)->is_on, 0, __ATOMIC_SEQ_CST);
    stats_stop(s);
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + NS_PER_SEC;
    while (
        !s->has_failed && !s->out->failure &&
        (drain_events(s) || (!ring_is_empty(&s->events) && clock_ns(CLOCK_MONOTONIC) < deadline)))
        sched_yield();
    packets_close(s);
}

void session_end(struct session *s, bool did_trace) {
    drive_all(s, PROVIDER_END);
    report_losses(s);
    enum output_format format = s->options->format;
    if ((format == FORMAT_TEXT && !s->compile_options->exports) ||
        (format == FORMAT_JSON && s->style.plain_json))
        strbuf_puts(&s->out->buf, "\n\n");
    if (s->settings->print_maps_on_exit && !s->compile_options->exports)
        print_maps(s);
    if (output_flush(s->out))
        report_totals(s, did_trace);
    if (s->options->stats && output_flush(s->out))
        stats_report(s);
}

static int run_loaded(struct session *s) {
    enum run_mode mode = s->compile_options->mode;
    bool goes_on = session_begin(s), passed = true, did_trace = false;
    if (goes_on && s->options->child && !child_release(s->options->child, s->err)) {
        session_fail(s);
    } else if (goes_on && mode != MODE_TRACE) {
        passed = mode == MODE_TEST ? run_tests(s) : run_benchmarks(s);
    } else if (goes_on && s->object->programs.items[0].variant->provider == PROVIDER_ITER) {
        walk_iterator(s);
    } else if (goes_on && has_reason_to_wait(s)) {
        start_timers(s);
        trace(s);
        did_trace = true;
    }
    session_stop(s);
    if (!s->has_failed)
        session_end(s, did_trace);
    return s->has_failed || !passed ? STATUS_BAD_SCRIPT : (uint8_t)control_of(s)->exit_code;
}

int session_load(struct session *s, struct compilation *compilation, struct machine *machine) {
    s->compile_options = compilation->compiler.options;
    s->target = s->timer_fd = s->stats_fd = -1;
    raise_descriptor_limit();
    int status = compile_and_load(s, compilation, machine);
    if (s->options->page)
        script_page_add_warning(s->options->page, strbuf_text(&compilation->messages),
                                compilation->messages.len);
    flush_messages(compilation);
    if (status)
        return status;
    s->style = style_for(s->settings, s->options->format);
    s->fault_codes = xcalloc(s->object->actions.len, sizeof(*s->fault_codes));
    if (s->options->dry_run)
        return 0;
    start_naming(s);
    packets_open(s);
    return s->has_failed || !watch_sources(s) ? STATUS_CANNOT_TRACE : 0;
}

void session_free(struct session *s) {
    packets_close(s);
    tracker_stop(s->tracker);
    ring_close(&s->events);
    ring_close(&s->own_records);
    unload(s);
    processes_free(s->decoder.processes);
    decoder_free(&s->decoder);
    forget_iterations(s);
    strbuf_free(&s->text);
    vec_free(&s->timers);
    free(s->fault_codes);
    free(s->costs);
    close_if_open(s->timer_fd);
    close_if_open(s->target);
}

int run_script(struct compilation *compilation, struct machine *machine,
               const struct run_options *options, struct output *out, struct error *err) {
    struct session s = {options, .out = out, .err = err, .loop = loop_open(err)};
    if (!s.loop)
        return STATUS_CANNOT_TRACE;
    int status = session_load(&s, compilation, machine);
    if (status == 0 && options->dry_run)
        print_banner(&s);
    else if (status == 0)
        status = run_loaded(&s);
    session_free(&s);
    loop_close(s.loop);
    return status;
}
