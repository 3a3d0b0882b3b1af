/* The views of a profile. Each keeps any bytes in a name as text. */
#pragma once

#include "model/profile.h"
#include "out/page/page.h"
#include "sys/output.h"

/* A line for each stack, in order of name. */
void flame_write_folded(const struct profile *profile, struct output *out);
/* A picture, which zooms and searches where scripts run. */
void flame_write_svg(const struct profile *profile, struct output *out);
/* A page that needs nothing else. */
void flame_write_html(const struct profile *profile, struct output *out);
/* That page's parts and its data, for a page that holds flame graphs. */
extern const struct page_parts flame_page;
void flame_append_data(const struct profile *profile, struct strbuf *out);
/* pprof's gzipped protocol buffer. A profile without samples gives a valid one too. */
void flame_write_pprof(const struct profile *profile, struct output *out);
void pprof_append(const struct profile *profile, struct strbuf *out);

typedef void flame_writer(const struct profile *profile, struct output *out);
/* The view that a file's name asks for, or NULL. */
flame_writer *flame_writer_for(const char *path);
