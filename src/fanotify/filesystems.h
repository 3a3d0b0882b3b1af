/* Which file systems are watched, and where their files appear.
 *
 * One fanotify group reports a folder's handle and a name: that is cheap, and tells of creation,
 * deletion and renaming. A file system without handles goes into a second group, which reports an
 * open descriptor, and only for opening, reading, writing and closing. */
#pragma once

#include "base/error.h"
#include "base/hashmap.h"
#include "fanotify/mounts.h"

#include <fcntl.h>

/* What to watch; everything, if all are empty. The paths are real ones, and the root is "". */
struct file_scope {
    bool current_mount;
    string_vec folders; /* without what is in their subfolders */
    string_vec trees;
};

/* Whether the folders and trees, if there are any, take in a path. */
bool file_scope_holds(const struct file_scope *scope, const char *path);

/* A file's identity, laid out as in an event. */
struct file_id {
    uint32_t fsid[2];
    uint32_t length; /* from here on, a struct file_handle */
    int32_t type;
    uint8_t bytes[MAX_HANDLE_SZ];
};

static inline size_t file_id_size(const struct file_id *id) {
    return offsetof(struct file_id, bytes) + id->length;
}

static inline struct file_handle *file_id_handle(const struct file_id *id) {
    return (struct file_handle *)&id->length;
}

/* Fills in all but the fsid, and returns the id of the mount that the path is on, or -1. */
int file_id_at(int dir, const char *path, struct file_id *id);

struct window {
    const struct mount *mount;
    struct file_id root;
};

struct filesystem {
    dev_t device;
    const char *type;
    VEC(struct window) windows; /* the mounts that we can reach, those that show most first */
    bool by_descriptor;
};

struct filesystems {
    const struct file_scope *scope;
    uint64_t types;
    int by_handle, by_descriptor; /* the two groups */
    int changes;                  /* readable when our namespace's mounts have changed */
    int mountinfo;
    struct hashmap told; /* what has been said about a file system is said once */

    struct arena arena; /* holds the rest, which each scan replaces */
    mount_vec mounts;
    uint64_t mounts_hash;
    struct hashmap by_device, by_fsid;
    int current_mount;
    size_t watched;
};

/* Makes the groups, and watches nothing yet. Close it even if this fails. */
bool filesystems_open(struct filesystems *all, const struct file_scope *scope, uint64_t types,
                      struct error *err);
void filesystems_close(struct filesystems *all);
/* Watches what is mounted now, and names on stderr what cannot be. With `if_changed` it does
 * nothing, and is false, if the mounts look the same. */
bool filesystems_scan(struct filesystems *all, bool if_changed);
/* Whether other namespaces are watched, which do not announce their changes. */
bool filesystems_are_everywhere(const struct filesystems *all);

/* NULL if it is no longer mounted. */
const struct filesystem *filesystem_of(const struct filesystems *all, const struct file_id *id);
/* Appends the path by which we reach one that counts from the root of its file system. */
bool filesystem_show(const struct filesystems *all, const struct filesystem *filesystem,
                     const char *inner_path, struct strbuf *out);
