#include "lang/parser.h"

static bool is_one_of(struct token token, const char (*words)[12]) {
    for (; token.kind == TOKEN_WORD && (*words)[0]; words++)
        if (token_is(token, *words))
            return true;
    return false;
}

static const char tags[][12] = {"struct", "union", "enum", ""};
static const char qualifiers[][12] = {"const", "volatile", ""};
/* The words that C strings together, as in `unsigned long int`. */
static const char c_words[][12] = {"unsigned", "signed", "long", "short", "int", "char", ""};

static void skip_qualifiers(struct parser *p) {
    while (is_one_of(p->token, qualifiers))
        parser_advance(p);
}

static struct node *parse_type_name(struct parser *p) {
    struct node *node = parser_start(p, NODE_TYPE_NAME);
    if (parser_accept(p, "typeof")) {
        node->kind = NODE_TYPEOF;
        parser_expect(p, "(");
        node_add(p->compiler, node, parser_at_type(p) ? parse_type(p) : parse_expression(p));
        parser_expect(p, ")");
        return parser_finish(p, node);
    }
    if (is_one_of(p->token, tags)) {
        char first = parser_advance(p).text[0];
        node->index = first == 's' ? CTYPE_STRUCT : first == 'u' ? CTYPE_UNION : CTYPE_ENUM;
    }
    bool goes_on = is_one_of(p->token, c_words);
    node->name = parser_expect_kind(p, TOKEN_WORD, "a type").text;
    for (int words = 1; goes_on && words < 4 && is_one_of(p->token, c_words); words++)
        node->name = arena_printf(p->compiler->arena, "%s %s", node->name, parser_advance(p).text);
    return parser_finish(p, node);
}

/* type = name {"*" | "[" [count] "]"} */
struct node *parse_type(struct parser *p) {
    int depth = p->depth;
    parser_descend(p);
    skip_qualifiers(p);
    struct node *type = parse_type_name(p);
    for (skip_qualifiers(p); parser_at(p, "*") || parser_at(p, "["); skip_qualifiers(p)) {
        parser_descend(p);
        bool is_array = token_is(parser_advance(p), "[");
        type = node_add(
            p->compiler,
            node_new(p->compiler, is_array ? NODE_TYPE_ARRAY : NODE_TYPE_POINTER, type->span),
            type);
        if (is_array) {
            node_add(p->compiler, type, parser_at(p, "]") ? NULL : parse_expression(p));
            parser_expect(p, "]");
        }
        parser_finish(p, type);
    }
    p->depth = depth;
    return type;
}

/* What `word {"*" | "[" [n] "]"}` before a `)` or `,` turned out to be. */
enum shape { NOT_A_TYPE, MAYBE_A_TYPE, SURELY_A_TYPE };

/* Reads on from `token`, leaving the lexer after the `)` or `,`. */
static enum shape shape_of(struct lexer *ahead, struct token token) {
    if (token.kind != TOKEN_WORD)
        return NOT_A_TYPE;
    bool is_keyword = is_one_of(token, tags) || is_one_of(token, qualifiers),
         is_c_word = is_one_of(token, c_words);
    bool is_typeof = token_is(token, "typeof");
    token = lexer_next(ahead);
    if (((is_keyword || is_c_word) && token.kind == TOKEN_WORD) ||
        (is_typeof && token_is(token, "(")))
        return SURELY_A_TYPE;
    enum shape shape = MAYBE_A_TYPE;
    for (;; token = lexer_next(ahead)) {
        if (token_is(token, "[")) {
            token = lexer_next(ahead);
            if (token.kind == TOKEN_INTEGER)
                token = lexer_next(ahead);
            else
                shape = SURELY_A_TYPE;
            if (!token_is(token, "]"))
                return NOT_A_TYPE;
        } else if (token_is(token, "*")) {
            shape = SURELY_A_TYPE;
        } else {
            return token_is(token, ")") || token_is(token, ",") ? shape : NOT_A_TYPE;
        }
    }
}

bool parser_at_type(const struct parser *p) {
    struct lexer ahead = p->lexer;
    return shape_of(&ahead, p->token) == SURELY_A_TYPE;
}

static bool names_type(struct parser *p, const char *word) {
    struct compiler *c = p->compiler;
    if (p->macro)
        vec_each (parameter, &p->macro->parameters)
            if (streq((*parameter)->name, word))
                return false;
    return type_named(c->arena, word, &c->settings) || cdecl_find_type(c->cdecl, word);
}

bool parser_at_cast(struct parser *p) {
    struct lexer ahead = p->lexer;
    struct token word = lexer_next(&ahead);
    enum shape shape = shape_of(&ahead, word);
    if (shape != MAYBE_A_TYPE || ahead.next[-1] != ')')
        return shape == SURELY_A_TYPE;
    struct token after = lexer_next(&ahead);
    if (after.kind != TOKEN_SYMBOL)
        return after.kind > TOKEN_ERROR && !token_is(after, "else");
    if (token_is(after, "(") || token_is(after, "!") || token_is(after, "~"))
        return true;
    /* These could go on with `(word)` as an expression, so it depends on what the word is. */
    bool may_start = token_is(after, "-") || token_is(after, "*") || token_is(after, "&") ||
                     token_is(after, "++") || token_is(after, "--");
    return token_is(after, "{")
               ? type_named(p->compiler->arena, word.text, &p->compiler->settings) != NULL
               : may_start && names_type(p, word.text);
}
