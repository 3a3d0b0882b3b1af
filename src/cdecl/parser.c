/* The file level, and what the rest of the parser shares. */
#include "cdecl/parser.h"

bool c_refuse_macro(struct c_parser *p, const struct c_token *token) {
    const struct c_macro *macro = c_macro_of(p->scope, token);
    if (!macro || !macro->public.function_like)
        return false;
    c_fail(p->scope, token, "write out what it stands for",
           "'%s' is a function-like macro, which cannot be expanded", macro->public.name);
    return true;
}

void c_expected(struct c_parser *p, const char *what) {
    const struct c_token *token = c_peek(p);
    if (c_refuse_macro(p, token))
        return;
    if (token->kind == C_END)
        c_fail(p->scope, token, NULL, "expected %s", what);
    else
        c_fail(p->scope, token, *token->text & 0x80 ? "retype it in plain ASCII" : NULL,
               "expected %s, found '%s'", what, c_text(p->scope, token));
}

void c_expect(struct c_parser *p, const char *text) {
    if (!c_accept(p, text))
        c_expected(p, arena_printf(&p->scope->arena, "'%s'", text));
}

void c_descend(struct c_parser *p) {
    if (++p->depth > CDECL_MAX_NESTING)
        c_fail(p->scope, c_peek(p), NULL, "this is nested more than %d deep", CDECL_MAX_NESTING);
}

void c_skip_brackets(struct c_parser *p) {
    const struct c_token *first = c_take(p);
    for (size_t open = 1; open;) {
        const struct c_token *token = c_take(p);
        if (token->kind == C_END) {
            c_fail(p->scope, first, NULL, "this bracket is never closed");
            return;
        }
        open += c_is_one_of(token, " ( [ { ");
        open -= c_is_one_of(token, " ) ] } ");
    }
}

bool c_require_complete(struct c_parser *p, const struct c_token *at, const struct ctype *type) {
    if (p->scope->failed)
        return false;
    if (ctype_is_complete(type))
        return true;
    const char *keyword = ctype_keyword(type->kind);
    if (!*keyword)
        return c_fail(p->scope, at, NULL, "%s has no size",
                      type->kind == CTYPE_VOID ? "void" : "a function");
    return c_fail(p->scope, at,
                  c_suggest(p->scope, btf_names_of(type->kind), type->name, "define it first"),
                  "'%s %s' is not defined", keyword, type->name);
}

/* typedef: "typedef" specifiers declarator ("," declarator)* ";" */
static void type_definition(struct c_parser *p) {
    struct c_attributes shared = {0};
    const struct ctype *base = c_specifiers(p, &shared);
    do {
        struct c_attributes own = shared;
        const struct c_token *name;
        const struct ctype *type = c_declarator(p, base, &own, &name);
        if (!name) {
            c_expected(p, "a name");
            return;
        }
        struct ctype *alias = ctype_typedef(&p->scope->arena, type, c_text(p->scope, name));
        if (own.aligned)
            alias->declared_align = own.aligned;
        const struct ctype *old = hashmap_get_str(&p->scope->typedefs, alias->alias);
        if (old && !ctype_same(old, alias))
            c_fail(p->scope, name, NULL, "redefinition of '%s' as another type", alias->alias);
        hashmap_put_str(&p->scope->typedefs, alias->alias, alias);
    } while (c_accept(p, ","));
    c_expect(p, ";");
}

/* Prototypes, variables and inline functions pass through here, a token or a bracket at a time. */
static void skip_other(struct c_parser *p, bool at_start) {
    const struct c_token *token = c_peek(p);
    if (c_is_one_of(token, " ) ] } ") ||
        (at_start && token->kind != C_NAME && !c_is(token, ";") && !token->source->is_header)) {
        c_expected(p, "a declaration");
    } else if (c_is_one_of(token, " ( [ { ")) {
        c_skip_brackets(p);
    } else if (c_take(p) && at_start && c_is(c_peek(p), "(")) {
        /* A macro that makes up a whole declaration may be defining types. */
        c_skip_brackets(p);
        if (c_is(c_peek(p), ";"))
            c_refuse_macro(p, token);
    }
}

void c_declarations(struct c_parser *p) {
    for (const struct c_token *first = p->next; c_peek(p)->kind != C_END;) {
        if (c_accept(p, "typedef"))
            type_definition(p);
        else if (c_is_one_of(c_peek(p), " struct union enum "))
            c_tagged_type(p);
        else
            skip_other(p, p->next == first || c_is_one_of(p->next - 1, " ; } "));
    }
}
