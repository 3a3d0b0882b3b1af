#include "perf/report.h"

#include "base/escape.h"
#include "out/terminal/table_view.h"
#include "perf/browser.h"
#include "perf/sampler.h"
#include "sys/clock.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    PERIOD_SCALE = 1024, /* so that a period of 1 can fade too */
    EIGHTHS_KEPT = 7,
    TEXT_ROWS = 20,
};
#define FIRST_REFRESH_NS (250 * NS_PER_MS)

struct top {
    const struct top_options *options;
    struct sampler sampler;
    struct stack_table *table;
    struct hotspot_query query;
    struct output out;

    /* What is on show, which holds still while samples come in. */
    counted_stack_vec shown;
    uint64_t shown_at;
    double rate, kernel_percent, exact_percent;
    uint64_t new_samples, new_kernel_samples, new_exact_samples;
};

static void take_sample(void *context, const struct sample *sample) {
    struct top *top = context;
    struct sample scaled = *sample;
    scaled.period *= PERIOD_SCALE;
    stack_table_add(top->table, &scaled, NULL);
    top->new_samples++;
    top->new_kernel_samples += sample->in_kernel;
    top->new_exact_samples += sample->is_exact;
}

static void take_snapshot(struct top *top) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    sampler_drain(&top->sampler);
    stack_table_sweep(top->table);
    top->shown.len = 0;
    vec_each (counted, stack_table_stacks(top->table))
        vec_push(&top->shown, *counted);
    stack_table_fade(top->table, top->options->forgets ? 0 : EIGHTHS_KEPT);
    top->rate = (double)top->new_samples * NS_PER_SEC / (double)MAX(now - top->shown_at, 1);
    top->kernel_percent = percent_of(top->new_kernel_samples, top->new_samples);
    top->exact_percent = percent_of(top->new_exact_samples, top->new_samples);
    top->new_samples = top->new_kernel_samples = top->new_exact_samples = 0;
    top->shown_at = now;
}

/* A key fills the view too, and must not make the weights fade. */
static const counted_stack_vec *current_stacks(void *context, struct strbuf *title) {
    struct top *top = context;
    uint64_t wait = top->shown.len ? top->options->refresh_ns / 8 * 7 : 0;
    if (clock_ns(CLOCK_MONOTONIC) - top->shown_at >= wait)
        take_snapshot(top);
    strbuf_printf(title, "; %.0f samples/s, %.1f%% in the kernel, %lu lost; ", top->rate,
                  top->kernel_percent, top->sampler.totals.lost);
    target_describe(top->sampler.run.target, title);
    return &top->shown;
}

static void print_heading(struct top *top, const struct recorded_event *event) {
    const struct target *target = top->sampler.run.target;
    struct strbuf *out = &top->out.buf;
    uint64_t lost = top->sampler.totals.lost, all = lost + top->sampler.totals.samples;
    strbuf_printf(out, "\n   PerfTop:%8.0f irqs/sec  kernel:%4.1f%%  exact: %4.1f%% ", top->rate,
                  top->kernel_percent, top->exact_percent);
    /* perf drops the samples that it reads too late to show; here every one that is read counts. */
    strbuf_printf(out, "lost: %lu/%lu drop: 0/%lu [%llu%s %s],  (", lost, all, all,
                  event->attr.sample_period, event->attr.freq ? "Hz" : "", event->name);
    if (target->pids.len || target->tids.len) {
        const int_vec *ids = target->pids.len ? &target->pids : &target->tids;
        strbuf_puts(out, target->pids.len ? "target_pid: " : "target_tid: ");
        vec_each (id, ids)
            strbuf_printf(out, id == ids->items ? "%d" : ",%d", *id);
    } else {
        struct strbuf what = {0};
        target_describe(target, &what);
        escape_controls(out, what.data, what.len);
        strbuf_free(&what);
    }
    strbuf_puts(out, ")\n");
    strbuf_repeat(out, '-', 79);
    strbuf_puts(out, "\n\n");
}

static void print_screen(void *context) {
    struct top *top = context;
    struct table_style style = top->options->report.style;
    struct winsize window;
    bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    if (!style.max_rows)
        style.max_rows = is_terminal && window.ws_row > 6 ? window.ws_row - 5 : TEXT_ROWS;
    take_snapshot(top);
    strbuf_puts(&top->out.buf, is_terminal ? "\033[H\033[2J" : "");
    for (struct hotspot_query query = top->query; query.event < top->sampler.recorded.len;
         query.event++) {
        struct hotspots hotspots;
        hotspots_find(&hotspots, &top->shown, &query);
        print_heading(top, &top->sampler.recorded.items[query.event]);
        hotspots_print(&hotspots, &query, &style, &top->out);
        hotspots_free(&hotspots);
    }
    if (!output_flush(&top->out))
        loop_stop(top->sampler.run.loop);
}

static void read_key(void *context) {
    struct loop *loop = context;
    char key;
    if (read(STDIN_FILENO, &key, 1) != 1)
        loop_unwatch(loop, STDIN_FILENO);
    else if (key == 'q' || key == 'Q')
        loop_stop(loop);
}

static bool show_as_text(struct top *top, struct error *err) {
    struct loop *loop = top->sampler.run.loop;
    if (!loop_every(loop, top->options->refresh_ns, print_screen, top, err))
        return false;
    struct termios before;
    bool is_terminal =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &before) == 0;
    if (is_terminal) {
        struct termios keys = before;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    if (is_terminal || !isatty(STDIN_FILENO)) /* a file cannot be watched, and holds no keys */
        loop_watch(loop, STDIN_FILENO, read_key, loop, &(struct error){0});
    loop_run(loop);
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    sampler_end(&top->sampler);
    if (top->new_samples && !top->out.failure)
        print_screen(top);
    return true;
}

int top_run(const struct target *target, struct event_list *events, const struct sampling *sampling,
            const struct top_options *options, struct error *err) {
    const struct report_options *report = &options->report;
    bool is_interactive = !report->as_text && table_view_possible();
    struct top top = {options, .out = output_stdout(), .shown_at = clock_ns(CLOCK_MONOTONIC)};
    top.query = report_query(report, is_interactive ? "comm,dso,symbol" : "dso,symbol",
                             sampling->stacks != STACKS_NONE);
    elf_allow_downloads(false);
    bool ok = sampler_open(&top.sampler, target, events, sampling,
                           (struct sample_sink){take_sample, .context = &top}, err);
    top.table = stack_table_new(top.sampler.machine,
                                report_stack_options(report, &top.query, is_interactive));
    ok = ok && sampler_begin(&top.sampler, err) && run_start(&top.sampler.run, err);
    if (ok && is_interactive) {
        for (uint64_t start = clock_ns(CLOCK_MONOTONIC);
             clock_ns(CLOCK_MONOTONIC) - start < FIRST_REFRESH_NS &&
             loop_step(top.sampler.run.loop, -1);)
            continue;
        struct annotator annotator = {top.sampler.machine};
        struct browser_source source = {&top.sampler.recorded,
                                        top.query,
                                        report->style.least_percent,
                                        report->style.max_rows,
                                        .refresh_ns = options->refresh_ns,
                                        current_stacks,
                                        &top,
                                        &annotator};
        ok = browser_run(&source, top.sampler.run.loop, err);
        source_files_free(&annotator.sources);
        sampler_end(&top.sampler);
    } else if (ok) {
        ok = show_as_text(&top, err);
    }
    if (ok)
        sample_totals_warn(&top.sampler.totals);
    vec_free(&top.shown);
    stack_table_free(top.table);
    sampler_close(&top.sampler);
    return !(output_close(&top.out, err) && ok);
}
