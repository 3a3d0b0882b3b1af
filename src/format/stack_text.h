/* Reads stacks from text: folded stacks, and the maps that a script prints. */
#pragma once

#include "format/input.h"
#include "model/profile.h"

/* These two tell from the start of a file whether it is of their kind. */
bool is_folded_text(const char *start, size_t len);
bool is_script_text(const char *start, size_t len);

/* "a;b;c 12", or "a;b;c BEFORE AFTER" on every line. Lines that are neither are counted and said.
 */
bool read_folded_text(struct input *in, struct profile *profile, struct error *err);
/* Maps whose keys hold stacks. Other keys become labels at the root; other output is passed over.
 */
bool read_script_text(struct input *in, struct profile *profile, struct error *err);
