/* Probes as events of tracefs. One event has all the sites of its function or static probe. */
#pragma once

#include "probe/fields.h"
#include "tracefs/journal.h"

/* The sites of an event must have the same fields. Where they cannot, those of each further layout
 * are an event whose name ends in this and a number from 2, and which is used with the first. */
#define PART_MARK "__part"

/* How the group of a probe for one run begins. */
#define TEMPORARY_GROUP "trowel_"

struct probe_site {
    struct probe_spot spot;
    probe_field_vec fields;
};

struct probe_event {
    const struct probe_request *request;
    const char *group, *name; /* as perf would choose them; without the part's ending */
    const char *label;        /* as a point or static probe is written; escaped */
    unsigned part;            /* 1 for the first */
    VEC(struct probe_site) sites;
};

typedef VEC(struct probe_event) probe_event_vec;

/* Appends at least one event, each followed by its further parts, in the finder's arena. */
bool probe_plan(struct probe_finder *finder, const struct probe_request *request,
                probe_event_vec *events, struct error *err);
/* The name of one part of an event. */
const char *probe_part_name(struct arena *arena, const char *name, unsigned part);
/* The length of a name without a part's ending. */
size_t probe_base_length(const char *name);

/* The line that defines a site in kprobe_events or uprobe_events. A lasting one names its file by
 * a path that others can follow, if there is one. */
const char *probe_definition(struct arena *arena, const struct probe_event *event,
                             const struct probe_site *site, bool is_lasting);
/* Defines an event whose name is free, and notes its removal in the journal. After a failure none
 * of its sites is left. */
bool probe_define(struct journal *journal, const struct probe_event *event, bool is_lasting,
                  struct error *err);
/* Whether a failure of probe_define is that of one function, which a wildcard may pass over. */
bool probe_may_be_skipped(const struct probe_event *event, const struct error *err);
