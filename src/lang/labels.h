/* Names for the parts of a map's key, taken from the expression that the script wrote. */
#pragma once

#include "lang/script.h"

/* `@m[comm, str(args.filename), $n + 1]` gives comm, filename and n. A part that suggests no name
 * is "key". Names may repeat. */
string_vec key_labels(struct arena *arena, const struct map *map);
