#include "perf/text_table.h"

#include "base/escape.h"

enum { MAX_COLUMN_WIDTH = 120 };

void hide_separator(struct strbuf *out, size_t start, const char *separator) {
    if (separator && *separator && out->len > start)
        for (char *at = out->data + start; (at = strstr(at, separator)); at++)
            *at = strchr(separator, '.') ? '_' : '.';
}

/* Finishes the cell that begins at `start`. */
static void end_cell(const struct text_table *t, size_t index, size_t start, struct strbuf *out) {
    const struct text_column *column = &t->columns[index];
    const char *separator = t->separator;
    bool is_last = index + 1 == t->count;
    hide_separator(out, start, separator);
    if (!separator && !(is_last && column->is_text))
        strbuf_pad(out, start, column->is_text ? -column->width : column->width, ' ');
    strbuf_puts(out, is_last ? "\n" : separator ? separator : "  ");
}

void text_table_fit(struct text_table *t, size_t rows) {
    struct strbuf cell = {0};
    for (size_t i = 0; i < t->count; i++) {
        struct text_column *column = &t->columns[i];
        column->width = MAX(column->width, (int)strlen(column->title));
        for (size_t row = 0; row < rows; row++) {
            strbuf_truncate(&cell, 0);
            t->put_cell(t->context, row, i, &cell);
            column->width = MAX(column->width, (int)MIN(cell.len, MAX_COLUMN_WIDTH));
        }
    }
    strbuf_free(&cell);
}

void text_table_titles(const struct text_table *t, struct strbuf *out) {
    for (int line = 0; line < (t->separator ? 1 : 2); line++) {
        strbuf_puts(out, "# ");
        for (size_t i = 0; i < t->count; i++) {
            size_t start = out->len;
            if (line)
                strbuf_repeat(out, '.', t->columns[i].width);
            else
                strbuf_puts(out, t->columns[i].title);
            end_cell(t, i, start, out);
        }
    }
    strbuf_puts(out, t->separator ? "" : "#\n");
}

void text_table_row(const struct text_table *t, size_t row, struct strbuf *out) {
    for (size_t i = 0; i < t->count; i++) {
        size_t start = out->len;
        t->put_cell(t->context, row, i, out);
        end_cell(t, i, start, out);
    }
}

void put_key_text(struct strbuf *out, enum sort_key key, const char *text) {
    /* A tracepoint's text has been escaped already. */
    (key == KEY_TRACE ? escape_controls : escape_text)(out, text, strlen(text));
}
