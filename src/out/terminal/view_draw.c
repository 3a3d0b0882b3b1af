/* Draws a view: a title, the columns' heads, the rows, and a line of hints at the foot. */
#include "base/escape.h"
#include "out/terminal/view_state.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <wchar.h>

enum { GAP = 2, FIRST_ROW = 2, LEAST_WIDTH = 8 };

/* Text that is safe to show, and the cells that it takes. */
struct shown {
    VEC(wchar_t) characters;
    int width;
};

static void show_ascii(struct shown *shown, const char *text) {
    for (; *text; text++, shown->width++)
        vec_push(&shown->characters, (uint8_t)*text);
}

/* What the terminal's character set lacks is escaped too. */
static struct shown shown_of(const char *text, bool is_name) {
    struct shown shown = {0};
    struct strbuf safe = {0};
    (is_name ? escape_text : escape_controls)(&safe, text, strlen(text));
    for (size_t i = 0, length; i < safe.len; i += length) {
        uint32_t code = 0;
        length = MAX(utf8_decode(safe.data + i, safe.len - i, &code), 1);
        int width = wcwidth((wchar_t)code);
        if (width >= 0) {
            vec_push(&shown.characters, (wchar_t)code);
            shown.width += width;
        }
        for (size_t byte = 0; width < 0 && byte < length; byte++) {
            char hex[8];
            snprintf(hex, sizeof(hex), "\\x%02x", (uint8_t)safe.data[i + byte]);
            show_ascii(&shown, hex);
        }
    }
    strbuf_free(&safe);
    return shown;
}

/* Puts text into `width` cells from x, less its first `skip` cells; a ~ marks each cut. */
static void put_text(int y, int x, int width, struct shown *shown, int skip) {
    width = MIN(width, COLS - x);
    int at = -skip;
    if (width > 0 && move(y, x) == OK) {
        vec_each (character, &shown->characters) {
            int next = at + wcwidth(*character);
            if (at >= 0 && next <= width && next > at)
                move(y, x + at);
            if (at >= 0 && next <= width)
                addnwstr(character, 1);
            at = next;
        }
        if (skip)
            mvaddch(y, x, '~');
        if (at > width)
            mvaddch(y, x + width - 1, '~');
    }
    vec_free(&shown->characters);
}

static void put_line(int y, attr_t attributes, const char *text) {
    struct shown shown = shown_of(text, false);
    attrset(attributes);
    mvhline(y, 0, ' ' | attributes, COLS);
    put_text(y, 0, COLS, &shown, 0);
}

static int indent_of(const struct table_view *view, const struct view_line *line, size_t column) {
    return column == view->spec.tree_column ? 2 * (line->depth + 1) : 0;
}

size_t view_page_size(void) {
    return MAX(LINES - FIRST_ROW - 1, 1);
}

static size_t end_of_page(const struct table_view *view) {
    return MIN(view->lines.len, view->top + view_page_size());
}

static int wanted_width(const struct table_view *view, size_t column) {
    int width = (int)strlen(view->spec.columns[column].title) + 1;
    width += column == view->spec.tree_column ? 2 : 0;
    if (view->spec.columns[column].width)
        return MAX(width, view->spec.columns[column].width);
    for (size_t i = view->top; i < end_of_page(view); i++) {
        const struct view_line *line = &view->lines.items[i];
        struct shown shown =
            shown_of(line->row.cells[column].text, !view->spec.columns[column].is_prose);
        width = MAX(width, MIN(indent_of(view, line, column) + shown.width, COLS));
        vec_free(&shown.characters);
    }
    return width;
}

/* Takes what the terminal lacks from the widest of the columns of text that have no set width. */
static void choose_widths(const struct table_view *view, int *widths) {
    int total = -GAP;
    for (size_t i = 0; i < view->column_count; i++) {
        widths[i] = wanted_width(view, i);
        total += widths[i] + GAP;
    }
    for (; total > COLS; total--) {
        int *widest = NULL;
        for (size_t i = 0; i < view->column_count; i++)
            if (!view->spec.columns[i].width && !view->spec.columns[i].numeric &&
                widths[i] > (widest ? *widest : LEAST_WIDTH))
                widest = &widths[i];
        if (!widest)
            break;
        --*widest;
    }
}

static void draw_heads(const struct table_view *view, const int *widths) {
    put_line(1, A_REVERSE, "");
    for (int i = 0, x = 0; i < (int)view->column_count; x += widths[i++] + GAP) {
        const struct view_column *column = &view->spec.columns[i];
        struct shown shown = shown_of(column->title, false);
        bool sorts = (size_t)i == view->spec.sort_column;
        int inset = column->numeric                       ? MAX(widths[i] - shown.width, 0)
                    : (size_t)i == view->spec.tree_column ? 2
                                                          : 0;
        if (sorts)
            show_ascii(&shown, column->numeric != view->reversed ? "v" : "^");
        attrset(sorts ? A_REVERSE | A_BOLD : A_REVERSE);
        put_text(1, x + inset, widths[i] - inset + 1, &shown, 0);
    }
}

/* Returns how far its longest text could be scrolled sideways. */
static int draw_row(const struct table_view *view, size_t index, const int *widths) {
    const struct view_line *line = &view->lines.items[index];
    int y = FIRST_ROW + (int)(index - view->top), most_hidden = 0;
    put_line(y, index == view->selected ? A_REVERSE : A_NORMAL, "");
    for (int i = 0, x = 0; i < (int)view->column_count; x += widths[i++] + GAP) {
        const struct view_column *column = &view->spec.columns[i];
        struct shown shown = shown_of(line->row.cells[i].text, !column->is_prose);
        int inset = MIN(indent_of(view, line, i), MAX(widths[i] - LEAST_WIDTH, 2));
        if (inset && line->row.has_children)
            mvaddch(y, x + inset - 2, line->is_open ? '-' : '+');
        if (column->numeric)
            inset = MAX(inset, widths[i] - shown.width);
        int hidden = MAX(shown.width - (MIN(widths[i], COLS - x) - inset), 0);
        int shift = MIN(view->shift, hidden);
        put_text(y, x + inset, widths[i] - inset, &shown,
                 column->keep_end ? hidden - shift : shift);
        most_hidden = MAX(most_hidden, hidden);
    }
    return most_hidden;
}

static void draw_table(struct table_view *view) {
    size_t page = view_page_size();
    view->top = MIN(view->top, MIN(view->selected, MAX(view->lines.len, page) - page));
    view->top = MAX(view->top + page, view->selected + 1) - page;
    int *widths = xcalloc(view->column_count, sizeof(*widths)), most_hidden = 0;
    choose_widths(view, widths);
    draw_heads(view, widths);
    for (size_t i = view->top; i < end_of_page(view); i++) {
        int hidden = draw_row(view, i, widths);
        most_hidden = MAX(most_hidden, hidden);
    }
    view->shift = MIN(view->shift, most_hidden);
    if (!view->lines.len)
        put_line(FIRST_ROW, A_NORMAL, view->search.len ? "  Nothing matches." : "  Nothing yet.");
    free(widths);
}

static void name_key(struct strbuf *out, int key) {
    if (key == VIEW_KEY_ESCAPE)
        strbuf_puts(out, "Esc");
    else if (key == '\t')
        strbuf_puts(out, "Tab");
    else
        strbuf_putc(out, (char)key);
}

static void draw_help(const struct table_view *view) {
    static const char own[][64] = {
        "Up Down, k j      move; also PgUp, PgDn, Home and End",
        "Enter             open or close a row; also Right and Left",
        "< >               sort by another column",
        "r                 reverse the order",
        "/                 search; Esc shows all rows again",
        "[ ]               scroll long texts sideways",
        "Space             pause or resume a live table",
        "q                 quit",
    };
    int y = FIRST_ROW;
    for (const struct view_key *key = view->spec.keys; key && key->key; key++) {
        struct strbuf text = {0};
        name_key(&text, key->key);
        strbuf_pad(&text, 0, -18, ' ');
        strbuf_puts(&text, key->help);
        put_line(y++, A_NORMAL, text.data);
        strbuf_free(&text);
    }
    for (size_t i = 0; i < ARRAY_LEN(own); i++)
        put_line(y++, A_NORMAL, own[i]);
}

static void draw_foot(const struct table_view *view) {
    struct strbuf text = {0};
    if (view->typing) {
        strbuf_printf(&text, "Search: %s_", strbuf_text(&view->search));
    } else if (view->shows_help) {
        strbuf_puts(&text, "Any key goes back.");
    } else if (view->message.len) {
        strbuf_puts(&text, view->message.data);
    } else {
        strbuf_printf(&text, "%zu/%zu%s", MIN(view->selected + 1, view->lines.len), view->lines.len,
                      view->paused ? "  PAUSED" : "");
        if (view->search.len)
            strbuf_printf(&text, "  matching '%s'", view->search.data);
        strbuf_puts(&text, "  q quit  ? help  / search  <> sort");
        for (const struct view_key *key = view->spec.keys; key && key->key; key++) {
            strbuf_puts(&text, "  ");
            name_key(&text, key->key);
            strbuf_printf(&text, " %s", key->help);
        }
    }
    put_line(LINES - 1, A_BOLD, text.data);
    strbuf_free(&text);
}

void view_draw(struct table_view *view) {
    erase();
    put_line(0, A_BOLD, strbuf_text(&view->title));
    if (view->shows_help)
        draw_help(view);
    else
        draw_table(view);
    draw_foot(view);
    refresh();
}
