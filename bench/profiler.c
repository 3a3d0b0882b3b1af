/* The profiler beside both releases of perf, which unwinds with --call-graph dwarf. */
#include "harness/bench.h"

#include "sys/file.h"

#include <math.h>
#include <sys/stat.h>

#define OLD_PERF "Debian's perf"
#define NEW_PERF "current perf"

/* Eight seconds of an interpreter that has no frame pointers. */
static const char python_script[] =
    "import json, re, time, zlib\n"
    "while time.process_time() < 8:\n"
    "    text = json.dumps([{'id': i, 'tags': [str(i)] * 5} for i in range(2000)])\n"
    "    json.loads(text), re.findall('[0-9]+', text), zlib.compress(text.encode())\n";
#define PYTHON "/usr/bin/python3", "-c", python_script

#define DWARF_RECORD(perf, hz, file)                                                               \
    perf, "record", "-N", "--call-graph", "dwarf", "-F", hz, "-o", file

static void race_readers(const char *title, const char *ours, const char *new_perf, double goal) {
    struct entrant readers[] = {
        {"trowel", OURS, ARGV(trowel_path(), "flame", "-i", ours, "-o", "out.folded")},
        {OLD_PERF, PEER, ARGV("perf", "script", "--no-inline", "-i", "old.data")},
        {NEW_PERF, PEER, ARGV(new_perf, "script", "--no-inline", "-i", "new.data")},
    };
    race(readers, ARRAY_LEN(readers), 2);
    report_row(title, "ms", readers, ARRAY_LEN(readers), goal);
}

BENCH(profiler_recordings) {
    const char *new_perf = peer_path("perf");
    struct entrant recorders[] = {
        {"trowel", OURS,
         ARGV(trowel_path(), "record", "-g", "-F", "999", "-o", "ours.data", PYTHON)},
        {OLD_PERF, PEER, ARGV(DWARF_RECORD("perf", "999", "old.data"), PYTHON)},
        {NEW_PERF, PEER, ARGV(DWARF_RECORD(new_perf, "999", "new.data"), PYTHON)},
    };
    race(recorders, ARRAY_LEN(recorders), 1);
    const char *files[] = {"ours.data", "old.data", "new.data"};
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        recorders[i].figure = recorders[i].best.ok ? megabytes(files[i]) : NAN;
    report_row("File size: python3 for 8 s at 999 Hz", "MB", recorders, ARRAY_LEN(recorders), 30);
    race_readers("Our recording to folded stacks, against perf script of theirs", "ours.data",
                 new_perf, 10);
    race_readers("Their recording to folded stacks", "old.data", new_perf, 5);
}

BENCH(profiler_start_up) {
    /* The current perf cannot count its default events on a machine without hardware counters. */
    const char *events = "task-clock,context-switches,cpu-migrations,page-faults";
    struct entrant counters[] = {
        {"trowel", OURS, ARGV(trowel_path(), "stat", "/bin/true")},
        {OLD_PERF, PEER, ARGV("perf", "stat", "/bin/true")},
        {NEW_PERF, PEER, ARGV(peer_path("perf"), "stat", "-e", events, "/bin/true")},
    };
    race(counters, ARRAY_LEN(counters), 3);
    report_row("stat /bin/true", "ms", counters, ARRAY_LEN(counters), 3);
    struct entrant recorders[] = {
        {"trowel", OURS, ARGV(trowel_path(), "record", "/bin/true")},
        {OLD_PERF, PEER, ARGV("perf", "record", "-N", "/bin/true")},
        {NEW_PERF, PEER, ARGV(peer_path("perf"), "record", "-N", "/bin/true")},
    };
    race(recorders, ARRAY_LEN(recorders), 2);
    report_row("record /bin/true", "ms", recorders, ARRAY_LEN(recorders), 10);
}

static double number_printed(void) {
    struct strbuf text = {0};
    read_file_at(AT_FDCWD, "stdout.txt", &text);
    double number = text.len ? strtod(text.data, NULL) : NAN;
    strbuf_free(&text);
    return number;
}

/* A program's speed varies by more than sampling costs, so this one times its interruptions. */
#define TIMED_WORK "workloads/burn", "gaps", "500"

BENCH(profiler_slowing_of_the_target) {
    struct entrant entrants[] = {
        {"alone", REFERENCE, ARGV(TIMED_WORK)},
        {"trowel", OURS, ARGV(trowel_path(), "record", "-g", "-F", "999", "-o", "out", TIMED_WORK)},
        {OLD_PERF, PEER, ARGV(DWARF_RECORD("perf", "999", "out"), TIMED_WORK)},
        {NEW_PERF, PEER, ARGV(DWARF_RECORD(peer_path("perf"), "999", "out"), TIMED_WORK)},
    };
    for (int round = 0; round < 2; round++) {
        for (struct entrant *e = entrants; e < entrants + ARRAY_LEN(entrants); e++) {
            double lost = measure(e->argv).ok ? number_printed() : NAN;
            e->figure = round ? fmin(e->figure, lost) : lost;
        }
    }
    report_row("Time that the target loses to interruptions, with stacks at 999 Hz", "%", entrants,
               ARRAY_LEN(entrants), 1);
}

/* A benchmark traces only what it starts, so a process on every CPU stands in for the system. */
BENCH(profiler_cost_of_recording) {
    const char *script =
        "for i in $(seq $(nproc)); do workloads/burn split 20000 & pids=$pids,$!; done\n"
        "TIMEFORMAT='%3U %3S'\n"
        "{ time \"$@\" -p ${pids#,} -- sleep 3 2>/dev/null; } 2>&1 | "
        "awk '{ print ($1 + $2) / 3 * 100 }'\n"
        "kill ${pids//,/ }";
    struct entrant entrants[] = {
        {"trowel", OURS,
         ARGV("bash", "-c", script, "-", trowel_path(), "record", "-g", "-F", "99")},
        {OLD_PERF, PEER, ARGV("bash", "-c", script, "-", DWARF_RECORD("perf", "99", "out"))},
        {NEW_PERF, PEER,
         ARGV("bash", "-c", script, "-", DWARF_RECORD(peer_path("perf"), "99", "out"))},
    };
    for (struct entrant *e = entrants; e < entrants + ARRAY_LEN(entrants); e++)
        e->figure = measure(e->argv).ok ? number_printed() : NAN;
    report_row("The recorder's own CPU time, with every CPU busy, at 99 Hz", "% of a CPU", entrants,
               ARRAY_LEN(entrants), 1);
}

BENCH(profiler_ten_times_the_samples) {
    const char *counts[] = {"100000", "1000000"};
    struct entrant entrants[ARRAY_LEN(counts)];
    const char *const *commands[] = {ARGV(trowel_path(), "flame", "-i", counts[0], "-o", "-"),
                                     ARGV(trowel_path(), "flame", "-i", counts[1], "-o", "-")};
    for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
        measure(ARGV(trowel_path(), "record", "--call-graph", "fp", "-m", "64M", "-e",
                     "syscalls:sys_enter_getppid", "-o", counts[i], "workloads/getppid",
                     counts[i]));
        entrants[i] = (struct entrant){counts[i], REFERENCE, commands[i]};
    }
    race(entrants, ARRAY_LEN(entrants), 2);
    report_row("Reading so many samples: time", "ms", entrants, ARRAY_LEN(entrants), 0);
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        entrants[i].figure = entrants[i].best.peak_mb;
    report_row("Reading so many samples: memory", "MB", entrants, ARRAY_LEN(entrants), 0);
}
