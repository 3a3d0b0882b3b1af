/* USDT arguments such as (%rdx,%rcx,8), which the kernel's events cannot fetch. A BPF program reads
 * them just before each sample, and they are put into the sample's fields as it is handed over. */
#pragma once

#include "model/sample.h"
#include "perf/events.h"

struct indexed_reader;

/* NULL if no event has any, or if they cannot be read, which is said. The rest accept NULL. */
struct indexed_reader *indexed_open(const struct event_list *events);
/* Gives a sample fields that last until the next call. Samples must come in order of time. */
void indexed_fill(struct indexed_reader *reader, const struct event_spec *spec,
                  struct sample *sample);
/* Call once the samples have been drained, so that values which none took do not pile up. */
void indexed_collect(struct indexed_reader *reader);
/* Says how many samples were lost for want of room for their values. */
void indexed_warn(const struct indexed_reader *reader);
void indexed_close(struct indexed_reader *reader);
