/* A process that puts things right if we are killed. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct guardian_task {
    const char *name; /* without "trowel" in it, which is what people kill by */
    void (*act)(void *context);
    void *context;
    int only_fd; /* if positive, it keeps no other descriptor of ours */
};

/* Forks a guardian, which sees our memory as it is now, and acts once we have died. Call it before
 * starting any thread. Returns its pid, or -1. */
pid_t guardian_start(struct guardian_task task);
/* Ends a guardian before it has acted. Accepts 0 and -1. */
void guardian_dismiss(pid_t guardian);
