/* Follows what running processes map, so that their addresses can be named after they have ended,
 * called exec, or had their files deleted. */
#pragma once

#include "sym/processes.h"
#include "sys/loop.h"

struct tracker;

enum { TRACK_EVERYTHING = -1 };

/* Keeps `processes`, which are PROCESSES_ON_DEMAND, up to date from `loop`. It follows a process
 * with its threads and later children, or TRACK_EVERYTHING. Start it before releasing a child. */
struct tracker *tracker_start(struct processes *processes, struct loop *loop, pid_t pid,
                              struct error *err);
/* Applies what the loop has not yet delivered. An address that is in no mapping does so too. */
void tracker_catch_up(struct tracker *tracker);
/* How many records the kernel has dropped; each may cost some names. */
uint64_t tracker_lost(const struct tracker *tracker);
/* Catches up and stops, without waiting for the kernel. Goes before loop_close. Accepts NULL. */
void tracker_stop(struct tracker *tracker);
