/* Tables in Prometheus's text format, 0.0.4. */
#pragma once

#include "out/script/views.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct metric {
    const char *name; /* without _total, _bucket and the like */
    const char *help;
    string_vec labels; /* valid and distinct, one for each part of a key */
};

/* How many series a page still has room for, and how many it has had to leave out. */
struct series_budget {
    uint64_t left, dropped;
};

/* Keys that read the same are merged. `arena` is for work in progress. */
void write_metric(struct strbuf *out, const struct metric *metric, const struct table *table,
                  struct series_budget *budget, struct arena *arena);
/* Any bytes, in quotes. */
void write_label_value(struct strbuf *out, const char *text, size_t size);
