/* Types as C text. A declarator has a part before the declared name and a part after it. */
#include "types/ctype.h"

#include "base/escape.h"

#include <ctype.h>

/* A type from an untrusted file can spell out to any length; the text is cut with "...". */
enum { MAX_PRINTED = 1 << 20 };

struct printer {
    struct strbuf *out;
    size_t start;
    int depth;
    int indent; /* 0 outside a definition, where anonymous types are not written out */
    bool escapes;
};

const char *ctype_keyword(enum ctype_kind kind) {
    return kind == CTYPE_STRUCT  ? "struct"
           : kind == CTYPE_UNION ? "union"
           : kind == CTYPE_ENUM  ? "enum"
                                 : "";
}

static bool is_full(const struct printer *p) {
    return p->out->len - p->start > MAX_PRINTED;
}

/* Adds text, set apart from a word before it. */
static void word(struct printer *p, const char *text) {
    unsigned char last = p->out->len > p->start ? p->out->data[p->out->len - 1] : ' ';
    if (*text && (isalnum(last) || last == '_' || last == '}'))
        strbuf_putc(p->out, ' ');
    if (p->escapes)
        escape_text(p->out, text, strlen(text));
    else
        strbuf_puts(p->out, text);
}

static void qualifiers(struct printer *p, const struct ctype *type) {
    word(p, type->qualifiers & CTYPE_CONST ? "const" : "");
    word(p, type->qualifiers & CTYPE_VOLATILE ? "volatile" : "");
    word(p, type->qualifiers & CTYPE_RESTRICT ? "restrict" : "");
}

static bool is_derived(const struct ctype *type) {
    return type->target && !type->alias;
}

static bool needs_parentheses(const struct ctype *type) {
    return type->kind == CTYPE_POINTER && is_derived(type->target) &&
           type->target->kind != CTYPE_POINTER;
}

static void declare(struct printer *p, const struct ctype *type, const char *name);

static void braces(struct printer *p, const struct ctype *type) {
    size_t count;
    word(p, "{");
    strbuf_putc(p->out, '\n');
    p->indent++;
    const struct ctype_enumerator *enumerators = ctype_enumerators(type, &count);
    for (size_t i = 0; i < count && !is_full(p); i++) {
        strbuf_repeat(p->out, '\t', p->indent);
        word(p, enumerators[i].name);
        strbuf_printf(p->out, ctype_is_signed(type) ? " = %lld,\n" : " = %llu,\n",
                      (long long)enumerators[i].value);
    }
    const struct ctype_member *members = ctype_members(type, &count);
    for (size_t i = 0; i < count && !is_full(p); i++) {
        strbuf_repeat(p->out, '\t', p->indent);
        declare(p, members[i].type, members[i].name);
        if (members[i].bit_size)
            strbuf_printf(p->out, ": %u", members[i].bit_size);
        strbuf_puts(p->out, ";\n");
    }
    strbuf_repeat(p->out, '\t', --p->indent);
    strbuf_putc(p->out, '}');
}

static void before_name(struct printer *p, const struct ctype *type) {
    if (++p->depth > CTYPE_MAX_DEPTH || is_full(p)) {
        word(p, "...");
    } else if (!is_derived(type)) {
        qualifiers(p, type);
        word(p, type->alias ? type->alias : ctype_keyword(type->kind));
        word(p, type->alias ? "" : type->name);
        if (!type->alias && !*type->name && p->indent)
            braces(p, type);
        else if (!type->alias && !*type->name)
            word(p, "{...}");
    } else if (type->kind == CTYPE_POINTER) {
        before_name(p, type->target);
        word(p, needs_parentheses(type) ? "(*" : "*");
        qualifiers(p, type);
    } else {
        if (type->qualifiers != type->target->qualifiers)
            qualifiers(p, type);
        before_name(p, type->target);
    }
    p->depth--;
}

static void parameters(struct printer *p, const struct ctype *function) {
    size_t count;
    const struct ctype_member *members = ctype_members(function, &count);
    strbuf_putc(p->out, '(');
    for (size_t i = 0; i < count && !is_full(p); i++) {
        strbuf_puts(p->out, i ? ", " : "");
        declare(p, members[i].type, "");
    }
    if (ctype_is_variadic(function))
        strbuf_puts(p->out, count ? ", ..." : "...");
    else if (!count)
        strbuf_puts(p->out, "void");
    strbuf_putc(p->out, ')');
}

static void declare(struct printer *p, const struct ctype *type, const char *name) {
    int depth = p->depth;
    before_name(p, type);
    word(p, name);
    for (; is_derived(type) && ++p->depth <= CTYPE_MAX_DEPTH; type = type->target) {
        if (needs_parentheses(type))
            strbuf_putc(p->out, ')');
        else if (type->kind == CTYPE_ARRAY)
            strbuf_printf(p->out, "[%llu]", (unsigned long long)type->count);
        else if (type->kind == CTYPE_FUNCTION)
            parameters(p, type);
    }
    p->depth = depth;
}

void ctype_spell(struct strbuf *out, const struct ctype *type) {
    declare(&(struct printer){out, out->len}, type, "");
}

void ctype_print_definition(struct strbuf *out, const struct ctype *type) {
    struct printer p = {out, out->len, .escapes = true};
    word(&p, ctype_keyword(type->kind));
    word(&p, type->name);
    if (*ctype_keyword(type->kind) && ctype_is_complete(type))
        braces(&p, type);
    strbuf_puts(out, ";\n");
}
