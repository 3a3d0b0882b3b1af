/* Scripts: from start to exit. Every probe is confined to the benchmark's own workload. */
#include "duel.h"

#include "base/alloc.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

enum { ROUNDS = 5 };

#define AT_ONCE "./workloads/getppid"
#define TRACEPOINT "tracepoint:syscalls:sys_enter_getppid /pid == cpid/"
#define UPROBE "uprobe:./workloads/getppid:main"

static void report_memory(struct duel duel, const char *title) {
    for (size_t i = 0; i < duel.count; i++)
        duel.entrants[i].figure = duel.entrants[i].best.ok ? duel.entrants[i].best.peak_mb : NAN;
    duel_report(&duel, title, "MB", 15);
}

static struct duel race_to_exit(const char *title, struct duel duel, double goal) {
    duel_race(&duel, ROUNDS);
    duel_report(&duel, title, "ms", goal);
    return duel;
}

BENCH(script_start) {
    struct duel duel = duel_of("BEGIN { exit(); }", NULL);
    duel_add_reference(&duel, "bare BPF", ARGV("workloads/bare_bpf"));
    report_memory(race_to_exit("Start to exit: BEGIN", duel, 50), "Peak memory: BEGIN");

    duel = duel_of(TRACEPOINT " { @ = count(); }", AT_ONCE " 1");
    duel_add_reference(&duel, "bare BPF", ARGV("workloads/bare_bpf", AT_ONCE, "1"));
    duel_add_ply(&duel, AT_ONCE " 1", "getppid", "@[0] = count();");
    report_memory(race_to_exit("Start to exit: one tracepoint", duel, 50),
                  "Peak memory: one tracepoint");

    duel = duel_of(UPROBE " { @ = count(); }", AT_ONCE);
    duel_add_reference(&duel, "a bare uprobe", ARGV("workloads/bare_uprobe"));
    report_memory(race_to_exit("Start to exit: one uprobe", duel, 50), "Peak memory: one uprobe");

    duel = duel_of(TRACEPOINT " { @[comm] = count(); printf(\"%d\\n\", pid); }", AT_ONCE " 1");
    report_memory(
        race_to_exit("Start to exit: one tracepoint with a keyed map and printf", duel, 50),
        "Peak memory: the same");
    race_to_exit("Start to exit: reading curtask->real_parent->pid",
                 duel_of(TRACEPOINT " { @ = curtask->real_parent->pid; }", AT_ONCE " 1"), 20);
}

BENCH(script_wildcards) {
    race_to_exit(
        "Start to exit: every system call",
        duel_of("tracepoint:syscalls:sys_enter_* /pid == cpid/ { @[probe] = count(); }", AT_ONCE),
        500);

    setenv("BPFTRACE_MAX_PROBES", "6000", 1);
    setenv("BPFTRACE_MAX_BPF_PROGS", "6000", 1);
    struct duel duel =
        race_to_exit("Start to exit: 500 uprobes",
                     duel_of("uprobe:./workloads/many_functions:f0_* { @[func] = count(); }",
                             "./workloads/many_functions"),
                     5);
    report_growth(&duel, duel_of("uprobe:./workloads/many_functions:f*_* { @[func] = count(); }",
                                 "./workloads/many_functions"));

    race_to_exit("Listing tracepoint:syscalls:*", duel_with(ARGV("-l", "tracepoint:syscalls:*")),
                 5);
}

/* Probes of ten lines each, which never fire. */
static void write_long_script(const char *path, int lines) {
    FILE *file = fopen(path, "we");
    for (int i = 0; file && i < lines / 10; i++)
        fprintf(file,
                "interval:s:1000 {\n  $n = pid + %d;\n  $name = comm;\n  if ($n %% 3 == 1 && $name "
                "!= \"idle\") {\n"
                "    @seen[$name, $n] = count();\n  } else {\n    printf(\"%%s %%d\\n\", $name, "
                "@last[$n]);\n  }\n"
                "  @last[$n] = nsecs; @sizes = hist($n * %d);\n}\n",
                i, i + 2);
    if (!file || fputs("BEGIN { exit(); }\n", file) < 0 || fclose(file) != 0)
        exit(1);
}

BENCH(script_compile) {
    setenv("BPFTRACE_MAX_PROBES", "6000", 1);
    setenv("BPFTRACE_MAX_BPF_PROGS", "6000", 1);
    write_long_script("long.bt", 1000);
    write_long_script("longer.bt", 10000);
    struct duel duel = duel_with(ARGV("--mode", "codegen", "long.bt"));
    duel.entrants[OLD_PEER] = duel_with(ARGV("--test", "codegen", "long.bt")).entrants[OLD_PEER];
    duel = race_to_exit("Compiling a script of 1,000 lines", duel, 10);
    report_growth(&duel, duel_with(ARGV("--mode", "codegen", "longer.bt")));

    duel = race_to_exit("Start to exit: the same, with the kernel's verifier",
                        duel_with(ARGV("long.bt")), 10);
    report_growth(&duel, duel_with(ARGV("longer.bt")));
}

/* The loader lists a program's libraries in place of running it. */
static double size_with_libraries(const char *program) {
    double total = megabytes(program);
    char line[4096], path[4096];
    measure(ARGV("env", "LD_TRACE_LOADED_OBJECTS=1", program));
    FILE *list = fopen("stdout.txt", "re");
    while (list && fgets(line, sizeof(line), list))
        if (sscanf(line, "%*s => %4095s", path) == 1 && !strstr(path, "/libc.so") &&
            !strstr(path, "/libm.so") && !strstr(path, "/ld-linux"))
            total += megabytes(path);
    if (list)
        fclose(list);
    return total;
}

BENCH(script_size) {
    struct duel duel = duel_of("", NULL);
    for (size_t i = 0; i < duel.count; i++)
        duel.entrants[i].figure = size_with_libraries(duel.entrants[i].argv[0]);
    duel_report(&duel, "The binary with its libraries, the C library apart", "MB", 40);
}
