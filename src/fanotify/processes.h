/* Who a pid is: from /proc while it runs, and from the witness once it has ended. */
#pragma once

#include "base/hashmap.h"
#include "fanotify/witness.h"

struct file_processes {
    struct witness *witness; /* NULL where BPF is not to be had */
    pid_t tree;              /* the process that is followed with its descendants, or 0 for all */
    bool with_exe;
    struct hashmap by_pid;
    uint64_t batch;
};

/* Says on stderr if short-lived processes cannot be named. */
void file_processes_open(struct file_processes *all, pid_t tree, bool with_exe);
void file_processes_close(struct file_processes *all);
/* Call before each batch of events: a process may have changed its program or user since. */
void file_processes_expire(struct file_processes *all);
/* Valid until the next batch. Outside the tree nothing is looked up, unless `even_outside`. */
NEVER_NULL const struct file_process *file_processes_get(struct file_processes *all, pid_t pid,
                                                         bool even_outside);
