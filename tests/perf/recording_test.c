#include "perf/folded.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <signal.h>
#include <sys/stat.h>

#define GETPPID "syscalls:sys_enter_getppid"

/* perf finds tracepoints only where tracefs is mounted. */
static struct result perf_with_tracefs(const char *arguments) {
    return shell("HOME=$PWD unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; perf %s'",
                 arguments);
}

static void expect_everyone_reads(const char *path, int64_t samples) {
    expect_range(samples, 1, INT32_MAX);
    expect_int(samples_read_by("trowel", path), samples);
    expect_int(samples_read_by("perf", path), samples);
    expect_int(samples_read_by(peer_path("perf"), path), samples);
}

TEST(both_releases_of_perf_read_our_recordings) {
    struct result r =
        TROWEL("record", "-g", "--off-cpu", BURN, "split", "80", "deep", "20", "naps", "10");
    expect_everyone_reads("perf.data", samples_written(&r));
    expect_match(RUN("perf", "script").out,
                 " leaf\\+.*\n.* spin\\+.*\n.* three\\+.*\n.* split\\+.*\n.* main\\+");
    r = TROWEL("record", "-z", "-e", GETPPID, "workloads/getppid", "9000");
    expect_everyone_reads("perf.data", 9000);
    r = shell("trowel record -g -z -o - -e cpu-clock," GETPPID " sh -c 'echo noise; " BURN
              " split 40' >piped");
    expect_line(r.err, "noise");
    expect_everyone_reads("piped", samples_written(&r));
    expect_int(samples_read_by("cat piped | trowel", "-"), samples_written(&r));
}

TEST(we_read_the_recordings_of_both_releases_of_perf) {
    const char *peers[] = {"perf", peer_path("perf")};
    const char *ways[] = {"--call-graph dwarf -o out", "--call-graph dwarf -z -o out",
                          "--call-graph dwarf -o - >out"};
    for (size_t peer = 0; peer < ARRAY_LEN(peers); peer++) {
        for (size_t way = 0; way < ARRAY_LEN(ways); way++) {
            struct result r = shell("%s record -N --no-bpf-event -F 999 %s " BURN " split 80",
                                    peers[peer], ways[way]);
            expect_status(&r, 0);
            char *folded = folded_of("out");
            expect_int(weight_of(folded, "."), samples_read_by(peers[peer], "out"));
            expect_match(folded, "^burn;_start;.*;main;split;three;spin;leaf [0-9]");
        }
    }
}

TEST(script_prints_what_perf_prints) {
    perf_with_tracefs("record -N --no-bpf-event -e sched:sched_switch -o switches " BURN " naps 8");
    expect_contains(TROWEL("script", "-i", "switches").out, "sched:sched_switch: prev_comm=burn");
    /* Any task may come next, and perf does not escape its name. */
    const char *unnamed = "perl -0pe 's/next_comm=.*? next_pid=/next_pid=/gs'";
    expect_text(shell("trowel script -i switches | %s", unnamed).out,
                shell("perf script -i switches | %s", unnamed).out);
    shell("perf record -N --no-bpf-event -i -e '{cpu-clock,task-clock}:S' -o group " BURN
          " split 40");
    expect_int(samples_read_by("trowel", "group"), samples_read_by("perf", "group"));

    TROWEL("record", "-e", "cpu-clock:u", "--sample-cpu", "-g", BURN, "split", "40");
    const char *choices[] = {"", "-G", "-F comm,pid,tid,cpu,time,period,event,ip,sym,dso",
                             "-F +pid,-period --ns", "-F tid,ip,sym --max-stack 2"};
    for (size_t i = 0; i < ARRAY_LEN(choices); i++) {
        /* We choose among a library's aliases differently. */
        const char *own_code = "grep -Ew 'leaf|spin|three|one|split|main|^burn|^ *[0-9]+ $|^$'";
        expect_text(shell("trowel script %s | %s", choices[i], own_code).out,
                    shell("perf script --no-inline %s | %s", choices[i], own_code).out);
    }
}

TEST(public_recordings_have_their_known_counts) {
    static const struct {
        const char *name;
        int samples;
    } files[] = {{"callgraph-3.8", 1768},   {"armv7-3.8", 700},     {"i686-six-events-3.4", 703},
                 {"group-4.14", 13},        {"branch-4.14", 13},    {"switch-namespaces-4.14", 2},
                 {"hybrid-5.15", 7},        {"pipe-lost-4.4", 191}, {"pipe-6.12", 9},
                 {"pipe-zstd-arm64-6.5", 8}};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        const char *path = public_data_path(xasprintf("%s.perf.data", files[i].name));
        expect_int(samples_read_by("trowel", path), files[i].samples);
        expect_int(TROWEL("report", "--header", "-i", path).status, 0);
    }
    expect_int(weight_of(folded_of(public_data_path("callgraph-3.8.perf.data")), "."), 1768);
    struct result r = TROWEL("report", "-i", public_data_path("i686-six-events-3.4.perf.data"));
    expect_line(r.out, "# Samples: 155  of event 'instructions'");
    expect_line(r.out, "# Samples: 101  of event 'branch-misses'");
    r = TROWEL("script", "-F", "event", "-i", public_data_path("pipe-lost-4.4.perf.data"));
    expect_int(count_matches(r.out, "instructions:"), 79);
    expect_contains(r.err, "2 samples were lost");
}

TEST(a_recording_survives_kill_9) {
    struct job job =
        START("trowel", "record", "-e", GETPPID, "perl", "-e", "getppid for 1..500; sleep 60");
    shell("until [ $(trowel script 2>/dev/null | wc -l) = 500 ]; do sleep 0.05; done");
    job_finish(&job, SIGKILL);
    expect_contains(TROWEL("script").err, "perf.data was not finished");
    expect_everyone_reads("perf.data", 500);
}

TEST(a_full_disk_stops_the_recording_and_leaves_it_readable) {
    shell("mkdir disk");
    struct result r =
        shell("unshare -m sh -c 'mount -t tmpfs -o size=700k none disk; trowel record -o disk/f "
              "-e " GETPPID " workloads/getppid 200000; echo $?; cp disk/f .'");
    expect_line(r.out, "1");
    expect_contains(r.err, "No space left on device");
    expect_everyone_reads("f", samples_read_by("trowel", "f"));
}

static void flood_and_then(const char *rest) {
    const char *script =
        xasprintf("kill -STOP $PPID; workloads/getppid 50000; kill -CONT $PPID; %s", rest);
    struct result r = TROWEL("record", "-m", "4", "-e", GETPPID, "sh", "-c", script);
    /* The shell itself asks once for its parent, and its records of fork and exit are lost too. */
    int64_t lost = capture_number(r.err, "([0-9]+) samples were lost");
    expect_int(samples_written(&r) + lost, 50001);
    expect_match(r.err, "[0-9]+ records of tasks and mappings were lost");
    expect_int(capture_number(TROWEL("report").out, "Total Lost Samples: ([0-9]+)"), lost);
    expect_contains(TROWEL("script", "--show-lost-events").out, "PERF_RECORD_LOST lost");
}

/* The kernel reports a loss only if another record follows it. */
TEST(written_and_lost_samples_add_up_to_the_events) {
    flood_and_then("exit");
    flood_and_then("sleep 0.2; sleep 0");
}

TEST(a_clock_is_weighed_by_the_period_that_the_kernel_keeps) {
    struct result r = TROWEL("record", "-e", "cpu-clock", "-c", "1000", "true");
    expect_contains(r.err, "every 10000 ns");
    expect_match(TROWEL("script", "-F", "period").out, "^ *10000 *$");
}

TEST(a_cut_or_damaged_recording_gives_its_intact_part) {
    TROWEL("record", "-e", "page-faults", "-c", "1", "-g", "/usr/bin/python3", "-c", "");
    int64_t all = samples_read_by("trowel", "perf.data");
    shell("head -c $(($(stat -c %%s perf.data) / 2)) perf.data >cut");
    struct result r = TROWEL("script", "-G", "-i", "cut");
    expect_status(&r, 2);
    expect_match(r.err, "cut is cut short at byte [0-9]+");
    expect_range(count_matches(r.out, "page-faults"), all / 5, all * 4 / 5);
    expect_int(TROWEL("report", "-i", "cut").status, 2);
    r = TROWEL("flame", "-i", "cut", "-o", "-");
    expect(r.status == 2 && weight_of(r.out, ".") > 0);

    shell("cp perf.data bad; dd if=/dev/zero of=bad bs=4096 seek=12 count=2 conv=notrunc");
    r = TROWEL("script", "-G", "-i", "bad");
    expect_status(&r, 2);
    expect_range(capture_number(r.err, "bad is damaged at byte ([0-9]+)"), 12 * 4096, 14 * 4096);
}

TEST(no_damage_to_a_recording_crashes_a_reader) {
    shell("trowel record -g -e cpu-clock,sched:sched_switch -o 0 " BURN
          " naps 4 thread 9; trowel record -z -o - " BURN " thread 9 >1");
    uint64_t seed = 1;
    for (int round = 0; round < 120; round++) {
        struct strbuf bytes = {0};
        expect(read_file_at(AT_FDCWD, round % 4 ? "0" : "1", &bytes));
        for (int i = 0; i < 6; i++) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            bytes.data[(seed >> 33) % (i ? bytes.len : 1024)] = (char)(seed >> 24);
        }
        int fd = open("bad", O_WRONLY | O_CREAT | O_TRUNC, 0600);
        expect(write_all(fd, bytes.data, bytes.len) && close(fd) == 0);
        expect_range(TROWEL(round % 3 ? "script" : "report", "--header", "-i", "bad").status, 0, 2);
    }
}

TEST(a_foreign_or_missing_input_is_named) {
    struct result r = TROWEL("report");
    expect_status(&r, 1);
    expect_contains(r.err, "cannot open perf.data: No such file");
    expect_contains(TROWEL("script", "-i", "/bin/true").err,
                    "is an ELF file, not a perf.data recording");
    shell("printf '\\027\\010Dtracing6' >trace.dat");
    expect_contains(TROWEL("report", "-i", "trace.dat").err, "trowel ftrace report");
}

TEST(a_changed_binary_is_not_used_for_perfs_recording) {
    shell("mkdir -p root/$PWD; cp " BURN " .; cp burn root/$PWD; HOME=$PWD/none perf record -N "
          "--no-bpf-event ./burn split 40; cp /bin/true burn");
    struct result r = TROWEL("report");
    expect_contains(r.err, "/burn has another build id");
    expect_lacks(r.out, "leaf");
    expect_contains(TROWEL("report", "--symfs", "root").out, "[.] leaf");
}

TEST(a_kernel_whose_build_id_is_hidden_is_not_called_another) {
    MUST("HOME=$PWD perf record --no-bpf-event -e cpu-clock:k workloads/getppid 3000000");
    expect_match(TROWEL("report").out, "\\[k\\] [a-z_]");
    const char *hide = "mount --bind /dev/null /sys/kernel/notes";
    struct result r = shell("unshare -m sh -c '%s && trowel report; trowel annotate'", hide);
    expect_int(count_matches(r.err, "/sys/kernel/notes gives no build id"), 2);
    expect_lacks(r.err, "another kernel");
    expect_int(count_matches(r.out, "\\[k\\] [a-z_]"), 0);
}

TEST(a_reader_may_hold_more_files_than_the_soft_limit) {
    shell("for i in {1..12}; do cp " BURN
          " burn$i; done; HOME=$PWD/none perf record -N --no-bpf-event bash -c 'for i in {1..12}; "
          "do ./burn$i odd 10; done'");
    struct result r = shell("ulimit -Sn 10; trowel report -s dso,sym");
    expect_int(count_matches(r.out, "burn[0-9]+ +\\[\\.\\] leaf$"), 12);
}

TEST(record_keeps_the_conventions_of_perf) {
    expect_int(RUN(trowel_called("perf"), "record", "sh", "-c", "exit 7").status, 7);
    struct stat info;
    expect(stat("perf.data", &info) == 0 && (info.st_mode & 0777) == 0600);
    struct result r = TROWEL("record", "-qgF99", "sh", "-c", "kill -SEGV $$");
    expect_status(&r, 128 + SIGSEGV);
    expect_lacks(r.err, "Captured");
    expect_match(TROWEL("evlist", "-F").out, ": sample_freq=99$");
    expect_match(TROWEL("evlist", "-F", "-i", "perf.data.old").out, ": sample_freq=[0-9]{3,4}$");
    expect_match(TROWEL("evlist", "-v").out, "sample_type: IP\\|TID\\|TIME\\|CALLCHAIN\\|PERIOD,");
    r = TROWEL("record", "no-such-program");
    expect(r.status == 1 && strstr(r.err, "no-such-program"));

    struct job job = START("trowel", "record", BURN, "split", "40", "ready", "1");
    job_await(&job, "ready");
    r = job_finish(&job, SIGINT);
    expect_status(&r, 130);
    expect_int(samples_read_by("trowel", "perf.data"), capture_number(r.err, "([0-9]+) samples"));
    char *id = capture(TROWEL("buildid-list", "-i", BURN).out, "^([0-9a-f]{40})$");
    expect_match(TROWEL("buildid-list", "-H").out, xasprintf("^%s /.*/burn$", id));
    expect_text(TROWEL("buildid-list", "-k").out, RUN("perf", "buildid-list", "-k").out);
}

TEST(events_that_the_machine_lacks_are_substituted_and_said) {
    struct result r = TROWEL("record", "-e", "cycles,instructions", BURN, "split", "40");
    expect_range(samples_written(&r), 10, INT32_MAX);
    bool has_counters = strstr(TROWEL("list", "hw").out, "cycles");
    expect_text(TROWEL("evlist").out, has_counters ? "cycles\ninstructions\n" : "cpu-clock\n");
    expect(has_counters ||
           strstr(r.err, "cannot sample cycles, instructions; cpu-clock is sampled instead"));
}

TEST(record_takes_periods_filters_delays_and_clocks) {
    struct result r =
        TROWEL("record", "-e", GETPPID, "-c", "100", "taskset", "1", "workloads/getppid", "5000");
    expect_int(samples_written(&r), 50);
    expect_line(TROWEL("report").out, "# Event count (approx.): 5000");
    r = TROWEL("record", "-e", "syscalls:sys_enter_write", "--filter", "count == 3", "sh", "-c",
               "echo a; echo ab; echo abc; echo cd");
    expect_int(samples_written(&r), 2);
    r = TROWEL("record", "-i", "-e", GETPPID, "perl", "-e",
               "system 'workloads/getppid', 9; getppid");
    expect_int(samples_written(&r), 1);
    r = TROWEL("record", "-D", "700", "-k", "mono", "-e", GETPPID, "perl", "-e",
               "getppid; sleep 1; getppid; getppid");
    expect_int(samples_written(&r), 2);
    expect_range((int64_t)(clock_ns(CLOCK_MONOTONIC) / NS_PER_SEC) -
                     capture_number(TROWEL("script", "-F", "time").out, "([0-9]+)\\."),
                 0, 60);
}

TEST(record_switches_files_and_can_keep_only_the_end) {
    const char *script = "getppid for 1..30; kill USR2, $ARGV[0]; select undef, undef, undef, 0.01 "
                         "until @f = <perf.data.2*>; getppid for 1..40";
    save_file("script", script);
    struct result r = shell("exec trowel record -g --switch-output -e " GETPPID " perl script $$");
    expect_match(r.err,
                 "perf.data.2[0-9]{15} \\(30 samples.*\n.*perf.data.2[0-9]{15} \\(40 samples");
    r = shell("trowel flame -o - -i $(ls perf.data.2* | tail -1)");
    expect_int(weight_of(r.out, "^perl;.*;Perl_pp_getppid;"), 40);

    r = TROWEL("record", "--overwrite", "-m", "64K", "-F", "2999", BURN, "thread", "600", "plt",
               "700");
    expect_range(samples_written(&r), 1500, 1700);
    expect_int(samples_read_by("trowel", "perf.data"), samples_written(&r));
    expect_lacks(folded_of("perf.data"), "worker");
}
