/* Finds the C in a script, and hands it to cdecl. */
#include "lang/parser.h"

#include <ctype.h>

/* Skips a comment or a quoted text if one starts here, and otherwise one byte. */
static const char *skip_piece(const char *at) {
    const char *end;
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\n");
    if (at[0] == '/' && at[1] == '*')
        return (end = strstr(at + 2, "*/")) ? end + 2 : at + strlen(at);
    if (at[0] == '"' && *(end = at + 1 + strcspn(at + 1, "\"\n")) == '"')
        return end + 1;
    return at + MAX(continuation_length(at), 1);
}

/* Skips from an opening bracket to just after the one that closes it. */
static const char *skip_brackets(const char *at, char open, char close) {
    for (int depth = 0; *at; at = skip_piece(at))
        if ((depth += (*at == open) - (*at == close)) == 0)
            return at + 1;
    return at;
}

static bool at_word(const char *text, const char *word) {
    return starts_with(text, word) && !isalnum((unsigned char)text[strlen(word)]) &&
           text[strlen(word)] != '_';
}

const char *c_item_end(const char *text) {
    const char *at = text;
    if (*at == '#') {
        while (*at && *at != '\n')
            at = skip_piece(at);
        return at;
    }
    bool is_typedef = at_word(at, "typedef");
    if (!is_typedef && !at_word(at, "struct") && !at_word(at, "union") && !at_word(at, "enum"))
        return text;
    while (*at && *at != ';' && (*at != '{' || is_typedef))
        at = *at == '{' ? skip_brackets(at, '{', '}') : skip_piece(at);
    if (*at == '{') {
        at = skip_brackets(at, '{', '}');
        while (at_word(skip_blanks(at), "__attribute__"))
            at = skip_brackets(skip_blanks(skip_blanks(at) + strlen("__attribute__")), '(', ')');
        if (at_word(skip_blanks(at), "__packed"))
            at = skip_blanks(at) + strlen("__packed");
    }
    return *skip_blanks(at) == ';' ? skip_blanks(at) + 1 : at;
}

static _Noreturn void report(struct compiler *c, struct span otherwise,
                             const struct cdecl_error *err) {
    const struct cdecl_place *place = &err->place;
    if (!place->file)
        compile_failure(c, otherwise, &err->error);
    struct source line = {place->file, arena_copy(c->arena, place->text, place->text_length),
                          place->text_length, place->line - 1};
    uint32_t start = MIN(place->column - 1, place->text_length);
    compile_failure(c, (struct span){&line, start, start + place->length}, &err->error);
}

/* Goes on from the line of the C section before, as there may be thousands. */
static struct position position_of(struct parser *p, const char *at) {
    struct source rest = {.text = p->lexer.source->text + p->counted_size,
                          .lines_before = p->counted_lines};
    struct position position = span_position((struct span){&rest, at - rest.text});
    const char *newline = memrchr(rest.text, '\n', at - rest.text);
    p->counted_size += newline ? newline + 1 - rest.text : 0;
    p->counted_lines = position.line - 1;
    return position;
}

void parse_c_section(struct parser *p, const char *start, const char *end) {
    struct compiler *c = p->compiler;
    const struct source *source = p->lexer.source;
    struct span span = {source, start - source->text, end - source->text};
    struct position position = position_of(p, start);
    /* Indented to its column, and with pasted blanks made plain. */
    char *text = arena_alloc(c->arena, position.column + (end - start)), *next = text;
    next = (char *)memset(next, ' ', position.column - 1) + position.column - 1;
    while (start < end) {
        size_t blank = wide_blank_length(start);
        *next++ = blank ? ' ' : *start;
        start += MAX(blank, 1);
    }
    struct cdecl_error err;
    if (!cdecl_parse(c->cdecl, source->name, position.line, text, next - text, &err))
        report(c, span, &err);
}

void include_c_header(struct compiler *c, struct span span, const char *name) {
    struct cdecl_error err;
    if (!cdecl_include(c->cdecl, name, &err))
        report(c, span, &err);
}
