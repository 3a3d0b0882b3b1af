/* A script as the formatter sees it: tokens as they are written, each with its comments. */
#pragma once

#include "lang/lexer.h"

/* What stands before a piece in the new text. */
enum gap { GAP_NONE, GAP_SPACE, GAP_SPACE_OR_WRAP, GAP_LINE };

enum role {
    ROLE_TOKEN,
    ROLE_VERBATIM,  /* an attach point, a C item or the #! line */
    ROLE_PREDICATE, /* the / that opens one */
    ROLE_BLOCK,     /* a { whose statements each get a line */
};

struct comment {
    const char *text;
    int newlines_before;
};

struct piece {
    const char *text;
    enum token_kind kind; /* TOKEN_END for what is verbatim, and for the last piece */
    enum role role;
    enum gap gap;
    int newlines_before;          /* in the old text, since the last comment */
    VEC(struct comment) comments; /* those before it */
    size_t closer;                /* of an opening bracket; otherwise 0 */
};

typedef VEC(struct piece) piece_vec;

/* Cuts a script up, ending with an empty piece. Sets the gaps and roles that the top level of the
 * grammar decides, and leaves the other gaps at GAP_SPACE. */
bool cut_into_pieces(struct compiler *c, const struct source *source, piece_vec *out,
                     struct error *err);

bool piece_is(const struct piece *piece, const char *text);
