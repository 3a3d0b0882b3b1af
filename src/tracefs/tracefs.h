/* The way into tracefs. Nothing is opened until it is needed, and no mount is left behind. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

/* The top folder, for the *at() calls; -1 with *err filled. It stays open: do not close it. */
int tracefs_root(struct error *err);

/* Appends a file, given by its path from the top folder. */
bool tracefs_read(const char *path, struct strbuf *out, struct error *err);

/* Fills *err for a refusal by tracefs, with the privilege or lockdown that is in the way. */
void tracefs_explain(struct error *err, int cause, const char *fmt, ...) PRINTF_LIKE(3);
#define tracefs_fail(...) (tracefs_explain(__VA_ARGS__), failed())

/* After a refusal, advises on the first folder or file of `path` that is closed to us. */
void tracefs_advise_on_access(const char *path, struct error *err);

/* Whether a name holds any of the shell's wildcards: *, ? or [. */
bool is_glob(const char *pattern);
/* Matches as the shell does. */
bool glob_match(const char *pattern, const char *text);
