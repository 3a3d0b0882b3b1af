#include "harness/bench.h"

#include <stdio.h>

#define TRACERS(...)                                                                               \
    {                                                                                              \
        {"trowel", OURS, ARGV(trowel_path(), "trace", "-o", "0", __VA_ARGS__)},                    \
            {"Debian's perf", PEER, ARGV("perf", "trace", "-o", "1", __VA_ARGS__)},                \
            {"current perf", PEER, ARGV(peer_path("perf"), "trace", "-o", "2", __VA_ARGS__)},      \
            {"strace", REFERENCE, ARGV("strace", "-f", "-o", "3", __VA_ARGS__)},                   \
    }
enum { TRACER_COUNT = 4, CALLS = 200000 };

static void race_over_calls(const char *title, struct entrant *tracers, const char *shown,
                            double goal) {
    race(tracers, TRACER_COUNT, 3);
    report_row(title, "ms", tracers, TRACER_COUNT, goal);
    for (int i = 0; i < TRACER_COUNT; i++)
        printf("    %s shows %zu of %d\n", tracers[i].name,
               count_in_file((char[]){(char)('0' + i), '\0'}, shown), CALLS);
}

BENCH(trace_calls) {
    struct entrant plain[] = TRACERS("workloads/getppid", "200000");
    race_over_calls("trace -o FILE of 200,000 getppid calls", plain, "getppid()", 5);
    struct entrant decoded[] =
        TRACERS("dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=100000", "status=none");
    race_over_calls("trace -o FILE of 200,000 reads and writes", decoded, " 7) ", 5);
}

BENCH(trace_start) {
    struct entrant tracers[] = TRACERS("/bin/true");
    race(tracers, TRACER_COUNT, 5);
    report_row("trace /bin/true", "ms", tracers, TRACER_COUNT, 10);
}
