/* Text that trowel reads, at a usual size and at ten times that. */
#include "harness/bench.h"

#include <stdio.h>
#include <stdlib.h>

/* `line` can use its number as %1$d. */
static void write_lines(const char *path, const char *line, int count, const char *end) {
    FILE *file = fopen(path, "we");
    for (int i = 0; file && i < count; i++)
        fprintf(file, line, i);
    if (!file || fputs(end, file) < 0 || fclose(file) != 0)
        exit(1);
}

static void report_both_sizes(const char *title, const char *const *usual,
                              const char *const *tenfold) {
    struct entrant entrants[] = {{"usual", REFERENCE, usual}, {"ten times", REFERENCE, tenfold}};
    race(entrants, ARRAY_LEN(entrants), 5);
    report_row(title, "ms", entrants, ARRAY_LEN(entrants), 0);
    for (size_t i = 0; i < ARRAY_LEN(entrants); i++)
        entrants[i].figure = entrants[i].best.peak_mb;
    report_row("  its memory", "MB", entrants, ARRAY_LEN(entrants), 0);
}

BENCH(input_growth_of_declarations) {
    const char *line =
        "#define N%1$d 4\nstruct s%1$d { int a[N%1$d]; }\nmacro m%1$d(x) { x + 1 }\n";
    write_lines("usual.bt", line, 2000, "BEGIN { }");
    write_lines("tenfold.bt", line, 20000, "BEGIN { }");
    report_both_sizes("2,000 each of #defines, structs and macros",
                      ARGV(trowel_path(), "--mode", "codegen", "usual.bt"),
                      ARGV(trowel_path(), "--mode", "codegen", "tenfold.bt"));
}

BENCH(input_growth_of_folded_stacks) {
    const char *line = "app;main;serve;handle_%1$d;parse;read_[k] 3\n";
    write_lines("usual", line, 20000, "");
    write_lines("tenfold", line, 200000, "");
    report_both_sizes("A flame graph of 20,000 folded stacks",
                      ARGV(trowel_path(), "flame", "-i", "usual", "-o", "out.svg"),
                      ARGV(trowel_path(), "flame", "-i", "tenfold", "-o", "out.svg"));
}
