/* A process has often ended before its events are read. Small BPF programs therefore note who
 * forks whom, and what each process was when it ended. They send nothing: we look when we must. */
#pragma once

#include "base/error.h"
#include "fanotify/access.h"

struct witness;

/* If `confined`, it sees only the processes given to witness_follow and those that they start. */
struct witness *witness_open(bool confined, bool with_exe, struct error *err);
/* Accepts NULL. */
void witness_close(struct witness *witness);
void witness_follow(struct witness *witness, pid_t pid, pid_t parent);

/* Whether the process is followed and still runs; if so, sets *parent to the one that forked it. */
bool witness_running(const struct witness *witness, pid_t pid, pid_t *parent);
/* Whether process->pid has ended; if so, fills in its name, user and parent. */
bool witness_ended(const struct witness *witness, struct file_process *process);
/* The program that it ran last, for the caller to free; or NULL. */
char *witness_exe(const struct witness *witness, pid_t pid);
/* Whether a process could not be followed for want of room. */
bool witness_was_full(const struct witness *witness);
