#include "lang/pieces.h"

#include "lang/parser.h"

enum { MAX_PIECES = 1 << 19 };

struct cutter {
    struct parser parser;
    struct arena *arena;
    piece_vec *pieces;
    VEC(size_t) open; /* the brackets that are not closed yet */
    const char *done; /* the end of the last piece */
    size_t comments;
    bool is_lost;
};

bool piece_is(const struct piece *piece, const char *text) {
    return piece->role != ROLE_VERBATIM && streq(piece->text, text);
}

/* Copies text without the CR of any CRLF, and without line ends at its end. */
static const char *copy_lines(struct arena *arena, const char *start, const char *end) {
    while (end > start && (end[-1] == '\r' || end[-1] == '\n'))
        end--;
    char *copy = arena_alloc(arena, end - start + 1);
    for (char *next = copy; start < end; start++)
        if (start[0] != '\r' || start[1] != '\n')
            *next++ = *start;
    return copy;
}

static bool is_too_long(const struct cutter *k) {
    return k->pieces->len + k->comments > MAX_PIECES;
}

static void take_comments(struct cutter *k, struct piece *piece, const char *limit) {
    for (const char *at = k->done; at < limit && !is_too_long(k);) {
        if (*at != '/') {
            piece->newlines_before += *at == '\n' || (*at == '\r' && at[1] != '\n');
            at++;
            continue;
        }
        const char *end = at[1] == '/' ? at + strcspn(at, "\r\n") : strstr(at + 2, "*/") + 2;
        vec_push_in(k->arena, &piece->comments,
                    (struct comment){copy_lines(k->arena, at, end), piece->newlines_before});
        k->comments++;
        piece->newlines_before = 0;
        at = end;
    }
}

static const char *next_text(const struct cutter *k) {
    return k->parser.lexer.source->text + k->parser.token.span.start;
}

/* Makes a piece of the text from the next token up to `end`. */
static struct piece *take(struct cutter *k, const char *end, enum gap gap) {
    struct piece piece = {copy_lines(k->arena, next_text(k), end), .gap = gap};
    take_comments(k, &piece, next_text(k));
    vec_push_in(k->arena, k->pieces, piece);
    k->is_lost |= is_too_long(k);
    k->done = k->parser.lexer.next = end;
    k->parser.token = lexer_next(&k->parser.lexer);
    return &vec_last(k->pieces);
}

static void take_verbatim(struct cutter *k, const char *end) {
    k->parser.lexer.after_dot = false;
    take(k, end, GAP_LINE)->role = ROLE_VERBATIM;
}

static void pair_bracket(struct cutter *k, char bracket) {
    size_t index = k->pieces->len - 1;
    if (strchr("([{", bracket)) {
        vec_push_in(k->arena, &k->open, index);
        k->is_lost |= k->open.len > MAX_NESTING;
    } else if (strchr(")]}", bracket) && k->open.len) {
        k->pieces->items[k->open.items[--k->open.len]].closer = index;
    } else if (strchr(")]}", bracket)) {
        k->is_lost = true;
    }
}

static struct piece *take_token(struct cutter *k, enum gap gap) {
    struct token token = k->parser.token;
    struct piece *piece = take(k, token.span.source->text + token.span.end, gap);
    piece->kind = token.kind;
    k->is_lost |= token.kind == TOKEN_END || token.kind == TOKEN_ERROR;
    if (token.kind == TOKEN_SYMBOL)
        pair_bracket(k, token.text[0]);
    return piece;
}

static bool at(const struct cutter *k, const char *text) {
    return parser_at(&k->parser, text);
}

/* Takes tokens until the next is `text`, outside any brackets. */
static void take_until(struct cutter *k, const char *text) {
    while (!k->is_lost && (k->open.len || !at(k, text)))
        take_token(k, GAP_SPACE);
}

/* Takes the next bracket, with all up to its partner. */
static void take_bracketed(struct cutter *k, const char *opener, enum gap gap) {
    take_until(k, opener);
    take_token(k, gap)->role = *opener == '{' ? ROLE_BLOCK : ROLE_TOKEN;
    while (!k->is_lost && k->open.len)
        take_token(k, GAP_SPACE);
}

static void take_probe(struct cutter *k) {
    for (bool goes_on = true; goes_on && !k->is_lost;) {
        take_verbatim(k, parser_point_end(&k->parser, next_text(k)));
        if ((goes_on = at(k, ",")))
            take_token(k, GAP_NONE);
        goes_on &= !strchr("{/", *next_text(k));
    }
    if (at(k, "/")) {
        take_token(k, GAP_LINE)->role = ROLE_PREDICATE;
        for (take_until(k, "/"); !k->is_lost && !token_is(parser_peek(&k->parser), "{");
             take_until(k, "/"))
            take_token(k, GAP_SPACE);
        take_token(k, GAP_NONE);
    }
    k->is_lost |= !at(k, "{");
    take_bracketed(k, "{", GAP_LINE);
}

static bool take_keyword(struct cutter *k, const char *word, enum token_kind follower) {
    return at(k, word) && parser_peek(&k->parser).kind == follower && take_token(k, GAP_LINE);
}

static void take_item(struct cutter *k) {
    const char *c_end = c_item_end(next_text(k));
    if (c_end != next_text(k))
        take_verbatim(k, c_end);
    else if (at(k, ";"))
        take_token(k, k->pieces->len && vec_last(k->pieces).kind ? GAP_NONE : GAP_LINE);
    else if (take_keyword(k, "config", TOKEN_SYMBOL))
        take_bracketed(k, "{", GAP_SPACE);
    else if (take_keyword(k, "import", TOKEN_STRING))
        take_until(k, ";");
    else if (take_keyword(k, "let", TOKEN_MAP))
        take_bracketed(k, "(", GAP_SPACE);
    else if (take_keyword(k, "macro", TOKEN_WORD) || take_keyword(k, "fn", TOKEN_WORD))
        take_bracketed(k, "{", GAP_LINE);
    else
        take_probe(k);
}

bool cut_into_pieces(struct compiler *c, const struct source *source, piece_vec *out,
                     struct error *err) {
    const char *start = source->text + wide_blank_length(source->text);
    struct cutter k = {
        {c, .lexer = {c, source, start, .keeps_defines = true}}, c->arena, out, .done = start};
    k.parser.token = lexer_next(&k.parser.lexer);
    if (starts_with(start, "#!"))
        take_verbatim(&k, start + strcspn(start, "\r\n"));
    while (!k.is_lost && k.parser.token.kind != TOKEN_END)
        take_item(&k);
    take(&k, next_text(&k), GAP_LINE);
    if (is_too_long(&k))
        return fail(err, 0, "move a part into a file of its own, and import that",
                    "cannot lay out %s, as it has more than %d tokens and comments", source->name,
                    MAX_PIECES);
    return !k.is_lost || fail(err, 0, "move the brackets out of the #define",
                              "cannot lay out %s, as its brackets do not pair up", source->name);
}
