/* A machine that is short of disk, descriptors, memory or CPUs. */
#include "faults/meters.h"

#include <signal.h>
#include <unistd.h>

/* One that writes as it goes must stop by itself. */
static struct result run_into_trouble(const struct meter *meter, const struct patient *patient) {
    struct job job = meter_start(meter, "exec");
    return meter->traits & (STREAMS | RECORDS) ? job_finish(&job, 0) : meter_finish(&job, patient);
}

FAULT(a_full_disk_is_an_error_in, 0, "") {
    struct patient patient = patient_start(STEADY);
    MUST("mkdir full && mount -t tmpfs -o size=4k,mode=755 none full && echo >full/filler");
    const char *path = xasprintf("full/%s", meter->file ? meter->file : "out");
    setenv("OUT", path, 1);
    struct result r = run_into_trouble(meter, &patient);
    expect_error(&r, "No space left on device");
    expect_that(!meter->file || access(path, F_OK) != 0, "half a file is left");
    expect_nothing_stays(&patient);
}

TEST(a_full_disk_spares_the_earlier_picture) {
    MUST("mkdir disk && seq 20000 | sed 's/.*/f&;g 1/' >stacks && unshare -m sh -c 'mount -t tmpfs "
         "-o size=8k none disk; echo earlier >disk/f.folded; ! trowel flame -i stacks -o "
         "disk/f.folded && cp disk/f.folded .'");
    expect_text(load_file("f.folded"), "earlier\n");
    expect_text(shell("chmod 640 f.folded; trowel flame -i stacks -o f.folded; stat -c %%a "
                      "f.folded; wc -l <f.folded")
                    .out,
                "640\n20000\n");
}

/* The shell makes one call and the workload 9000, all before trowel can give up. */
static struct result onto_small_disk(const char *size, const char *command) {
    save_file("calls", "kill -STOP $PPID; workloads/getppid 9000; kill -CONT $PPID");
    struct result r =
        shell("mkdir -p disk; unshare -m bash -c 'mount -t tmpfs -o size=%s none disk; "
              "trowel %s -- sh calls; status=$?; cp disk/f .; exit $status'",
              size, command);
    expect_status(&r, 1);
    expect_contains(r.err, "No space left on device");
    return r;
}

#define GETPPID " -e syscalls:sys_enter_getppid"

TEST(what_a_full_disk_keeps_and_refuses_of_a_recording_adds_up) {
    static const char *const ways[][2] = {{"200k", "record -o disk/f" GETPPID},
                                          {"400k", "record -o disk/f" GETPPID},
                                          {"200k", "record --overwrite -o disk/f" GETPPID},
                                          {"200k", "record -o - >disk/f" GETPPID},
                                          {"24k", "record -z -o disk/f" GETPPID}};
    for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
        struct result r = onto_small_disk(ways[i][0], ways[i][1]);
        int64_t unsaved = capture_number(r.err, "([0-9]+) samples did not fit");
        r = TROWEL("script", "-F", "event", "-i", "f");
        expect_status(&r, 0);
        expect_int(capture_number(r.err, "([0-9]+) samples did not fit"), unsaved);
        expect_int(count_matches(r.out, "getppid") + unsaved, 9001);
        expect_range(unsaved, 1, 8000);
    }
}

TEST(what_a_full_disk_keeps_and_refuses_of_a_trace_adds_up) {
    static const char *const ways[] = {"trace -S -o disk/f" GETPPID, "trace -o disk/f -e getppid"};
    for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
        struct result r = onto_small_disk("100k", ways[i]);
        int64_t unsaved = capture_number(r.err, "([0-9]+) calls and events did not fit");
        const char *text = load_file("f");
        expect(ends_with(text, "\n"));
        expect_int(count_matches(text, "getppid\\(") + unsaved, 9001);
    }
}

FAULT(a_closed_pipe_quietly_ends, STREAMS, "") {
    struct patient patient = patient_start(STEADY);
    int ends[2];
    expect(pipe(ends) == 0 && close(ends[0]) == 0);
    setenv("OUT", xasprintf("/dev/fd/%d", ends[1]), 1);
    struct result r = run_into_trouble(meter, &patient);
    expect_status(&r, 128 + SIGPIPE);
    expect_lacks(r.err, "Broken pipe");
    expect_nothing_stays(&patient);
}

/* Raises a limit until the command works. Anything less than a right result has to be explained. */
static void try_limits(const struct meter *meter, const char *limit, long from, long step,
                       const char *cause) {
    struct patient patient = patient_start(STEADY);
    for (long value = from;; value += step + value / (test_is_in_guest() ? 4 : 16)) {
        struct result r =
            meter_run(meter, xasprintf("exec prlimit --%s=%ld", limit, value), &patient);
        if (r.status == 127 && strstr(r.err, "error while loading shared libraries"))
            continue;
        if (!has_succeeded(&r))
            expect_error(&r, cause);
        else if (!count_matches(r.err, cause))
            expect_right(meter, &r);
        if (!count_matches(r.err, cause))
            break;
    }
    expect_nothing_stays(&patient);
}

FAULT(few_descriptors_are_named_by, 0, "") {
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1); /* which needs descriptors of its own */
    try_limits(meter, "nofile", 4, 1, "Too many open files");
}

#ifndef __SANITIZE_ADDRESS__ /* which needs terabytes of addresses */
FAULT(little_memory_is_named_by, 0, "") {
    try_limits(meter, "as", 8 << 20, 2 << 20, "out of memory|Cannot allocate memory");
}

TEST(little_memory_for_debug_information_is_an_error) {
    MUST("trowel record -g -e page-faults -c 1 -- workloads/getppid 1");
    const char *report = "trowel report -g none -s srcline";
    const char *right = shell("%s", report).out;
    for (int kb = 9000;; kb += 250 + kb / 64) {
        struct result r = shell("prlimit --as=%d %s", kb << 10, report);
        if (r.status == 0) {
            expect_text(r.out, right);
            return;
        }
        if (r.status != 127)
            expect_error(&r, "out of memory|Cannot allocate memory");
    }
}
#endif

static void set_second_cpu(bool is_online) {
    save_file("/sys/devices/system/cpu/cpu1/online", is_online ? "1" : "0");
}

FAULT(an_offline_cpu_does_not_hinder, 0, " record ", .only_in_guest = true) {
    struct patient patient = patient_start(STEADY);
    set_second_cpu(false);
    struct result offline = meter_run(meter, "exec", &patient);
    set_second_cpu(true);
    expect_right(meter, &offline);

    struct job job = meter_start(meter, "exec");
    meter_await(&job);
    set_second_cpu(false);
    struct result leaving = meter_finish(&job, &patient);
    set_second_cpu(true);
    expect_right(meter, &leaving);
    expect_nothing_stays(&patient);
}

FAULT(a_cpu_that_comes_online_is_seen_or_named_by, 0, "", .only_in_guest = true) {
    struct patient patient = patient_start(STEADY);
    set_second_cpu(false);
    kill(patient.pid, SIGSTOP);
    struct job job = meter_start(meter, "exec");
    meter_await(&job);
    set_second_cpu(true);
    MUST("taskset -pc 1 $T && kill -CONT $T");
    struct result r = meter_finish(&job, &patient);
    if (!strstr(r.err, "CPU 1 came online"))
        expect_right(meter, &r);
    expect_nothing_stays(&patient);
}

FAULT(a_fork_storm_does_not_hinder, 0, " stat ", .only_in_guest = true) {
    struct patient patient = patient_start("exec ./patient storm");
    struct result r = meter_run(meter, "exec", &patient);
    expect_right(meter, &r);
    expect_nothing_stays(&patient);
}
