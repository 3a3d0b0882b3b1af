#include "duel.h"

#include "base/vec.h"

#include <math.h>
#include <stdio.h>

enum { SLOW_SECONDS = 4 };

static const char *const *command_line(const char *tracer, const char *const *words) {
    string_vec argv = {0};
    vec_push(&argv, tracer);
    do
        vec_push(&argv, *words);
    while (*words++);
    return argv.items;
}

struct duel duel_with(const char *const *words) {
    return (struct duel){{{"trowel", OURS, command_line(trowel_path(), words)},
                          {"bpftrace (Debian 12)", PEER, command_line("/usr/bin/bpftrace", words)},
                          {"bpftrace (current)", PEER, command_line(peer_path("bpftrace"), words)}},
                         TRACERS};
}

struct duel duel_of(const char *script, const char *command) {
    return duel_with(ARGV("-e", script, command ? "-c" : NULL, command));
}

void duel_add_reference(struct duel *duel, const char *name, const char *const *argv) {
    duel->entrants[duel->count++] = (struct entrant){name, REFERENCE, argv};
}

void duel_add_ply(struct duel *duel, const char *command, const char *comm, const char *action) {
    const char *script = xasprintf(
        "tracepoint:syscalls/sys_enter_getppid / !strcmp(comm, \"%s\") / { %s }", comm, action);
    duel_add_reference(duel, "ply", command_line(peer_path("ply"), ARGV("-c", command, script)));
}

void duel_race(struct duel *duel, int rounds) {
    race(duel->entrants, duel->count, 1);
    for (int round = 1; round < rounds; round++) {
        for (struct entrant *e = duel->entrants; e < duel->entrants + duel->count; e++) {
            struct entrant again = *e;
            if (e->best.seconds > SLOW_SECONDS)
                continue;
            race(&again, 1, 1);
            again.best.peak_mb = fmin(again.best.peak_mb, e->best.peak_mb);
            *e = again.figure < e->figure ? again : *e;
        }
    }
}

void duel_report(const struct duel *duel, const char *title, const char *unit, double goal) {
    report_row(title, unit, duel->entrants, duel->count, goal);
}

void report_growth(const struct duel *small, struct duel large) {
    const struct cost *before = &small->entrants[TROWEL].best;
    const struct cost *after = &large.entrants[TROWEL].best;
    race(large.entrants, 1, 2);
    if (after->ok)
        printf("    %-24s %12.2f x the time, %.2f x the memory\n", "ten times the work",
               after->seconds / before->seconds, after->peak_mb / before->peak_mb);
    else
        printf("    %-24s %12s\n", "ten times the work", "failed");
}

size_t count_output_lines(const char *prefix) {
    FILE *file = fopen("stdout.txt", "re");
    char line[256];
    size_t count = 0;
    while (file && fgets(line, sizeof(line), file))
        count += starts_with(line, prefix);
    if (file)
        fclose(file);
    return count;
}
