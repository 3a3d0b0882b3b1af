/* The interactive table of hotspots that `report` and `top` share. */
#pragma once

#include "analyze/annotation.h"
#include "format/perfdata/layout.h"
#include "sys/loop.h"

struct browser_source {
    const recorded_event_vec *events;
    struct hotspot_query query; /* at first */
    double least_percent;
    size_t max_rows; /* or 0 */
    bool with_samples;
    uint64_t refresh_ns; /* 0 for a recording */
    /* Gives the stacks to show, valid until the next call, and adds to the title. */
    const counted_stack_vec *(*stacks)(void *context, struct strbuf *title);
    void *context;
    struct annotator *annotator;
    const struct function *annotated; /* at first; or NULL */
};

/* Shows the table until the loop stops. */
bool browser_run(const struct browser_source *source, struct loop *loop, struct error *err);
/* The same, in a loop of its own. */
bool browser_run_alone(const struct browser_source *source, struct error *err);
