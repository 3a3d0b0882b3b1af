/* The command lines of bpftrace's tutorials, as typed, under that name, on the whole system. */
#include "script/scripts.h"

#include <signal.h>
#include <sys/stat.h>

#define BPFTRACE(...) RUN(trowel_called("bpftrace"), __VA_ARGS__)

TEST_EVERYWHERE(version_and_first_program) {
    expect_match(BPFTRACE("--version").out, "^bpftrace v0\\.[0-9]+\\.[0-9]+$");
    struct result r = BPFTRACE("-e", "BEGIN { printf(\"bpftrace funciona\\n\"); exit(); }");
    expect_text(r.out, "Attaching 1 probe...\nbpftrace funciona\n\n\n");
    expect_empty(r.err);
    expect_status(&r, 0);
}

TEST_EVERYWHERE(tracepoints_and_uprobes_are_listed) {
    struct result r = BPFTRACE("-l", "tracepoint:syscalls:sys_enter_open*");
    expect_line(r.out, "tracepoint:syscalls:sys_enter_openat2");
    expect_int(count_matches(r.out, "^tracepoint:syscalls:sys_enter_open"),
               count_matches(r.out, "\n"));
    expect_text(BPFTRACE("-lv", "tracepoint:syscalls:sys_enter_openat").out,
                "tracepoint:syscalls:sys_enter_openat\n    int __syscall_nr\n    int dfd\n    "
                "const char * filename\n    int flags\n    umode_t mode\n");
    expect_line(BPFTRACE("-l", "uprobe:/bin/bash:read*").out, "uprobe:/bin/bash:readline");
    r = BPFTRACE("-l", "uprobe:/ruta/binario:*");
    expect_contains(r.err, "/ruta/binario: No such file");
    expect_status(&r, 1);
}

GUEST_TEST(kernel_functions_are_listed) {
    expect_line(BPFTRACE("-l", "kprobe:vfs_rea*").out, "kprobe:vfs_read");
    struct result r = BPFTRACE("-l", "kprobe:nombre*");
    expect_empty(r.out);
    expect_contains(r.err, "nombre*");
    expect_text(
        BPFTRACE("-lv", "fexit:vfs_fsync").out,
        "fexit:vmlinux:vfs_fsync\n    struct file * file\n    int datasync\n    int retval\n");
}

GUEST_TEST(opens_are_shown) {
    struct result r = while_running("tracepoint:syscalls:sys_enter_openat { printf(\"%-16s "
                                    "%s\\n\", comm, str(args->filename)); }",
                                    "workloads/traced open /no/such/file");
    expect_int(count_matches(r.out, "^traced           /no/such/file$"), 1);
}

GUEST_TEST(execs_are_shown) {
    struct result r = while_running("tracepoint:syscalls:sys_enter_execve { printf(\"%-6d %-16s "
                                    "%s\\n\", pid, comm, str(args->filename)); }",
                                    "echo $$ >pid; exec workloads/getppid");
    expect_int(count_matches(r.out, xasprintf("^%-6d bash             .*workloads/getppid$",
                                              atoi(load_file("pid")))),
               1);
}

GUEST_TEST(system_calls_are_counted_by_name) {
    const char *script = "tracepoint:raw_syscalls:sys_enter { @[comm] = count(); }";
    struct result r =
        while_running(script, "cp workloads/getppid few; cp few many; ./few 0; ./many 1000");
    expect_int(capture_number(r.out, "^@\\[many\\]: ([0-9]+)") -
                   capture_number(r.out, "^@\\[few\\]: ([0-9]+)"),
               1000);
}

GUEST_TEST(read_sizes_make_a_histogram) {
    struct result r = while_running(
        "tracepoint:syscalls:sys_exit_read /args->ret > 0/ { @bytes[comm] = hist(args->ret); }",
        "dd if=/dev/zero of=/dev/null bs=100k count=25");
    expect_match(r.out, "^@bytes\\[dd\\]:$");
    expect_line(r.out,
                "[64K, 128K)           25 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@|");
}

GUEST_TEST(connects_are_shown) {
    struct result r = while_running("kprobe:tcp_connect { printf(\"%-6d %s\\n\", pid, comm); }",
                                    "echo $$ >pid; exec workloads/traced connect");
    expect_text(r.out,
                xasprintf("Attaching 1 probe...\n%-6d traced\n\n\n", atoi(load_file("pid"))));
}

GUEST_TEST(one_file_is_watched) {
    const char *script =
        "tracepoint:syscalls:sys_enter_openat /str(args->filename) == \"/etc/shadow\"/ {\n "
        "printf(\"%s (PID %d, UID %d)\\n\", comm, pid, uid);\n}";
    struct result r =
        while_running(script, "workloads/traced open /etc/shadow-; echo $$ >pid; exec setpriv "
                              "--reuid=65534 workloads/traced open /etc/shadow");
    expect_text(r.out, xasprintf("Attaching 1 probe...\ntraced (PID %d, UID 65534)\n\n\n",
                                 atoi(load_file("pid"))));
}

GUEST_TEST(disk_latency_makes_a_histogram) {
    const char *script =
        "tracepoint:block:block_rq_issue { @inicio[args->dev, args->sector] = nsecs; } "
        "tracepoint:block:block_rq_complete /@inicio[args->dev, args->sector]/ { "
        "@latencia_us = hist((nsecs - @inicio[args->dev, args->sector]) / 1000); "
        "delete(@inicio[args->dev, args->sector]); } END { clear(@inicio); }";
    expect_int(shell("sync").status, 0);
    struct result r =
        while_running(script, "dd if=/dev/vda of=/dev/null bs=4k count=20 iflag=direct");
    expect_int(sum_of(r.out, " ([0-9]+) \\|"), 20);
    expect_lacks(r.out, "@inicio");
}

GUEST_TEST(read_latency_makes_a_histogram_for_each_name) {
    const char *script = "kprobe:vfs_read { @inicio[tid] = nsecs; }\n"
                         "kretprobe:vfs_read /@inicio[tid]/ {\n @ns[comm] = hist(nsecs - "
                         "@inicio[tid]);\n delete(@inicio[tid]);\n}\n"
                         "END { clear(@inicio); }";
    struct result r =
        while_running(script, "cp /bin/dd few; cp few many; for run in 'few count=1' 'many "
                              "count=51'; do ./$run if=/dev/zero of=/dev/null status=none; done");
    int64_t few = sum_of(capture(r.out, "^@ns\\[few\\]:\n(([^\n]+\n)+)"), " ([0-9]+) \\|");
    expect_int(sum_of(capture(r.out, "^@ns\\[many\\]:\n(([^\n]+\n)+)"), " ([0-9]+) \\|"), few + 50);
    expect_lacks(r.out, "@inicio");
}

GUEST_TEST(lines_typed_at_a_shell_are_shown) {
    struct result r = while_running(
        "uretprobe:/bin/bash:readline { printf(\"PID %d: %s\\n\", pid, str(retval)); }",
        "echo 'echo $$ >pid' | /bin/bash --norc -i");
    expect_line(r.out, xasprintf("PID %d: echo $$ >pid", atoi(load_file("pid"))));
}

GUEST_TEST(one_process_is_profiled) {
    struct job target = start_waiting("calls", "100000000");
    struct job job = start_script(
        xasprintf("profile:hz:99 /pid == %d/ { @[ustack] = count(); } interval:s:10 { exit(); }",
                  target.pid));
    job_finish(&target, SIGUSR2);
    struct result r = job_finish(&job, 0);
    expect_match(r.out,
                 "^        outer\\+[0-9]+\n(        [a-z_]+\\+[0-9]+\n)*        main\\+[0-9]+\n");
    expect_status(&r, 0);
}

/* The program has ended by the time of printing, and the last part of the key ends each stack. */
GUEST_TEST(the_whole_system_is_profiled) {
    struct result r = while_running(
        "profile:hz:99 { @[kstack, ustack, comm] = count(); } interval:s:30 { exit(); }",
        "workloads/traced threads 300000");
    expect_match(r.out, "^@\\[\n(        [^ \n]+\n)*        do_syscall_64\\+[0-9]+\n(        [^ "
                        "\n]+\n)*, \n        getppid\\+[0-9]+\n        call_getppid\\+[0-9]+\n(    "
                        "    [^ \n]+\n)*, traced\\]: [0-9]+$");
    save_file("pilas.txt", r.out);
    expect_int(
        sum_of(shell("trowel flame -i pilas.txt -o pilas.folded >&2 && cat pilas.folded").out,
               " ([0-9]+)$"),
        sum_of(r.out, "\\]: ([0-9]+)$"));
    expect_contains(shell("perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl pilas.folded").out,
                    "<title>call_getppid (");
}

GUEST_TEST(a_script_runs_by_its_first_line) {
    save_file(
        "syscall-latencia.bt",
        "#!/usr/bin/env bpftrace\n/* Latencia de las syscalls de un proceso. */\n"
        "BEGIN { printf(\"Trazando syscalls de '%s'. Ctrl+C para terminar.\\n\", str($1)); }\n"
        "tracepoint:raw_syscalls:sys_enter /comm == str($1)/ { @inicio[tid] = nsecs; }\n"
        "tracepoint:raw_syscalls:sys_exit /@inicio[tid]/ {\n"
        "  @latencia_us[args->id] = hist((nsecs - @inicio[tid]) / 1000);\n  "
        "delete(@inicio[tid]);\n}\n"
        "END { clear(@inicio); }\n");
    expect(chmod("syscall-latencia.bt", 0755) == 0 && trowel_called("bpftrace"));
    struct job job = START("sh", "-c", "PATH=.:$PATH exec ./syscall-latencia.bt getppid");
    job_await(&job,
              "Attaching 4 probes...\nTrazando syscalls de 'getppid'. Ctrl+C para terminar.\n");
    RUN("workloads/getppid", "300");
    struct result r = job_finish(&job, SIGINT);
    expect_int(sum_of(capture(r.out, "^@latencia_us\\[110\\]:\n(([^\n]+\n)+)"), " ([0-9]+) \\|"),
               300);
    expect_lacks(r.out, "@inicio");
    expect_status(&r, 0);
}
