#include "faults/meters.h"

#include "sys/file.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define GETPPID "syscalls:sys_enter_getppid"
#define FUNCTION "'*_sys_getppid'"
#define BPF "bpf perfmon"
#define FTRACE_CAPABILITIES "dac_override"

enum { LIVE = STREAMS | ENDS_WITH_TARGET, PROFILES = HAS_STACKS | ENDS_WITH_TARGET };

static const struct meter meters[] = {
    {"script", "-p $T -o $OUT -e \"t:" GETPPID " /pid == $T/ { print((comm, probe)); }\"",
     "getppid", BPF " dac_read_search", LIVE},
    {"script_profile", "-p $T -o $OUT -e 'profile:hz:999 { @[comm, ustack] = count(); }'", "labour",
     BPF, PROFILES},
    {"script_uprobes",
     "-p $T -o $OUT -e 'u:./patient:labour, usdt:./patient:beat { print(probe); }'", "beat",
     "sys_admin", LIVE},
    {"script_watchpoint", "-p $T -o $OUT -e 'w:labour+arg0:8:w { print(probe); }'", "watchpoint",
     "sys_admin", LIVE},
    {"serve",
     "serve --listen 127.0.0.1:0 -p $T -e \"t:" GETPPID
     " /pid == $T/ { @[comm] = count(); print(probe); }\" >$OUT",
     "getppid", BPF " dac_read_search", LIVE},
    {"stat", "stat -p $T -o $OUT -I 20 -e task-clock," GETPPID, "[1-9][0-9]* +" GETPPID,
     "dac_read_search", LIVE},
    {"record", "record -p $T -o $OUT -g -F 999", "labour", "", LIVE | RECORDS | HAS_STACKS,
     "perf.data", "trowel script -i $OUT"},
    {"top", "top -p $T --stdio -E 200 -g -F 999 -d 0.05 -s comm,symbol >$OUT", "labour", "",
     LIVE | HAS_STACKS},
    {"flame", "flame -p $T -o $OUT --threads", "labour", "", PROFILES, "flame.svg",
     "grep -q '</svg>' $OUT && cat $OUT"},
    {"timeline", "timeline -p $T -o $OUT", "labour", "", PROFILES, "timeline.html",
     "grep -q '</html>' $OUT && cat $OUT"},
    {"trace", "trace -p $T -o $OUT -g -e getppid", "getppid\\(", BPF " dac_read_search",
     LIVE | HAS_STACKS},
    {"files", "files -c --tree $T >$OUT", "/m/<b>;", "sys_admin dac_read_search", LIVE},
    {"record_probes", "record -p $T -o $OUT -e uprobe:./patient:labour,usdt:./patient:beat", "beat",
     FTRACE_CAPABILITIES " perfmon", IN_GUEST | RECORDS | LIVE, "perf.data",
     "trowel script -i $OUT"},
    {"ftrace_record",
     "ftrace record -P $T -o $OUT -e " GETPPID " -p function_graph -l " FUNCTION " -g " FUNCTION,
     "sys_enter_getppid", FTRACE_CAPABILITIES " syslog", IN_GUEST | RECORDS, "trace.dat",
     "trowel ftrace report $OUT"},
    {"ftrace_stream", "ftrace stream -P $T -e " GETPPID " >$OUT", "sys_enter_getppid",
     FTRACE_CAPABILITIES " syslog", IN_GUEST | STREAMS},
    {"funcgraph", "funcgraph -p $T -P -m 2 " FUNCTION " >$OUT", "_sys_getppid\\(",
     FTRACE_CAPABILITIES " syslog", IN_GUEST | STREAMS},
    {"functrace", "functrace -p $T " FUNCTION " >$OUT", "_sys_getppid <-",
     FTRACE_CAPABILITIES " syslog", IN_GUEST | STREAMS},
    {"funcslower", "funcslower -p $T -P " FUNCTION " 1 >$OUT", "_sys_getppid",
     FTRACE_CAPABILITIES " syslog", IN_GUEST | STREAMS},
    {"funccount", "funccount -p $T " FUNCTION " >$OUT", "_sys_getppid +[1-9]",
     BPF " dac_read_search", IN_GUEST},
};

struct trial {
    const struct fault *fault;
    const struct meter *meter;
};

static void run_trial(const void *data) {
    const struct trial *trial = data;
    enter_ward();
    setenv("OUT", trial->meter->file ? trial->meter->file : "out", 1);
    trial->fault->strike(trial->meter);
}

void fault_register(const struct fault *fault, const char *file) {
    for (const struct meter *meter = meters; meter < meters + ARRAY_LEN(meters); meter++) {
        if (fault->needs & ~meter->traits)
            continue;
        bool runs_here = !fault->only_in_guest && !(meter->traits & IN_GUEST);
        bool is_in_ci = strstr(fault->ci_in_guest, xasprintf(" %s ", meter->name));
        struct trial *trial = xmalloc(sizeof(*trial));
        *trial = (struct trial){fault, meter};
        test_register(xasprintf("%s_%s", fault->name, meter->name), file,
                      xasprintf("%s%s", runs_here ? " here long " : " long-guest ",
                                is_in_ci ? "6.1 6.12 " : ""),
                      run_trial, trial);
    }
}

struct job meter_start(const struct meter *meter, const char *prefix) {
    unlink(meter->file ? meter->file : "out");
    return START("sh", "-c", xasprintf("%s trowel %s", prefix, meter->line));
}

bool is_wait_call(long number) {
#ifdef SYS_epoll_wait
    if (number == SYS_epoll_wait)
        return true;
#endif
    return number == SYS_epoll_pwait || number == SYS_epoll_pwait2 || number == SYS_clock_nanosleep;
}

static bool has_ended(const struct job *job) {
    siginfo_t info = {0};
    waitid(P_PID, job->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid;
}

static bool is_waiting(const struct job *job) {
    struct strbuf call = {0};
    read_file_at(AT_FDCWD, xasprintf("/proc/%d/syscall", job->pid), &call);
    return is_wait_call(atol(strbuf_text(&call)));
}

bool meter_await(const struct job *job) {
    await_that(has_ended(job) || is_waiting(job));
    return !has_ended(job);
}

struct result meter_finish(const struct job *job, const struct patient *patient) {
    if (meter_await(job) && patient->pid)
        patient_await_steps(patient, patient->steps_to_see);
    return job_finish(job, SIGINT);
}

struct result meter_run(const struct meter *meter, const char *prefix,
                        const struct patient *patient) {
    struct job job = meter_start(meter, prefix);
    return meter_finish(&job, patient);
}

const char *meter_output(const struct meter *meter) {
    const char *text;
    if (meter->reader) {
        struct result r = RUN("sh", "-c", meter->reader);
        expect_status(&r, 0);
        text = r.out;
    } else {
        text = load_file(getenv("OUT"));
    }
    expect_that(!strpbrk(text, "\033\xff") && !strstr(text, "<b>;\n"), "a name is not escaped");
    expect_that(!ends_with(getenv("OUT"), ".svg") || !strstr(text, "<b>"), "a name is markup");
    return text;
}

bool has_succeeded(const struct result *result) {
    return result->status == 0 || result->status == 128 + SIGINT;
}

void expect_right(const struct meter *meter, const struct result *result) {
    expect_that(has_succeeded(result), "it has failed, with %d", result->status);
    const char *text = meter_output(meter);
    expect_that(count_matches(text, meter->shows), "no /%s/ in:\n%.600s\n%s", meter->shows, text,
                result->err);
}

void expect_error(const struct result *result, const char *cause) {
    expect_that(result->status == 1 || result->status == 2 || result->status == 255,
                "the status is %d", result->status);
    expect_match(result->err, "^trowel: |ERROR: ");
    expect_match(result->err, cause);
}
