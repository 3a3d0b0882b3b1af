/* Runs one script under trowel and under both releases of bpftrace. */
#pragma once

#include "harness/bench.h"

enum { TROWEL, OLD_PEER, NEW_PEER, TRACERS, MAX_ENTRANTS = TRACERS + 2 };

struct duel {
    struct entrant entrants[MAX_ENTRANTS];
    size_t count;
};

/* `words` follow each tracer's name, and end at NULL. */
struct duel duel_with(const char *const *words);
/* `command` is for -c, or NULL. */
struct duel duel_of(const char *script, const char *command);
/* Adds a program that is only shown beside the others. */
void duel_add_reference(struct duel *duel, const char *name, const char *const *argv);
/* Adds ply, which runs `action` at each getppid() of the processes called `comm`. */
void duel_add_ply(struct duel *duel, const char *command, const char *comm, const char *action);
/* A peer that takes seconds runs once; the rest run `rounds` times, in turn. */
void duel_race(struct duel *duel, int rounds);
void duel_report(const struct duel *duel, const char *title, const char *unit, double goal);
/* Runs trowel alone on ten times the work, and prints how its time and memory grew. */
void report_growth(const struct duel *small, struct duel large);
/* Counts the lines of the last run's output that start with `prefix`. */
size_t count_output_lines(const char *prefix);
