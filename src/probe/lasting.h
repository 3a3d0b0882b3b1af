/* Probes that stay in the kernel until they are deleted: `trowel probe`. */
#pragma once

#include "probe/event.h"

struct adding {
    bool forces; /* a name that is taken gets a number */
    bool is_dry; /* nothing is changed */
    bool is_quiet, is_verbose;
};

/* Defines all the events or none, and says so on stderr. */
bool probes_add(struct arena *arena, probe_event_vec *events, struct adding how, struct error *err);
/* Appends their definitions, one site on each line. */
void probes_show_definitions(struct arena *arena, probe_event_vec *events, struct strbuf *out);

/* These take a filter for GROUP:EVENT or EVENT. */

bool probes_list(struct probe_finder *finder, const char *filter, struct strbuf *out,
                 struct error *err);
bool probes_delete(struct arena *arena, const char *filter, struct adding how, struct error *err);
