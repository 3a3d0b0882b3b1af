#include "out/terminal/view_state.h"

#include <curses.h>

enum { SIDEWAYS_STEP = 16, CONTROL_L = 12, CONTROL_U = 21, DELETE = 127 };

static void fill_from_top(struct table_view *view) {
    view->selected = 0;
    view->follows_row = false;
    view_fill(view);
}

static bool is_enter(int key) {
    return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void edit_search(struct table_view *view, int key) {
    struct strbuf *search = &view->search;
    if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        size_t length = search->len;
        while (length && (search->data[--length] & 0xc0) == 0x80)
            continue;
        strbuf_truncate(search, length);
    } else if (key == VIEW_KEY_ESCAPE || key == CONTROL_U) {
        strbuf_truncate(search, 0);
    } else if (key >= ' ' && key <= UINT8_MAX) {
        strbuf_putc(search, (char)key);
    }
    view->typing = !is_enter(key) && key != VIEW_KEY_ESCAPE && key != KEY_DOWN;
    fill_from_top(view);
}

static void move_by(struct table_view *view, int64_t rows) {
    int64_t last = (int64_t)MAX(view->lines.len, 1) - 1;
    view->selected = MAX(MIN((int64_t)view->selected + rows, last), 0);
    view->follows_row = view->selected > 0;
}

/* Closes the selected row, or else moves to its parent. */
static void go_out(struct table_view *view, const struct view_line *line) {
    if (line->is_open)
        view_set_open(view, false);
    else
        while (line->depth && view->lines.items[view->selected].depth >= line->depth)
            view->selected--;
}

static void sort_by(struct table_view *view, size_t column, bool reversed) {
    view->spec.sort_column = column % view->column_count;
    view->reversed = reversed;
    fill_from_top(view);
}

static bool press_to_move(struct table_view *view, int key) {
    int64_t page = (int64_t)view_page_size(), all = (int64_t)view->lines.len;
    int64_t rows = key == KEY_UP || key == 'k'     ? -1
                   : key == KEY_DOWN || key == 'j' ? 1
                   : key == KEY_PPAGE              ? -page
                   : key == KEY_NPAGE              ? page
                   : key == KEY_HOME || key == 'g' ? -all
                   : key == KEY_END || key == 'G'  ? all
                                                   : 0;
    if (rows)
        move_by(view, rows);
    return rows != 0;
}

static void press_own(struct table_view *view, int key, const struct view_line *line) {
    if (press_to_move(view, key))
        return;
    if (line && line->row.has_children && (is_enter(key) || key == KEY_RIGHT || key == '+'))
        view_set_open(view, !is_enter(key) || !line->is_open);
    else if (line && (key == KEY_LEFT || key == '-'))
        go_out(view, line);
    else if (key == '<' || key == '>')
        sort_by(view, view->spec.sort_column + (key == '>' ? 1 : view->column_count - 1), false);
    else if (key == 'r')
        sort_by(view, view->spec.sort_column, !view->reversed);
    else if (key == '/')
        view->typing = true;
    else if (key == '[' || key == ']')
        view->shift = MAX(view->shift + (key == ']' ? SIDEWAYS_STEP : -SIDEWAYS_STEP), 0);
    else if (key == ' ')
        view->paused = view->spec.refresh_ns && !view->paused;
    else if (key == '?' || key == 'h' || key == KEY_F(1))
        view->shows_help = true;
    else if (key == CONTROL_L)
        clearok(curscr, true);
    else if (key == 'q')
        loop_stop(view->loop);
}

void view_press(struct table_view *view, int key) {
    if (key == KEY_RESIZE)
        return;
    strbuf_truncate(&view->message, 0);
    const struct view_line *line = view->lines.len ? &view->lines.items[view->selected] : NULL;
    const struct view_key *bound = view->spec.keys;
    while (bound && bound->key && bound->key != key)
        bound++;
    if (view->shows_help) {
        view->shows_help = false;
    } else if (view->typing || (key == VIEW_KEY_ESCAPE && view->search.len)) {
        edit_search(view, key);
    } else if (bound && bound->key) {
        bound->run(view->spec.context, line ? &line->row : NULL);
        view_fill(view);
    } else {
        press_own(view, key, line);
    }
}
