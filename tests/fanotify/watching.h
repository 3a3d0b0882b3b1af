/* What the tests of `trowel files` share. Outside the guest they watch only what they have mounted,
 * and follow only processes that they have started. */
#pragma once

#include "base/alloc.h"
#include "harness/test.h"

/* Moves into a private mount namespace, and into a new tmpfs at ./m there. */
void enter_tmpfs(void);
/* The test's own folder, after enter_tmpfs. */
const char *test_folder(void);

/* Runs a script under `trowel files OPTIONS`, which is stopped meanwhile. So every process has
 * ended and every folder has moved before an event is read, and merging is always the same. */
struct result watch_late(const char *options, const char *script);
/* The same, given the whole command line up to the "--". */
struct result run_late(const char *watcher, const char *script);
/* The text without pids in parentheses and without the test's folder. */
char *plain(const char *text);
/* Waits until the job watches the file system of a path. */
void await_mark(const struct job *job, const char *path);
