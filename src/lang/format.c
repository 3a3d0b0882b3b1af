#include "lang/format.h"

#include "base/text.h"
#include "lang/lexer.h"

enum { MAX_WIDTH = 65535 };

static int read_width(const char **at) {
    long width = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        width = MIN(width * 10 + **at - '0', MAX_WIDTH + 1);
    return (int)width;
}

static unsigned read_length(const char **at) {
    char first = **at;
    if (!first || !strchr("hljzt", first))
        return 4;
    bool is_doubled = (*at)[1] == first && strchr("hl", first);
    *at += 1 + is_doubled;
    return first != 'h' ? 8 : is_doubled ? 1 : 2;
}

/* Reads from just after a `%`. Returns where the conversion ends, or NULL if it is none. */
static const char *read_conversion(const char *at, struct format_piece *piece) {
    for (size_t count = 0; *at && strchr("-+ #0", *at); at++)
        if (!strchr(piece->flags, *at))
            piece->flags[count++] = *at;
    piece->width = read_width(&at);
    piece->precision = *at == '.' ? (at++, read_width(&at)) : -1;
    piece->size = read_length(&at);
    piece->letter = *at;
    if (*at == 'r' && (at[1] == 'x' || at[1] == 'h'))
        piece->variant = *++at;
    bool is_known =
        starts_with(at, "gr") ? *++at : piece->letter && strchr("diuoxXcspr", piece->letter);
    return is_known && piece->width <= MAX_WIDTH && piece->precision <= MAX_WIDTH ? at + 1 : NULL;
}

static bool explain_conversion(struct arena *arena, const char *text, struct error *err) {
    const char *letter = text + 1 + strspn(text + 1, "-+ #.0123456789hl"), *hint;
    size_t size;
    if (typographic_name(letter)) {
        const char *stray = describe_stray(arena, letter, &hint, &size);
        return fail(err, 0, hint, "%s", stray);
    }
    return fail(err, 0,
                "the conversions are %d %i %u %o %x %X %c %s %p %r, and %% is a percent sign",
                "Unknown conversion in the format: %.*s", (int)MIN(letter + 1 - text, 20), text);
}

bool format_parse(struct arena *arena, const char *text, size_t size, format_vec *out,
                  struct error *err) {
    const char *end = text + size;
    char *next = arena_alloc(arena, size + 1);
    struct format_piece piece = {next};
    while (text < end) {
        if (text[0] != '%' || text[1] == '%' || !text[1]) {
            *next++ = *text;
            piece.text_size++;
            text += starts_with(text, "%%") ? 2 : 1;
            continue;
        }
        const char *after = read_conversion(text + 1, &piece);
        if (!after)
            return explain_conversion(arena, text, err);
        vec_push_in(arena, out, piece);
        piece = (struct format_piece){next};
        text = after;
    }
    vec_push_in(arena, out, piece);
    return true;
}
