/* The page of the browser that shows one function by instruction. */
#pragma once

#include "out/terminal/table_view.h"
#include "perf/browser.h"

struct annotation_view {
    const struct browser_source *source;
    void (*leave)(void *context); /* shows the table again */
    void *context;

    /* The rest is private. */
    struct table_view *view;
    struct hotspot_query query;
    const char *name, *library;
    size_t choice; /* among the functions of that name */
    struct annotation annotation;
    struct arena names, arena;
};

/* Shows a function, within a query's event and filter; or says at the foot why it cannot.
 * `library` may be NULL. */
void annotation_view_enter(struct annotation_view *page, struct table_view *view,
                           const struct hotspot_query *query, const char *name,
                           const char *library);
void annotation_view_free(struct annotation_view *page);
