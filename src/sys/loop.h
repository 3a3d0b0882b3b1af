/* The event loop of every engine: descriptors, timers and the signals that ask us to stop. */
#pragma once

#include "base/error.h"

struct loop;
typedef void loop_handler(void *context);

/* From here on SIGINT, SIGTERM and SIGHUP only stop the loop. Open it before touching the kernel.
 */
struct loop *loop_open(struct error *err);
/* Frees the loop; accepts NULL. The signals stay blocked, so that clean-up is not cut short. */
void loop_close(struct loop *loop);

/* Calls `handler` whenever `fd` is readable or hung up. A NULL handler stops the loop instead. */
bool loop_watch(struct loop *loop, int fd, loop_handler *handler, void *context, struct error *err);
void loop_unwatch(struct loop *loop, int fd);
/* Calls `handler` every `period_ns`, first after one period. A NULL handler stops the loop. */
bool loop_every(struct loop *loop, uint64_t period_ns, loop_handler *handler, void *context,
                struct error *err);
/* Calls `handler` when another signal, such as SIGUSR1 or SIGWINCH, arrives. */
void loop_on_signal(struct loop *loop, int number, loop_handler *handler, void *context);

/* Waits once, up to `timeout_ms` (-1: for ever), and calls handlers. False once stopped. */
bool loop_step(struct loop *loop, int timeout_ms);
/* Readable when a step has something to do, so that another loop can hold this one. */
int loop_descriptor(const struct loop *loop);
/* Steps until stopped. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);
/* The signal that stopped the loop, or 0. */
int loop_stop_signal(const struct loop *loop);
