/* Source code: the lines of a function or a file, and their text. */
#pragma once

#include "probe/finder.h"
#include "probe/request.h"
#include "sym/debug_scopes.h"

struct source_range {
    const char *path;
    int base;                  /* the line that a function's lines count from; 0 for a file */
    code_place_vec statements; /* never empty */
};

/* Finds the statements of a request's function or, without one, of its source file. */
bool source_range_find(struct probe_finder *finder, struct probed_file *file,
                       const struct probe_request *request, struct source_range *out,
                       struct error *err);
/* Reads a source of `file`, also below the finder's source_root. Line 1 is the first item. */
bool source_read(struct probe_finder *finder, const struct probed_file *file, const char *path,
                 string_vec *lines, struct error *err);
/* Fills *err for a function that is not in a file, with the nearest names. */
void explain_missing_symbol(const struct probed_file *file, const char *name, struct error *err);
