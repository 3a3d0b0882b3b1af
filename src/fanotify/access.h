/* One thing that a process did to a file: what the readers produce and the outputs take. */
#pragma once

#include "base/util.h"

#include <sys/fanotify.h>
#include <time.h>

struct file_process {
    pid_t pid, parent; /* the parent is 0 if there is none, or none is known */
    bool known;        /* otherwise it has only a pid, and the name "unknown" */
    bool in_tree;      /* it is, or descends from, the process that was asked for */
    uid_t uid;
    gid_t gid;
    char comm[16];
    char *exe; /* NULL if it is not known or was not asked for */
};

/* A path starts with this where the folders above are not known. */
#define UNKNOWN_FOLDER "?"

struct file_access {
    struct timespec time; /* when it was read: the kernel gives none */
    uint64_t types;       /* FAN_OPEN and so on */
    const struct file_process *process;
    const char *path;     /* NULL if only the inode is known */
    const char *old_path; /* of a rename, or NULL */
    dev_t device;
    uint64_t inode; /* 0 if it is not known */
};

#define CONTENT_TYPES (FAN_OPEN | FAN_ACCESS | FAN_MODIFY | FAN_CLOSE)
#define NAME_TYPES (FAN_CREATE | FAN_DELETE | FAN_RENAME)

/* What a reader needs from whoever runs it. */
struct access_sink {
    /* The process, or NULL if its accesses are not wanted. */
    const struct file_process *(*admit)(void *context, pid_t pid);
    void (*take)(void *context, const struct file_access *access);
    void *context;
    bool wants_inodes;
    uint64_t overflows;  /* the readers count these two */
    uint64_t unreadable; /* events whose file the kernel could not open for us */
};

/* What follows `folder` in `path` ("" or "/..."), or NULL if it is not in there. The root is "". */
static inline const char *path_below(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}
