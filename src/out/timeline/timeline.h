/* The views of a timeline. Each keeps any bytes in a name as text. */
#pragma once

#include "model/timeline.h"
#include "sys/output.h"

/* A page that needs nothing else. */
void timeline_write_html(const struct timeline *timeline, struct output *out);
/* Chrome's trace-event JSON, which Perfetto opens. */
void timeline_write_json(const struct timeline *timeline, struct output *out);
