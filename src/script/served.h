/* A script that runs beside others on one loop, and whose maps are read while it does. */
#pragma once

#include "script/run.h"
#include "sys/loop.h"

struct session;

struct served_costs {
    uint64_t is_running; /* it has not called exit() */
    uint64_t lost_events, skipped_firings, refused_updates;
    uint64_t runs, nanoseconds; /* of its probes, with run_options.stats */
};

/* Loads and attaches a script that was compiled with `exports`. NULL sets *status. A later
 * failure fills *err too, and stops the loop. */
struct session *served_open(struct compilation *compilation, struct machine *machine,
                            const struct run_options *options, struct loop *loop,
                            struct output *out, int *status, struct error *err);
/* Runs BEGIN, and switches the probes on. */
void served_begin(struct session *s);
/* Call after each step of the loop. Returns the most milliseconds until the next call, or -1. */
int served_turn(struct session *s);
/* What SIGUSR1 does. */
void served_signal(struct session *s);

/* A map as it is now. In order if `top`, and then only so many rows. It lives until the next call,
 * in the arena that is returned. */
struct table served_table(struct session *s, const struct map_layout *map, uint64_t top,
                          struct arena **arena);
const struct view_style *served_style(const struct session *s);
struct served_costs served_costs(const struct session *s);
/* Runs END if it has begun, and frees it. Returns the exit status. Accepts NULL. */
int served_close(struct session *s);
