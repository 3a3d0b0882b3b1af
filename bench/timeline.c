/* No peer draws in a browser, so a frame is held against the screen: 60 of them a second. */
#include "harness/bench.h"

#include "sys/file.h"

#include <math.h>
#include <stdio.h>

static double said(const struct strbuf *text, const char *name) {
    const char *found = strstr(strbuf_text(text), name);
    return found ? strtod(found + strlen(name), NULL) : NAN;
}

static void report_time(const char *title, double figure, const char *limit_name, double limit) {
    struct entrant entrants[] = {{"trowel", OURS, .figure = figure},
                                 {limit_name, PEER, .figure = limit}};
    report_row(title, "ms", entrants, ARRAY_LEN(entrants), 1);
}

BENCH(timeline) {
    struct strbuf text = {0};
    measure(ARGV(trowel_path(), "timeline", "-m", "256M", "workloads/handoff", "200000"));
    measure(ARGV(project_path("tests/out/in-browser"), "timeline.html", "timePage()",
                 project_path("bench/timeline.js")));
    read_file_at(AT_FDCWD, "stdout.txt", &text);
    printf("a timeline of %.0f events opens in %.0f ms, and is searched in %.0f ms\n",
           said(&text, "events"), said(&text, "open"), said(&text, "search"));
    report_time("timeline frame, median", said(&text, "median"), "60 Hz", 1000.0 / 60);
    report_time("timeline frame, 95th percentile", said(&text, "p95"), "30 Hz", 1000.0 / 30);
    strbuf_free(&text);
}
