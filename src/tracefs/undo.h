/* The text of a journal, and how it is undone. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"
#include "base/vec.h"

#define JOURNAL_FIRST_LINE "trowel journal 1\n"

struct undo_step {
    const char *verb, *path, *value;
};

typedef VEC(struct undo_step) undo_step_vec;

/* Appends a line: `verb` is "owner", "write", "append" or "rmdir". */
void undo_add_step(struct strbuf *text, const char *verb, const char *path, const char *value);
/* Whether a text is a journal of this version, or the start of one. The next two need that. */
bool undo_is_readable(const char *text, size_t size);
/* Appends the steps in their order, but none whose path leads out of tracefs. */
void undo_parse(struct arena *arena, const char *text, undo_step_vec *steps);
/* Carries out the steps from the last to the first; it can be repeated. It stops at a file that
 * stays busy, because clearing a filter under a running tracer would trace everything. */
bool undo_steps(int root, const char *text, struct error *err);
