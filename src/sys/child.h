/* A command that we run: forked first, and held before exec until tracing is ready. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <sys/resource.h>
#include <sys/types.h>

struct child {
    pid_t pid;  /* 0 if there is none */
    int pidfd;  /* readable once the child has ended */
    int gate;   /* the socket on which it waits, and reports a failed exec */
    char *path; /* the program, as found in PATH */
    bool reaped;
    int wait_status; /* these two are set once it is reaped */
    struct rusage usage;
};

/* Finds a program as the shell would. The caller frees the result; NULL if there is none. */
char *find_program(const char *name);

/* Forks and holds. If we die before child_release, the child ends without running anything. */
bool child_prepare(struct child *child, const char *const *argv, struct error *err);
/* Lets the child exec, and returns once it has. */
bool child_release(struct child *child, struct error *err);
/* Reaps the child if it has ended, waiting for that if `block`. Tells whether it is reaped. */
bool child_reap(struct child *child, bool block);
/* The status of a reaped child as a shell gives it: the exit code, or 128 plus the signal. */
int child_exit_status(const struct child *child);
/* Sends SIGTERM to a child that still runs, and frees the rest. Accepts one that is all zero. */
void child_close(struct child *child);

/* Also takes a thread's id, and needs no privilege. */
bool process_exists(pid_t pid);
/* A descriptor that becomes readable when any process ends, or -1. */
int process_open(pid_t pid);
