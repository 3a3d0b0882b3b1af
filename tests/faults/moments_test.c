/* Faults that strike at any moment of a run. A moment is the number of a system call, so that the
 * set-up and the clean-up get their share, however short they are. */
#include "faults/meters.h"

#include "ftrace/kernel.h"

#include <linux/ptrace.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NEVER = INT32_MAX };

struct course {
    struct job job;
    int moments, set_up; /* how many have passed, and how many of them before it waited */
    bool has_exec;
};

static pid_t to_interrupt;

static long trace(int request, pid_t pid, long address, long data) {
    return syscall(SYS_ptrace, request, pid, address, data);
}

static void interrupt(int number) {
    (void)number;
    kill(to_interrupt, SIGINT);
}

static void interrupt_after(pid_t pid, long us) {
    to_interrupt = pid;
    signal(SIGALRM, interrupt);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, us}}, NULL);
}

/* Striking before one of these is the same as striking before the next call. */
static bool changes_nothing(long number) {
    static const long calls[] = {SYS_read,           SYS_pread64,       SYS_mmap,
                                 SYS_munmap,         SYS_mprotect,      SYS_brk,
                                 SYS_fstat,          SYS_newfstatat,    SYS_lseek,
                                 SYS_close,          SYS_fcntl,         SYS_getdents64,
                                 SYS_futex,          SYS_clock_gettime, SYS_rt_sigaction,
                                 SYS_rt_sigprocmask, SYS_getpid,        SYS_sched_yield};
    for (size_t i = 0; i < ARRAY_LEN(calls); i++)
        if (number == calls[i])
            return true;
    return is_wait_call(number);
}

static long next_call(struct course *course) {
    pid_t pid = course->job.pid;
    for (int status, passed_on = 0;;) {
        struct ptrace_syscall_info info = {0};
        trace(PTRACE_SYSCALL, pid, 0, passed_on);
        expect(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
        course->has_exec |= status >> 16 == PTRACE_EVENT_EXEC;
        bool is_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
        passed_on = is_call || status >> 16 ? 0 : WSTOPSIG(status);
        trace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), (long)&info);
        if (is_call && course->has_exec && info.op == PTRACE_SYSCALL_INFO_ENTRY)
            return (long)info.entry.nr;
    }
}

/* Holds the command at a moment, or at its end. Soon after it starts to wait, it gets Ctrl-C. */
static struct course run_until(const struct meter *meter, int moment) {
    struct course course = {
        meter_start(meter, "kill -STOP $$; export LSAN_OPTIONS=detect_leaks=0; exec")};
    pid_t pid = course.job.pid;
    expect(waitpid(pid, NULL, WUNTRACED) == pid);
    expect(trace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) == 0);
    expect(waitpid(pid, NULL, 0) == pid && kill(pid, SIGCONT) == 0);
    for (long call; (call = next_call(&course)) != SYS_exit_group;) {
        if (is_wait_call(call) && !course.set_up) {
            course.set_up = course.moments;
            interrupt_after(pid, test_is_in_guest() ? 200000 : 40000);
        }
        if (!changes_nothing(call) && course.moments++ == moment)
            break;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return course;
}

static void let_go(const struct course *course) {
    expect(trace(PTRACE_DETACH, course->job.pid, 0, 0) == 0);
}

static struct course rehearse(const struct meter *meter) {
    struct course course = run_until(meter, NEVER);
    let_go(&course);
    job_finish(&course.job, 0);
    expect(course.moments > 10);
    return course;
}

/* One moment from each of `rounds` equal stretches. */
static int seeded_moment(int round, int rounds, int moments) {
    static unsigned seed = 7;
    int moment = (round * moments + rand_r(&seed) % moments) / rounds;
    dprintf(STDOUT_FILENO, "moment %d of %d\n", moment, moments);
    return moment;
}

static int rounds_for(int long_run, int here, int in_ci_guest) {
    return starts_with(test_place(), "long") ? long_run : test_is_in_guest() ? in_ci_guest : here;
}

FAULT(kill_9_leaves_nothing_of, 0, " ftrace_record ") {
    struct patient patient = patient_start(STEADY);
    int moments = rehearse(meter).moments, rounds = rounds_for(50, 5, 2);
    for (int round = 0; round < rounds; round++) {
        struct course course = run_until(meter, seeded_moment(round, rounds, moments));
        job_finish(&course.job, SIGKILL);
        expect_nothing_stays(&patient);
        if (meter->file && access(meter->file, F_OK) == 0)
            meter_output(meter);
        if (test_is_in_guest() && round % 10 == 9)
            test_note("%s: %d moments", meter->name, round + 1);
    }
}

TEST_IN("long-guest", kill_9_leaves_all_or_none_of_a_lasting_probe) {
    static const struct meter adding = {"probe", "probe -x ./patient -a labour -a daily_round"};
    enter_ward();
    struct patient patient = patient_start(STEADY);
    int moments = rehearse(&adding).moments;
    MUST("trowel probe -d '*'");
    for (int round = 0; round < 50; round++) {
        struct course course = run_until(&adding, seeded_moment(round, 50, moments));
        job_finish(&course.job, SIGKILL);
        await_helpers(&patient);
        if (count_matches(load_file(TRACEFS "dynamic_events"), "^p:probe_patient/") == 2)
            MUST("trowel probe -d '*'");
        expect_nothing_stays(&patient);
    }
}

#define TARGET_IS_GONE "no process|No such process|ended|no samples|no events|does not exist"

FAULT(a_target_may_exit_during_the_start_of, 0, "") {
    struct patient patient = patient_start(STEADY);
    int moments = rehearse(meter).set_up, rounds = rounds_for(test_is_in_guest() ? 3 : 50, 4, 1);
    for (int round = 0; round < rounds; round++) {
        if (round)
            patient = patient_start(STEADY);
        struct course course = run_until(meter, seeded_moment(round, rounds, moments));
        patient_end(&patient);
        let_go(&course);
        struct result r = meter->traits & ENDS_WITH_TARGET ? job_finish(&course.job, 0)
                                                           : meter_finish(&course.job, &patient);
        if (has_succeeded(&r))
            meter_output(meter);
        else
            expect_error(&r, TARGET_IS_GONE);
        expect_nothing_stays(&patient);
    }
}

FAULT(a_target_may_exec_during_the_start_of, 0, "") {
    struct patient patient = patient_start(STEADY);
    int moments = rehearse(meter).set_up, rounds = rounds_for(test_is_in_guest() ? 1 : 20, 2, 1);
    for (int round = 0; round < rounds; round++) {
        struct course course = run_until(meter, seeded_moment(round, rounds, moments));
        patient.vitals->wants_exec = true;
        /* A watchpoint may be holding it. */
        for (int i = 0; i < 100 && patient.vitals->wants_exec; i++)
            usleep(1000);
        let_go(&course);
        struct result r = meter_finish(&course.job, &patient);
        expect_right(meter, &r);
        expect_nothing_stays(&patient);
    }
}
