/* The layout of perf's tables: aligned columns below dotted titles, or cells between separators. */
#pragma once

#include "analyze/hotspots.h"

struct text_column {
    const char *title;
    int width;    /* at least */
    bool is_text; /* set to the left */
};

struct text_table {
    struct text_column *columns;
    size_t count;
    const char *separator; /* or NULL for aligned columns */
    /* Appends a cell, escaped. */
    void (*put_cell)(void *context, size_t row, size_t column, struct strbuf *out);
    void *context;
};

/* Widens the columns to hold their titles and the first so many rows. */
void text_table_fit(struct text_table *table, size_t rows);
void text_table_titles(const struct text_table *table, struct strbuf *out);
void text_table_row(const struct text_table *table, size_t row, struct strbuf *out);

/* Appends the value of a sort key, escaped. */
void put_key_text(struct strbuf *out, enum sort_key key, const char *text);
/* In the cell that begins at `start`, turns a separator into a dot as perf does, or into `_` if it
 * has a dot itself. `separator` may be NULL. */
void hide_separator(struct strbuf *out, size_t start, const char *separator);
