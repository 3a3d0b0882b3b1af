/* What a recording says of itself: its header, `trowel evlist` and `trowel buildid-list`. */
#pragma once

#include "perf/recording.h"

/* Appends lines that each begin with "#". */
void describe_header(const struct recording *recording, struct strbuf *out);

enum event_detail { EVENT_NAMES, EVENT_RATES, EVENT_ATTRIBUTES };

/* These print on stdout, and return the exit status. */
int describe_events(const struct reading_options *options, enum event_detail detail,
                    struct error *err);
/* The build ids of a recording's files, or that of one ELF file. */
int describe_builds(const struct reading_options *options, bool only_sampled, struct error *err);
int describe_running_kernel(struct error *err);
