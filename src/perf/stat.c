#include "perf/stat.h"

#include "perf/counters.h"
#include "perf/event_probes.h"
#include "perf/stat_print.h"
#include "sym/procfs.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/output.h"

#include <stdio.h>

enum { INTERVALS_PER_HEADING = 25 };

struct reading {
    uint64_t value, enabled, running;
};

struct stat_session {
    const struct stat_options *options;
    struct event_list *events;
    struct output out;
    struct stat_results results;

    /* Of the present run. */
    struct run run;
    counter_vec counters;
    struct reading *previous; /* for each counter */
    uint64_t started, last_read;
    bool is_counting;
    int64_t intervals;
};

static bool add_usual_events(struct event_list *events, const struct stat_options *options,
                             bool is_system_wide, struct error *err) {
    static const char details[][104] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-"
        "misses",
        "L1-dcache-prefetches,L1-dcache-prefetch-misses"};
    bool ok = events->specs.len ||
              (events_parse(events, is_system_wide ? "cpu-clock" : "task-clock", err) &&
               events_parse(events,
                            "context-switches,cpu-migrations,page-faults,cycles,"
                            "instructions,branches,branch-misses",
                            err));
    for (int i = 0; i < MIN(options->detail, (int)ARRAY_LEN(details)); i++)
        ok = ok && events_parse(events, details[i], err);
    return ok;
}

static size_t slot_of(const struct stat_session *s, const struct counter *counter) {
    return s->options->rows == STAT_PER_CPU      ? (size_t)counter->cpu
           : s->options->rows == STAT_PER_THREAD ? counter->thread
                                                 : 0;
}

static void label_row(const struct stat_session *s, const struct counter *counter,
                      struct stat_row *row) {
    struct strbuf name = {0};
    pid_t tid = s->run.threads.items[counter->thread].tid;
    if (s->options->rows == STAT_PER_CPU)
        snprintf(row->label, sizeof(row->label), "CPU%d", counter->cpu);
    else if (s->options->rows == STAT_PER_THREAD)
        snprintf(row->label, sizeof(row->label), "%.20s-%d",
                 proc_read_name(tid, &name) ? name.data : "", tid);
    strbuf_free(&name);
}

static int compare_counters(const void *left, const void *right) {
    const struct counter *a = left, *b = right;
    return a->event != b->event     ? COMPARE(a->event, b->event)
           : a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                    : COMPARE(a->cpu, b->cpu);
}

/* The parts of a probe count as one event. */
static void join_parts(struct stat_session *s) {
    bool any = false;
    vec_each (counter, &s->counters)
        for (; s->events->specs.items[counter->event].is_part; any = true)
            counter->event--;
    if (any)
        vec_sort(&s->counters, compare_counters);
}

/* Counters come in the order of their events, and those of one row side by side. */
static void make_rows(struct stat_session *s) {
    size_t at = 0;
    for (size_t event = 0; event < s->events->specs.len; event++) {
        struct stat_row row = {&s->events->specs.items[event]};
        size_t first = s->results.rows.len;
        for (; at < s->counters.len && s->counters.items[at].event == event; at++) {
            const struct counter *counter = &s->counters.items[at];
            if (s->results.rows.len > first && row.slot == slot_of(s, counter))
                continue;
            row.slot = slot_of(s, counter);
            label_row(s, counter, &row);
            vec_push(&s->results.rows, row);
        }
        if (s->results.rows.len == first && !row.spec->is_part)
            vec_push(&s->results.rows, row);
    }
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static struct reading read_tool(const struct stat_session *s, enum tool_event tool,
                                uint64_t elapsed) {
    const struct rusage *usage = &s->run.child.usage;
    if (tool == TOOL_DURATION)
        return (struct reading){elapsed, elapsed, elapsed};
    if (!s->run.child.reaped)
        return (struct reading){0};
    double seconds = seconds_of(tool == TOOL_USER_TIME ? usage->ru_utime : usage->ru_stime);
    return (struct reading){(uint64_t)(seconds * NS_PER_SEC), elapsed, elapsed};
}

/* Adds what a counter has counted since it was last read. One that had to share the hardware is
 * scaled up to the whole time. */
static void read_counter(struct stat_session *s, size_t at, struct reading *sum) {
    struct reading now, *before = &s->previous[at];
    if (read(s->counters.items[at].fd, &now, sizeof(now)) != sizeof(now))
        return;
    struct reading step = {now.value - before->value, now.enabled - before->enabled,
                           now.running - before->running};
    *before = now;
    if (step.running && step.running < step.enabled)
        step.value = (uint64_t)((double)step.value * (double)step.enabled / (double)step.running);
    *sum = (struct reading){sum->value + step.value, sum->enabled + step.enabled,
                            sum->running + step.running};
}

static void read_all_rows(struct stat_session *s) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC), elapsed = now - s->last_read;
    s->last_read = now;
    average_add(&s->results.elapsed, (double)elapsed / NS_PER_SEC);
    size_t at = 0;
    vec_each (row, &s->results.rows) {
        struct reading sum = {0};
        if (row->spec->attr.type == TOOL_EVENT_TYPE)
            sum = read_tool(s, row->spec->attr.config, elapsed);
        for (; at < s->counters.len &&
               &s->events->specs.items[s->counters.items[at].event] == row->spec &&
               slot_of(s, &s->counters.items[at]) == row->slot;
             at++)
            read_counter(s, at, &sum);
        average_add(&row->value, (double)sum.value);
        average_add(&row->enabled, (double)sum.enabled);
        average_add(&row->running, (double)sum.running);
    }
}

static void print_interval(void *context) {
    struct stat_session *s = context;
    s->results.elapsed = (struct average){0};
    vec_each (row, &s->results.rows)
        row->value = row->enabled = row->running = (struct average){0};
    read_all_rows(s);
    if (s->intervals++ % INTERVALS_PER_HEADING == 0)
        stat_print_columns(&s->out.buf, s->options);
    stat_print_rows(&s->out.buf, s->options, &s->results, s->last_read - s->started);
    if (!output_flush(&s->out) || s->intervals == s->options->interval_count)
        loop_stop(s->run.loop);
}

static void start_counting(void *context) {
    struct stat_session *s = context;
    if (!s->is_counting) {
        counters_switch(&s->counters, true);
        s->last_read = clock_ns(CLOCK_MONOTONIC);
    }
    s->is_counting = true;
}

static bool measure(struct stat_session *s, struct error *err) {
    const struct stat_options *options = s->options;
    struct loop *loop = s->run.loop;
    s->is_counting = s->run.starts_on_exec && !options->delay_ns;
    vec_each (spec, &s->events->specs)
        spec->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (!counters_open(&s->counters, s->events, &s->run, false, s->is_counting, err) ||
        (options->interval_ns && !loop_every(loop, options->interval_ns, print_interval, s, err)) ||
        (options->delay_ns && !loop_every(loop, options->delay_ns, start_counting, s, err)))
        return false;
    join_parts(s);
    if (!s->results.rows.len)
        make_rows(s);
    s->previous = xcalloc(s->counters.len + 1, sizeof(*s->previous));
    s->started = s->last_read = clock_ns(CLOCK_MONOTONIC);
    if (!options->delay_ns)
        start_counting(s);
    if (!run_start(&s->run, err))
        return false;
    loop_run(loop);
    counters_switch(&s->counters, false);
    if (s->run.starts_on_exec && child_reap(&s->run.child, false)) {
        average_add(&s->results.user, seconds_of(s->run.child.usage.ru_utime));
        average_add(&s->results.system, seconds_of(s->run.child.usage.ru_stime));
    }
    if (!options->interval_ns)
        read_all_rows(s);
    else if (s->intervals != options->interval_count || !s->intervals)
        print_interval(s);
    return true;
}

static bool check_rows(const struct stat_session *s, struct error *err) {
    if (s->options->rows == STAT_PER_CPU && !s->run.is_system_wide)
        return fail(err, 0, "add -a or -C", "-A gives a row for each CPU of the whole system");
    if (s->options->rows == STAT_PER_THREAD && (s->run.is_system_wide || s->run.starts_on_exec))
        return fail(err, 0, "add -p or -t", "--per-thread gives a row for each running thread");
    return true;
}

static bool open_output(struct stat_session *s, struct error *err) {
    const struct stat_options *options = s->options;
    if (!options->path || streq(options->path, "-"))
        return true;
    if (!output_open(&s->out, options->path, options->append ? OUTPUT_APPEND : OUTPUT_REPLACE, 0666,
                     err))
        return false;
    time_t now = time(NULL);
    char text[32];
    if (!options->json)
        strbuf_printf(&s->out.buf, "# started on %s\n", ctime_r(&now, text));
    return true;
}

static void close_run(struct stat_session *s) {
    counters_close(&s->counters, s->events);
    run_close(&s->run);
    free(s->previous);
    s->previous = NULL;
}

int stat_run(const struct target *target, struct event_list *events,
             const struct stat_options *options, struct error *err) {
    struct stat_session s = {options, events, output_stderr()};
    if (!add_usual_events(events, options, target_is_system_wide(target), err) ||
        !events_place_probes(events, target, false, err) || !open_output(&s, err))
        return 1;
    if (options->cgroups)
        events_set_cgroups(events, options->cgroups);
    int status = 0;
    bool ok = true, stopped = false;
    for (int i = 0; ok && !stopped && i < options->repeats; i++) {
        if (i)
            close_run(&s);
        ok = run_prepare(&s.run, target, err) && check_rows(&s, err) && measure(&s, err);
        status = ok ? run_status(&s.run) : 1;
        stopped = ok && loop_stop_signal(s.run.loop);
    }
    /* The counts come first, as many probes take long to close. */
    if (ok && !options->interval_ns)
        stat_print_summary(&s.out.buf, options, &s.results, target);
    ok = output_close(&s.out, err);
    close_run(&s);
    vec_free(&s.results.rows);
    return ok ? status : 1;
}
