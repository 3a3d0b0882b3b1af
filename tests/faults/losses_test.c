/* Nothing vanishes: what is shown and what is reported lost add up to what was produced. */
#include "faults/meters.h"

#include "script/scripts.h"

#include <signal.h>
#include <unistd.h>

#define GETSID "syscalls:sys_enter_getsid"
#define FUNCTION "'*_sys_getsid'"
#define SMALL_RING "config = { perf_rb_pages = 1 } "

static const struct flood {
    const char *places;
    long calls; /* more than its buffer holds */
    struct meter meter;
    const char *shown, *lost; /* a line that prints a number, and a pattern for stderr */
} floods[] = {
    {" here ",
     5000,
     {"script", "-p $T -o $OUT -e \"" SMALL_RING "t:" GETSID " /pid == $T/ { print(7); }\""},
     "grep -cx 7 $OUT",
     "lacks ([0-9]+) events"},
    {" here ",
     5000,
     {"serve", "serve --listen 127.0.0.1:0 -p $T -e \"" SMALL_RING "t:" GETSID
               " /pid == $T/ { print(7); }\" >$OUT"},
     "grep -cx 7 $OUT",
     "lacks ([0-9]+) events"},
    {" here ",
     5000,
     {"record", "record -p $T -m 4 -o $OUT -e " GETSID},
     "trowel script -i $OUT | grep -c getsid",
     "([0-9]+) [a-z ]*lost"},
    {" here ",
     5000,
     {"top", "top -p $T -m 4 -d 100 --stdio -e " GETSID " >$OUT"},
     "sed -n 's|.*lost: \\([0-9]*\\)/\\([0-9]*\\).*|\\2 - \\1|p' $OUT | xargs expr",
     "([0-9]+) [a-z ]*lost"},
    {" here ",
     5000,
     {"flame", "flame -p $T -m 32 -o - -e " GETSID " >$OUT"},
     "awk '{ n += $NF } END { print n }' $OUT",
     "([0-9]+) [a-z ]*lost"},
    {" here ",
     5000,
     {"trace", "trace -p $T -m 4 -o $OUT -e getsid"},
     "grep -c 'getsid(' $OUT",
     "lost ([0-9]+) system calls"},
    {" 6.1 6.12 long-guest ",
     2000,
     {"ftrace_stream", "ftrace stream -P $T -b 8 -e " GETSID " >$OUT"},
     "grep -c sys_enter_getsid $OUT",
     "([0-9]+) events were lost"},
    {" long-guest ",
     150000,
     {"functrace", "functrace -p $T " FUNCTION " >$OUT"},
     "grep -c '_sys_getsid <-' $OUT",
     "([0-9]+) events were lost"},
};

/* The reader is stopped throughout the flood, and ended right after it. */
static void flood(const void *data) {
    const struct flood *f = data;
    enter_ward();
    setenv("OUT", "out", 1);
    struct patient patient = patient_start(STEADY);
    struct job job = meter_start(&f->meter, "exec");
    expect(meter_await(&job));
    kill(job.pid, SIGSTOP);
    patient.vitals->burst = f->calls;
    await_that(!patient.vitals->burst);
    kill(job.pid, SIGINT);
    struct result r = job_finish(&job, SIGCONT);
    expect(has_succeeded(&r));
    int64_t lost = capture_number(r.err, f->lost);
    expect_int(capture_number(shell("%s", f->shown).out, "^([0-9]+)$") + lost, f->calls);
}

__attribute__((constructor)) static void register_floods(void) {
    for (const struct flood *f = floods; f < floods + ARRAY_LEN(floods); f++)
        test_register(xasprintf("shown_and_lost_add_up_in_%s", f->meter.name), __FILE__, f->places,
                      flood, f);
}

TEST(kept_and_refused_keys_add_up) {
    struct result r = TROWEL("-q", "-c", "workloads/traced seek 10000", "-e",
                             "config = { max_map_keys = 1000 } t:syscalls:sys_enter_lseek /pid == "
                             "cpid && (int32)args.fd == -1/ { @seen[args.offset] = count(); }");
    expect_match(r.err, "@seen.*max_map_keys|max_map_keys.*@seen");
    expect_int(sum_of(r.out, "^@seen.*: ([0-9]+)$") + capture_number(r.err, "([0-9]+) updates"),
               10000);
}

static bool is_stopped(pid_t pid) {
    return strstr(load_file(xasprintf("/proc/%d/status", pid)), "State:\tT");
}

static const struct meter watching = {"", "-p $T -e \"" SMALL_RING
                                          "w:labour+arg0:8:w { @n = count(); } t:" GETSID
                                          " /pid == $T/ { print(7); }\" >/dev/null"};

TEST_EVERYWHERE(kill_9_does_not_leave_a_watchpoints_target_stopped) {
    enter_ward();
    struct patient patient = patient_start(STEADY);
    struct job job = meter_start(&watching, "exec");
    expect(meter_await(&job));
    kill(job.pid, SIGSTOP);
    await_that(is_stopped(job.pid) && is_stopped(patient.pid));
    job_finish(&job, SIGKILL);
    expect_nothing_stays(&patient);

    kill(patient.pid, SIGSTOP); /* which is not ours to undo */
    job = meter_start(&watching, "exec");
    expect(meter_await(&job));
    job_finish(&job, SIGKILL);
    await_helpers(&patient);
    expect(is_stopped(patient.pid));
}

TEST(a_lost_record_does_not_leave_a_watchpoints_target_stopped) {
    enter_ward();
    struct patient patient = patient_start(STEADY);
    patient.vitals->burst = INT64_MAX;
    await_that(patient.vitals->burst < INT64_MAX);
    struct job job = meter_start(&watching, "exec");
    expect(meter_await(&job));
    kill(job.pid, SIGSTOP);
    await_that(is_stopped(job.pid));
    long full_at = patient.vitals->burst - 100000;
    await_that(patient.vitals->burst < full_at);
    patient.vitals->ends_burst = true;
    await_that(is_stopped(patient.pid));
    kill(job.pid, SIGCONT);
    patient_await_steps(&patient, 3);
    expect_int(job_finish(&job, SIGINT).status, 0);
}

TEST(every_sampler_says_what_stands_in_for_a_missing_counter) {
    if (!strstr(TROWEL("stat", "-e", "cycles", "true").err, "<not supported>"))
        skip("this machine has hardware counters");
    static const char *const commands[] = {"record", "top --stdio", "flame", "timeline"};
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        struct result r = shell("trowel %s -e cycles -- workloads/burn split 30", commands[i]);
        expect_status(&r, 0);
        expect_match(r.err, "cannot sample cycles|cycles.*cpu-clock");
    }
}

TEST_IN("long-guest", every_command_says_that_a_probe_never_fired) {
    static const char *const commands[] = {"record", "top --stdio", "flame", "timeline",
                                           "trace --no-syscalls"};
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        expect_match(shell("trowel %s -e uprobe:workloads/traced:eight -- true", commands[i]).err,
                     "eight.* never fired");
}

TEST(every_command_names_a_tracepoint_that_never_fired) {
    static const char *const commands[] = {"record",   "top --stdio",         "flame",
                                           "timeline", "trace --no-syscalls", "trace -g -e swapon"};
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        struct result r = shell("trowel %s -e syscalls:sys_enter_swapoff -- true", commands[i]);
        expect_line(r.err, "trowel: syscalls:sys_enter_swapoff never fired");
    }
    struct result r =
        TROWEL("record", "-q", "-e", "syscalls:sys_enter_swap*,syscalls:sys_enter_getp?id",
               "workloads/getppid", "1");
    expect_text(r.err, "trowel: syscalls:sys_enter_swap* never fired\n");
}

/* The calls never pause, so probes that started or stopped apart would differ by thousands. */
TEST(all_probes_start_and_stop_at_once) {
    static const struct meter pair = {"",
                                      "-p $T -o $OUT -e \"t:" GETSID
                                      " /pid == $T/ { @in = count(); } t:syscalls:sys_exit_getsid "
                                      "/pid == $T/ { @out = count(); }\""};
    enter_ward();
    setenv("OUT", "out", 1);
    struct patient patient = patient_start(STEADY);
    patient.vitals->burst = INT64_MAX;
    struct job job = meter_start(&pair, "exec");
    expect(meter_await(&job));
    long enough = patient.vitals->burst - 10000;
    await_that(patient.vitals->burst < enough);
    job_finish(&job, SIGINT);
    const char *out = load_file("out");
    expect_range(capture_number(out, "^@in: ([0-9]+)") - capture_number(out, "^@out: ([0-9]+)"), -1,
                 1);
}
