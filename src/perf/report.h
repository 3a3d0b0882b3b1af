/* Where the samples fell: `trowel report` for a recording, and `trowel top` as it happens. */
#pragma once

#include "perf/hotspot_text.h"
#include "perf/recording.h"
#include "perf/sampling.h"
#include "perf/target.h"

struct report_options {
    struct sort_keys keys; /* none for the usual ones */
    struct hotspot_filter filter;
    struct table_style style;
    bool no_children, with_inlined;
    bool as_text; /* even on a terminal */
    bool header, only_header;
};

/* These return the exit status. */
int report_run(const struct reading_options *reading, const struct report_options *options,
               struct error *err);

struct top_options {
    struct report_options report;
    uint64_t refresh_ns;
    bool forgets; /* each refresh shows only the samples since the last */
};

int top_run(const struct target *target, struct event_list *events, const struct sampling *sampling,
            const struct top_options *options, struct error *err);

/* The query that some options ask for, and how finely stacks must be told apart to answer it. */
struct hotspot_query report_query(const struct report_options *options, const char *usual_keys,
                                  bool has_stacks);
struct stack_options report_stack_options(const struct report_options *options,
                                          const struct hotspot_query *query, bool is_interactive);
