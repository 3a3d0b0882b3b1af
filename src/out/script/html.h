/* A web page of what scripts printed: a section for each script, with its maps as charts, tables
 * and flame graphs. Everything that it is given is copied, and any bytes stay text. */
#pragma once

#include "out/script/views.h"

struct script_page;

struct script_page *script_page_new(const char *title);
/* What is added next belongs to this section. `title` and `source`, the script, may be empty. */
void script_page_start_section(struct script_page *page, const char *title, const char *source,
                               size_t source_size);

/* Adds a map as it is now. One that is added again under the same name is shown over time. */
void script_page_add_table(struct script_page *page, const struct table *table,
                           const struct view_style *style);
/* The same, unless it is empty or is as it was the last time. */
void script_page_add_last_table(struct script_page *page, const struct table *table,
                                const struct view_style *style);
/* Says that a map starts afresh. Without this, its next counts are taken to include the last. */
void script_page_note_cleared(struct script_page *page, const char *name);
/* Printed text and warnings, as they come. */
void script_page_add_text(struct script_page *page, const char *text, size_t size);
void script_page_add_warning(struct script_page *page, const char *text, size_t size);
/* A line about something that is missing, which is shown above the maps. */
void script_page_add_loss(struct script_page *page, const char *line);

/* Whether text or old printings were left out to bound its size. The page says so too. */
bool script_page_is_cut(const struct script_page *page);
/* Appends the whole document. */
void script_page_append(const struct script_page *page, struct strbuf *out);
void script_page_free(struct script_page *page);
