/* Prints the calls that lead to and from a hotspot, as a tree or as a list of paths. */
#pragma once

#include "analyze/hotspots.h"

struct graph_style {
    enum { GRAPH_NONE, GRAPH_TREE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED } shape;
    enum { ORDER_USUAL, ORDER_CALLER, ORDER_CALLEE } order;
    enum { VALUE_PERCENT, VALUE_PERIOD, VALUE_COUNT } value;
    double least_percent; /* of a branch that is shown */
};

#define USUAL_GRAPH_STYLE ((struct graph_style){GRAPH_TREE, .least_percent = 0.5})

/* Applies a list such as "graph,0.5,caller". */
bool graph_style_parse(const char *text, struct graph_style *style, struct error *err);

void call_graph_print(const struct hotspots *hotspots, const struct hotspot *row,
                      const struct hotspot_query *query, const struct graph_style *style,
                      struct strbuf *out);
