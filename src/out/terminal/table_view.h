/* An interactive table that fills the terminal: sorted, searchable, with rows that open into child
 * rows. It holds no data of its own: whenever it needs rows, it asks `fill` for them. */
#pragma once

#include "sys/loop.h"

struct table_view;

struct view_column {
    const char *title;
    int width;     /* 0: as wide as its texts, as far as the terminal allows */
    bool numeric;  /* set to the right, and sorted by `number`, largest first */
    bool keep_end; /* a text that is too long loses its start, as suits a path */
    bool is_prose; /* not a name, so a backslash in it need not be doubled */
};

struct view_cell {
    const char *text; /* untrusted; the view escapes it */
    double number;
};

struct view_row {
    uint64_t id; /* tells it from its siblings: selection and opening last from fill to fill */
    void *data;  /* the caller's; it must stay valid until the next fill of the top level */
    bool has_children;
    const struct view_cell *cells; /* one for each column */
};

enum { VIEW_KEY_ESCAPE = 27 };

/* A key of the caller's, which overrides the view's own. The table is filled again after it. */
struct view_key {
    int key;          /* a character, or VIEW_KEY_ESCAPE */
    const char *help; /* a word or two */
    void (*run)(void *context, const struct view_row *selected); /* NULL in an empty table */
};

struct view_spec {
    const struct view_column *columns; /* ends at {0} */
    const struct view_key *keys;       /* ends at {0}; or NULL */
    size_t sort_column;                /* at first */
    size_t tree_column;                /* where child rows are indented */
    uint64_t refresh_ns;               /* 0 if the data does not change by itself */
    /* Calls table_view_add for each child of `parent`, or each top row if that is NULL. */
    void (*fill)(void *context, struct table_view *view, const struct view_row *parent);
    void *context;
};

/* Whether stdin and stdout are a terminal that can show a view. */
bool table_view_possible(void);
/* Takes over the terminal and shows the table, whose keys and refreshes `loop` then serves; `q`
 * stops the loop. What is written to stderr meanwhile is shown at the foot and printed at close. */
struct table_view *table_view_open(struct loop *loop, const struct view_spec *spec,
                                   struct error *err);
/* Gives the terminal back. Call it before loop_close; accepts NULL. */
void table_view_close(struct table_view *view);

/* These two are for `fill`. The row, its cells and their texts are copied. */
void table_view_add(struct table_view *view, const struct view_row *row);
void table_view_title(struct table_view *view, const char *fmt, ...) PRINTF_LIKE(2);

/* Shows another table, as after a zoom, from its top and with nothing open or searched for. */
void table_view_switch(struct table_view *view, const struct view_spec *spec);
/* Has the next fill select the top row with this id, in the middle of the page if it is off it. */
void table_view_select(struct table_view *view, uint64_t id);
/* Shows a line at the foot until the next key. */
void table_view_message(struct table_view *view, const char *fmt, ...) PRINTF_LIKE(2);
/* Fills and draws the table now. */
void table_view_refresh(struct table_view *view);
