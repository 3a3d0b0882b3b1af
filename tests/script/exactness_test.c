/* Nothing is lost unsaid, and speed changes no result. */
#include "script/scripts.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GETPPID "tracepoint:syscalls:sys_enter_getppid /pid == cpid/ "

/* Emulated CPUs are slow. */
static int64_t scaled(int64_t count) {
    return streq(test_place(), "here") ? count : count / 20;
}

/* Runs a script with and without the fast paths, and returns what both print. */
static char *either_way(const char *script, const char *command) {
    setenv("BPFTRACE_FAST_PATHS", "0", 1);
    char *plain = traced(script, command);
    setenv("BPFTRACE_FAST_PATHS", "1", 1);
    expect_text(traced(script, command), plain);
    return plain;
}

TEST_EVERYWHERE(updates_from_all_cpus_are_kept) {
    int64_t each = scaled(100000);
    char *out = either_way(GETPPID "{ @a++; @b[1] += 2; @c = count(); @d[comm] = sum(1); @e = "
                                   "lhist(5, 0, 10, 10); @f = max(7); }",
                           xasprintf("workloads/traced threads %ld", each));
    expect_contains(out, xasprintf("@a: %ld\n@b[1]: %ld\n@c: %ld\n@d[traced]: %ld\n", 4 * each,
                                   8 * each, 4 * each, 4 * each));
    expect_int(sum_of(out, " ([0-9]+) \\|"), 4 * each);
    expect_line(out, "@f: 7");
}

TEST_EVERYWHERE(preempted_probes_keep_their_scratch_memory) {
    const char *script = "uprobe:workloads/traced:add { $name = str_concat(comm, \"!\"); @[$name] "
                         "= count(); @all++; }";
    int64_t each = scaled(4000);
    expect_text(traced(script, xasprintf("workloads/traced call-threads %ld", each)),
                xasprintf("@[traced!]: %ld\n@all: %ld\n", 8 * each, 8 * each));
}

TEST_EVERYWHERE(what_intervals_print_and_clear_adds_up) {
    const char *script =
        GETPPID "{ @keyed[tid & 1] = count(); @bare = count(); @plain++; @h = hist(1); }"
                "interval:ms:3 { print(@keyed); print(@bare); print(@h); printf(\"plain %d\\n\", "
                "@plain); clear(@h); @plain = 0; clear(@keyed); zero(@bare); }";
    int64_t each = scaled(300000);
    char *out = traced(script, xasprintf("workloads/traced threads %ld", each));
    expect(count_matches(out, "^plain") > 3);
    expect_int(sum_of(out, "^@keyed.*: ([0-9]+)$"), 4 * each);
    expect_int(sum_of(out, "^@bare: ([0-9]+)$"), 4 * each);
    expect_int(sum_of(out, "^@?plain:? ([0-9]+)$"), 4 * each);
    expect_int(sum_of(out, " ([0-9]+) \\|"), 4 * each);
}

/* More threads than the table has slots, so some of them share one. */
TEST_EVERYWHERE(a_map_by_thread_outlives_its_threads) {
    int64_t threads = scaled(5000);
    const char *script =
        GETPPID "{ @s[tid] = 7; @gone[tid] = 1; } tracepoint:syscalls:sys_exit_getppid /@s[tid] == "
                "7 && has_key(@gone, tid)/ { @deleted = sum(delete(@gone, tid)); @s[tid] = 8; }";
    char *out = traced(script, xasprintf("workloads/traced many-threads %ld", threads));
    expect_int(count_matches(out, "^@s\\[[0-9]+\\]: 8$"), threads);
    expect_int(count_matches(out, "\n"), threads + 1);
    expect_line(out, xasprintf("@deleted: %ld", threads));
    out = traced(GETPPID
                 "{ @zeroed[tid] = 7; @cleared[tid] = 7; } END { zero(@zeroed); clear(@cleared); }",
                 xasprintf("workloads/traced many-threads %ld", threads));
    expect_int(count_matches(out, "^@zeroed\\[[0-9]+\\]: 0$"), threads);
    expect_lacks(out, "@cleared");
}

TEST_EVERYWHERE(a_wildcard_over_system_calls_is_the_same_either_way) {
    const char *script =
        "t:syscalls:sys_enter_*v, t:syscalls:sys_enter_getp* /pid == cpid/ { @[probe] = count(); }"
        "t:syscalls:sys_exit_*v, t:syscalls:sys_exit_getp* /pid == cpid/ { "
        "@result[args.__syscall_nr] = sum(args.ret + 3); }"
        "t:syscalls:sys_enter_writev, t:syscalls:sys_enter_f*sync /pid == cpid/ { @fd = args.fd; }"
        "t:syscalls:sys_enter_sched_*, t:syscalls:sys_exit_sched_*, t:syscalls:sys_exit_writev "
        "/pid == cpid/ { @more = count(); }";
    expect_text(
        either_way(script, "workloads/traced 32-bit"),
        xasprintf("@[tracepoint:syscalls:sys_enter_writev]: 1\n@fd: 1\n@more: 1\n@result[%d]: 3\n",
                  SYS_writev));
    expect_contains(TROWEL("-d", "-e", script, "-c", "true").out,
                    "call 158"); /* the dispatcher's test of the caller */
}

TEST_EVERYWHERE(uprobes_and_raw_tracepoints_are_the_same_either_way) {
    const char *script =
        "uprobe:workloads/many_functions:f3_00* /pid == cpid/ { @[func] = count(); } "
        "t:sched:sched_process_exec /pid == cpid/ { @exec[comm] = count(); }";
    char *out = either_way(script, "workloads/many_functions");
    expect_int(count_matches(out, "^@\\[f3_00[0-9]\\]: 1$"), 10);
    expect_line(out, "@exec[many_functions]: 1");
    expect_text(
        either_way("usdt:workloads/traced:demo:* { @[probe] = count(); }",
                   "workloads/traced usdt 2"),
        "@[usdt:workloads/traced:demo:guarded]: 1\n@[usdt:workloads/traced:demo:step]: 3\n");
}

TEST_EVERYWHERE(a_burst_of_keys_is_not_refused) {
    int64_t keys = scaled(100000);
    expect_int(count_matches(
                   traced("t:syscalls:sys_enter_lseek /pid == cpid/ { @[args.offset] = count(); }",
                          xasprintf("workloads/traced seek %ld", keys)),
                   "\\]: 1$"),
               keys);
    const char *interrupts_off =
        "t:signal:signal_deliver /pid == cpid/ { for ($i : 0..3000) { @[$i] = 1; } }";
    expect_int(count_matches(traced(interrupts_off, "sh -c kill${IFS}-9${IFS}$$"), "\\]: 1$"),
               3000);
}

TEST_EVERYWHERE(printed_and_lost_add_up_behind_a_slow_reader) {
    int64_t events = scaled(400000);
    struct result r =
        shell("BPFTRACE_PERF_RB_PAGES=8 trowel -q -c 'sh -c exec${IFS}workloads/getppid${IFS}%ld' "
              "-e '" GETPPID "{ printf(\"a line that fills the pipe %%d\\n\", pid); } "
              "t:sched:sched_process_exit /pid == cpid/ { @ = 1; }' | "
              "{ read -r first; while pgrep -x -r R,S,D -s 0 getppid >/dev/null; do sleep 0.05; "
              "done; echo \"$first\"; cat; }",
              events);
    int64_t lost = sum_of(r.out, "^Lost ([0-9]+) events$");
    expect(lost > 0);
    expect_int(count_matches(r.out, "^a line") + lost, events + 1); /* the shell calls it once */
    expect_int(capture_number(r.err, "lacks ([0-9]+) events"), lost);
}

TEST(a_loop_in_end_prints_every_line) {
    expect_int(count_matches(TROWEL("-q", "-e",
                                    "BEGIN { for ($i : 0..50000) { @[$i] = 1; } } END { for ($e : "
                                    "@) { printf(\"key %d\\n\", $e.0); } clear(@); }")
                                 .out,
                             "^key"),
               50000);
}

static int64_t context_switches(pid_t pid) {
    return capture_number(load_file(xasprintf("/proc/%d/status", pid)),
                          "^voluntary_ctxt_switches:\t([0-9]+)");
}

TEST(an_idle_run_sleeps_and_a_lone_event_wakes_it) {
    struct job target = start_waiting("calls", "1");
    struct job job = start_script(
        xasprintf("uprobe:workloads/traced:add /pid == %d/ { printf(\"lone\\n\"); }", target.pid));
    usleep(300000);
    int64_t before = context_switches(job.pid);
    usleep(700000);
    expect_range(context_switches(job.pid) - before, 0, 4);
    job_finish(&target, SIGUSR2);
    job_await(&job, "lone\n");
    expect_int(job_finish(&job, SIGTERM).status, 0);
}

GUEST_TEST(stats_tell_what_a_script_cost) {
    setenv("BPFTRACE_MAX_MAP_KEYS", "40", 1);
    struct result r = TROWEL("--stats", "-e",
                             "t:syscalls:sys_enter_lseek /pid == cpid/ { @keys[args.offset] = 1; }",
                             "-c", "workloads/traced seek 100");
    expect_match(r.err, "^tracepoint:syscalls:sys_enter_lseek +100 +[1-9][0-9]*$");
    expect_match(r.err, "^@keys +40 +40 +60$");
    expect_line(r.err, "events lost: 0");
    expect_match(r.err, "^trowel: [0-9.]+ ms user, [0-9.]+ ms system, [0-9.]+ MB peak memory$");
    expect_text(load_file("/proc/sys/kernel/bpf_stats_enabled"), "0\n");
}

TEST(a_time_series_has_a_row_for_each_interval) {
    struct result r =
        TROWEL("-q", "--no-warnings", "-e",
               "BEGIN { @q = tseries(-2, 1d, 3, \"min\"); @q = tseries(5, 1d, 3, \"min\"); @a[1] = "
               "tseries(4, 1d, 3, \"avg\"); @a[1] = tseries(8, 1d, 3, \"avg\"); }");
    expect_match(r.out, "^@q:\n         -3 {49}-1\nhh:mm:ss \\|_{51}\\|\n[0-9:]{8} \\| {25}\\* "
                        "{25}\\| -2\n         v_{51}v\n");
    expect_match(r.out, "^@a\\[1\\]:\n.*\n.*\n.*\\| 6$");
    r = TROWEL("-q", "--no-warnings", "-f", "json", "-e",
               "interval:ms:20 { @n++; @s = tseries(@n, 5ms, 1000); if (@n == 2) { exit(); } }");
    expect_match(r.out, "^\\{\"type\": \"tseries\", \"data\": \\{\"@s\": "
                        "\\[(\\{\"interval_start\":\"[-0-9T:]{19}\\.[0-9]{9}\",\"value\":1\\},)?\\{"
                        ".*\"value\":2\\}\\]\\}\\}$");
}
