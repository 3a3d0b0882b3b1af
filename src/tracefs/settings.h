/* Reads and writes the small files that steer tracefs. Paths start at its top folder, `root`.
 * These return false and leave the cause in errno. */
#pragma once

#include "base/strbuf.h"

/* Replaces what a file holds; "" only empties it. */
bool setting_write(int root, const char *path, const char *value);
/* Adds to a list, or gives a file a command. */
bool setting_append(int root, const char *path, const char *value);
/* Appends a value in the form that writing it back takes: the kernel shows many in another. Lists
 * have one item on each line. There is no last newline. */
bool setting_read(int root, const char *path, struct strbuf *out);
/* Whether a file can be read, and holds `value`. */
bool setting_is(int root, const char *path, const char *value);
