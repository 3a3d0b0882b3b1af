/* Keeps uprobes in the descendants of a target.
 *
 * The kernel leaves a uprobe in a process while some event names that process as its task. To save
 * time it also lets related tasks trade their inherited events when one follows the other on a CPU.
 * If one of them then ends, the other holds events that name a dead task, and loses its probes. */
#pragma once

#include "perf/events.h"
#include "perf/target.h"

struct uprobe_keeper;

/* NULL if the run needs none. Start it before the target can fork. */
struct uprobe_keeper *uprobe_keeper_start(const struct event_list *events, const struct run *run);
/* Goes before run_close. Accepts NULL. */
void uprobe_keeper_stop(struct uprobe_keeper *keeper);
