/* Whole files and descriptors. `dir` is a directory's descriptor, or AT_FDCWD. */
#pragma once

#include "base/strbuf.h"
#include "base/write_all.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

/* These return false and leave the cause in errno. */

/* Appends all that is left of `fd`; more than `limit` bytes is EFBIG. */
bool read_all(int fd, size_t limit, struct strbuf *out);
/* Appends a file of the kernel's (procfs, sysfs, tracefs) or another trusted one. */
bool read_file_at(int dir, const char *path, struct strbuf *out);
/* Reads a file that holds one decimal number. */
bool read_number_at(int dir, const char *path, int64_t *out);

/* Opens a file that someone else may have planted: only a regular file, and without blocking. */
int open_regular_at(int dir, const char *path, int flags);

/* openat and opendir, for callers that take a failure to mean that the file is absent. All the
 * functions here note when the real cause is that descriptors have run out. */
int open_at(int dir, const char *path, int flags);
DIR *open_listing(int dir, const char *path);
bool descriptors_ran_out(void);

/* Closes `fd` unless it is negative; errno stays as it was. */
void close_if_open(int fd);
/* Raises the soft limit on descriptors to the hard one. */
void raise_descriptor_limit(void);
