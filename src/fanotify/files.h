/* The engine of `trowel files`: who opens, reads, writes, creates, deletes and renames what. */
#pragma once

#include "fanotify/filesystems.h"
#include "fanotify/print.h"

struct files_request {
    struct file_scope scope;
    uint64_t types; /* of CONTENT_TYPES and NAME_TYPES */

    /* An access must pass each kind of filter, and one value of a kind is enough. */
    string_vec globs, commands;
    VEC(pid_t) ignored_pids;
    VEC(uid_t) users;
    pid_t tree;                 /* only this process and its descendants, or 0 */
    const char *const *command; /* to run and to take as the tree, or NULL */

    struct access_layout layout;
    bool summary;
    size_t top;              /* rows of the summary; 0 for all */
    const char *output_path; /* NULL for stdout */
    uint64_t duration_ns;    /* 0 for no limit */
};

/* Watches until the time is up, the tree's root ends or a signal comes. Returns the exit status. */
int files_run(const struct files_request *request, struct error *err);
