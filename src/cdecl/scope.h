/* What the stages of cdecl share: text -> tokens -> expanded tokens -> types in the scope. */
#pragma once

#include "base/hashmap.h"
#include "base/vec.h"
#include "cdecl/cdecl.h"

struct c_source {
    const char *name;
    const char *text; /* ends in a NUL */
    size_t length;
    bool is_header; /* what does not define a type is skipped rather than refused */
};

enum c_token_kind { C_END, C_NAME, C_NUMBER, C_STRING, C_CHARACTER, C_PUNCTUATION };

struct c_token {
    const char *text; /* not followed by a NUL */
    const struct c_source *source;
    uint32_t length;
    uint32_t line, offset, span; /* where it stands, or where the macro that yielded it does */
    enum c_token_kind kind : 8;
    bool starts_line, follows_space;
    uint8_t pack; /* the #pragma pack in force, or 0 */
};

typedef VEC(struct c_token) c_token_vec;

struct c_macro {
    struct cdecl_macro public;
    c_token_vec body;
    bool expanding;
    bool hidden; /* a header's `#define X X`, which only announces an enumerator */
};

struct cdecl {
    struct arena arena;
    struct kernel_btf *btf;
    string_vec directories;
    VEC(uid_t) authors;     /* whose headers are read even from a shared folder */
    struct hashmap indexes; /* of members and enumerators, by the address of their array */
    struct hashmap macros, tags, typedefs, enumerators, built_in_types;
    struct hashmap files; /* those read so far, by identity; the number says "only once" */
    bool system_header_seen;
    VEC(uint8_t) packs;             /* the stack of #pragma pack */
    size_t includes, bytes, tokens; /* counted against the limits */
    struct cdecl_error *err;        /* of the call in progress */
    bool failed;                    /* the first error of a call sticks */
};

/* Records an error at a token, unless there is one already, and is false. */
bool c_fail(struct cdecl *scope, const struct c_token *at, const char *advice, const char *fmt, ...)
    PRINTF_LIKE(4);
/* Copies the name and the text. */
struct c_source *c_new_source(struct cdecl *scope, const char *name, const char *text,
                              size_t length);
struct cdecl_place c_place_of(const struct c_token *token);
/* The advice for a name that was not found: the nearest names, or else `otherwise`. */
const char *c_suggest(struct cdecl *scope, enum btf_names kind, const char *name,
                      const char *otherwise);

/* A type of C or a well-known typedef, by its usual spelling; or NULL. */
const struct ctype *c_built_in_type(struct cdecl *scope, const char *name);
void c_offer_built_in_types(struct cdecl *scope, struct suggestion *near);
/* A mention of a tag, which looks for the definition only when something needs it. */
const struct ctype *c_tag_reference(struct cdecl *scope, enum ctype_kind kind, const char *name);

static inline bool c_is(const struct c_token *token, const char *text) {
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

/* Whether the token is one of the words in a list such as " a b ". */
bool c_is_one_of(const struct c_token *token, const char *words);

static inline const char *c_text(struct cdecl *scope, const struct c_token *token) {
    return arena_copy(&scope->arena, token->text, token->length);
}

static inline struct c_macro *c_macro_of(const struct cdecl *scope, const struct c_token *token) {
    return token->kind == C_NAME ? hashmap_get(&scope->macros, token->text, token->length) : NULL;
}

/* The lexer */

struct c_lexer {
    struct cdecl *scope;
    const struct c_source *source;
    size_t offset;
    uint32_t line;
    bool within_line;
};

/* The next token; C_END at the end and after an error. */
struct c_token c_lex(struct c_lexer *lexer);

/* The preprocessor. Both append the tokens that remain to `out`, on the heap. */

void c_preprocess(struct cdecl *scope, const struct c_source *source, int first_line,
                  c_token_vec *out, int depth);

struct c_include {
    const char *name;
    const struct c_token *at; /* NULL if it comes from the command line or an import */
    bool quoted;
};

void c_include(struct cdecl *scope, struct c_include include, c_token_vec *out, int depth);
/* Notes that a file is not to be read again. */
void c_include_only_once(struct cdecl *scope, const struct c_source *source);
