/* Turns the text of an event's `format` file into its description, through libtraceevent. */
#pragma once

#include "base/arena.h"
#include "model/event.h"

/* Parses the id and fields, and skips the costly `print fmt`. NULL if the text is no format. */
const struct event_format *event_format_parse(struct arena *arena, const char *category,
                                              const char *text, size_t size);

/* For the modules that need more of libtraceevent. Free the handle with tep_free. */
NEVER_NULL struct tep_handle *format_parser_new(unsigned long_size);
/* Parses untrusted text into the handle; NULL if not even its fields make sense. */
struct tep_event *format_parser_add(struct tep_handle *tep, const char *category, const char *text,
                                    size_t size);
