/* Paths that the user named, in folders where other users may have planted things. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/stat.h>

/* Where a path ends, once its links have been followed. */
struct path_end {
    int folder; /* O_PATH; the caller closes it */
    char name[NAME_MAX + 1];
    struct stat folder_info, info; /* st_mode is 0 if there is no such name yet */
    bool is_linked;                /* the path's last part was a link */
    bool is_descriptor;            /* such as /dev/stdout: the kernel has to follow it */
    bool is_foreign_link;          /* the last part was another user's link */
    bool is_misled; /* another user's link on the way led to a folder that is not theirs */
};

/* Whether a file belongs to neither root, nor us, nor the user who ran sudo. */
bool is_foreign(const struct stat *info);
/* Follows a path one part at a time, so that no link can change between the look and its use. */
bool path_follow(const char *path, struct path_end *end);

/* Opens a file, a pipe or a device to read it, or returns -1. What another user has put there must
 * be a regular file: a FIFO would hold us for ever, and opening a device can have an effect. */
int path_open_input(const char *path, const char *verb, struct error *err);
/* Opens a regular file whose contents we obey, such as code or a token, or returns -1. Nothing on
 * the way to it may be another user's in a shared folder, unless they are one of `authors`. */
int path_open_trusted(const char *path, const uid_t *authors, size_t author_count,
                      struct error *err);
/* Opens a folder, with O_PATH, to make or remove things in it; or returns -1. */
int path_open_folder(const char *path, struct error *err);
