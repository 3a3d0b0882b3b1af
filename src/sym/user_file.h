/* Finds the program or library that a user means by a name. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <sys/types.h>

struct user_file {
    char *name; /* the path as the user or the process knows it, for messages and probe names */
    char *path; /* what this process opens, and gives to the kernel; valid until it is closed */
    char *root; /* the root folder of a process that has its own, or NULL */
    uint64_t member_offset, member_size; /* within the ZIP archive at `path`; else both 0 */
    int fd;                              /* what `path` leads through, or -1 */
};

typedef VEC(struct user_file) user_file_vec;

/* `name` is a path, a program in PATH, a library (libfoo, libfoo.so.2) or ARCHIVE!/MEMBER. Unless
 * `pid` is 0, the files which that process maps come first, even if they are deleted; paths are
 * taken in its mount namespace; and an empty name means its program. */
bool user_file_find(const char *name, pid_t pid, struct user_file *out, struct error *err);
/* Appends every match of a name that may hold `*`; finding none is no error then. A lone `*`
 * stands for user_files_mapped. */
bool user_files_match(const char *pattern, pid_t pid, user_file_vec *files, struct error *err);
/* Appends, once each, the files whose code a process maps; or any process, if `pid` is 0. */
bool user_files_mapped(pid_t pid, user_file_vec *files, struct error *err);

void user_file_close(struct user_file *file);
void user_files_close(user_file_vec *files);
