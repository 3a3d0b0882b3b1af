/* perf's cache of files by build id, in ~/.debug. Its files' static probes are known by name, and
 * its copies give symbols to recordings of a build that has been replaced. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct cached_file {
    const char *build_id; /* in hex */
    const char *path;     /* from where it was added */
};

typedef VEC(struct cached_file) cached_file_vec;

/* In order of path; empty if there is no cache. */
cached_file_vec cache_list(struct arena *arena);
/* Copies what `fd` holds into the cache, in place of any copy of that build. */
bool cache_add(const struct cached_file *file, int fd, struct error *err);
bool cache_remove(const struct cached_file *file, struct error *err);
