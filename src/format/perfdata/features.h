/* The sections that describe a recording: the machine, the command, the events, the files. */
#pragma once

#include "format/perfdata/records.h"

/* Consumes a string with a length before it. */
const char *feature_string(struct cursor *c);
void feature_put_string(struct strbuf *out, const char *text);

struct recorded_file {
    const char *path;
    struct build_id build_id;
};

/* Consumes one entry of FEATURE_BUILD_IDS, which is also a RECORD_BUILD_ID; false at the end. */
bool feature_next_file(struct cursor *c, struct recorded_file *out);
void feature_put_file(struct strbuf *out, const struct recorded_file *file);

/* Names the events from FEATURE_EVENTS, whose bytes must outlive them. */
void feature_name_events(struct cursor c, recorded_event_vec *events);
void feature_put_events(struct strbuf *out, const recorded_event_vec *events);

/* Fills in the features that describe this machine and this process's command line. */
void features_describe_machine(struct strbuf features[FEATURE_COUNT]);
