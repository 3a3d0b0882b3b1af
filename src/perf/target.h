/* What is measured, and for how long: a command, running processes, or the whole system. */
#pragma once

#include "base/strbuf.h"
#include "sys/child.h"
#include "sys/cpus.h"
#include "sys/loop.h"

/* Start from {0}. With nothing set, it is the whole system. */
struct target {
    int_vec pids, tids, cpus;
    const char *user;
    bool everything;
    bool no_inherit;
    const char *const *command; /* or NULL. Beside any of the above it is only a timer. */
    uint64_t duration_ns;       /* or 0 */
};

/* Whether it is of running processes, threads or a user. */
bool target_names_tasks(const struct target *target);
bool target_is_system_wide(const struct target *target);
void target_free(struct target *target);

struct thread_id {
    pid_t pid, tid;
};

/* One measurement of a target. */
struct run {
    const struct target *target;
    struct loop *loop;
    struct child child;
    VEC(struct thread_id) threads; /* for the whole system, one whose ids are -1 */
    bool is_system_wide;
    bool starts_on_exec; /* the command itself is measured */
    int_vec pidfds;
};

/* Opens the loop, finds the threads and forks the command. Close it even after a failure. */
bool run_prepare(struct run *run, const struct target *target, struct error *err);
/* Lets the command go, and has the loop stop when the target ends or the time is up. */
bool run_start(struct run *run, struct error *err);
/* Once the loop has stopped: the command's exit status, or 128 plus the signal that stopped us. */
int run_status(struct run *run);
void run_close(struct run *run);

/* Describes a target in a few words, such as "process id '12'". */
void target_describe(const struct target *target, struct strbuf *out);
