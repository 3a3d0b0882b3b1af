/* The names that a JIT compiler lists in /tmp/perf-PID.map. */
#pragma once

#include "sym/symtab.h"

#include <sys/types.h>

struct jit_map;

/* `path` must outlive the map. */
struct jit_map *jit_map_new(const char *path);
/* Says what was left out of the file. Accepts NULL. */
void jit_map_free(struct jit_map *map);
/* Notes, while the process lives, whose it is and which /tmp and pid it knows. */
void jit_map_capture(struct jit_map *map, pid_t pid);
/* The table, brought up to date if it lacks `address`. */
struct symtab *jit_map_symbols(struct jit_map *map, uint64_t address);
/* Adds the whole lines of `text`, and returns how many bytes they took. Counts in *bad_lines
 * those that it cannot understand. */
size_t jit_map_parse(struct symtab *table, char *text, size_t len, size_t *bad_lines);
