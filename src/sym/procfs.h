/* What /proc tells about running processes. */
#pragma once

#include "base/strbuf.h"
#include "sys/cpus.h"

#include <sys/types.h>

/* Appends /proc/PID/NAME, also of a thread. False leaves the cause in errno. */
bool proc_read_file(pid_t pid, const char *name, struct strbuf *out);

struct proc_mapping {
    uint64_t start, end, offset, inode;
    uint32_t major, minor;
    bool is_executable;
    const char *path; /* empty for anonymous memory; may end in " (deleted)" */
};

typedef VEC(struct proc_mapping) proc_mapping_vec;

/* Appends a process's mappings, in `arena`. False leaves the cause in errno. */
bool proc_read_mappings(pid_t pid, struct arena *arena, proc_mapping_vec *mappings);
/* Appends the id of every process. */
void proc_list_processes(int_vec *pids);
/* Appends the ids of a process's threads; false if it is gone. */
bool proc_list_threads(pid_t pid, int_vec *tids);
/* Replaces `name` with a thread's; false if it is gone. */
bool proc_read_name(pid_t tid, struct strbuf *name);
/* Whether a thread, which may be the kernel's, is there and has not exited. */
bool proc_thread_lives(pid_t tid);
/* The last number on the line of /proc/PID/status that starts with `label`, such as "Tgid:"; or -1.
 */
int64_t proc_status_number(pid_t pid, const char *label);
/* Whether a process sees other files than we do, as in a container. */
bool proc_has_other_root(pid_t pid);
/* Opens a path with O_PATH as the process would find it, links included; or returns -1. */
int proc_open_path(pid_t pid, const char *path);
/* Opens for reading the regular file behind an O_PATH descriptor, which it closes. Accepts -1. */
int proc_reopen(int path_fd);
/* The length of a mapping's path without " (deleted)". */
size_t proc_path_length(const char *path);
