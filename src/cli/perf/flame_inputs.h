/* The kinds of file that `flame -i` reads. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* Adds the stacks of a file of any known kind. If it is damaged, this fails after adding the intact
 * part. */
bool flame_read(const char *path, const struct profile_options *options, struct profile *profile,
                struct error *err);
