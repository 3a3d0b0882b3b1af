/* A table's rows, as the JSON that page.js takes. */
#pragma once

#include "out/script/views.h"

/* The span of all the buckets that a map has had. Start from {0}. */
struct bucket_span {
    bool is_set;
    struct bucket first, last;
};

/* How the page is to show it: "values", "stats", "histograms", "series" or "stacks". */
const char *html_kind(const struct table *table);
/* Appends the members of a JSON object, and widens the span. */
void html_append_rows(struct strbuf *out, const struct table *table, struct bucket_span *span,
                      const struct view_style *style);
/* Appends a list with the id and the label of each bucket in the span. */
void html_append_axis(struct strbuf *out, const struct table *table,
                      const struct bucket_span *span);
