/* Tracepoints, kprobes, fentry and iterators. */
#include "harness/cpu.h"
#include "script/scripts.h"

#include <signal.h>

TEST_EVERYWHERE(tracepoint_fields_have_their_types) {
    const char *script =
        "t:sched:sched_process_exec /pid == cpid/ { print((str(args.filename), "
        "str(args->data_loc_filename) == str(args.filename), args.pid == args.old_pid)); }"
        "t:syscalls:sys_enter_lseek /pid == cpid/ { print((args.fd, args.offset, args.__syscall_nr "
        "== __NR_lseek)); }"
        "t:syscalls:sys_exit_lseek /pid == cpid/ { print((*args).ret); }"
        "t:raw_syscalls:sys_enter /pid == cpid && args.id == __NR_lseek/ { @ = args.args[1] + 5; }"
        "t:sched:sched_process_exit /pid == cpid/ { print(args.comm); }";
    expect_text(traced(script, "workloads/traced seek 1"),
                "(workloads/traced, true, true)\n(4294967295, 0, true)\n-9\ntraced\n@: 5\n");
}

TEST_EVERYWHERE(args_are_laid_out_for_each_point) {
    const char *script = "t:syscalls:sys_enter_openat, t:syscalls:sys_enter_execve /pid == cpid/ { "
                         "@[probe, str(args.filename)] = count(); }";
    char *out = traced(script, "workloads/traced open /absent");
    expect_line(out, "@[tracepoint:syscalls:sys_enter_execve, workloads/traced]: 1");
    expect_line(out, "@[tracepoint:syscalls:sys_enter_openat, /absent]: 1");
}

TEST_EVERYWHERE(a_long_path_is_whole_or_marked) {
    char path[4096] = "/";
    memset(path + 1, 'x', sizeof(path) - 2);
    const char *script =
        "t:syscalls:sys_enter_openat /pid == cpid && !strncmp(str(args.filename), \"/xx\", 3)/ { "
        "@[str(args.filename), str(args.filename)] = 1; printf(\"%s\\n\", str(args.filename)); }";
    const char *command = xasprintf("workloads/traced open %s", path);
    expect_line(traced(script, command), xasprintf("%.1023s..", path));
    setenv("BPFTRACE_MAX_STRLEN", "4096", 1);
    expect_line(traced(script, command), xasprintf("@[%s, %s]: 1", path, path));
}

TEST_EVERYWHERE(raw_tracepoints_have_numbered_and_named_arguments) {
    const char *script = "rt:sys_enter /pid == cpid && arg1 == __NR_getppid/ { @numbered = "
                         "count(); } rawtracepoint:vmlinux:sched_process_exec /pid == cpid/ { "
                         "print((str(args.bprm->filename), probe)); }";
    expect_text(traced(script, "workloads/getppid 9"),
                "(workloads/getppid, rawtracepoint:vmlinux:sched_process_exec)\n@numbered: 9\n");
}

TEST_EVERYWHERE(a_loop_reads_args) {
    expect_text(traced("t:syscalls:sys_enter_lseek /pid == cpid/ { for ($i : 0..args.offset) { @ = "
                       "sum(args.offset); } }",
                       "workloads/traced seek 4"),
                "@: 14\n");
}

GUEST_TEST(kprobes_see_arguments_results_and_order) {
    const char *script =
        "k:do_sys_openat2 /pid == cpid && str(arg1) == \"/absent\"/ { @on = 1; print((1, func, "
        "(int32)arg0)); } k:vmlinux:do_sys_openat2 /@on/ { print(2); }"
        "kr:do_sys_openat2 /@on/ { print((3, func, (int32)retval)); } kr:do_sys_openat2 /@on/ { "
        "print(4); delete(@on); }";
    expect_contains(traced(script, "workloads/traced open-quietly /absent"),
                    "(1, do_sys_openat2, -100)\n2\n(3, do_sys_openat2, -2)\n4\n");
}

GUEST_TEST(a_kprobe_wildcard_is_the_same_either_way) {
    const char *script = "kprobe:" BARE_SYSCALL
                         "getp*id, kretprobe:ksys_lseek* /pid == cpid/ { @[probe] = count(); }";
    for (int fast = 0; fast <= 1; fast++) {
        setenv("BPFTRACE_FAST_PATHS", fast ? "1" : "0", 1);
        expect_line(TROWEL("-e", script, "-c", "workloads/getppid 12").out,
                    "@[kprobe:" BARE_SYSCALL "getppid]: 12");
    }
}

GUEST_TEST(a_missing_kprobe_gets_the_nearest_name) {
    struct result r = TROWEL("-e", "kprobe:vfs_raed { }");
    expect_contains(r.err, "stdin:1:1-16: ERROR:");
    expect_contains(r.err, "HINT: did you mean 'vfs_read'?");
    expect_status(&r, 255);
    r = TROWEL("-e",
               "kprobe:renamed_long_ago, kprobe:" BARE_SYSCALL
               "getppid /pid == cpid/ { @ = count(); }",
               "-c", "workloads/getppid 2");
    expect_text(r.out, "Attaching 1 probe...\n\n\n@: 2\n");
    expect_contains(r.err, "WARNING");
}

GUEST_TEST(fentry_has_typed_arguments_and_paths) {
    const char *script =
        "kfunc:security_file_open /pid == cpid/ { $file = args->file; if (path($file->f_path) == "
        "\"/dev/null\") { @file = $file; print((1, probe, path(args.file->f_path, 6))); } }"
        "f:security_file_open /args.file == @file/ { print(2); }"
        "fr:security_file_open /args.file == @file/ { print((3, retval, func)); } "
        "fexit:security_file_open /args.file == @file/ { print(4); delete(@file); }";
    expect_contains(
        traced(script, "workloads/traced open-quietly /dev/null"),
        "(1, kfunc:vmlinux:security_file_open, /null)\n2\n(3, 0, security_file_open)\n4\n");
}

GUEST_TEST(a_refusal_is_explained_whatever_the_size_of_the_log) {
    const char *script =
        "fentry:vfs_read { unroll(20) { @[pid] = count(); } print(path(args.file.f_path)); }";
    setenv("BPFTRACE_LOG_SIZE", "4096", 1);
    expect_contains(TROWEL("-e", script).err, "path() cannot be used in");
}

GUEST_TEST(a_dynamic_event_is_not_taken_for_the_tracepoint_of_its_name) {
    const char *events = "/sys/kernel/tracing/dynamic_events";
    expect_int(shell("echo p:mine/sys_enter vfs_read >>%s", events).status, 0);
    struct result r = TROWEL("--dry-run", "-e", "t:mine:sys_enter { @ = count(); }");
    shell("for try in {1..100}; do echo -:mine/sys_enter >>%s && break; sleep 0.1; done", events);
    expect_contains(r.err, "Cannot attach tracepoint:mine:sys_enter");
}

GUEST_TEST(a_modules_functions_and_types_are_known) {
    const char *script = "fentry:ext4:ext4_file_open /pid == cpid/ { @size = ((struct ext4_sb_info "
                         "*)args.inode->i_sb->s_fs_info)->s_inode_size; } "
                         "kprobe:ext4:ext4_file_open /pid == cpid/ { @[probe] = count(); }";
    save_file("/mnt/scratch/probed", "");
    expect_text(traced(script, "workloads/traced open /mnt/scratch/probed"),
                "1\n@[kprobe:ext4:ext4_file_open]: 1\n@size: 256\n");
}

GUEST_TEST(packets_are_written_with_their_cookie) {
    const char *script = "fentry:ip_output /pid == cpid/ { @results[skboutput(\"out.pcap\", "
                         "args.skb, args.skb->len, 0)] = count(); } fentry:tcp_connect { @cookie = "
                         "socket_cookie(args.sk) != 0; }";
    char *out = traced(script, "workloads/traced connect");
    expect_line(out, "@cookie: true");
    expect_range(capture_number(out, "^@results\\[0\\]: ([0-9]+)"), 4, 10);
    expect_contains(shell("od -An -tx1 -N44 out.pcap | tr -d '\\n'").out,
                    " d4 c3 b2 a1 02 00 04 00");
    expect_int(shell("grep -qa ping out.pcap").status, 0);
}

GUEST_TEST(probes_on_locks_do_not_deadlock) {
    const char *script = "fentry:_raw_spin_lock_irqsave /pid == cpid/ { @[comm] = count(); } "
                         "kprobe:_raw_spin_lock /pid == cpid/ { printf(\"\"); }";
    expect_match(TROWEL("-e", script, "-c", "workloads/getppid 1").out, "^@\\[getppid\\]: [0-9]+$");
}

GUEST_TEST(the_kernels_variables_and_cgroups_are_found) {
    const char *script = "BEGIN { print((*(int32 *)kaddr(\"nr_cpu_ids\") == ncpus, ((struct rq "
                         "*)percpu_kaddr(\"runqueues\", 1))->cpu, percpu_kaddr(\"runqueues\", 99), "
                         "cgroup == cgroupid(\"/sys/fs/cgroup/box\"), cgroup_path(cgroup), numaid, "
                         "jiffies > 0)); debugf(\"mark %d %s\", 7, comm); }";
    struct result r =
        shell("mkdir /sys/fs/cgroup/box && echo $$ >/sys/fs/cgroup/box/cgroup.procs && trowel -q "
              "-e '%s' && cat /sys/kernel/tracing/trace && echo >/sys/kernel/tracing/trace && echo "
              "0 >/sys/kernel/tracing/events/bpf_trace/enable",
              script);
    expect_line(r.out, "(true, 1, 0, true, unified:/box, 0, true)");
    expect_contains(r.out, "mark 7 trowel");
}

/* At this priority, on one CPU, the kernel's worker runs only if it is waited for. */
GUEST_TEST(debugf_loses_no_first_line) {
    struct result r =
        shell("cd /sys/kernel/tracing; echo 0 >events/bpf_trace/enable; chrt -f 50 "
              "taskset 1 trowel -e 'BEGIN { debugf(\"first\"); exit(); }'; cat trace; "
              "echo >trace; echo 0 >events/bpf_trace/enable");
    expect_contains(r.out, "bpf_trace_printk: first");
}

GUEST_TEST(iterators_walk_once_or_are_pinned) {
    struct job target = start_waiting("calls", "0");
    struct result r =
        TROWEL("-q", "-e",
               xasprintf("iter:task_file /ctx->task->pid == %d && ctx.fd == 0/ { printf(\"%%s "
                         "%%s\\n\", ctx->task->comm, path(ctx->file->f_path)); @n = count(); }",
                         target.pid));
    expect_text(r.out, "traced /dev/null\n\n\n@n: 1\n");
    r = TROWEL("-q", "-e",
               "iter:task:tasks { printf(\"%s=%d\\n\", ctx->task->comm, ctx->task->pid); }");
    expect_line(r.out, "Program pinned to /sys/fs/bpf/tasks");
    expect_line(shell("cat /sys/fs/bpf/tasks && rm /sys/fs/bpf/tasks").out,
                xasprintf("traced=%d", target.pid));
}

GUEST_TEST(a_sampler_reads_its_context) {
    const char *script =
        "profile:hz:500 /pid == cpid/ { @[ctx->regs.ip == reg(\"ip\"), ctx->sample_period] = "
        "count(); } interval:ms:5 /!@seen/ { @seen = len(kstack) >= 0 && cpu == 0; }";
    char *out = traced(script, "workloads/getppid 300000");
    expect_match(out, "^@\\[true, 2000000\\]: [0-9]+\n@seen: true$");
}

GUEST_TEST(missing_counters_are_explained) {
    struct result r = TROWEL("-e", "hardware:cache-misses { }");
    expect_contains(r.err, "HINT: this machine does not count that");
    expect_status(&r, 255);
}

GUEST_TEST(kprobes_take_offsets_addresses_and_a_list_of_functions) {
    char *address =
        capture(shell("grep -m1 ' " BARE_SYSCALL "getppid$' /proc/kallsyms").out, "^([0-9a-f]+)");
    /* A function starts with the call that ftrace patches, and with IBT a marker before that. */
    int offset = streq(CPU_NAME, "aarch64")                                             ? 8
                 : shell("grep -q ^CONFIG_X86_KERNEL_IBT=y /boot/config-*").status == 0 ? 9
                                                                                        : 5;
    const char *script =
        xasprintf("k:0x%s /pid == cpid/ { @address = count(); } "
                  "k:" BARE_SYSCALL "getppid+%d /pid == cpid/ { @offset = count(); }",
                  address, offset);
    expect_contains(TROWEL("--unsafe", "-e", script, "-c", "workloads/getppid 3").out,
                    "@address: 3\n@offset: 3\n");
    expect_contains(TROWEL("-e", script).err, "A kprobe on an address is unsafe");
    save_file("functions", "vfs_read\nvfs_write\n");
    expect_text(TROWEL("--traceable-functions", "functions", "-l", "kprobe:vfs_r*").out,
                "kprobe:vfs_read\n");
}

/* A program has named functions only if it has a loop. */
GUEST_TEST(fentry_attaches_to_a_bpf_program) {
    struct job inner = start_script(
        "t:syscalls:sys_enter_getppid /comm == \"getppid\"/ { for ($i : 0..1) { @ = count(); } }");
    expect_text(traced("fentry:bpf:probe /pid == cpid/ { @ = count(); }", "workloads/getppid 4"),
                "@: 4\n");
    expect_line(job_finish(&inner, SIGINT).out, "@: 4");
}

/* Debian's kernels are built without error injection. */
GUEST_TEST(override_works_or_is_explained) {
    struct result r =
        TROWEL("--unsafe", "-e",
               "k:" SYSCALL_ENTRY "openat /pid == cpid && comm == \"cat\"/ { override(-2); }", "-c",
               "cat /dev/null");
    bool is_built_in = shell("grep -q ^CONFIG_BPF_KPROBE_OVERRIDE=y /boot/config-*").status == 0;
    expect_contains(r.err, is_built_in ? "No such file"
                                       : "This kernel does not allow this in kprobe:" SYSCALL_ENTRY
                                         "openat");
}

static struct result with_maps(int count) {
    return shell("trowel -e \"BEGIN { $(printf '@m%%d[1] = 1; ' $(seq %d)) exit(); }\"", count);
}

TEST_EVERYWHERE(a_probe_may_have_sixty_maps) {
    expect_line(with_maps(60).out, "@m60[1]: 1");
}

/* The guests' kernels have these limits; yours may not. */
GUEST_TEST(a_probe_with_too_many_maps_or_loops_is_told_so) {
    expect_contains(
        shell("trowel -e \"BEGIN { $(printf 'for ($i : 0..%%d) { @ += $i; } ' $(seq 300)) }\"").err,
        "BEGIN is too large for the kernel's verifier");
    expect_match(with_maps(65).err, "BEGIN needs 6[5-9] of the kernel's maps, .* may have 64$");
}

GUEST_TEST(a_tracepoint_with_too_many_programs_is_told_so) {
    struct result r = shell("trowel -e \"$(printf 't:sched:sched_process_exec { @ = args.pid + "
                            "%%d; } ' $(seq 65))\" -c true");
    expect_status(&r, 255);
    expect_contains(r.err, "allows 64 programs on one tracepoint");
}
