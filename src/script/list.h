/* -l: the points that a pattern matches, or that a script has. */
#pragma once

#include "script/compile.h"
#include "script/machine.h"
#include "sys/output.h"

/* `pattern` may also be "struct NAME" or the like. `verbose` adds each point's arguments. */
bool list_matching(struct machine *m, const char *pattern, bool verbose, struct output *out,
                   struct error *err);
void list_variants(struct machine *m, const variant_vec *variants, bool verbose,
                   struct output *out);
