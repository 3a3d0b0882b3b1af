/* Values and tables as bpftrace prints them, as JSON, and as folded stacks. */
#pragma once

#include "base/strbuf.h"
#include "model/profile.h"
#include "model/table.h"

/* How bpftrace's releases differ. All false is today's way. */
struct view_style {
    bool bools_as_numbers, pointers_as_numbers, enums_as_numbers;
    bool wordy_stats; /* "count 2, average 15, total 31", and a blank line after */
    bool space_after_heading, narrow_key_stacks, ranges_of_one, always_abbreviates;
    bool plain_json;  /* buffers as strings, and no integer quoted */
    bool raw_strings; /* no escaping of traced text */
    bool as_label;    /* the escaping of a metric's label, which keeps different texts apart */
};

enum byte_form { BYTES_PRINTABLE, BYTES_ESCAPED, BYTES_SPACED, BYTES_LABEL };

void write_bytes(struct strbuf *out, const char *bytes, size_t size, enum byte_form form);
void write_text(struct strbuf *out, const char *text, size_t size, enum text_origin origin,
                const struct view_style *style);
void write_datum(struct strbuf *out, const struct datum *datum, const struct view_style *style);
/* A key, with the parts of a compound one joined by `separator`. */
void write_key(struct strbuf *out, const struct datum *key, const char *separator,
               const struct view_style *style);
void write_datum_json(struct strbuf *out, const struct datum *datum,
                      const struct view_style *style);
void write_json_string(struct strbuf *out, const char *text, size_t size);

void write_table(struct strbuf *out, const struct table *table, const struct view_style *style);
/* One line: {"type": ..., "data": ...}. */
void write_table_json(struct strbuf *out, const struct table *table,
                      const struct view_style *style);
/* Whether its values are numbers and its keys hold a stack. */
bool table_is_profile(const struct table *table);
/* Adds its rows: the other parts of a key are the roots, then come user frames, then the kernel's.
 */
void table_to_profile(const struct table *table, struct profile *profile,
                      const struct view_style *style);

/* For the views' own files. */
void write_histogram(struct strbuf *out, const struct table *table, const struct table_row *row,
                     const struct view_style *style);
void write_bucket_label(struct strbuf *out, const struct table *table, const struct bucket *bucket,
                        const struct view_style *style);
void write_series(struct strbuf *out, const struct table *table, const struct table_row *row);
/* The local time at which a series' point began, with `decimals` digits of the second. */
void write_point_time(struct strbuf *out, const struct table *table, size_t age, const char *format,
                      int decimals);
