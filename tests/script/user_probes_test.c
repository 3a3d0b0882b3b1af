/* uprobes and USDT, on programs that the tests start. */
#include "script/scripts.h"

#include "harness/cpu.h"

#include <signal.h>

#define TRACED "workloads/traced"

TEST_EVERYWHERE(uprobes_see_arguments_and_results) {
    const char *script =
        "u:" TRACED ":add { @a = sum(arg0); @b = sum(arg1); } ur:" TRACED
        ":add { @r = sum(retval); }"
        "u:" TRACED ":eight { print((arg5, sarg0, sarg1, reg(\"di\"), usym(reg(\"ip\")), usermode, "
        "ctx->si, *uaddr(\"shared_counter\"))); }";
    expect_text(traced(script, TRACED " calls 100"),
                "(6, 7, 8, 1, eight, 1, 2, 41)\n@a: 4950\n@b: 100\n@r: 5050\n");
}

TEST_EVERYWHERE(uprobe_args_come_from_dwarf) {
    const char *script =
        "uprobe:" TRACED ":place { print((args.order->id, args->order.item, str(args.order.note), "
        "args.amount, ((struct order *)arg0)->id)); } uprobe:" TRACED ":eight { print(args); }";
    expect_text(traced(script, TRACED " calls 0"),
                "{ .a = 1, .b = 2, .c = 3, .d = 4, .e = 5, .f = 6, .g = 7, .h = 8 }\n(7, spade, by "
                "Friday, -3, 7)\n");
    expect_text(TROWEL("-lv", "uprobe:" TRACED ":place").out,
                "uprobe:" TRACED ":place\n    struct order * order\n    short int amount\n");
}

TEST_EVERYWHERE(one_block_names_each_point_that_fires) {
    const char *script = "uprobe:" TRACED ":ad*, uprobe:" TRACED ":outer, ur:" TRACED
                         ":place { @[probe, func] = count(); }";
    expect_text(traced(script, TRACED " calls 3"),
                "@[uretprobe:" TRACED ":place, place]: 1\n@[uprobe:" TRACED
                ":add, add]: 3\n@[uprobe:" TRACED ":outer, outer]: 3\n");
}

TEST_EVERYWHERE(uprobes_take_lines_offsets_addresses_and_libraries) {
    int64_t line = capture_number(
        RUN("grep", "-n", "the line that a test probes", project_path("tests/workloads/traced.c"))
            .out,
        "^([0-9]+)");
    char *address = capture(RUN("nm", TRACED).out, "^0*([0-9a-f]+) T outer$");
    const char *script = xasprintf(
        "uprobe:" TRACED "@traced.c:%ld { @line = count(); } uprobe:" TRACED
        ":outer+" SECOND_INSTRUCTION " { @offset = count(); }"
        "uprobe:" TRACED
        ":0x%s { @address = count(); } uprobe:libc:exit /pid == cpid/ { @library = count(); }",
        line, address);
    expect_text(traced(script, TRACED " calls 2"),
                "@address: 2\n@library: 1\n@line: 1\n@offset: 2\n");
}

TEST_EVERYWHERE(cpp_names_match_demangled) {
    const char *script = "uprobe:workloads/shapes:cpp:\"shapes::area\" { @all[func] = count(); } "
                         "uprobe:workloads/shapes:\"shapes::area(int, int)\" { @one = sum(arg1); }";
    expect_text(traced(script, "workloads/shapes"),
                "@all[shapes::area(int)]: 1\n@all[shapes::area(int, int)]: 1\n@one: 2\n");
}

TEST_EVERYWHERE(blocks_on_one_point_fire_in_source_order) {
    const char *script =
        "u:" TRACED ":place { print(1); } u:" TRACED ":place { print(2); } ur:" TRACED
        ":place { print(3); } ur:" TRACED ":place { print(4); }"
        "t:syscalls:sys_enter_exit_group /pid == cpid/ { print(5); } "
        "t:syscalls:sys_enter_exit_group /pid == cpid/ { print(6); }"
        "t:sched:sched_process_exit /pid == cpid/ { print(7); } t:sched:sched_process_exit /pid == "
        "args.pid && pid == cpid/ { print(8); }";
    expect_text(traced(script, TRACED " calls 0"), "1\n2\n3\n4\n5\n6\n7\n8\n");
}

TEST_EVERYWHERE(usdt_decodes_every_site_and_raises_the_semaphore) {
    struct result r =
        TROWEL("-e",
               "usdt:" TRACED ":demo:step { printf(\"%d %d\\n\", arg0, arg1); } U:" TRACED
               ":guarded { printf(\"%s %s\\n\", probe, str(arg0)); }",
               "-c", TRACED " usdt 3");
    expect_text(r.out, "Attaching 2 probes...\n0 10\n-1 20\n-2 30\n-7 41\nusdt:" TRACED
                       ":demo:guarded on\n\n\n");
    expect_text(TROWEL("-l", "usdt:" TRACED ":*").out,
                "usdt:" TRACED ":demo:guarded\nusdt:" TRACED ":demo:step\n");
}

TEST_EVERYWHERE(a_pid_confines_the_run_and_ends_it) {
    struct job target = start_waiting("calls", "5"), other = start_waiting("calls", "7");
    struct job job =
        START("trowel", "-p", xasprintf("%d", target.pid), "-e",
              "uprobe:add { @ = count(); } t:syscalls:sys_enter_exit_group { @exits = count(); }");
    job_await(&job, "Attaching");
    job_finish(&other, SIGUSR2);
    job_finish(&target, SIGUSR2);
    expect_text(job_finish(&job, 0).out, "Attaching 2 probes...\n\n\n@: 5\n@exits: 1\n");
}

TEST_EVERYWHERE(a_file_is_found_inside_a_container) {
    struct job target = START("unshare", "-m", "sh", "-c",
                              "mount -t tmpfs none /mnt && cp " TRACED
                              " /mnt/inside && exec /mnt/inside wait calls 4");
    job_await(&target, "waiting");
    struct job job = START("trowel", "-p", xasprintf("%d", target.pid), "-e",
                           "uprobe:/mnt/inside:add { @[ustack(1)] = count(); }");
    job_await(&job, "Attaching");
    job_finish(&target, SIGUSR2);
    expect_contains(job_finish(&job, 0).out, "@[\n        add+0\n]: 4\n");
}

TEST_EVERYWHERE(pids_are_those_of_our_namespace) {
    struct result r =
        RUN("unshare", "-pf", "--mount-proc", "trowel", "-q", "-c", TRACED " calls 1", "-e",
            "u:" TRACED ":add /pid == cpid/ { print((pid, tid, pid(init) != pid, comm(1))); }");
    expect_line(r.out, "(2, 2, true, trowel)");
}

TEST_EVERYWHERE(stacks_have_modes_and_outlive_the_process) {
    const char *script =
        "config = { unstable_dw_ustack = enable } u:" TRACED
        ":add /pid == cpid/ { printf(\"%s%s%s%s%d\\n\", dw_ustack(3), ustack(perf, 1), "
        "ustack(raw, 1), ustack(build_id, 1), len(ustack(1))); }";
    expect_match(traced(script, TRACED " calls 1"),
                 "^        add\\+0\n        outer\\+[0-9]+\n        [a-z]+\\+[0-9]+\n\t[0-9a-f]+ "
                 "add\\+0 \\(/.*/traced\\)\n[0-9a-f]+\n([0-9a-f]{40} )?0x[0-9a-f]+\n1$");
}

TEST(profiles_are_whole_without_frame_pointers) {
    struct result r =
        TROWEL("-q", "-f", "folded", "-c", "perl -e for(1..6e6){$x=sprintf(\"%d\",$_)}", "-e",
               "profile:hz:499 /pid == cpid && comm == \"perl\"/ { @[comm, ustack] = count(); }");
    int64_t all = sum_of(r.out, " ([0-9]+)$");
    expect(all > 20);
    expect_range(sum_of(r.out, "^perl;_start;.* ([0-9]+)$"), all * 95 / 100, all);
}

TEST_EVERYWHERE(counters_count_each_event) {
    const char *script =
        "u:" TRACED ":add /arg1 == 0/ { @on = 1; } u:" TRACED
        ":outer { @on = 0; } software:page-faults:1 /pid == cpid && @on/ { @faults = count(); }";
    int64_t few = capture_number(traced(script, TRACED " faults 100"), "^@faults: ([0-9]+)");
    expect_int(capture_number(traced(script, TRACED " faults 300"), "^@faults: ([0-9]+)"),
               few + 200);
}

TEST_EVERYWHERE(a_watchpoint_follows_an_argument) {
    expect_text(traced("watchpoint:watch_this+arg0:8:w { @writes = count(); }", TRACED " watch 6"),
                "@writes: 6\n");
}

TEST(two_watchpoints_share_an_address) {
    expect_text(
        traced("w:watch_this+arg0:8:w { @a = count(); } w:watch_this+arg0:8:w { @b = count(); }",
               TRACED " watch 6"),
        "@a: 6\n@b: 6\n");
}

/* A kernel under any lockdown refuses write_user, so this needs the guest. */
GUEST_TEST(unsafe_functions_change_the_target) {
    struct result r = TROWEL("-q", "--unsafe", "-e",
                             "u:" TRACED ":fill { print(write_user(arg0, \"after\", 6)); }", "-c",
                             TRACED " fill");
    expect_line(r.out, "after");
    expect_line(r.out, "true");
    r = TROWEL("-q", "--unsafe", "-e", "u:" TRACED ":fill { signal(\"KILL\"); }", "-c",
               TRACED " fill");
    expect_text(r.out, "\n\n");
}

TEST(a_stripped_program_is_explained) {
    expect_int(shell("strip -o bare " TRACED).status, 0);
    struct result r = TROWEL("-e", "uprobe:./bare:outer { }");
    expect_contains(r.err, "./bare is stripped, and exports no function outer");
    expect_contains(r.err, "HINT: install its debug symbols");
    expect_status(&r, 1);
}

TEST(any_path_works_unquoted) {
    expect_int(shell("cp " TRACED " libstdc++.so.6").status, 0);
    expect_text(traced("uprobe:./libstdc++.so.6:add { @ = count(); }", "./libstdc++.so.6 calls 2"),
                "@: 2\n");
}

/* The address of `watched` in a running workload, which may be mapped anywhere. */
static uint64_t watched_address(pid_t pid) {
    uint64_t base = strtoull(load_file(xasprintf("/proc/%d/maps", pid)), NULL, 16);
    return base + strtoull(capture(RUN("nm", TRACED).out, "^([0-9a-f]+) B watched$"), NULL, 16);
}

TEST_EVERYWHERE(a_watchpoint_takes_an_address) {
    struct job target = start_waiting("watch", "9");
    const char *script = xasprintf("w:0x%lx:8:w { @ = count(); }", watched_address(target.pid));
    struct job job = START("trowel", "-p", xasprintf("%d", target.pid), "-e", script);
    job_await(&job, "Attaching");
    job_finish(&target, SIGUSR2);
    expect_line(job_finish(&job, 0).out, "@: 9");
}

/* The workload does not wait for the watch, so it writes until it is ended. */
TEST(an_asynchronous_watchpoint_is_set_and_removed) {
    const char *script =
        "u:" TRACED ":watch_this { @address = arg0; } aw:watch_this+arg0:8:w { @n++; if (@n == 1) "
        "{ unwatch(@address); print(\"seen\"); } }"
        "interval:ms:50 /@n/ { if (@n == @before) { print(\"still\"); exit(); } @before = @n; }";
    expect_contains(traced(script, TRACED " watch 900000000000"), "seen\nstill\n");
}

TEST(usdt_probes_are_found_in_a_process) {
    struct job target = start_waiting("usdt", "2");
    struct job job = START("trowel", "-p", xasprintf("%d", target.pid), "-e",
                           "usdt:step { @any = count(); } *:*:guarded { @wild = count(); }");
    job_await(&job, "Attaching 2");
    job_finish(&target, SIGUSR2);
    expect_contains(job_finish(&job, 0).out, "@any: 3\n@wild: 1\n");
}

TEST(symbols_and_lines_come_from_a_debug_folder) {
    expect_int(shell("mkdir debug && objcopy --only-keep-debug " TRACED
                     " bare.debug && objcopy --strip-all --add-gnu-debuglink=bare.debug " TRACED
                     " bare && mv bare.debug debug")
                   .status,
               0);
    const char *script =
        "config = { show_debug_info = true } u:./bare:outer /pid == cpid/ { print(ustack(1)); }";
    expect_match(TROWEL("--debuginfo", "debug", "-e", script, "-c", "./bare calls 1").out,
                 "^        outer\\+0@.*traced\\.c:[0-9]+$");
}

TEST(a_member_of_an_archive_is_found) {
    expect_int(shell("mkdir lib && cp " TRACED " lib/x.so && zip -q0r app.apk lib").status, 0);
    expect_text(TROWEL("-l", "uprobe:\"./app.apk!/lib/x.so\":out*").out,
                "uprobe:./app.apk!/lib/x.so:outer\n");
}

TEST(a_library_is_found_without_the_loaders_cache) {
    struct result r = RUN("unshare", "-m", "sh", "-c",
                          "mount --bind /dev/null /etc/ld.so.cache; trowel -l uprobe:libc:getppid");
    expect_match(r.out, "^uprobe:.*libc.*:getppid$");
}

TEST_IN("arm64", uprobes_and_samplers_see_arm64_registers) {
    expect_text(traced("u:workloads/shop:receipt { print((arg0 == reg(\"x0\"), (int64)arg6, "
                       "usym(reg(\"pc\")))); } ur:workloads/shop:sell { print(retval); }",
                       "workloads/shop 1"),
                "8\n(true, -6, receipt)\n");
    expect_match(
        traced("profile:hz:500 /pid == cpid/ { @[ctx->regs.pc == reg(\"pc\")] = count(); }",
               "workloads/burn split 50"),
        "^@\\[true\\]: [0-9]+$");
}
