#include "lang/source.h"

#include "base/escape.h"

enum { SHOWN_BEFORE = 160, SHOWN_IN_ALL = 400, SHOWN_EXPANSIONS = 8 };
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct span span_in_script(struct span span) {
    while (span.source && span.source->is_builtin && span.expanded_from)
        span = *span.expanded_from;
    return span;
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static int count_characters(const char *text, size_t size) {
    int count = 0;
    for (size_t i = 0; i < size; i++)
        count += !continues_character(text[i]);
    return count;
}

static const char *line_start(struct span span) {
    const char *newline = memrchr(span.source->text, '\n', span.start);
    if (newline)
        return newline + 1;
    size_t mark = starts_with(span.source->text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return span.source->text + (span.start >= mark ? mark : 0);
}

/* How much of the span lies on its first line. */
static size_t marked_size(struct span span) {
    return MIN(span.end - span.start, strcspn(span.source->text + span.start, "\r\n"));
}

struct position span_position(struct span span) {
    const char *text = span.source->text, *line = line_start(span);
    struct position position = {span.source->lines_before + 1, 1};
    for (const char *at = text; at < line; at++)
        position.line += *at == '\n';
    position.column += count_characters(line, text + span.start - line);
    return position;
}

void span_locate(struct strbuf *out, struct span span) {
    if (!span.source)
        return;
    struct position at = span_position(span);
    int width = count_characters(span.source->text + span.start, marked_size(span));
    escape_controls(out, span.source->name, strlen(span.source->name));
    strbuf_printf(out, ":%d:%d-%d: ", at.line, at.column, at.column + MAX(width, 1));
}

/* Appends source text, and below it in `marks` a `mark` for each character shown. */
static void show_text(struct strbuf *out, struct strbuf *marks, const char *from, const char *to,
                      char mark) {
    size_t start = out->len;
    escape_lines(out, from, to - from);
    for (size_t i = start; i < out->len; i++)
        if (!continues_character(out->data[i]))
            strbuf_putc(marks, out->data[i] == '\t' && mark == ' ' ? '\t' : mark);
}

static void show_line(struct strbuf *out, struct span span) {
    if (!span.source)
        return;
    const char *start = span.source->text + span.start, *line = line_start(span);
    if (start - line > SHOWN_BEFORE)
        line = start - SHOWN_BEFORE;
    const char *end = start + MIN(strcspn(start, "\r\n"), SHOWN_IN_ALL);
    const char *marked_end = MIN(start + marked_size(span), end);
    struct strbuf marks = {0};
    show_text(out, &marks, line, start, ' ');
    show_text(out, &marks, start, marked_end, '~');
    escape_lines(out, marked_end, end - marked_end);
    strbuf_printf(out, "\n%s%s\n", strbuf_text(&marks), marked_end == start ? "~" : "");
    strbuf_free(&marks);
}

void span_report(struct strbuf *out, struct span span, enum severity severity, bool color,
                 const char *message, const char *hint) {
    span = span_in_script(span);
    span_locate(out, span);
    const char *label = severity == SEVERITY_ERROR ? "ERROR" : "WARNING";
    if (color)
        strbuf_printf(out, "\033[%dm%s\033[0m: ", severity == SEVERITY_ERROR ? 31 : 33, label);
    else
        strbuf_printf(out, "%s: ", label);
    escape_controls(out, message, strlen(message));
    strbuf_putc(out, '\n');
    show_line(out, span);
    for (int shown = 0; span.expanded_from && shown < SHOWN_EXPANSIONS; shown++) {
        span = span_in_script(*span.expanded_from);
        span_locate(out, span);
        strbuf_puts(out, "expanded from\n");
        show_line(out, span);
    }
    if (hint && *hint) {
        strbuf_puts(out, "HINT: ");
        escape_controls(out, hint, strlen(hint));
        strbuf_putc(out, '\n');
    }
}
