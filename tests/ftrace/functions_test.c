#include "ftrace/kernel.h"

#include <signal.h>
#include <unistd.h>

GUEST_TEST(funcgraph_shows_the_calls_of_one_process) {
    struct job target = START("bash", "-c", "kill -STOP $$; exec workloads/getppid 3");
    while (!strstr(load_file(xasprintf("/proc/%d/stat", target.pid)), ") T "))
        usleep(5000);
    const char *before = tracing_state(), *pid = xasprintf("%d", target.pid);
    struct job graph = START(trowel_called("funcgraph"), "-m2", "-Htp", pid, GETPPID);
    job_await(&graph, xasprintf("Tracing \"" GETPPID "\" for PID %s... Ctrl-C to end.\n", pid));
    RUN("workloads/getppid", "10");
    job_finish(&target, SIGCONT);
    struct result r = job_finish(&graph, SIGINT);
    expect_status(&r, 0);
    expect_match(r.out, "^# +TIME +CPU +DURATION +FUNCTION CALLS$");
    expect_int(count_matches(r.out, "^ +[0-9.]+ \\|   [01]\\) {15}\\|  .*_sys_getppid\\(\\) \\{$"),
               3);
    expect_int(count_matches(r.out, "\\|    __task_pid_nr_ns\\(\\)"), 3);
    expect_int(count_matches(r.out, "\\) [ +!#*@$] [0-9.]+ us +\\|  \\}"), 3);
    expect_int(count_matches(r.out, "\\| {6}[a-z_]"), 0);
    expect(ends_with(r.out, "\nEnding tracing...\n"));
    expect_state(before);
}

GUEST_TEST(functrace_names_each_caller) {
    struct result r =
        CLEANLY("trowel", "functrace", "__task_pid_nr_n?", "--", "workloads/getppid", "12");
    expect_int(count_matches(r.out, "^ +getppid-[0-9]+ +\\[00[01]\\] .{5} +[0-9.]+: "
                                    "__task_pid_nr_ns <-.*_sys_getppid$"),
               12);
}

GUEST_TEST(funcslower_keeps_only_slow_calls) {
    struct result r = CLEANLY("trowel", "funcslower", "-P", "do_nanosleep", "900000", "--", "sh",
                              "-c", "sleep 0.001; sleep 1");
    expect_int(count_matches(r.out, "do_nanosleep \\*/"), 1);
    expect_match(r.out,
                 "^ [01]\\) +sleep-[0-9]+ +\\| \\$ [0-9]{7} us +\\|  \\} /\\* do_nanosleep \\*/$");
}

GUEST_TEST(funccount_counts_a_command_and_its_children) {
    struct job other = START("workloads/getppid", "1000000000");
    struct result r = CLEANLY("trowel", "funccount", "*_sys_getp*id", "--", "sh", "-c",
                              "workloads/getppid 1000; workloads/getppid 233");
    job_finish(&other, SIGKILL);
    /* The shell asks for its parent once. The most frequent comes last. */
    expect_match(r.out, "^FUNC {30}COUNT$");
    expect_match(r.out, "_sys_getppid +1234\n\nEnding tracing");
}

GUEST_TEST(funccount_prints_the_top_at_intervals) {
    struct job counter = START(trowel_called("funccount"), "-i", "0.2", "-t", "1", GETPPID);
    job_await(&counter, "Top 1 only... Ctrl-C to end.");
    RUN("workloads/getppid", "70");
    job_await(&counter, "_sys_getppid  ");
    RUN("workloads/getppid", "7");
    save_file("tables", job_finish(&counter, SIGINT).out);
    expect(count_matches(load_file("tables"), "^FUNC") >= 2);
    expect_text(RUN("awk", "/^__/ { n += $2 } END { print n }", "tables").out, "77\n");
}
