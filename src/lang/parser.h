/* Recursive descent, in three files: the program, statements, and expressions with types. */
#pragma once

#include "lang/ast.h"
#include "lang/lexer.h"

/* Parses a script and all that it imports, reads its C section, and applies its `config`. */
struct tree *parse_script(struct compiler *c, const struct source *source);
/* Parses the text of one of our own macros. */
struct macro *parse_builtin_macro(struct compiler *c, const char *text);

/* The rest is for the parser's own files. */

struct parser {
    struct compiler *compiler;
    struct tree *tree;
    struct lexer lexer;
    struct token token;    /* the next one */
    uint32_t last_end;     /* where the one before it ended */
    bool after_odd_string; /* that one was a string, with a typographic quote in it */
    int depth;
    bool in_predicate;
    const struct macro *macro; /* being parsed, or NULL */
    uint32_t counted_size;     /* how far the lines have been counted, for C sections */
    int counted_lines;
};

struct token parser_advance(struct parser *p);
/* The token after the next. */
struct token parser_peek(const struct parser *p);
/* Whether a token is that symbol or word. */
bool token_is(struct token token, const char *text);
/* The same of the current token, which is not copied for it. */
bool parser_at(const struct parser *p, const char *text);
bool parser_accept(struct parser *p, const char *text);
void parser_expect(struct parser *p, const char *text);
struct token parser_expect_kind(struct parser *p, enum token_kind kind, const char *what);
_Noreturn void parser_unexpected(struct parser *p, const char *wanted);
/* Counts one more level of the tree, against the limit. The caller restores p->depth. */
void parser_descend(struct parser *p);
/* Starts a node at the next token; parser_finish extends it over what has been read since. */
struct node *parser_start(struct parser *p, enum node_kind kind);
struct node *parser_finish(struct parser *p, struct node *node);

struct node *parse_expression(struct parser *p);
struct node *parse_type(struct parser *p);
/* Whether the next token, a `(`, opens a cast. */
bool parser_at_cast(struct parser *p);
/* Whether the next tokens can only be a type. */
bool parser_at_type(const struct parser *p);
struct node *parse_variable(struct parser *p);
struct node *parse_block(struct parser *p);
struct node *parse_if(struct parser *p);
/* Where the attach point that starts at `at` ends. */
const char *parser_point_end(struct parser *p, const char *at);
/* Reads the text from `start` to `end` of the script as C. */
void parse_c_section(struct parser *p, const char *start, const char *end);
/* Where the C item at `text` ends; `text` itself if there is none. */
const char *c_item_end(const char *text);
void include_c_header(struct compiler *c, struct span span, const char *name);
