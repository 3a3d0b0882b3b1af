/* The folders that events have named, each with its parent and name. The events keep the tree true,
 * so a path is right after a rename or a removal; the kernel is asked only about a stranger. */
#pragma once

#include "fanotify/filesystems.h"

struct folder {
    const struct file_id *id;
    enum {
        FOLDER_UNPLACED,
        FOLDER_PLACED,
        FOLDER_DOUBTED, /* placed, but the kernel is to be asked again */
        FOLDER_LOST,    /* the kernel could not tell */
    } state;
    struct folder *parent; /* if NULL, `name` is its whole path within the file system */
    const char *name;
    dev_t device; /* differs from the file system's in a btrfs subvolume */

    uint64_t generation; /* in which the two paths were worked out */
    const char *inner_path, *path;

    size_t last_event; /* these two are the reader's */
    bool waited_for;
};

struct folders {
    const struct filesystems *filesystems;
    struct arena arena;
    struct hashmap by_id;
    struct folder *latest;
    uint64_t generation;
    const struct mount *open_mount;
    int open_root;
};

struct folders folders_new(const struct filesystems *filesystems);
/* Forgets every folder, and frees the memory. */
void folders_clear(struct folders *folders);
/* Lets go of the mount that look-ups have opened, which could not be unmounted meanwhile. */
void folders_release(struct folders *folders);

NEVER_NULL struct folder *folders_get(struct folders *folders, const struct file_id *id);
void folder_place(struct folders *folders, struct folder *folder, struct folder *parent,
                  const char *name);
/* Has the kernel asked about it again at its next use. */
void folder_doubt(struct folders *folders, struct folder *folder);
/* The path by which we reach it, "" for the root. It may start with UNKNOWN_FOLDER. */
const char *folder_path(struct folders *folders, struct folder *folder);
/* The inode number of any file, or 0. */
uint64_t folders_inode_of(struct folders *folders, const struct file_id *id);
