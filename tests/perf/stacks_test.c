#include "perf/folded.h"

#include <signal.h>
#include <unistd.h>

#define FROM_MAIN "^burn;_start;__libc_start_main;[^;]*;main;"

static void expect_whole(const struct result *recorded) {
    int64_t samples = samples_written(recorded);
    char *folded = folded_of("perf.data");
    expect_int(weight_of(folded, "."), samples);
    expect_range(samples, 100, INT32_MAX);
    /* A sample that falls in exec or exit has no stack in the program. */
    expect_range(weight_of(folded, ";\\[cut\\];"), 0, samples / 100);
    expect_range(weight_of(folded, ";(__libc_start_main|start_thread|_dl_start[a-z_]*|_dl_init);"),
                 samples * 97 / 100, samples);
}

TEST(a_split_of_three_to_one_shows_without_frame_pointers) {
    struct result r = TROWEL("record", "-g", "-F", "1999", BURN, "split", "800");
    expect_whole(&r);
    char *folded = folded_of("perf.data");
    int64_t three = weight_of(folded, FROM_MAIN "split;three;spin");
    expect_range(100 * three / weight_of(folded, FROM_MAIN "split;one;spin"), 265, 340);
    expect_range(three, weight_of(folded, ".") * 7 / 10, INT32_MAX);
}

TEST(stacks_are_whole_through_every_kind_of_code) {
    struct result r =
        TROWEL("record", "-g", "-F", "1999", BURN, "thread", "60", "signal", "60", "dlopen", "60",
               "vdso", "60", "plt", "150", "jit", "60", "mangled", "60");
    expect_whole(&r);
    char *folded = folded_of("perf.data");
    expect_match(folded, "^worker;[^;]*;start_thread;worker;spin;leaf [0-9]");
    expect_match(folded, FROM_MAIN "in_signal;raise;.*;handler;spin;leaf [0-9]");
    expect_match(folded, FROM_MAIN "in_dlopen;adler32_z [0-9]");
    expect_match(folded, FROM_MAIN "in_vdso;clock_gettime;(\\[vdso\\]|[_a-z]*clock_gettime) [0-9]");
    expect_match(folded, FROM_MAIN "in_plt;labs@plt [0-9]");
    expect_match(folded, FROM_MAIN "in_jit;jitted: code_\\[j\\];spin;leaf [0-9]");
    expect_match(folded, FROM_MAIN "shop::Cart::add;shop::stock::count;spin;leaf [0-9]");
}

TEST(stacks_of_perl_and_python_are_whole) {
    const char *perl = "until ((times)[0] > 0.4) { $h{$_} = join ',', sort split //, \"a$_\" "
                       "=~ s/1/x/r for 1..999 }";
    struct result r = TROWEL("record", "-g", "-F", "1999", "perl", "-e", perl);
    expect_whole(&r);
    const char *python =
        "import asyncio, json, re, time\n"
        "while time.process_time() < 0.5: re.findall('[0-9]+', json.dumps([{'a': [i]} for i "
        "in range(999)]))";
    r = TROWEL("record", "-g", "-F", "1999", "/usr/bin/python3", "-c", python);
    expect_whole(&r);
}

TEST(stacks_of_a_running_redis_are_whole) {
    struct job redis = START("redis-server", "--port", "0", "--unixsocket", "socket", "--save", "");
    job_await(&redis, "eady to accept");
    struct result r =
        TROWEL("record", "-g", "-p", xasprintf("%d", redis.pid), "--", "redis-benchmark", "-s",
               "socket", "-q", "-n", "8000", "-t", "set,get,lrange_100");
    job_finish(&redis, SIGKILL);
    expect_whole(&r);
    expect_match(folded_of("perf.data"), ";main;aeMain;.*;processCommand;");
}

TEST(a_process_whose_first_thread_has_exited_is_named) {
    struct job burn = START(BURN, "leaderless", "600000");
    shell("until grep -q '^State:.Z' /proc/%d/status; do sleep 0.01; done", burn.pid);
    struct result r =
        TROWEL("flame", "-p", xasprintf("%d", burn.pid), "-o", "-", BURN, "plt", "100");
    job_finish(&burn, SIGKILL);
    expect_match(r.out, ";worker;spin;leaf [0-9]");
}

TEST(a_stack_deeper_than_the_copy_is_marked_and_counted) {
    struct result r = TROWEL("record", "-g", "-F", "999", BURN, "deep", "100");
    expect_match(r.err, "[0-9]+ of [0-9]+ stacks \\([0-9.]+%\\) stop short");
    expect_match(folded_of("perf.data"), "^burn;\\[cut\\];(descend;)+spin;leaf [0-9]");
    expect_match(TROWEL("report").out, "^# Cut Stacks: [0-9]+ \\((9|10)[0-9]\\.");
    expect_contains(TROWEL("script").out, "[cut]");

    TROWEL("record", "--call-graph", "dwarf,65528", "-F", "999", BURN, "deep", "100");
    expect_match(folded_of("perf.data"), FROM_MAIN "deep;(descend;){47}spin;leaf [0-9]");
}

static void build_burn(const char *flags) {
    struct result r =
        shell("gcc -O2 -D_GNU_SOURCE -fno-optimize-sibling-calls %s -o burn %s 2>/dev/null", flags,
              project_path("tests/workloads/burn.c"));
    expect_status(&r, 0);
}

TEST(frame_pointers_go_on_past_the_copy_and_a_leaf_keeps_its_caller) {
    build_burn("-fno-omit-frame-pointer -momit-leaf-frame-pointer");
    TROWEL("record", "-g", "-F", "999", "./burn", "deep", "100");
    expect_match(folded_of("perf.data"), ";main;deep;(descend;){47}spin;leaf [0-9]");
    struct result r = TROWEL("record", "--call-graph", "fp", "-F", "999", "./burn", "deep", "100");
    expect_lacks(r.err, "stop short");
    char *folded = folded_of("perf.data");
    expect_match(folded, ";main;deep;(descend;){47}spin;leaf [0-9]");
    expect_int(weight_of(folded, "descend;leaf"), 0);
}

TEST(static_programs_and_debug_frame_are_unwound) {
    build_burn("-static -g -fno-asynchronous-unwind-tables");
    TROWEL("record", "-g", "-F", "999", "./burn", "split", "80");
    expect_match(folded_of("perf.data"), "^burn;_start;.*;main;split;three;spin;leaf [0-9]");
}

TEST(a_stripped_program_is_whole_and_named_by_its_debug_file) {
    struct result r = shell("objcopy --only-keep-debug " BURN " debug && strip -o burn " BURN
                            " && trowel buildid-list -i burn");
    char *id = capture(r.out, "^([0-9a-f]{40})$");
    r = TROWEL("record", "-g", "-F", "1999", "./burn", "split", "120");
    expect_whole(&r);
    expect_match(folded_of("perf.data"),
                 "__libc_start_main;[^;]*(;\\[burn\\+0x[0-9a-f]+\\]){5} [0-9]");

    /* libdebuginfod takes a folder for a server. */
    shell("mkdir -p server/buildid/%s && mv debug server/buildid/%s/debuginfo", id, id);
    setenv("DEBUGINFOD_CACHE_PATH", xasprintf("%s/cache", getcwd(NULL, 0)), 1);
    setenv("DEBUGINFOD_URLS", xasprintf("file://%s/server", getcwd(NULL, 0)), 1);
    expect_match(folded_of("perf.data"), FROM_MAIN "split;three;spin;leaf [0-9]");
    r = TROWEL("flame", "-o", "-", "./burn", "split", "80");
    expect_match(r.out, FROM_MAIN "split;three;spin;leaf [0-9]");
}

TEST(inlined_calls_and_lines_come_on_request) {
    TROWEL("record", "-g", "-F", "999", BURN, "split", "80");
    struct result r = shell("grep -n 'the hot line' %s", project_path("tests/workloads/burn.c"));
    char *line = xasprintf("burn\\.c:%s$", capture(r.out, "^([0-9]+)"));
    expect_lacks(folded_of("perf.data"), "mix");
    expect_match(TROWEL("flame", "--inline", "-i", "perf.data", "-o", "-").out,
                 ";spin;leaf;mix_\\[i\\] [0-9]");
    expect_match(TROWEL("script", "--inline").out,
                 " mix\\+0x[0-9a-f]+ \\(inlined\\)\n\t +[0-9a-f]+ leaf\\+");
    expect_contains(TROWEL("report", "--inline").out, "[.] mix (inlined)");
    expect_match(TROWEL("report", "--sort", "srcline", "--no-children", "-g", "none").out, line);
    expect_match(TROWEL("script", "-F", "+srcline").out, line);
}

TEST(names_travel_in_the_recording) {
    shell("cp " BURN " burn");
    TROWEL("record", "-g", "-F", "999", "./burn", "split", "80");
    char *before = folded_of("perf.data");
    shell("cat /bin/true >burn");
    expect_text(folded_of("perf.data"), before);
    expect_match(before, FROM_MAIN "split;three;spin;leaf [0-9]");
    expect_match(TROWEL("flame", "-i", "perf.data", "--symfs", "/nowhere", "-o", "-").out,
                 FROM_MAIN "split;three");
}

TEST(a_program_in_a_container_or_deleted_while_it_runs_is_named) {
    shell("mkdir box; objcopy -R .note.gnu.build-id " BURN " burn");
    const char *script = "mount -t tmpfs none box; cp burn box; exec box/burn split 400";
    TROWEL("record", "-g", "-F", "999", "unshare", "-mpf", "sh", "-c", script);
    expect_match(folded_of("perf.data"), FROM_MAIN "split;three;spin;leaf [0-9]");

    struct job burn = START("./burn", "ready", "0", "split", "60000");
    job_await(&burn, "ready");
    shell("rm burn; cp /bin/true burn");
    struct result r;
    do
        r = TROWEL("record", "-g", "-p", xasprintf("%d", burn.pid), "sleep", "0.2");
    while (samples_written(&r) < 200);
    job_finish(&burn, SIGKILL);
    expect_match(folded_of("perf.data"), FROM_MAIN "split;three;spin;leaf [0-9]");
}

TEST(time_off_the_cpu_is_weighed_by_its_length) {
    struct result r = TROWEL("flame", "--off-cpu", "-o", "-", BURN, "naps", "400");
    expect_range(weight_of(r.out, FROM_MAIN "naps;long_nap;.*nanosleep"), 299000, 900000);
    expect_range(weight_of(r.out, FROM_MAIN "naps;short_nap;.*nanosleep"), 99000, 295000);

    TROWEL("record", "--off-cpu", BURN, "naps", "40", "split", "40");
    expect_text(TROWEL("evlist").out + strcspn(TROWEL("evlist").out, "\n"), "\noffcpu-time\n");
    r = TROWEL("flame", "--off-cpu", "-i", "perf.data", "-o", "-");
    expect_range(weight_of(r.out, "long_nap"), 29000, 900000);
    expect_match(folded_of("perf.data"), "three;spin");
}

TEST(a_thread_that_never_wakes_is_shown_waiting) {
    struct job burn = START(BURN, "ready", "1");
    job_await(&burn, "ready");
    shell("until grep -q 'State:.S' /proc/%d/status; do sleep 0.01; done", burn.pid);
    struct result r =
        TROWEL("flame", "--off-cpu", "-p", xasprintf("%d", burn.pid), "-d", "0.2", "-o", "-");
    job_finish(&burn, SIGKILL);
    expect_range(weight_of(r.out, FROM_MAIN "ready;.*sigtimedwait.*_\\[k\\]"), 199000, 5000000);
}

TEST(an_ordinary_user_profiles_a_program_and_is_told_what_is_left_out) {
    if (capture_number(load_file("/proc/sys/kernel/perf_event_paranoid"), "(-?[0-9]+)") != 2)
        skip("kernel.perf_event_paranoid is not 2");
    shell("cp \"$(command -v trowel)\" " BURN " . && chmod 777 .");
    struct result r =
        RUN(AS_NOBODY, "./trowel", "record", "-g", "-F", "999", "./burn", "split", "120");
    expect_int(count_matches(r.err, "the kernel's share is left out"), 1);
    expect_whole(&r);
    r = RUN(AS_NOBODY, "./trowel", "stat", "-e", "task-clock,cs", "true");
    expect_match(r.err, "[0-9] msec task-clock:u");
    expect_match(r.err, "<not counted> +cs:u");
    r = RUN(AS_NOBODY, "./trowel", "record", "-p", xasprintf("%d", getpid()), "true");
    expect_status(&r, 1);
    expect_contains(r.err, "another user's process");
}
