/* What a script's maps become at /metrics. */
#include "serve/server.h"

#include <signal.h>

static void expect_valid(const char *page) {
    save_file("page", page);
    struct result r = shell("%s check metrics <page", prometheus_program("promtool"));
    expect_status(&r, 0);
    expect_empty(shell("grep -v '^#' page | sed 's/ [^ ]*$//' | sort | uniq -d").out);
}

TEST_EVERYWHERE(serve_turns_each_kind_of_map_into_its_metric) {
    struct server s =
        SERVE("-e", ON_CALL "{ $n = (uint32)args.who; @calls[comm] = count(); @ids = hist($n); "
                            "@bytes[args.which, \"x\"] = sum($n); @drift = sum(5 - (int64)$n); "
                            "@least = min($n); @mean = avg($n); "
                            "@steps[$n % 2] = lhist($n, 10, 30, 10); @last = $n; @seen++; "
                            "@start[tid] = nsecs; if (@start[tid]) { @_hidden = count(); } @text = "
                            "comm; @stacks[kstack] = count(); }");
    expect_line(fetch(&s, "metrics"), "trowel_ids_count 0");
    make_calls("call 9, $_ for 1 .. 100");
    char *page = fetch(&s, "metrics");
    static const char *const lines[] = {"# TYPE trowel_calls_total counter",
                                        "trowel_calls_total{comm=\"serve-caller\"} 100",
                                        "# TYPE trowel_ids histogram",
                                        "trowel_ids_bucket{le=\"0\"} 0",
                                        "trowel_ids_bucket{le=\"63\"} 63",
                                        "trowel_ids_bucket{le=\"127\"} 100",
                                        "trowel_ids_bucket{le=\"9223372036854775807\"} 100",
                                        "trowel_ids_bucket{le=\"+Inf\"} 100",
                                        "trowel_ids_sum 5050",
                                        "trowel_ids_count 100",
                                        "trowel_bytes_total{which=\"9\",key=\"x\"} 5050",
                                        "# TYPE trowel_drift gauge",
                                        "trowel_drift -4550",
                                        "trowel_least 1",
                                        "trowel_mean_sum 5050",
                                        "trowel_mean_count 100",
                                        "trowel_last 100",
                                        "trowel_seen 100",
                                        "trowel_steps_bucket{n=\"1\",le=\"9\"} 5",
                                        "trowel_steps_bucket{n=\"1\",le=\"29\"} 15",
                                        "trowel_steps_bucket{n=\"1\",le=\"+Inf\"} 50",
                                        "trowel_steps_sum{n=\"1\"} 2500",
                                        "trowel_lost_events_total{script=\"script\"} 0"};
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        expect_line(page, lines[i]);
    expect_int(count_matches(page, "start|hidden|text|stacks"), 0);
    expect_int(count_matches(page, "^trowel_ids_bucket"), 65);
    if (streq(test_place(), "here"))
        expect_valid(page);
    struct result r = job_finish(&s.job, SIGTERM);
    expect_status(&r, 0);
    expect_empty(r.out);
}

TEST_EVERYWHERE(serve_counts_on_when_the_script_clears_or_deletes) {
    struct server s =
        SERVE("-e", ON_CALL "{ @cleared[comm] = count(); @zeroed = sum((uint32)args.who); "
                            "@deleted[args.which] = count(); @sizes = hist(args.who); if (args.who "
                            "% 7 == 0) { delete(@deleted, args.which); } } "
                            "interval:ms:1 { clear(@cleared); zero(@zeroed); clear(@sizes); }");
    for (int64_t round = 1; round <= 3; round++) {
        make_calls("call 9, $_ for 1 .. 3000");
        char *page = fetch(&s, "metrics");
        expect_int(capture_number(page, "^trowel_cleared_total.* ([0-9]+)$"), round * 3000);
        expect_int(capture_number(page, "^trowel_deleted_total.* ([0-9]+)$"), round * 3000);
        expect_int(capture_number(page, "^trowel_zeroed_total ([0-9]+)$"), round * 4501500);
        expect_int(capture_number(page, "^trowel_sizes_sum ([0-9]+)$"), round * 4501500);
    }
    job_finish(&s.job, SIGTERM);
}

TEST(serve_prints_what_the_script_would_and_keeps_its_maps_after_exit) {
    struct server s = SERVE(
        "-e", "BEGIN { @h = hist(2); @h = hist(3); print(@h); clear(@h); @n = count(); exit(); } "
              "interval:ms:1 { @n = count(); } END { clear(@n); printf(\"end\\n\"); }");
    char *page = scrape_until(&s, "trowel_script_running{script=\"script\"} 0");
    expect_line(page, "trowel_h_sum 5");
    expect_line(page, "trowel_n_total 1");
    struct result r = job_finish(&s.job, SIGINT);
    expect_match(r.out, "^@h:\n.2, 4. +2 .@+.\n\nend$");
}

TEST(serve_keeps_names_as_text_and_series_distinct) {
    save_file("my-own.bt", "BEGIN { $le = 1; @k[\"q\\\"b\\\\n\\nl\\x1b\\xff\"] = count(); "
                           "@k[\"\\\\x01\"] = count(); @k[\"\\x01\"] = count();"
                           "@k[\"a\\\\x2db\\\\r\\r\"] = count();"
                           "@same = hist(1); @same_count = 5; @cpu_seconds = count(); @two[$le, "
                           "$le] = hist(1); @ = count(); }");
    struct server s = SERVE("my-own.bt", "-e", "BEGIN { @two = count(); @n_total = count(); }");
    char *page = fetch(&s, "metrics");
    expect_line(page, "trowel_k_total{key=\"q\\\"b\\\\n\\nl\\\\x1b\\\\xff\"} 1");
    expect_line(page, "trowel_k_total{key=\"\\\\x01\"} 1");
    expect_line(page, "trowel_k_total{key=\"\\\\x5cx01\"} 1");
    expect_line(page, "trowel_k_total{key=\"a\\\\x2db\\\\r\\\\x0d\"} 1");
    expect_line(page, "trowel_my_own_two_count{le_2=\"1\",le_3=\"1\"} 1");
    expect_line(page, "trowel_script_two_total 1");
    expect_line(page, "trowel_my_own_cpu_seconds_total 1");
    expect_line(page, "trowel_my_own_total 1");
    expect_line(page, "trowel_n_total 1");
    expect_valid(page);
    job_finish(&s.job, SIGTERM);
}

TEST(serve_gives_one_series_to_keys_that_read_the_same) {
    struct server s =
        SERVE("-e", "struct name { char text[4]; } "
                    "tracepoint:syscalls:sys_enter_write /comm == \"serve-caller\"/ { "
                    "$name = uptr((struct name *)args.buf)->text; @named[$name] = count(); "
                    "$when = strftime(\"now\", nsecs); @timed[$when] = count(); }");
    make_calls("syswrite STDOUT, $_ for qq(a\\0xx), qq(a\\0yy)");
    char *page = fetch(&s, "metrics");
    expect_line(page, "trowel_named_total{name=\"a\"} 2");
    expect_line(page, "trowel_timed_total{when=\"now\"} 2");
    expect_valid(page);
    job_finish(&s.job, SIGTERM);
}

TEST(serve_counts_what_it_leaves_out) {
    struct server s =
        SERVE("--max-series", "30", "--stats", "-e",
              "config = { max_map_keys = 50 } " ON_CALL "{ @by[args.who] = count(); }");
    make_calls("call 9, $_ for 1 .. 80");
    char *page = fetch(&s, "metrics");
    expect_int(count_matches(page, "^trowel_by_total"), 30);
    expect_line(page, "trowel_dropped_series 20");
    expect_line(page, "trowel_refused_updates_total{script=\"script\"} 30");
    expect_range(capture_number(page, "^trowel_probe_runs_total.* ([0-9]+)$"), 80, INT64_MAX);
    job_finish(&s.job, SIGTERM);
}

TEST(serve_gives_each_script_its_own_name) {
    save_file("a.bt", "BEGIN { }");
    save_file("a_2.bt", "BEGIN { }");
    struct server s = SERVE("a_2.bt", "a.bt", "a.bt");
    expect_line(fetch(&s, "metrics"), "trowel_script_running{script=\"a_3\"} 1");
    job_finish(&s.job, SIGTERM);
}

TEST(serve_gives_each_script_its_own_arguments) {
    save_file("mine.bt", "BEGIN { @n = $1 + getopt(\"more\", 0); }");
    struct server s =
        SERVE("mine.bt", "--arg", "1", "--more=10", "mine.bt", "--more", "20", "--arg", "2");
    char *page = fetch(&s, "metrics");
    expect_line(page, "trowel_mine_n 11");
    expect_line(page, "trowel_mine_2_n 22");
    job_finish(&s.job, SIGTERM);
}

GUEST_TEST(serve_runs_tools_with_only_the_capabilities_of_its_unit) {
    const char *unit = project_path("packaging/systemd/trowel.service");
    char *capabilities = capture(
        shell("sed -n 's/^AmbientCapabilities=//p' %s | tr 'A-Z ' a-z, | sed s/cap_/+/g", unit).out,
        "^(.+)$");
    char *before = load_file("/proc/sys/kernel/perf_event_paranoid");
    save_file("/proc/sys/kernel/perf_event_paranoid", "2");
    struct server s = {START(AS_NOBODY, "--inh-caps", capabilities, "--ambient-caps", capabilities,
                             "trowel", "serve", "runqlat", "biolatency", "syscount"),
                       .url = xstrdup("http://127.0.0.1:9746/")};
    job_await(&s.job, s.url);
    RUN("workloads/getppid", "77");
    char *page = fetch(&s, "metrics");
    expect_match(page, "^trowel_runqlat_usecs_count [1-9]");
    expect_contains(page, "# TYPE trowel_biolatency_usecs histogram");
    expect_match(page, "^trowel_syscall_total.syscall_name=\"getppid\". [0-9]+$");
    expect_int(count_matches(page, "since|trowel_seconds"), 0);
    struct job busy = START("workloads/getppid", "1000000000");
    struct result r = shell("curl -sSf --noproxy '*' %sdebug/pprof/profile?seconds=2 | gunzip | tr "
                            "-c '[:print:]' '\\n'",
                            s.url);
    save_file("/proc/sys/kernel/perf_event_paranoid", before);
    expect_contains(r.out, "__libc_start_main");
    expect_contains(r.out, "do_syscall_64");
    job_finish(&busy, SIGKILL);
    job_finish(&s.job, SIGTERM);
}

/* systemd rearranges the guest's cgroups, so nothing runs after it. */
TEST_IN("long-guest last", systemd_starts_the_unit_as_an_ordinary_user) {
    if (access("/lib/systemd/systemd", X_OK) != 0)
        skip("systemd is not installed");
    struct result r =
        shell("install -D \"$(command -v trowel)\" /run/systemd/trowel && mkdir -p "
              "/run/systemd/system && sed -e s,/usr/bin/,/run/systemd/, "
              "-e '/^.Unit/a DefaultDependencies=no' %s >/run/systemd/system/trowel.service",
              project_path("packaging/systemd/trowel.service"));
    expect_status(&r, 0);
    struct server s = {START("unshare", "-pm", "--kill-child", "--mount-proc", "sh", "-c",
                             "mount -t tmpfs none /var/tmp; container=test exec "
                             "/lib/systemd/systemd --unit=trowel.service"),
                       .url = xstrdup("http://127.0.0.1:9746/")};
    await_that(shell("sleep 1; curl -sf --noproxy '*' %s", s.url).status == 0);
    char *page = fetch(&s, "metrics");
    expect_match(page, "^trowel_runqlat_usecs_count [1-9]");
    expect_line(page, "trowel_script_running{script=\"biolatency\"} 1");
    expect_match(shell("ps -o uid= -C trowel").out, "^ *[1-9][0-9]*$");
    job_finish(&s.job, SIGKILL);
}
