/* What the parts of a table view share: its rows, its drawing and its keys. */
#pragma once

#include "base/hashmap.h"
#include "base/strbuf.h"
#include "base/vec.h"
#include "out/terminal/table_view.h"

struct view_line {
    struct view_row row;
    uint64_t path; /* a hash of its id and those of its ancestors */
    int depth;
    bool is_open;
};

typedef VEC(struct view_line) view_line_vec;

struct table_view {
    struct view_spec spec;
    size_t column_count;

    struct arena cells;
    view_line_vec lines;     /* all that scrolling can reach, in order */
    view_line_vec *siblings; /* where table_view_add puts rows */
    struct hashmap open_paths;
    size_t selected, top;
    bool follows_row;     /* once the user has moved, the selection stays with its row */
    uint64_t wanted_path; /* to select at the next fill, or 0 */
    int shift;            /* characters by which long texts are scrolled sideways */
    bool reversed, paused, typing, shows_help;
    struct strbuf title, search, message;

    struct loop *loop;
    struct screen *screen;
    int timer;
    int real_stderr, held_stderr;
    size_t stderr_shown;
};

/* Asks the caller for the rows again. */
void view_fill(struct table_view *view);
/* Opens or closes the selected row. */
void view_set_open(struct table_view *view, bool open);
void view_draw(struct table_view *view);
/* How many rows the terminal has room for. */
size_t view_page_size(void);
/* Acts on a key, as getch gives it. */
void view_press(struct table_view *view, int key);
