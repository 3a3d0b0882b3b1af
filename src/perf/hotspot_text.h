/* Prints hotspots as perf's table, each row with its calls below it. */
#pragma once

#include "perf/call_graph.h"
#include "sys/output.h"

struct table_style {
    bool with_samples, with_period, with_titles;
    const char *separator; /* or NULL for aligned columns */
    double least_percent;
    size_t max_rows; /* or 0 */
    struct graph_style graph;
};

/* Calls are printed only if the query asked for them. */
void hotspots_print(const struct hotspots *hotspots, const struct hotspot_query *query,
                    const struct table_style *style, struct output *out);
