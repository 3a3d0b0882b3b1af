#include "harness/test.h"

#include <signal.h>

static void expect_a_fix_for_each_fault(const char *report) {
    expect_int(count_matches(report, "^(no|note) .*\n +fix: ."),
               count_matches(report, "^(no|note) "));
}

TEST(doctor_agrees_with_what_the_commands_can_do) {
    struct result r = TROWEL("doctor");
    expect_status(&r, 0);
    expect_empty(r.err);
    expect_a_fix_for_each_fault(r.out);
    expect_int(count_matches(r.out, "^ok +(privileges|bpf|btf|tracepoints|uprobes|fanotify) "), 6);
    bool counts = !strstr(TROWEL("stat", "-e", "cycles", "true").err, "<not supported>");
    expect_int(TROWEL("doctor", "counters").status, !counts);
    expect_contains(TROWEL("doctor", "kprobe").err, "did you mean 'kprobes'?");
}

TEST(doctor_names_what_an_ordinary_user_or_a_container_lacks) {
    shell("cp \"$(command -v trowel)\" copy; chmod 755 .");
    struct result r = RUN(AS_NOBODY, "./copy", "doctor");
    expect_a_fix_for_each_fault(r.out);
    expect_match(r.out, "^no +privileges +missing: CAP_BPF .*\n +fix: run it with sudo");
    expect_int(count_matches(r.out, "^no +(bpf|uprobes|fanotify) "), 3);
    r = RUN("setpriv", "--bounding-set=-all,+bpf,+perfmon", "./copy", "doctor", "privileges",
            "bpf");
    expect_match(r.out, "^note +privileges +missing: CAP_SYS_ADMIN .*\n.*\nok +bpf");
    r = RUN("unshare", "-pf", "--mount-proc", "trowel", "doctor", "container");
    expect_status(&r, 1);
    expect_match(r.out, "in a pid namespace.*\n.*--pid=host");
    expect_match(RUN("unshare", "-Ur", "trowel", "doctor", "privileges").out,
                 "^no .* in a user namespace");
    r = shell("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; trowel doctor btf'");
    expect_match(r.out, "^no +btf .*\n +fix: ");
}

TEST_IN("6.12", doctor_finds_tracing_that_was_left_on_and_its_fixes_work) {
    struct result r = TROWEL("doctor", "leftovers", "kprobes", "tracers", "lockdown", "container");
    expect_status(&r, 0);
    shell("cd /sys/kernel/tracing; mkdir instances/old; echo sched:sched_process_exec "
          ">instances/old/set_event; echo vfs_read >set_ftrace_filter; "
          "echo function >current_tracer; echo p:mine/opens do_sys_openat2 >kprobe_events");
    struct job script = START("trowel", "-e", "tracepoint:sched:sched_process_exit { @ = 1; }");
    job_await(&script, "Attaching");
    r = TROWEL("doctor", "leftovers");
    job_finish(&script, SIGINT);
    shell("%s; %s; echo >/sys/kernel/tracing/kprobe_events",
          capture(r.out, "top instance.*\n.*`(.*)`"), capture(r.out, "instance old.*\n.*`(.*)`"));
    expect_status(&r, 1);
    expect_contains(r.out,
                    "the top instance has the function tracer; the function filter vfs_read");
    expect_contains(r.out, "instance old has events sched:sched_process_exec");
    expect_contains(r.out, "probes are defined: mine/opens");
    expect_contains(r.out, "BPF tracing programs are loaded");
    expect_lacks(TROWEL("doctor", "leftovers").out, "instance");

    r = shell("echo 0 >/proc/sys/kernel/ftrace_enabled; trowel doctor tracers; "
              "echo 1 >/proc/sys/kernel/ftrace_enabled");
    expect_contains(r.out, "sysctl kernel.ftrace_enabled=1");
}

TEST_IN("6.1 6.12 last", doctor_sees_lockdown_even_without_securityfs) {
    shell("echo confidentiality >/sys/kernel/security/lockdown");
    struct result r = shell("unshare -m sh -c 'umount /sys/kernel/security; trowel doctor lockdown "
                            "bpf kprobes tracers'");
    expect_int(count_matches(r.out, "^no +.*\n.*boot without lockdown"), 4);
    expect_a_fix_for_each_fault(r.out);
}
