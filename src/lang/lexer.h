/* Text to tokens, on demand. A lexer is a small value: copy it to look ahead. */
#pragma once

#include "lang/compiler.h"

enum token_kind {
    TOKEN_END,
    TOKEN_ERROR, /* reported only if the parser gets that far: an attach point is not tokens */
    TOKEN_WORD,
    TOKEN_VARIABLE,
    TOKEN_MAP,
    TOKEN_PARAMETER,
    TOKEN_PARAMETER_COUNT,
    TOKEN_INTEGER,
    TOKEN_STRING,
    TOKEN_SYMBOL,
};

struct token {
    enum token_kind kind;
    struct span span;
    const char *text; /* as written; a string's content; an error's message */
    const char *hint; /* of an error */
    uint64_t number;  /* an integer's value, a parameter's number, or a string's length */
};

struct lexer {
    struct compiler *compiler;
    const struct source *source;
    const char *next;
    const struct expansion *expansion; /* the #define being read, or NULL */
    bool after_dot;                    /* so a word is a field, and a number an index */
    bool keeps_defines;                /* for a reader that wants the text as it stands */
};

struct token lexer_next(struct lexer *lexer);

/* Skips blanks and comments. An unfinished comment is left where it is. */
const char *skip_blanks(const char *text);
/* Explains a character that cannot be part of a script. Sets *hint, and *size to its length. */
const char *describe_stray(struct arena *arena, const char *text, const char **hint, size_t *size);
bool holds_typographic_quote(const char *text, size_t size);
/* Reads an integer literal in any of its forms. Returns a complaint, or NULL. */
const char *parse_integer_literal(const char *text, uint64_t *value);
