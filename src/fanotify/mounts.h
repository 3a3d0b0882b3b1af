/* The mounts of our namespace and of others. Paths do not end in a slash: the root is "". */
#pragma once

#include "base/strbuf.h"
#include "base/vec.h"

#include <sys/stat.h>

struct mount {
    int id;
    dev_t device;
    const char *type, *source;
    const char *root;  /* the folder of its file system that it shows */
    const char *point; /* where, in its own namespace */
    const char *path;  /* where we reach it: `point`, or that below /proc/PID/root */
    bool is_foreign;
};

typedef VEC(struct mount) mount_vec;

/* Appends our mounts, and if `everywhere` those of each namespace that has a process. Returns a
 * hash that changes when they do. */
uint64_t mounts_read(struct arena *arena, bool everywhere, mount_vec *mounts);
/* Opens a mount's root; -1 with ESTALE if it is gone or hidden by another. */
int mount_open(const struct mount *mount, int flags);
/* The id of the mount that a path (or "" for `dir` itself) is on, or -1. */
int mount_id_at(int dir, const char *path);
/* Whether it is a window on the kernel, such as proc, rather than a place for files. */
bool mount_is_virtual(const struct mount *mount);
/* Gives an open file's status, and its path through the mount that it was opened on. */
bool descriptor_path(int fd, struct stat *status, struct strbuf *path);
