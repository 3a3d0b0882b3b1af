/* Turns the text of an event's `format` file into its description. This is the one use of
 * libtraceevent, which sees only the fields: print/ reads the `print fmt`. */
#pragma once

#include "base/arena.h"
#include "model/event.h"

/* Parses the id and fields, and skips the costly `print fmt`. NULL if the text is no format. */
const struct event_format *event_format_parse(struct arena *arena, const char *category,
                                              const char *text, size_t size);
