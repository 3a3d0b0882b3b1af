/* What `trace` follows, selects and counts. */
#include "harness/test.h"

#include <signal.h>

static size_t lines_with(const char *path, const char *text) {
    return capture_number(shell("grep -cF '%s' %s", text, path).out, "([0-9]+)");
}

TEST_EVERYWHERE(trace_shows_every_call_of_a_command_and_its_children) {
    struct result r = TROWEL("trace", "-o", "out", "sh", "-c",
                             "workloads/getppid 20000 & workloads/getppid 30000; wait; exit 7");
    expect_status(&r, 7);
    expect_empty(r.err);
    r = shell("grep -cE '^ *[0-9]+\\.[0-9]{3} \\( *[0-9]+\\.[0-9]{3} ms\\): getppid/[0-9]+ "
              "getppid\\(\\) += [0-9]+$' out");
    expect_text(r.out, "50000\n");
    r = TROWEL("trace", "--no-inherit", "-e", "execve", "sh", "-c", "workloads/getppid 1; true");
    expect_int(count_matches(r.err, "execve"), 1);
}

TEST(trace_counts_what_a_stalled_reader_loses) {
    struct result r = TROWEL("trace", "-m", "64K", "-e", "getppid", "-o", "out", "perl", "-e",
                             "open F, '/proc/self/stat'; $us = (split ' ', <F>)[3]; kill STOP => "
                             "$us; system 'workloads/getppid', 10000; "
                             "kill CONT => $us; system 'workloads/getppid', 10000");
    int64_t lost = capture_number(r.err, "lost ([0-9]+) system calls");
    expect_range(lost, 9000, 20000);
    expect_int(lines_with("out", "getppid()") + lost, 20000);
}

TEST(trace_selects_by_name_glob_group_and_negation) {
    struct result r = TROWEL("trace", "-e", "getp*,exit_group", "workloads/getppid", "2");
    expect_int(count_matches(r.err, "^.+$"), 3);
    r = TROWEL("trace", "-e", "!getppid,mmap", "workloads/getppid", "2");
    expect_int(count_matches(r.err, " (getppid|mmap)\\("), 0);
    expect_contains(r.err, " openat(");
    r = TROWEL("trace", "-e", "trace=%file", "workloads/getppid", "2");
    expect_int(count_matches(r.err, "^.+$"), count_matches(r.err, "filename: \""));
    expect_contains(r.err, " execve(");
}

TEST(trace_filters_by_failure_duration_and_count) {
    struct result r = TROWEL("trace", "--failure", "-o", "out", "cat", "/no/such");
    char *out = load_file("out");
    expect_int(count_matches(out, "^.+$"), count_matches(out, "= -1 E"));
    expect_contains(out, "\"/no/such\"");
    r = TROWEL("trace", "--duration", "299.5", "-e", "!execve", "sleep", "0.3");
    expect_match(r.err, "^ *[0-9.]+ .[0-9]{3,}\\.[0-9]{3} ms.: sleep/[0-9]+ "
                        "clock_nanosleep.*tv_sec: 0, .tv_nsec: 300000000 ");
    expect_int(count_matches(r.err, "^.+$"), 1);
    const char *endless = test_is_in_guest() ? "sleep" : "workloads/getppid";
    r = TROWEL("trace", "--max-events", "5", endless, "1000000000");
    expect_status(&r, 0);
    expect_int(count_matches(r.err, "^.+$"), 5);
}

TEST_EVERYWHERE(trace_summary_counts_exactly) {
    struct result r = TROWEL("trace", "-s", "workloads/getppid", "12345");
    expect_match(r.err, "^ getppid \\([0-9]+\\), [0-9]+ events, 100.0%$");
    expect_match(r.err, "^   getppid +12345 +0( +[0-9]+\\.[0-9]{3}){4} +[0-9.]+%$");
    expect_lacks(r.err, "getppid(");
    r = TROWEL("trace", "-S", "--errno-summary", "-e", "chdir", "perl", "-e",
               "chdir $_ for qw(/ /a /b /dev/null)");
    expect_int(count_matches(r.err, " chdir\\("), 4);
    expect_match(r.err, "^   chdir +4 +3 .*\n\t+ENOENT: 2\n\t+ENOTDIR: 1$");
}

TEST(trace_summary_counts_events) {
    struct result r =
        TROWEL("trace", "-s", "-e", "syscalls:sys_*_getppid", "workloads/getppid", "21");
    expect_match(r.err, "^ getppid \\([0-9]+\\), 42 events, 100.0%$");
    expect_contains(r.err,
                    " 21  syscalls:sys_enter_getppid\n         21  syscalls:sys_exit_getppid\n");
    expect_lacks(r.err, "errors");
    r = TROWEL("trace", "-s", "-e", "getppid,sched:sched_process_exec", "workloads/getppid", "21");
    expect_int(count_matches(r.err, "^ getppid .*, 43 events, 100.0%$"), 1);
    expect_match(r.err, "^   getppid +21 ");
    expect_match(r.err, "^ +1  sched:sched_process_exec$");
}

TEST(trace_counts_time_from_the_first_call_to_begin) {
    struct result r = TROWEL("trace", "-e", "wait4,exit_group", "sh", "-c", "sleep 0.2; true");
    expect_match(r.err, "^ +[0-9]{3,}\\.[0-9]+ .* sleep/[0-9]+ exit_group");
    expect_match(r.err, "^ +0\\.000 .* wait4");
}

TEST(trace_with_a_delay_shows_the_calls_that_outlast_it) {
    struct result r = TROWEL("trace", "-D", "300", "-e", "execve,clock_nanosleep", "sleep", "0.6");
    expect_int(count_matches(r.err, " clock_nanosleep.*tv_nsec: 600000000 .* = 0$"), 1);
}

TEST(trace_continues_only_a_call_that_it_has_shown) {
    struct result r = TROWEL("trace", "--failure", "-e", "chdir,syscalls:sys_exit_chdir", "perl",
                             "-e", "chdir '/no/such'");
    expect_match(r.err, "[0-9] chdir.filename: \"/no/such\". += -1 ENOENT");
    expect_lacks(r.err, "continued");
}

TEST(trace_keeps_the_file_that_it_replaces) {
    save_file("out", "earlier\n");
    TROWEL("trace", "-o", "out", "-e", "exit_group", "true");
    expect_text(load_file("out.old"), "earlier\n");
    expect_text(shell("stat -c %%a out").out, "600\n");
}

static struct job start_blocked_reader(void) {
    struct job reader = START("bash", "-c", "mkfifo in; echo ready; exec cat <>in >copy");
    job_await(&reader, "ready");
    shell("until grep -q pipe_read /proc/%d/wchan; do sleep 0.01; done", reader.pid);
    return reader;
}

TEST_EVERYWHERE(trace_shows_a_call_that_stays_blocked) {
    struct job reader = start_blocked_reader();
    char *pid = xasprintf("%d", reader.pid);
    struct result r = TROWEL("trace", "-p", pid, "true");
    expect_match(r.err,
                 "^ +\\? .*cat/[0-9]+ read.fd: 0</.*/in>, .* \\.\\.\\. \\[still blocked\\]$");
    r = TROWEL("trace", "-S", "-p", pid, "sh", "-c",
               xasprintf("echo hello >in; until grep -q hello copy && grep -q pipe_read "
                         "/proc/%s/wchan; do :; done",
                         pid));
    expect_match(r.err, "^ +\\? .* \\[continued\\]: read.fd: 0</.*/in>, buf: \"hello.n\", .*= 6$");
    expect_match(r.err, "^ +[0-9.]+ \\( *[0-9.]+ ms\\): cat/[0-9]+ read.*\\[still blocked\\]$");
    expect_match(r.err, "^   still blocked in read after [0-9.]+ ms$");
    job_finish(&reader, SIGTERM);
}

TEST(trace_of_a_process_ends_with_it) {
    struct job reader = start_blocked_reader();
    struct job trace = START("trowel", "trace", "-p", xasprintf("%d", reader.pid), "sh", "-c",
                             "echo started; exec sleep 100");
    job_await(&trace, "started");
    job_finish(&reader, SIGKILL);
    struct result r = job_finish(&trace, 0);
    expect_status(&r, 0);
    expect_int(count_matches(r.err, "read\\(.*= -1 ERESTARTSYS"), 1);
}

TEST_EVERYWHERE(trace_puts_events_inside_their_calls) {
    struct result r = TROWEL("trace", "-e", "kill,signal:signal_generate", "--filter", "sig == 15",
                             "workloads/calls", "signals");
    expect_match(r.err, "kill.pid: [0-9]+, sig: TERM. +\\.\\.\\.\n"
                        ".* calls/[0-9]+ signal:signal_generate.sig: 15, errno: 0, code: 0, comm: "
                        "\"calls\", pid: .*\n"
                        ".*\\[continued\\]: kill.*= 0\n");
    expect_int(count_matches(r.err, "^.+$"), 3);
    r = TROWEL("trace", "-e", "syscalls:sys_enter_getppid", "workloads/getppid", "4");
    expect_int(count_matches(r.err, "^ +[0-9.]+ getppid/[0-9]+ syscalls:sys_enter_getppid\\("), 4);
    expect_int(count_matches(r.err, "^.+$"), 4);
}

TEST_EVERYWHERE(trace_gives_stacks_without_frame_pointers) {
    struct result r =
        TROWEL("trace", "--call-graph", "dwarf", "-e", "getppid", "workloads/calls", "nested");
    expect_match(r.err, "getppid.*= [0-9]+\n {39}[_a-zA-Z]*getppid \\(.*libc.*\n +inner "
                        "\\(.*/calls\\)\n +outer .*\n +main ");
    r = TROWEL("trace", "--max-stack", "2", "-e", "getppid", "workloads/calls", "nested");
    expect_int(count_matches(r.err, "^.+$"), 3);
    expect_empty(
        TROWEL("trace", "--min-stack", "50", "-e", "getppid", "workloads/calls", "nested").err);
}

GUEST_TEST(trace_of_the_system_leaves_out_its_own_output) {
    struct result r = shell("trowel trace -a -e getppid,write -- sh -c 'workloads/getppid 100; "
                            "sleep 0.3' 2>&1 | cat | cat >out");
    expect_status(&r, 0);
    expect_int(lines_with("out", " getppid/"), 100);
    expect_int(count_matches(load_file("out"), ": (cat|trowel)/"), 0);
    r = TROWEL("trace", "-C", "1", "-e", "getppid", "sh", "-c",
               "taskset 1 workloads/getppid 5; taskset 2 workloads/getppid 7");
    expect_int(count_matches(r.err, " getppid/"), 7);
}

TEST_EVERYWHERE(trace_works_in_a_pid_namespace) {
    struct result r = RUN("unshare", "-pf", "--mount-proc", "trowel", "trace", "-e", "getppid",
                          "workloads/calls", "exec");
    expect_int(count_matches(r.err, " getppid/[0-9] getppid.. += 1$"), 3);
}

TEST(trace_names_what_is_wrong) {
    struct result r = TROWEL("trace", "-e", "opnat", "true");
    expect_status(&r, 1);
    expect_contains(r.err, "did you mean 'openat'");
    expect_contains(TROWEL("trace", "--duration", "1s", "true").err,
                    "--duration needs milliseconds");
    expect_contains(TROWEL("trace", "--no-syscalls", "true").err, "nothing to trace");
    expect_contains(TROWEL("trace", "-i", "perf.data").err, "trowel script -i");
    r = TROWEL("trace", "-o", "/dev/full", "true");
    expect_status(&r, 1);
    expect_contains(r.err, "No space left");
    r = RUN(AS_NOBODY, "trowel", "trace", "true");
    expect_status(&r, 1);
    expect_contains(r.err, "CAP_BPF");
}
