#include "ftrace/kernel.h"

#define LATENCY(...) CLEANLY("trowel", "ftrace", "latency", __VA_ARGS__)

static void expect_worst_case(const char *out, const char *tracer) {
    expect(capture_number(out, xasprintf("^Worst %s latency: ([0-9]+) us$", tracer)) > 0);
    expect_match(out,
                 "^  task:  .+-[0-9]+.*\n  CPU:   [01]\n  began: [^?\n]+\n  ended: [^?\n]+\n\n");
}

static void expect_kernels_own_figure(const char *out, const char *tracer) {
    expect_worst_case(out, tracer);
    expect_line(out, xasprintf("# tracer: %s", tracer));
    expect_int(capture_number(out, "^Worst .* ([0-9]+) us$"),
               capture_number(out, "^# latency: ([0-9]+) us"));
}

TEST_IN("6.12-rt", ftrace_latency_of_wakeups) {
    const char *out = LATENCY("wakeup", "-O", "nofunction-trace", "-d", "1").out;
    expect_kernels_own_figure(out, "wakeup");
    out = LATENCY("wakeup_rt", "-O", "nofunction-trace", "--", "chrt", "-f", "99", "sleep", "0.1")
              .out;
    expect_kernels_own_figure(out, "wakeup_rt");
    expect_match(out, "^  task: .* policy:1 rt_prio:[1-9]");
    out = LATENCY("wakeup_dl", "-O", "nofunction-trace", "--", "chrt", "-d", "-T", "50000000", "-P",
                  "100000000", "0", "sleep", "0.1")
              .out;
    expect_kernels_own_figure(out, "wakeup_dl");
    expect_match(out, "^  task:  (sleep|chrt)-.* policy:6 ");
}

TEST_IN("6.12-rt", ftrace_latency_from_samples) {
    const char *out = LATENCY("timerlat", "-d", "0.5").out;
    expect_worst_case(out, "timerlat");
    expect(strstr(out, xasprintf("timer_latency:%ld", capture_number(out, ": ([0-9]+) us$"))));
    out = LATENCY("osnoise", "-d", "2.5").out;
    expect_worst_case(out, "osnoise");
    expect_int(capture_number(out, "max_sample:([0-9]+)"), capture_number(out, ": ([0-9]+) us$"));
    expect_worst_case(LATENCY("hwlat", "-d", "2.5").out, "hwlat");
}

TEST_IN("6.12-rt", ftrace_latency_trace_is_kept_shown_and_recorded) {
    const char *before = tracing_state();
    FTRACE("start", "-p", "wakeup", "-O", "nofunction-trace", "sleep", "0.1");
    FTRACE("stop");
    expect_match(FTRACE("show").out, "^# latency: [1-9][0-9]* us");
    expect_contains(FTRACE("latency", "wakeup_rt", "-d", "1").err,
                    "one such tracer at a time, but `trowel ftrace start` has wakeup on");
    FTRACE("reset");
    expect_state(before);

    CLEANLY("trowel", "ftrace", "record", "-p", "wakeup", "-O", "nofunction-trace", "sleep", "0.1");
    const char *text = FTRACE("report").out;
    expect_match(text, "^# latency: [1-9][0-9]* us");
    expect_text(RUN(peer_path("trace-cmd"), "report").out, text);
    expect_contains(RUN("trace-cmd", "report").out, "# tracer: wakeup");
}

TEST_IN("latency", ftrace_latency_of_disabled_interrupts_and_preemption) {
    static const char *const tracers[] = {"irqsoff", "preemptoff", "preemptirqsoff"};
    for (size_t i = 0; i < ARRAY_LEN(tracers); i++) {
        const char *out = LATENCY(tracers[i], "--", "ls", "/proc").out;
        expect_kernels_own_figure(out, tracers[i]);
        expect_text(capture(out, "^  began: (.*)$"), capture(out, "started at: +(.*)$"));
        expect_text(capture(out, "^  ended: (.*)$"), capture(out, "ended at: +(.*)$"));
    }
    save_file(TRACEFS "tracing_on", "0"); /* as other tools leave it */
    expect_worst_case(LATENCY("irqsoff", "-d", "0.3").out, "irqsoff");
    save_file(TRACEFS "tracing_on", "1");
}

TEST_IN("latency", ftrace_start_stop_and_show_work_with_irqsoff) {
    const char *before = tracing_state();
    struct result r = shell("ln -s $(command -v trowel) trace-cmd; PATH=.:$PATH; "
                            "trace-cmd start -p irqsoff; trace-cmd stop; trace-cmd show");
    expect_match(r.out, "^#  => started at: ");
    FTRACE("reset");
    expect_state(before);
}

TEST_IN("latency", ftrace_report_shows_return_values_as_trace_cmd_does) {
    CLEANLY("trowel", "ftrace", "record", "-g", "__task_pid_nr_ns", "-F", "workloads/getppid", "2");
    const char *text = FTRACE("report").out;
    expect_contains(text, "(ret=0x");
    expect_text(RUN(peer_path("trace-cmd"), "report").out, text);
}
