#include "out/tmux.h"
#include "perf/folded.h"

#include <signal.h>

/* Exactly 30 calls from one function and 10 from another. */
static void record_calls(void) {
    struct result r =
        TROWEL("record", "-g", "-e", "syscalls:sys_enter_getppid", "workloads/callers");
    expect_int(samples_written(&r), 40);
}

TEST(report_has_the_layout_of_perfs) {
    record_calls();
    struct result r = TROWEL("report", "--stdio", "-S", "main");
    expect_contains(r.out, "# Samples: 40  of event 'syscalls:sys_enter_getppid'\n"
                           "# Event count (approx.): 40\n"
                           "#\n"
                           "# Children      Self  Command  Shared Object  Symbol\n"
                           "# ........  ........  .......  .............  ........\n"
                           "#\n"
                           "   100.00%     0.00%  callers  callers        [.] main\n"
                           "            |\n"
                           "            ---main\n"
                           "               |\n"
                           "               |--75.00%--often\n"
                           "               |          getppid\n");
    expect_contains(r.out, "                --25.00%--seldom\n");
    r = TROWEL("report", "-q", "-t", ",", "-g", "none", "-s", "sym", "-d", "callers",
               "--percent-limit", "50");
    expect_text(r.out,
                " 100.00%,0.00%,[.] _start\n 100.00%,0.00%,[.] main\n 75.00%,0.00%,[.] often\n\n");
    r = TROWEL("report", "--no-children", "-n", "-s", "comm,pid", "-g", "folded,callee,count");
    expect_match(
        r.out,
        "^ +100.00% +40  callers +[0-9]+:callers\n30 .*getppid;often;main;.*\n10 .*;seldom;main;");
    expect_match(TROWEL("report", "--no-children", "-g", "folded,caller").out,
                 "^25.00% _start;.*;main;seldom;getppid");
    expect_lacks(TROWEL("report", "-c", "other").out, "main");
    expect_contains(TROWEL("report", "-s", "nonsense").err, "cannot sort by 'nonsense'");
}

static int calls_within(const char *times) {
    return count_matches(TROWEL("script", "-G", "--time", times).out, "getppid");
}

TEST(readers_take_several_ranges_of_time_and_shares_of_it) {
    record_calls();
    const char *ends = "trowel script -F time --ns | tr -d ': ' | sed -n '3s/^/,/p; 39s/$/,/p'";
    expect_int(calls_within(shell("%s | tr '\\n' ' '", ends).out), 5);
    expect_int(calls_within("0%-100%"), 40);
    expect_int(calls_within("25%/1,25%/2,50%-100%"), 40);
    expect_int(calls_within("50%") + calls_within("50%/2"), 40);
    expect_int(calls_within("0%-0.001%,99.999%-100%"), 2);
    static const char *const bad[] = {"2,1", "1,2,3", "10%/11", "10%/0", "0%-101%", "9%-1%", "x"};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        expect_contains(TROWEL("report", "--time", bad[i]).err, "cannot understand the times");
    expect_contains(shell("trowel record -o - true | trowel script -i - --time 10%%").err,
                    "does not say when its samples begin and end");
}

TEST(readers_choose_samples_by_time_and_process) {
    record_calls();
    char *tenth = shell("trowel script -F time --ns | sed -n '10s/[: ]//gp' | tr -d '\\n'").out;
    expect_int(
        count_matches(TROWEL("script", "-G", "--time", xasprintf(",%s", tenth)).out, "getppid"),
        10);
    expect_contains(TROWEL("report", "--time", xasprintf("%s,", tenth)).out, "# Samples: 31 ");
    char *pid = capture(TROWEL("script", "-F", "pid").out, "([0-9]+)");
    expect_int(count_matches(TROWEL("script", "-G", "--pid", pid).out, "getppid"), 40);
    expect_empty(TROWEL("script", "--pid", "1").out);
    struct result r = TROWEL("report", "--header-only");
    expect_match(r.out, "^# cmdline : .*trowel record -g ");
    expect_lacks(r.out, "Samples");
    expect_int(shell("trowel script >/dev/full").status, 1);
}

TEST(a_threads_name_stays_text_in_every_view) {
    TROWEL("record", "-g", "-F", "999", BURN, "odd", "40");
    expect_contains(TROWEL("script").out, "<a>;\\n\\x1b[1m\\xff\"& ");
    expect_contains(TROWEL("report").out, "<a>;\\n\\x1b[1m\\xff\"& ");
    expect_contains(folded_of("perf.data"), "<a>:\\n\\x1b[1m\\xff\"&;_start;");
}

TEST(the_browser_searches_zooms_and_opens_calls) {
    record_calls();
    tmux_start(110, 30, "trowel report");
    tmux_await("40 samples of syscalls:sys_enter_getppid");
    tmux_keys("/ often Enter");
    expect_lacks(tmux_await("/often|often.*\n\n"), "seldom");
    tmux_keys("Enter Down Enter");
    tmux_await("called by\n +75.00% +30 .* main\n.* calls");
    tmux_keys("Escape");
    tmux_await("seldom");
    tmux_keys("/ seldom Enter d");
    expect_lacks(tmux_await("library callers"), "libc.so");
    tmux_keys("p");
    tmux_await("process callers \\([0-9]+\\), library callers");
    tmux_keys("d");
    tmux_await("libc.so.6");
    tmux_keys("c");
    tmux_await("Overhead.*\n +100.00% +40 ");
    tmux_keys("q");
    tmux_await("status 0");
}

TEST(top_shows_a_running_process) {
    struct job burn = START(BURN, "ready", "0", "split", "60000");
    job_await(&burn, "ready");
    tmux_start(110, 30, xasprintf("trowel top -g -d 0.2 -p %d", burn.pid));
    tmux_await("[67][0-9]\\.[0-9]+% +0.00% +burn +burn .* three");
    tmux_keys("/ split Enter Enter Down Down Enter");
    tmux_await("calls\n.* three\n.* one");
    tmux_keys("q");
    tmux_await("status 0");

    struct job top = START("trowel", "top", "--stdio", "-K", "-z", "-E", "1", "-d", "0.1", "-p",
                           xasprintf("%d", burn.pid));
    job_await(&top, "[.] leaf");
    struct result r = job_finish(&top, SIGINT);
    expect_status(&r, 0);
    expect_match(r.out, "kernel: ?[0-9.]+%  exact: +[0-9.]+% lost: [0-9/]+ drop: 0/[0-9]+ \\[");
    expect_match(r.out, xasprintf("PerfTop: +[0-9]+ irqs/sec .*\\(target_pid: %d\\)\n-+\n\n "
                                  "+[0-9.]+%%  burn +\\[\\.\\] leaf\n(\n|$)",
                                  burn.pid));
    r = shell("echo q | trowel top -p %d", burn.pid);
    expect_status(&r, 0);
    job_finish(&burn, SIGKILL);
}

TEST(long_work_shows_its_progress_on_a_terminal) {
    struct job first = START(BURN, "split", "60000"),
               second = START(BURN, "ready", "1", "split", "60000");
    job_await(&second, "ready");
    tmux_start(80, 10,
               xasprintf("trowel record -o - -p %d | trowel report -i - >text; trowel flame -p %d",
                         first.pid, second.pid));
    tmux_await("Reading: [0-9]+ samples");
    job_finish(&first, SIGKILL);
    kill(second.pid, SIGUSR2);
    tmux_await("Sampling: [1-9][0-9]* samples");
    job_finish(&second, SIGKILL);
    expect_lacks(tmux_await("wrote flame.html.*\nstatus 0"), "Sampling");
}
