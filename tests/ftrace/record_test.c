#include "ftrace/kernel.h"

#include <signal.h>
#include <unistd.h>

#define RECORD(...) CLEANLY("trowel", "ftrace", "record", __VA_ARGS__)

static const char *report(void) {
    struct result r = FTRACE("report");
    expect_status(&r, 0);
    return r.out;
}

/* Counts in a pipe, as the harness's regular expressions are slow on long text. */
static int64_t shown_plus_lost(const char *path) {
    struct result r = shell("trowel ftrace report %s | grep -c sys_enter_getppid", path);
    expect_status(&r, 0);
    int64_t shown = capture_number(r.out, "([0-9]+)");
    expect(shown > 0);
    return shown + capture_number(r.err, "([0-9]+) events were lost");
}

GUEST_TEST(ftrace_records_exact_events_that_both_trace_cmd_releases_read) {
    RECORD("-e", "syscalls:sys_e*_getppid", "-v", "-e", "sys_exit_getppid", "-B", "exits", "-e",
           "sys_exit_getppid", "-f", "ret > 1", "-T", "-C", "mono", "-F", "workloads/getppid",
           "300");
    const char *text = report();
    expect_int(count_matches(text, "^ +getppid-[0-9]+ .* sys_enter_getppid:"), 300);
    expect_int(count_matches(text, "^exits: +getppid-[0-9]+ .* sys_exit_getppid: +0x"), 300);
    expect_int(count_matches(text, "kernel_stack:"), 300);
    expect_text(RUN(peer_path("trace-cmd"), "report").out, text);
    expect_text(RUN(peer_path("trace-cmd"), "report", "--ts-diff").out,
                FTRACE("report", "--ts-diff").out);
    expect_int(count_matches(RUN("trace-cmd", "report").out, "sys_e[a-z]+_getppid:"), 600);
}

GUEST_TEST(ftrace_records_the_nesting_of_a_graph) {
    RECORD("-p", "function_graph", "-g", GETPPID, "-l", GETPPID, "-l", "__task_pid_nr_ns", "-l",
           "__rcu_read_*", "-n", "__rcu_read_unlock", "--max-graph-depth", "2", "-F", "-c", "sh",
           "-c", "workloads/getppid 40; workloads/getppid 2");
    const char *text = report(); /* the shell asks for its parent once too */
    expect_int(count_matches(text, "\\|  __[a-z0-9]+_sys_getppid\\(\\) \\{$"), 43);
    expect_lacks(text, "__rcu_read_unlock");
    expect_lacks(text, "|      ");
    expect_text(RUN(peer_path("trace-cmd"), "report").out, text);
    const char *summary = FTRACE("report", "--summary").out;
    expect_match(summary, "^ +43 .*_sys_getppid$");
    expect_match(summary, "^ +43 .* __task_pid_nr_ns$");
    size_t locks = count_matches(text, "__rcu_read_lock\\(\\)"); /* an interrupt may add some */
    expect(locks >= 43);
    expect_match(summary, xasprintf("^ +%zu .* __rcu_read_lock$", locks));
}

GUEST_TEST(ftrace_records_functions_with_stacks_on_chosen_cpus) {
    RECORD("-p", "function", "-l", GETPPID, "--func-stack", "-M", "2", "taskset", "1",
           "workloads/getppid", "5");
    expect_text(report(), "cpus=2\n");
    RECORD("-p", "function", "-l", GETPPID, "--func-stack", "-M", "2", "taskset", "2",
           "workloads/getppid", "5");
    expect_int(count_matches(report(), "\\[001\\] .* function: +.*_sys_getppid$"), 5);
    expect_int(count_matches(report(), "^=> do_syscall_64 "), 5);
    expect_match(shell("trowel flame -i trace.dat -o out.folded && cat out.folded").out,
                 "^getppid;.*do_syscall_64.*_sys_getppid.* 5$");
    expect(access("trace.dat.old", F_OK) == 0);
}

TEST_IN("6.12", ftrace_reads_version_7_however_it_is_compressed) {
    RECORD("-e", "sched", "-e", "kmem:k*", "-e", "timer", "-B", "calls", "-e", "raw_syscalls", "ls",
           "/");
    const char *text = report();
    static const char *const compressions[] = {"none", "zlib", "zstd"};
    for (size_t i = 0; i < ARRAY_LEN(compressions); i++) {
        struct result r = RUN(peer_path("trace-cmd"), "convert", "--file-version", "7",
                              "--compression", compressions[i], "-i", "trace.dat", "-o", "7.dat");
        if (r.status && streq(compressions[i], "zlib")) /* a build may lack it */
            continue;
        expect_status(&r, 0);
        expect_text(FTRACE("report", "7.dat").out, text);
    }
    struct result cut = shell("truncate -s -9000 7.dat && trowel ftrace report 7.dat");
    expect_status(&cut, 2);
    expect_contains(cut.out, "sched_");
}

GUEST_TEST(ftrace_counts_what_a_full_buffer_loses) {
    struct job recorder = START("trowel", "ftrace", "record", "-b", "8", "-e", "sys_enter_getppid");
    job_await(&recorder, "Ctrl-C");
    kill(recorder.pid, SIGSTOP);
    RUN("workloads/getppid", "20000");
    kill(recorder.pid, SIGCONT);
    struct result r = job_finish(&recorder, SIGINT);
    expect_status(&r, 0);
    expect_contains(r.err, "events were lost because the kernel's buffer was full");
    expect_int(shown_plus_lost("trace.dat"), 20000);
    expect_match(report(), "^CPU:[01] \\[([0-9]+ )?EVENTS DROPPED\\]$");

    RECORD("-m", "16", "-e", "sys_enter_getppid", "-F", "workloads/getppid", "20000");
    expect_int(shown_plus_lost("trace.dat"), 20000);
    expect_status((struct result[]){shell("trowel ftrace report -t | awk 'NR > 1 { print $4 }' | "
                                          "sort -cn")},
                  0);
}

GUEST_TEST(ftrace_keeps_what_fits_on_a_full_disk) {
    RECORD("-e", "sys_enter_getppid", "true");
    expect_status((struct result[]){shell("mkdir small && mount -t tmpfs -o size=$(($(stat -c %%s "
                                          "trace.dat) + 1300000)) none small")},
                  0);
    const char *before = tracing_state();
    struct result r = FTRACE("record", "-o", "small/trace.dat", "-e", "sys_enter_getppid", "-F",
                             "workloads/getppid", "1000000000");
    expect_status(&r, 1);
    expect_contains(r.err, "cannot write to small/trace.dat: No space left on device");
    expect_match(r.err, "[0-9]+ events did not fit");
    expect_state(before);
    expect(shown_plus_lost("small/trace.dat") > 10000);
    expect_text(shell("ls -A small; umount small").out, "trace.dat\n");
}

GUEST_TEST(ftrace_recording_survives_kill_9) {
    const char *before = tracing_state();
    struct job recorder = START("trowel", "ftrace", "record", "-p", "function_graph", "-l", GETPPID,
                                "-g", GETPPID, "--max-graph-depth", "3", "-O", "nosleep-time", "-e",
                                "sys_enter_getppid", "-R", "stacktrace:1", "-f", "common_pid > 1");
    job_await(&recorder, "Ctrl-C");
    RUN("workloads/getppid", "1000");
    job_finish(&recorder, SIGKILL);
    await_state(before);
    expect_int(count_matches(report(), "sys_enter_getppid:"), 1000);
    expect_match(FTRACE("report", "--summary").out, "^ +1000 .*_sys_getppid$");
}

GUEST_TEST(ftrace_next_run_cleans_up_after_a_dead_guardian) {
    const char *before = tracing_state();
    struct job recorder = START("trowel", "ftrace", "record", "-e", "sys_enter_getppid");
    job_await(&recorder, "Ctrl-C");
    pid_t guardian =
        (pid_t)capture_number(RUN("pgrep", "-P", xasprintf("%d", recorder.pid)).out, "([0-9]+)");
    kill(guardian, SIGKILL);
    job_finish(&recorder, SIGKILL);
    expect(!streq(tracing_state(), before));
    struct result r = FTRACE("stat");
    expect_lacks(r.out, "trowel-");
    expect_contains(r.err,
                    xasprintf("`trowel ftrace record` (pid %d) did not clean up", recorder.pid));
    expect_state(before);
    expect_text(report(), "cpus=2\n");
}

GUEST_TEST(a_damaged_journal_is_named_and_left) {
    static const char *const texts[] = {"trowel journal 1\\nown\\0er\\n", "Xrowel journal 1\\n",
                                        "junk"};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        struct result r = shell("mkdir -pm 700 /run/trowel; printf '%s' >/run/trowel/1-0.journal; "
                                "trowel ftrace stat; rm /run/trowel/1-0.journal",
                                texts[i]);
        expect_status(&r, 0);
        expect_contains(r.err, "/run/trowel/1-0.journal is damaged");
    }
}

/* Before Linux 6.11 the second run is refused anyway, for want of the top instance. */
TEST_IN("6.12", ftrace_leaves_a_shared_option_to_the_run_that_has_it) {
    const char *before = tracing_state();
    struct job first = START("trowel", "ftrace", "record", "-p", "function_graph", "-l", GETPPID,
                             "-O", "funcgraph-tail");
    job_await(&first, "Ctrl-C");
    struct result r = FTRACE("record", "-o", "second.dat", "-p", "function_graph", "-l", GETPPID,
                             "-O", "nofuncgraph-tail", "true");
    job_finish(&first, SIGINT);
    expect_status(&r, 1);
    expect_contains(r.err, "the kernel has one funcgraph-tail for all tracers");
    expect_state(before);
}

GUEST_TEST(ftrace_mistakes_change_nothing_and_name_the_fix) {
    static const char *const cases[][2] = {
        {"record -e sched:sched_swich true", "did you mean 'sched_switch'?"},
        {"record -e schd true", "did you mean 'sched'?"},
        {"record -p function_graph -g vfs_raed true", "did you mean 'vfs_read'?"},
        {"record -p function -l '!vfs_read' true", "leaves no function"},
        {"record -p funktion true", "did you mean 'function'?"},
        {"latency irqsoff -d 1", "built without CONFIG_IRQSOFF_TRACER"},
        {"stream --top -e sys_enter_getppid -f 'nr == 1' true", "its fields are: common_type"},
        {"record -e sched_switch -P 99999998,99999999",
         "no process 99999998\ntrowel: there is no process 99999999"},
        {"record -e sys_enter_getppid no-such-program", "cannot run no-such-program"},
    };
    const char *before = tracing_state();
    save_file("trace.dat", "an earlier recording");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct result r = shell("trowel ftrace %s", cases[i][0]);
        expect_status(&r, 1);
        expect_contains(r.err, cases[i][1]);
        expect_state(before);
    }
    expect_text(load_file("trace.dat"), "an earlier recording");
    expect_contains(RUN(AS_NOBODY, "trowel", "ftrace", "list", "-t").err, "needs root");
}

GUEST_TEST(ftrace_reports_ftrace_enabled_and_leaves_it) {
    save_file("/proc/sys/kernel/ftrace_enabled", "0");
    struct result r = TROWEL("functrace", "vfs_read");
    const char *after = load_file("/proc/sys/kernel/ftrace_enabled");
    save_file("/proc/sys/kernel/ftrace_enabled", "1");
    expect_contains(r.err, "sysctl kernel.ftrace_enabled=1");
    expect_text(after, "0\n");
}

GUEST_TEST(ftrace_stream_ends_cleanly_at_a_closed_pipe_and_without_a_mount) {
    const char *before = tracing_state();
    struct result r =
        shell("unshare -m bash -o pipefail -c 'umount " TRACEFS " && trowel ftrace "
              "stream -e sys_enter_getppid -F workloads/getppid 1000000000 | head -2'");
    expect_status(&r, 128 + SIGPIPE);
    expect_int(count_matches(r.out, "^ +getppid-[0-9]+ .* sys_enter_getppid:"), 2);
    expect_empty(r.err);
    expect_state(before);
}

GUEST_TEST(ftrace_runs_do_not_disturb_each_other) {
    const char *before = tracing_state();
    struct job events = START("trowel", "ftrace", "stream", "-e", "sys_enter_getppid");
    struct job graph = START("trowel", "ftrace", "stream", "-g", GETPPID, "-l", GETPPID);
    job_await(&events, "Ctrl-C");
    job_await(&graph, "Ctrl-C");
    struct result second = TROWEL("funcslower", "vfs_read", "100");
    expect_status(&second, 1);
    expect_contains(second.err, xasprintf("`trowel ftrace stream` (pid %d)", graph.pid));
    FTRACE("reset", "-a", "-t");
    RUN("workloads/getppid", "25");
    job_await(&events, "sys_enter_getppid"); /* it does not wait for the end to flush */
    expect_int(count_matches(job_finish(&events, SIGINT).out, "sys_enter_getppid:"), 25);
    expect_int(count_matches(job_finish(&graph, SIGTERM).out, "_sys_getppid\\(\\)"), 25);
    expect_state(before);
}

GUEST_TEST(ftrace_start_lasts_until_reset) {
    const char *before = tracing_state();
    expect_status(
        (struct result[]){FTRACE("start", "-p", "function", "-l", GETPPID, "-e",
                                 "sys_enter_getppid", "-f", "common_pid > 1", "-C", "boot")},
        0);
    RUN("workloads/getppid", "3");
    FTRACE("stop");
    RUN("workloads/getppid", "50");
    const char *status = FTRACE("stat").out;
    expect_line(status, "Tracer: function");
    expect_line(status, "Filter of syscalls:sys_enter_getppid: common_pid > 1");
    expect_line(status, "Tracing is disabled");
    expect_int(count_matches(FTRACE("show").out, "_sys_getppid <-"), 3);
    expect_contains(FTRACE("extract", "-o", "no/such/folder").err, "No such file");
    FTRACE("extract");
    expect_int(count_matches(report(), "sys_enter_getppid:"), 3);
    FTRACE("restart");
    RUN("workloads/getppid", "4");
    FTRACE("extract", "-o", "no/such/folder");
    FTRACE("extract");
    expect_int(count_matches(report(), "sys_enter_getppid:"), 4);
    RUN("workloads/getppid", "1");
    FTRACE("clear");
    expect_lacks(FTRACE("show").out, "getppid");
    FTRACE("reset");
    expect_state(before);

    FTRACE("start", "-B", "demo", "-e", "sys_enter_getppid");
    RUN("workloads/getppid", "2");
    save_file(TRACEFS "instances/demo/snapshot", "1");
    RUN("workloads/getppid", "5");
    expect_text(FTRACE("list", "-B").out, "demo\n");
    expect_int(count_matches(FTRACE("show", "-B", "demo").out, "sys_getppid"), 5);
    expect_int(count_matches(FTRACE("show", "-B", "demo", "-s").out, "sys_getppid"), 2);
    FTRACE("extract", "-B", "demo", "-s");
    expect_int(count_matches(report(), "^demo: .* sys_enter_getppid:"), 2);
    FTRACE("reset", "-B", "demo");
    expect_state(before);
    const char *mark = "echo hello >" TRACEFS "trace_marker";
    RECORD("--top", "-e", "sys_enter_getppid", "-R", "snapshot if common_pid == 1", "sh", "-c",
           mark);
    expect_match(report(), " print: +tracing_mark_write: hello$");
}

GUEST_TEST(ftrace_spares_tracing_set_up_by_hand_until_reset) {
    const char *before = tracing_state();
    shell("cd " TRACEFS "; echo vfs_read >set_ftrace_filter; echo $$ >set_ftrace_pid; "
          "echo stacktrace >events/syscalls/sys_enter_getppid/trigger; echo function "
          ">current_tracer");
    struct result r = FTRACE("start", "-e", "sched");
    expect_contains(r.err, "something other than trowel has function on in the top instance");
    r = CLEANLY("trowel", "functrace", GETPPID, "--", "workloads/getppid", "2");
    expect_int(count_matches(r.out, "_sys_getppid <-"), 2);
    FTRACE("reset");
    expect_state(before);
}

GUEST_TEST(ftrace_puts_back_a_long_filter) {
    const char *filter = TRACEFS "instances/long/events/syscalls/sys_enter_getppid/filter";
    MUST("mkdir " TRACEFS "instances/long && "
         "echo \"$(printf 'common_pid != %%d && ' $(seq 100 250))common_pid != 1\" >text && "
         "cat text >%s",
         filter);
    struct result r =
        FTRACE("record", "-B", "long", "-e", "sys_enter_getppid", "-f", "common_pid > 0", "true");
    const char *after = shell("cat %s", filter).out;
    expect(rmdir(TRACEFS "instances/long") == 0);
    expect_status(&r, 0);
    expect_text(after, load_file("text"));
}

GUEST_TEST(ftrace_heeds_the_buffers_and_the_clock_of_an_instance) {
    const char *sizes = "cat " TRACEFS "instances/odd/per_cpu/cpu*/buffer_size_kb";
    shell("mkdir " TRACEFS "instances/odd && cd " TRACEFS "instances/odd && "
          "if [ -e buffer_subbuf_size_kb ]; then echo 64 >buffer_subbuf_size_kb; fi && "
          "echo 1000 >buffer_size_kb && echo 2000 >per_cpu/cpu0/buffer_size_kb");
    const char *before = shell("%s", sizes).out;
    struct result r = FTRACE("record", "-B", "odd", "-b", "300", "-C", "uptime", "-e",
                             "sys_enter_getppid", "-F", "workloads/getppid", "300");
    const char *after = shell("%s", sizes).out;
    expect(rmdir(TRACEFS "instances/odd") == 0);
    expect_status(&r, 0);
    expect_text(after, before);
    expect_int(count_matches(report(), " [0-9]+: sys_enter_getppid:"), 300);
}

GUEST_TEST(ftrace_lists_what_the_kernel_offers) {
    expect_text(FTRACE("list", "-e", "^sched:sched_waki").out, "sched:sched_waking\n");
    expect_contains(FTRACE("list", "-e", "sched_waking", "-F").out, "field:pid_t pid;");
    expect_text(FTRACE("list", "-f", "^vfs_read$").out, "vfs_read\n");
    expect_match(FTRACE("list", "-t").out, "function_graph function nop$");
    expect_line(FTRACE("list", "-o").out, "overwrite");
}
