/* The parser's view of the tokens. */
#include "lang/parser.h"

struct token parser_advance(struct parser *p) {
    struct token token = p->token;
    if (token.kind == TOKEN_ERROR)
        compile_error(p->compiler, token.span, token.hint, "%s", token.text);
    p->last_end = token.span.end;
    p->after_odd_string =
        token.kind == TOKEN_STRING && holds_typographic_quote(token.text, token.number);
    p->token = lexer_next(&p->lexer);
    return token;
}

struct token parser_peek(const struct parser *p) {
    struct lexer ahead = p->lexer;
    return lexer_next(&ahead);
}

static bool is_spelled(const struct token *token, const char *text) {
    return (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_WORD) &&
           token->text[0] == text[0] && streq(token->text, text);
}

bool token_is(struct token token, const char *text) {
    return is_spelled(&token, text);
}

bool parser_at(const struct parser *p, const char *text) {
    return is_spelled(&p->token, text);
}

bool parser_accept(struct parser *p, const char *text) {
    if (!parser_at(p, text))
        return false;
    parser_advance(p);
    return true;
}

void parser_unexpected(struct parser *p, const char *wanted) {
    const char *hint = p->after_odd_string ? "the string before it holds a typographic quote: type "
                                             "a plain double quote (\") in its place"
                                           : NULL;
    struct token token = parser_advance(p);
    if (token.kind == TOKEN_END) {
        const char *text = token.span.source->text;
        while (token.span.start && strchr(" \t\r\n", text[token.span.start - 1]))
            token.span.end = --token.span.start;
        compile_error(p->compiler, token.span, NULL,
                      "syntax error: expected %s, but the script ends", wanted);
    }
    compile_error(p->compiler, token.span, hint,
                  token.kind == TOKEN_STRING ? "syntax error: expected %s, not \"%.40s\""
                                             : "syntax error: expected %s, not '%.40s'",
                  wanted, token.text);
}

void parser_expect(struct parser *p, const char *text) {
    if (!parser_accept(p, text))
        parser_unexpected(p, arena_printf(p->compiler->arena, "'%s'", text));
}

struct token parser_expect_kind(struct parser *p, enum token_kind kind, const char *what) {
    if (p->token.kind != kind)
        parser_unexpected(p, what);
    return parser_advance(p);
}

void parser_descend(struct parser *p) {
    if (++p->depth > MAX_NESTING)
        compile_error(p->compiler, p->token.span, "split it up with variables",
                      "This is nested more than %d deep", MAX_NESTING);
}

struct node *parser_start(struct parser *p, enum node_kind kind) {
    return node_new(p->compiler, kind, p->token.span);
}

struct node *parser_finish(struct parser *p, struct node *node) {
    node->span.end = MAX(node->span.start, p->last_end);
    return node;
}
