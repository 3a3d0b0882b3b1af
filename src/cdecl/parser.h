/* The parser of declarations and constant expressions. After an error it sees only the end of the
 * input, so every loop ends and no caller has to check. */
#pragma once

#include "cdecl/scope.h"

struct c_parser {
    struct cdecl *scope;
    const struct c_token *next; /* the tokens end in a C_END */
    int depth;
    bool in_directive; /* #if, where unknown names are 0 and all numbers have 64 bits */
    int unevaluated;   /* within the dead side of &&, || or ?: */
};

static inline const struct c_token *c_peek(const struct c_parser *p) {
    static const struct c_token end = {.text = ""};
    return p->scope->failed ? &end : p->next;
}

static inline const struct c_token *c_take(struct c_parser *p) {
    return c_peek(p)->kind == C_END ? c_peek(p) : p->next++;
}

static inline bool c_accept(struct c_parser *p, const char *text) {
    return c_is(c_peek(p), text) && c_take(p);
}

static inline struct c_token c_end_after(const struct c_token *last) {
    return (struct c_token){"", last->source, 0, last->line, last->offset + last->span};
}

/* Fails at the next token, saying what should have been there. */
void c_expected(struct c_parser *p, const char *what);
void c_expect(struct c_parser *p, const char *text);
/* Fails if the token names a function-like macro, and tells whether it does. */
bool c_refuse_macro(struct c_parser *p, const struct c_token *token);
/* Counts a level of nesting, and fails past the limit. Undo it with p->depth--. */
void c_descend(struct c_parser *p);
/* Skips from an opening bracket of any shape to its partner. */
void c_skip_brackets(struct c_parser *p);

struct c_value {
    uint64_t bits; /* extended to 64 by its signedness */
    bool is_unsigned, is_long;
};

struct c_value c_expression(struct c_parser *p);

struct c_attributes {
    bool packed;
    uint32_t aligned;
};

/* Reads any attributes and annotations, and tells whether there were some. */
bool c_attributes(struct c_parser *p, struct c_attributes *found);
bool c_starts_type(struct c_parser *p, const struct c_token *token);
NEVER_NULL const struct ctype *c_specifiers(struct c_parser *p, struct c_attributes *found);
/* Sets *name to the declared name's token, or NULL. If `name` is NULL there must be none. */
NEVER_NULL const struct ctype *c_declarator(struct c_parser *p, const struct ctype *type,
                                            struct c_attributes *found,
                                            const struct c_token **name);
NEVER_NULL const struct ctype *c_type_name(struct c_parser *p);
/* Reads what starts with `struct`, `union` or `enum`. */
NEVER_NULL const struct ctype *c_tagged_type(struct c_parser *p);
/* Fails at a token unless the type has a size, and tells whether it has. */
bool c_require_complete(struct c_parser *p, const struct c_token *at, const struct ctype *type);
void c_declarations(struct c_parser *p);

/* Offsets in bits must not overflow. */
#define C_MAX_TYPE_SIZE (UINT64_C(1) << 32)

struct c_field {
    struct ctype_member member;
    struct c_attributes attributes;
    bool is_bit_field;
};

/* Gives the fields their offsets, and the record its members, size and alignment. */
void c_lay_out(struct arena *arena, struct ctype *record, const struct c_field *fields,
               size_t count, struct c_attributes attributes, uint32_t pack);
