/* Profiling the whole system, which is done only in the guest. */
#include "perf/folded.h"

#include <signal.h>

#define GETPPID "syscalls:sys_enter_getppid"

GUEST_TEST(the_whole_system_is_sampled_with_whole_stacks) {
    struct job earlier = START(BURN, "ready", "0", "split", "600000");
    job_await(&earlier, "ready");
    struct result r = TROWEL("record", "-ag", "-F", "99", "-m", "16M", BURN, "mangled", "800");
    char *folded = folded_of("perf.data");
    expect_int(weight_of(folded, "."), samples_written(&r));
    expect_match(folded, "^burn;_start;.*;main;split;three;spin;leaf [0-9]");
    expect_match(folded, "^burn;_start;.*;main;shop::Cart::add;.*;leaf [0-9]");
    expect_match(folded, "do_syscall_64_\\[k\\]");
    expect_match(TROWEL("report", "-s", "cpu", "-g", "none").out, "% +00[01]$");

    r = TROWEL("flame", "-a", "-d", "1", "-o", "-");
    expect_match(r.out, ";main;split;three;spin;leaf [0-9]");
    expect_lacks(r.out, "swapper");
    struct job top = START("trowel", "top", "--stdio", "-F", "199", "-d", "0.5");
    job_await(&top, "[.] leaf");
    expect_int(job_finish(&top, SIGINT).status, 0);
    job_finish(&earlier, SIGKILL);

    r = TROWEL("flame", "--off-cpu", "-a", "-o", "-", BURN, "naps", "400");
    expect_range(weight_of(r.out, ";main;naps;long_nap;"), 290000, 5000000);
}

GUEST_TEST(a_thread_of_the_kernel_is_measured_for_as_long_as_was_asked) {
    struct result r = TROWEL("stat", "-t", "2", "-e", "cs", "sh", "-c", "sleep 0.5; echo over");
    expect_status(&r, 0);
    expect_text(r.out, "over\n");
}

GUEST_TEST(counts_are_kept_by_cpu_cgroup_and_user) {
    struct result r =
        TROWEL("stat", "-aA", "-x,", "-e", GETPPID, "taskset", "2", "workloads/getppid", "300");
    expect_match(r.err, "^CPU0,0,.*\nCPU1,300,");
    r = TROWEL("stat", "-C", "0", "-x,", "-e", GETPPID, "taskset", "2", "workloads/getppid", "300");
    expect_match(r.err, "^0,");

    shell("cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control; mkdir profiled");
    save_file("script", "workloads/getppid 50; echo $$ >/sys/fs/cgroup/profiled/cgroup.procs; exec "
                        "workloads/getppid 70");
    r = TROWEL("stat", "-x,", "-e", GETPPID, "-G", "profiled", "sh", "script");
    expect_match(r.err, "^70,," GETPPID ",profiled,");
    r = TROWEL("record", "-e", GETPPID, "-G", "profiled", "sh", "script");
    expect_int(samples_written(&r), 70);
    shell("rmdir /sys/fs/cgroup/profiled; cp " BURN " .");

    struct job theirs = START(AS_NOBODY, "./burn", "ready", "0", "split", "600000");
    job_await(&theirs, "ready");
    TROWEL("record", "-u", "nobody", "-F", "199", BURN, "plt", "400");
    job_finish(&theirs, SIGKILL);
    char *folded = folded_of("perf.data");
    expect(strstr(folded, "burn;leaf ") && !strstr(folded, "plt"));
}

GUEST_TEST(code_in_a_kernel_module_is_named) {
    TROWEL("record", "-g", "-e", "ext4:ext4_sync_file_enter", "dd", "if=/dev/zero",
           "of=/mnt/scratch/profiled", "count=1", "conv=fsync");
    expect_match(TROWEL("script").out, "ext4_sync_file\\+0x[0-9a-f]+ \\(\\[ext4\\]\\)");
}
