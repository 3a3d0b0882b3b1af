/* Scripts: what each event costs. Every probe is confined to the benchmark's own workload. */
#include "duel.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 5, LINES = 1000000, KEYS = 100000 };

#define WORKLOAD "./workloads/syscall_cost"
#define ENTRY "tracepoint:syscalls:sys_enter_getppid /pid == cpid/"

/* What the workload itself measures for one system call. */
static double nanoseconds_under(const char *const *argv) {
    double nanoseconds = NAN;
    unlink("cost.txt");
    usleep(300 * 1000); /* lets the kernel finish detaching what the last one used */
    FILE *file = measure(argv).ok ? fopen("cost.txt", "re") : NULL;
    if (file && fscanf(file, "%lf", &nanoseconds) != 1)
        nanoseconds = NAN;
    if (file)
        fclose(file);
    return nanoseconds;
}

/* A busy neighbour slows whole runs, so these small differences need more rounds than the rest. */
static void race_per_event(const char *title, struct duel duel, double goal) {
    double untraced = NAN;
    for (int round = 0; round < 3 * ROUNDS; round++) {
        untraced = fmin(untraced, nanoseconds_under(ARGV(WORKLOAD)));
        for (struct entrant *e = duel.entrants; e < duel.entrants + duel.count; e++)
            e->figure = fmin(round ? e->figure : NAN, nanoseconds_under(e->argv));
    }
    for (struct entrant *e = duel.entrants; e < duel.entrants + duel.count; e++)
        e->figure -= untraced;
    duel_report(&duel, title, "ns", goal);
}

BENCH(script_per_event) {
    struct duel duel = duel_of(ENTRY " { @ = count(); }", WORKLOAD);
    duel_add_reference(&duel, "bare BPF", ARGV("workloads/bare_bpf", WORKLOAD));
    duel_add_ply(&duel, WORKLOAD, "syscall_cost", "@[0] = count();");
    race_per_event("Added to a system call: @ = count()", duel, 1);

    duel = duel_of(ENTRY " { @[comm] = count(); }", WORKLOAD);
    duel_add_ply(&duel, WORKLOAD, "syscall_cost", "@[comm] = count();");
    race_per_event("Added to a system call: @[comm] = count()", duel, 1.15);

    const char *pair = ENTRY " { @s[tid] = nsecs; } tracepoint:syscalls:sys_exit_getppid /@s[tid]/ "
                             "{ @ns = hist(nsecs - @s[tid]); delete(@s[tid]); }";
    race_per_event("Added to a system call: an entry and exit pair", duel_of(pair, WORKLOAD), 1.5);
}

/* The time to start and stop is taken off, which favours the peers. */
BENCH(script_flood) {
    const char *script = ENTRY " { printf(\"line %s %d %llu\\n\", comm, pid, nsecs); }";
    struct duel idle = duel_of(script, "./workloads/getppid 1"),
                duel = duel_of(script, "./workloads/getppid 1000000");
    size_t lost[TRACERS] = {0};
    duel_race(&idle, 2);
    for (size_t i = 0; i < TRACERS; i++) {
        struct entrant *e = &duel.entrants[i];
        double best = NAN;
        for (int round = 0; round < (i == TROWEL ? ROUNDS : 2); round++) {
            race(e, 1, 1);
            size_t lines = count_output_lines("line ");
            lost[i] = MAX(lost[i], LINES - lines);
            best =
                fmin(best, (e->best.seconds - idle.entrants[i].best.seconds) * 1e9 / (double)lines);
        }
        e->figure = best;
    }
    duel_report(&duel, "A million printf lines into a file", "ns a line", 4);
    printf("    %-24s %12zu, %zu and %zu\n", "most lost in a round", lost[TROWEL], lost[OLD_PEER],
           lost[NEW_PEER]);
    report_growth(&duel, duel_of(script, "./workloads/getppid 10000000"));
    printf("    %-24s %12zu\n", "lost of those", 10 * (size_t)LINES - count_output_lines("line "));
}

BENCH(script_large_map) {
    const char *script =
        "tracepoint:syscalls:sys_enter_lseek /pid == cpid/ { @[args->offset] = count(); }";
    setenv("BPFTRACE_MAP_KEYS_MAX", "131072", 1);
    setenv("BPFTRACE_MAX_MAP_KEYS", "131072", 1);
    struct duel duel = duel_of(script, "./workloads/traced seek 100000");
    duel_race(&duel, ROUNDS);
    duel_report(&duel, "Filling and printing a map of 100,000 keys", "ms", 5);
    setenv("BPFTRACE_MAP_KEYS_MAX", "1310720", 1);
    setenv("BPFTRACE_MAX_MAP_KEYS", "1310720", 1);
    report_growth(&duel, duel_of(script, "./workloads/traced seek 1000000"));
    printf("    %-24s %12zu\n", "missing of those", 10 * (size_t)KEYS - count_output_lines("@["));
}
