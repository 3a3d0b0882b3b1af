#include "perf/events.h"
#include "perf/folded.h"
#include "perf/stat_print.h"

#include <signal.h>

#define GETPPID "syscalls:sys_enter_getppid"

TEST(stat_counts_a_command_and_its_children) {
    struct result r = TROWEL("stat", "-e", "syscalls:sys_enter_getpp*,task-clock", "perl", "-e",
                             "system 'workloads/getppid', 1000; getppid; print 'out'; exit 7");
    expect_status(&r, 7);
    expect_text(r.out, "out");
    expect_match(r.err, "^ Performance counter stats for 'perl -e system");
    expect_match(r.err, "^ {14}1001      " GETPPID " +# +[0-9.]+ K?/sec$");
    expect_match(r.err, "^ +[0-9]+\\.[0-9]{2} msec task-clock {23}# +[0-9.]+ CPUs utilized$");
    expect_match(r.err,
                 "[0-9]\\.[0-9]{9} seconds time elapsed\n\n.* seconds user\n.* seconds sys$");
    expect_int(TROWEL("stat", "sh", "-c", "kill -SEGV $$").status, 128 + SIGSEGV);
    r = TROWEL("stat", "-d", "true");
    expect_match(r.err, "(<not supported>|[0-9]) +cycles");
    expect_match(r.err, "[1-9][0-9]* +page-faults");
    expect_contains(r.err, "L1-dcache-loads");
}

TEST(stat_prints_csv_json_and_files) {
    const char *events = "{" GETPPID ",task-clock},duration_time";
    struct result r = TROWEL("stat", "-x,", "-e", events, "workloads/getppid", "12");
    expect_match(
        r.err,
        "^12,," GETPPID
        ",[0-9]+,100.00,[0-9.]+,[KM]?/sec\n[0-9.]+,msec,task-clock,[0-9]+,100.00,[0-9.]+,CPUs "
        "utilized\n[0-9]+,ns,duration_time,");
    r = shell("trowel stat -j -e " GETPPID
              " workloads/getppid 12 2>&1 | jq -r '.event, .[\"counter-value\"]'");
    expect_text(r.out, GETPPID "\n12.000000\n");
    r = TROWEL("stat", "-r", "3", "-o", "file", "-e", GETPPID, "workloads/getppid", "5");
    expect_empty(r.err);
    TROWEL("stat", "-B", "--append", "-o", "file", "-e", GETPPID, "workloads/getppid", "6000");
    expect_match(load_file("file"), "\\(3 runs\\):\n\n +5 +" GETPPID
                                    "\n\n +[0-9.]+ \\+- [0-9.]+ seconds time elapsed");
    expect_match(load_file("file"), " 6,000 +" GETPPID);
    expect_int(TROWEL("stat", "-o", "/dev/full", "true").status, 1);
}

TEST(stat_counts_intervals_and_keeps_to_its_times) {
    struct result r = TROWEL("stat", "-I", "50", "-e", GETPPID, "perl", "-e",
                             "for (1..4) { getppid for 1..25; select undef, undef, undef, 0.05 }");
    expect_line(r.err, "#           time             counts unit events");
    expect_range(count_matches(r.err, "^ +[0-9]\\.[0-9]{9} "), 2, 999);
    save_file("lines", r.err);
    expect_text(shell("awk '{ n += $2 } END { print n }' lines").out, "100\n");
    r = TROWEL("stat", "-I", "10", "--interval-count", "3", "-x;", "-e", "cs", "sleep", "60");
    expect_int(count_matches(r.err, ";cs;"), 3);
    r = TROWEL("stat", "--timeout", "50", "sleep", "60");
    expect_range(capture_number(r.err, "([0-9]+)\\.[0-9]+ seconds time"), 0, 30);
    r = TROWEL("stat", "-D", "700", "-x,", "-e", GETPPID, "perl", "-e",
               "getppid; sleep 1; getppid; getppid");
    expect_match(r.err, "^2,");
}

TEST(a_separator_in_a_name_shifts_no_column) {
    struct job target = START("perl", "-e", "$0 = 'a,b'; $| = 1; print qq(named\\n); sleep 60");
    job_await(&target, "named");
    struct result r = TROWEL("stat", "--per-thread", "-x,", "-e", "cs/period=9,period=9/", "-p",
                             xasprintf("%d", target.pid), "true");
    expect_match(r.err, "^a\\.b-[0-9]+,[^,]+,,cs/period=9\\.period=9/,");
    job_finish(&target, SIGKILL);
}

TEST(stat_counts_running_processes_and_threads) {
    const char *script = "import os, signal, threading\n"
                         "go = threading.Event()\n"
                         "def ask(n): go.wait(); [os.getppid() for _ in range(n)]\n"
                         "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])\n"
                         "t = threading.Thread(target=ask, args=[20]); t.start()\n"
                         "print('ready', t.native_id, flush=True)\n"
                         "signal.sigwait([signal.SIGUSR2]); go.set(); ask(7)";
    struct job target = START("/usr/bin/python3", "-c", script);
    job_await(&target, "\n");
    char *tid = capture(load_file(target.out_path), "ready ([0-9]+)"),
         *pid = xasprintf("%d", target.pid);
    const char *timer = "echo started; exec sleep 60";
    struct job threads =
        START("trowel", "stat", "--per-thread", "-x,", "-e", GETPPID, "-p", pid, "sh", "-c", timer);
    struct job one = START("trowel", "stat", "-x,", "-e", GETPPID, "-t", tid, "sh", "-c", timer);
    job_await(&threads, "started");
    job_await(&one, "started");
    job_finish(&target, SIGUSR2);
    struct result r = job_finish(&threads, 0);
    expect_match(r.err, xasprintf("^python3-%s,7,.*\npython3-%s,20,", pid, tid));
    expect_match(job_finish(&one, 0).err, "^20,");
    expect_contains(TROWEL("stat", "-p", "99999999").err, "there is no process 99999999");
}

static struct perf_event_attr attr_of(const char *text) {
    struct event_list list = {0};
    struct error err;
    expect_that(events_parse(&list, text, &err), "%s", err.what);
    return vec_last(&list.specs).attr;
}

TEST(every_form_of_event_is_understood) {
    struct perf_event_attr attr = attr_of("cycles:upp");
    expect(event_is(&attr, PERF_TYPE_HARDWARE, 0) && attr.exclude_kernel && !attr.exclude_user &&
           attr.precise_ip == 2);
    attr = attr_of("cs,{faults,r1a8}:k");
    expect(event_is(&attr, PERF_TYPE_RAW, 0x1a8) && attr.exclude_user);
    attr = attr_of("LLC-store-misses");
    expect(event_is(&attr, PERF_TYPE_HW_CACHE, 0x10102));
    attr = attr_of("cs,software/config=2,period=77/u");
    expect(event_is(&attr, PERF_TYPE_SOFTWARE, 2) && attr.sample_period == 77 &&
           attr.exclude_kernel);
    expect_int(attr_of("uprobe/retprobe,ref_ctr_offset=3/").config, UINT64_C(0x300000001));
    expect_contains(TROWEL("stat", "-e", "cyclez", "true").err, "did you mean 'cycles'?");
    expect_contains(TROWEL("stat", "-e", "sched:sched_swich", "true").err, "sched_switch");
    expect_contains(TROWEL("stat", "-e", "uprobe/retprobe=2/", "true").err,
                    "retprobe is too large");
}

TEST(hardware_counts_get_their_ratios_and_share_of_the_time) {
    struct event_list list = {0};
    struct stat_results results = {.elapsed = {1, 1}};
    expect(events_parse(&list, "task-clock,cycles,instructions,branches,branch-misses",
                        &(struct error){0}));
    const double counts[] = {1e9, 2e9, 3e9, 4e8, 1e7};
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        vec_push(&results.rows,
                 (struct stat_row){
                     &list.specs.items[i], .value = {1, counts[i]}, {1, 1e9}, {1, i ? 5e8 : 1e9}});
    struct strbuf out = {0};
    stat_print_rows(&out, &(struct stat_options){0}, &results, 0);
    expect_match(out.data, "cycles +# +2.000 GHz +\\(50.00%\\)$");
    expect_match(out.data, "instructions +# +1.50  insn per cycle");
    expect_match(out.data, "branch-misses +# +2.50% of all branches");
}

TEST(list_shows_classes_and_globs) {
    hide_other_processes();
    expect_line(TROWEL("list", "sw").out,
                "  context-switches OR cs                             [Software event]");
    expect_line(TROWEL("list", "sdt").out,
                "  sdt_libstdcxx:throw                                [SDT event]");
    expect_text(TROWEL("list", "--raw-dump", "sched:sched_wakeup*").out,
                "sched:sched_wakeup sched:sched_wakeup_new \n");
    expect_lacks(TROWEL("list", "tracepoint").out, "Software");
    expect_match(TROWEL("list").out, "sched:sched_switch +\\[Tracepoint event\\]");
}
