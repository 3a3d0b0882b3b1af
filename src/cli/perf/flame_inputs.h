/* The kinds of file that `flame -i` reads. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* Adds the stacks of a file of any known kind. If it is damaged, this fails after adding the intact
 * part. */
bool flame_read(const char *path, const struct profile_options *options, struct profile *profile,
                struct error *err);
/* Adds each of several files, given as FILE or HOST=FILE, below its host's name. If some cannot be
 * read, this fails after adding the others. */
bool flame_merge(const string_vec *inputs, const struct profile_options *options,
                 struct profile *profile, struct error *err);
