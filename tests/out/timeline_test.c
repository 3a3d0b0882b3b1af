#include "out/browser.h"

#include "ftrace/sample.h"

#define HOSTILE "</script><img src=x>"
#define START_NS UINT64_C(5000000000)
enum { PREEMPTED = 0x100, ASLEEP = 1, BLOCKED = 2 };

static char *drive(const char *function) {
    return drive_page("timeline.html", "timeline_page.js", function);
}

/* On CPU 0 `app` makes two calls, is interrupted, and wakes `other`, which runs on CPU 1. */
static void save_story(void) {
    struct sample s = {.long_size = 8};
    sample_switch(&s, 0, START_NS, 0, PREEMPTED, 7);
    sample_enter(&s, 0, START_NS + 1000, 7, OUTER, 0);
    sample_enter(&s, 0, START_NS + 1200, 7, INNER, 1);
    sample_exit(&s, 0, START_NS + 1900, 7, INNER, 1, 700);
    sample_irq(&s, 0, START_NS + 2000, 7, 500);
    sample_wake(&s, 0, START_NS + 3000, 7, 8);
    sample_switch(&s, 1, START_NS + 4000, 0, PREEMPTED, 8);
    sample_note(&s, 1, START_NS + 5000, 8, 1, HOSTILE "\x1b\xff");
    sample_switch(&s, 0, START_NS + 6000, 7, PREEMPTED, 0);
    sample_switch(&s, 1, START_NS + 7000, 8, BLOCKED, 0);
    sample_switch(&s, 0, START_NS + 8000, 0, PREEMPTED, 7);
    sample_note(&s, 0, START_NS + 10000, 7, 2, "end");
    sample_save(&s, "trace.dat");
}

static void draw_story(void) {
    save_story();
    expect_text(TROWEL("timeline", "-i", "trace.dat", "--title", HOSTILE).err,
                "trowel: wrote timeline.html (13 events)\n");
}

TEST(a_timeline_has_lanes_arrows_and_a_list_that_follows_the_cursor) {
    draw_story();
    expect_lacks(load_file("timeline.html"), "http:");
    expect_text(drive("lanesAndCursor"),
                "13 events in 10 \u00b5s CPU 0,CPU 1,app-7,other-8 0 \n"
                "CPU 0|6 \u00b5s|app-7|running / 5.000001200|0|app-7|funcgraph_entry|inner\n"
                "other-8|1 \u00b5s|waiting for a CPU / other-8|3 \u00b5s|blocked / CPU 0|500 "
                "ns|irq 9|interrupt\n"
                "app-7|9 \u00b5s|outer|call / app-7|700 ns|inner|call\n"
                "other-8|3 \u00b5s|running|on CPU 1 / 5.000005000|1|other-8|note|n=1 text=" HOSTILE
                "\\x1b\\xff\n"
                "true true\n3000 app-7 -> 4000 other-8\n0\n");
}

TEST(a_timeline_zooms_pans_and_measures) {
    draw_story();
    expect_text(drive("zoomAndMarkers"), "sched_waking\nA 5.000003000 B \u2212 A = 4 \u00b5s\n"
                                         "2800-7200\n5330-7530\n0-5000\n25\n19 41\n"
                                         "B \u2212 A = 1 \u00b5s\nA 5.000004000 \n");
}

TEST(a_timeline_searches_and_filters) {
    draw_story();
    expect_text(drive("searchAndFilters"),
                "3 events true\n"
                "1 of 3 5.000001200|0|app-7|funcgraph_entry|inner\n3 3\n2 events\n"
                "2 CPU 0,CPU 1,other-8\n10 CPU 0,app-7,other-8\n"
                "7 6 events filtered out\ntrue\n");
}

TEST(a_timeline_of_many_events_draws_only_what_can_be_seen) {
    struct sample s = {.long_size = 8};
    for (int i = 0; i < 80000; i++) {
        uint64_t time = START_NS + UINT64_C(1000) * i;
        int pid = 7 + i % 2, next = 8 - i % 2;
        sample_note(&s, 0, time, pid, i, "");
        sample_wake(&s, 0, time + 100, pid, next);
        sample_switch(&s, 0, time + 200, pid, ASLEEP, next);
    }
    sample_save(&s, "trace.dat");
    TROWEL("timeline", "-i", "trace.dat");
    expect_text(drive("manyEvents"), "240,000 events in 80 ms true true\n5.079999200\n"
                                     "1 of 1 5.077777000|0|other-8|note|n=77777 text= true\n");
}

/* Runs a jq program on the events of out.json, each of which is given its thread's name. */
static char *query(const char *program) {
    struct result r = RUN("jq", "-r",
                          xasprintf(".traceEvents | (map(select(.name == \"thread_name\") | {key: "
                                    "\"\\(.tid)\", value: .args.name}) | from_entries) as $names"
                                    "| map(.thread = $names[\"\\(.tid)\"]) | %s",
                                    program),
                          "out.json");
    expect_status(&r, 0);
    return r.out;
}

#define SLICES "map(select(.ph == \"X\" and .dur > 0))"
#define COUNT(condition) capture_number(query("map(select(" condition ")) | length"), "([0-9]+)")

/* Perfetto refuses slices that overlap in part, and a thread in two processes. */
static void expect_importable(void) {
    struct result r =
        RUN("python3", "-c",
            "import json\n"
            "events = json.load(open('out.json'))['traceEvents']\n"
            "named = {(e['pid'], e['tid']) for e in events if e['name'] == 'thread_name'}\n"
            "assert len({tid for _, tid in named}) == len(named)\n"
            "assert all((e['pid'], e['tid']) in named for e in events if e['ph'] != 'M')\n"
            "ends = {}\n"
            "for e in sorted((e for e in events if e['ph'] == 'X'), key=lambda e: e['ts']):\n"
            "    start, stack = round(e['ts'] * 1000), ends.setdefault(e['tid'], [])\n"
            "    end = start + round(e['dur'] * 1000)\n"
            "    while stack and stack[-1] <= start: stack.pop()\n"
            "    assert not stack or end <= stack[-1], e\n"
            "    assert not stack or end == start or e['cat'] in ('call', 'sampled'), e\n"
            "    stack.append(end)\n");
    expect_status(&r, 0);
}

TEST(a_timeline_is_written_as_trace_events) {
    save_story();
    TROWEL("timeline", "-i", "trace.dat", "-o", "out.json");
    expect_importable();
    expect_text(
        query(SLICES " | sort_by(.thread, .ts)[] | \"\\(.thread): \\(.name) \\(.ts * 1000 - 5e9 | "
                     "round) \\(.dur)\""),
        "CPU 0: app 0 6\nCPU 0: app 8000 2\nCPU 0 interrupts: irq 9 2000 0.5\nCPU 1: other 4000 3\n"
        "app: outer 1000 9\napp: inner 1200 0.7\n"
        "app state: Running 0 6\napp state: Waiting for a CPU 6000 2\napp state: Running 8000 2\n"
        "other: Waiting for a CPU 3000 1\nother: Running 4000 3\nother: Blocked 7000 3\n");
    expect_text(query(".[] | select(.id) | [.ph, .id, .pid, .tid, .ts] | join(\" \")"),
                "s 1 7 7 5000003\nf 1 8 8 5000004\n");
    expect_int(COUNT(".ph == \"i\""), 13);
    TROWEL("timeline", "-i", "trace.dat", "-o", "out.json", "--time", "5.000003,5.000005");
    expect_text(query(".[] | select(.ph == \"i\") | .name"), "sched_waking\nsched_switch\nnote\n");
}

TEST(a_timeline_draws_nothing_across_a_loss_and_tells_of_damage) {
    struct sample s = {.long_size = 4, .big_endian = true};
    sample_switch(&s, 0, START_NS, 0, PREEMPTED, 7);
    sample_note(&s, 0, START_NS + 1000, 7, 0, "");
    sample_lose(&s, 0, 12);
    sample_note(&s, 0, START_NS + 8000, 8, 0, "");
    sample_switch(&s, 0, START_NS + 10000, 8, ASLEEP, 0);
    sample_save(&s, "trace.dat");
    expect_contains(TROWEL("timeline", "-i", "trace.dat", "-o", "out.json").err,
                    "12 events were lost");
    expect_text(query(SLICES "[] | select(.thread == \"CPU 0\") | \"\\(.name) \\(.dur)\""),
                "app 1\nother 2\n");
    expect_contains(load_file("out.json"), "\"notes\":[\"12 events were lost");

    struct result r = shell("truncate -s -4090 trace.dat; trowel timeline -i trace.dat");
    expect_status(&r, 2);
    expect_match(load_file("timeline.html"), "\"notes\":.*cut short");
    save_file("text", "no recording\n");
    expect_contains(TROWEL("timeline", "-i", "text").err, "neither a trace.dat nor a perf.data");
    expect_contains(TROWEL("timeline", "-o", "x.png", "true").err, "in .html or .json");
    expect_contains(TROWEL("timeline").err, "needs something to draw");
    expect_contains(TROWEL("timeline", "-i", "trace.dat", "-F", "9").err,
                    "cannot be given with -F");
}

TEST(a_command_is_recorded_with_nothing_else) {
    struct result r = TROWEL("timeline", "-o", "out.json", "-e",
                             "syscalls:sys_enter_getppid,syscalls:sys_exit_getppid", "--", "sh",
                             "-c", "workloads/getppid 25; workloads/handoff 50; sleep 0.1; exit 3");
    expect_status(&r, 3);
    expect_importable();
    expect_text(query("map(select(.name == \"process_name\") | .args.name) | sort | join(\" \")"),
                "CPUs getppid ping pong sh sleep\n");
    expect_int(
        COUNT(
            ".name == \"getppid\" and .cat == \"syscall\" and (.thread | startswith(\"getppid\"))"),
        25);
    expect_int(COUNT(".name == \"sched_wakeup_new\""), 4);
    expect_int(COUNT(".ph == \"i\" and .name == \"exit\""), 5);
    expect_int(COUNT(".name == \"Sleeping\" and .thread == \"sleep\" and .dur > 50000"), 1);
    expect_range(COUNT(".ph == \"f\" and (.thread == \"ping\" or .thread == \"pong\")"), 10, 110);
    expect_empty(query(".[].args.text // empty | capture(\"comm=(?<name>[^ ]*)\").name | "
                       "select(test(\"^(sh|getppid|handoff|ping|pong|sleep)$\") | not)"));
}

TEST(probes_on_entry_and_return_become_nested_calls) {
    TROWEL("timeline", "-o", "out.json", "-e",
           "uprobe:workloads/getppid:main,uretprobe:workloads/getppid:main", "-e",
           "uprobe:libc:getppid,uretprobe:libc:getppid,uprobe:libc:__libc_start_main",
           "workloads/getppid", "3");
    expect_importable();
    expect_text(query("map(select(.cat == \"call\") | .name) | join(\" \")"),
                "main getppid getppid getppid\n");
}

TEST(a_timeline_shows_sampled_stacks_even_without_privilege) {
    struct result r = shell(
        "cp $(command -v trowel) workloads/burn . && chmod 777 . && "
        "setpriv --reuid=65534 --regid=65534 --clear-groups ./trowel timeline ./burn split 100");
    if (r.status && strstr(r.err, "perf_event_paranoid"))
        skip("ordinary users may not sample here");
    expect_contains(r.err, "wake-ups and interrupts were not recorded");
    expect_text(drive("sampledStacks"), "true true\n");
}

/* Without jq, which takes long to start in the guest. */
GUEST_TEST(a_timeline_shows_the_whole_system) {
    struct result r = TROWEL("ftrace", "record", "-e", "sched:sched_switch", "-e",
                             "sched:sched_waking", "workloads/handoff", "20");
    expect_status(&r, 0);
    TROWEL("timeline", "-i", "trace.dat", "-o", "ftrace.json");
    TROWEL("timeline", "-a", "-o", "perf.json", "workloads/handoff", "20");
    for (int i = 0; i < 2; i++) {
        char *json = load_file(i ? "perf.json" : "ftrace.json");
        int64_t pong = capture_number(json, "\"tid\":([0-9]+),.*\\{\"name\":\"pong\"");
        expect_match(json, xasprintf("\"name\":\"Running\",\"pid\":%ld,", pong));
        expect_match(json, "\"name\":\"pong\",\"pid\":5000000,");
        expect_match(json, "\"ph\":\"f\"");
    }
    expect_match(load_file("perf.json"), "\"cat\":\"irq\",\"name\":\"local_timer\"");
    TROWEL("timeline", "-o", "own.json", "workloads/handoff", "20");
    expect_int(count_matches(load_file("own.json"), "\"event\",\"name\":\"exit\""), 2);
}

TEST(public_recordings_become_timelines) {
    static const struct {
        const char *name;
        int events;
    } files[] = {{"arm64-sched.trace.dat", 757},
                 {"arm32-thermal.trace.dat", 525},
                 {"arm64-sched-load.trace.dat", 3724},
                 {"callgraph-3.8.perf.data", 1768},
                 {"i686-six-events-3.4.perf.data", 703}};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        TROWEL("timeline", "-i", public_data_path(files[i].name), "-o", "out.json");
        expect_importable();
        expect_int(COUNT(".ph == \"i\""), files[i].events);
    }
}
