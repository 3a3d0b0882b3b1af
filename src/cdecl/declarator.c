/* Attributes, type specifiers and declarators. */
#include "cdecl/parser.h"

enum { MAX_ALIGNMENT = 1 << 28 };

static const char basic_words[] =
    " void char short int long signed unsigned float double _Bool __int128 __signed__ __signed ";

/* The kernel's annotations and C's own that do not change a layout. */
static const char idle_words[] =
    " __extension__ _Atomic __rcu __percpu __iomem __force __bitwise __kernel __private __kptr "
    "__maybe_unused __always_unused __randomize_layout __no_randomize_layout __nonstring "
    "__user ";

static const struct ctype *built_in(struct c_parser *p, const char *name) {
    const struct ctype *type = c_built_in_type(p->scope, name);
    return type ? type : ctype_new(&p->scope->arena, CTYPE_VOID, "void");
}

/* alignment: "(" (type-name | expression) ")" */
static void alignment(struct c_parser *p, struct c_attributes *found) {
    c_expect(p, "(");
    const struct c_token *at = c_peek(p);
    uint64_t value = c_starts_type(p, at) ? ctype_align(c_type_name(p)) : c_expression(p).bits;
    if (__builtin_popcountll(value) != 1 || value > MAX_ALIGNMENT)
        c_fail(p->scope, at, NULL, "an alignment must be a power of two, up to 2^28");
    else
        found->aligned = MAX(found->aligned, value);
    c_expect(p, ")");
}

/* attribute-list: "(" "(" (name arguments? | ",")* ")" ")" */
static void attribute_list(struct c_parser *p, struct c_attributes *found) {
    c_expect(p, "(");
    c_expect(p, "(");
    while (c_peek(p)->kind == C_NAME || c_is(c_peek(p), ",")) {
        const struct c_token *name = c_take(p);
        bool has_arguments = c_is(c_peek(p), "(");
        if (c_is_one_of(name, " packed __packed__ "))
            found->packed = true;
        else if (c_is_one_of(name, " aligned __aligned__ ") && has_arguments)
            alignment(p, found);
        else if (c_is_one_of(name, " aligned __aligned__ "))
            found->aligned = MAX(found->aligned, __BIGGEST_ALIGNMENT__);
        else if (c_is_one_of(name, " mode __mode__ vector_size __vector_size__ ms_struct "))
            c_fail(p->scope, name, "use a plain type of the same size",
                   "the attribute '%s' is not supported", c_text(p->scope, name));
        else if (has_arguments)
            c_skip_brackets(p);
    }
    c_expect(p, ")");
    c_expect(p, ")");
}

bool c_attributes(struct c_parser *p, struct c_attributes *found) {
    const struct c_token *first = p->next;
    c_descend(p);
    for (;;) {
        if (c_accept(p, "__attribute__") || c_accept(p, "__attribute"))
            attribute_list(p, found);
        else if (c_accept(p, "__aligned") || c_accept(p, "_Alignas") || c_accept(p, "alignas"))
            alignment(p, found);
        else if (c_accept(p, "__packed"))
            found->packed = true;
        else if (c_is_one_of(c_peek(p), idle_words))
            c_take(p);
        else
            break;
    }
    p->depth--;
    return p->next != first;
}

static unsigned qualifier_of(const struct c_token *token) {
    return c_is_one_of(token, " const __const __const__ ")            ? CTYPE_CONST
           : c_is_one_of(token, " volatile __volatile __volatile__ ") ? CTYPE_VOLATILE
           : c_is_one_of(token, " restrict __restrict __restrict__ ") ? CTYPE_RESTRICT
                                                                      : 0;
}

static unsigned qualifiers(struct c_parser *p, struct c_attributes *found) {
    unsigned all = 0;
    while (qualifier_of(c_peek(p)) || c_attributes(p, found))
        if (qualifier_of(c_peek(p)))
            all |= qualifier_of(c_take(p));
    return all;
}

bool c_starts_type(struct c_parser *p, const struct c_token *token) {
    if (token->kind != C_NAME || p->in_directive)
        return false;
    if (qualifier_of(token) || c_is_one_of(token, basic_words) ||
        c_is_one_of(token, " struct union enum "))
        return true;
    const char *name = c_text(p->scope, token);
    struct cdecl_constant constant;
    return cdecl_find_known_type(p->scope, name) ||
           (!cdecl_find_constant(p->scope, name, &constant) && cdecl_find_type(p->scope, name));
}

/* Puts C's own words, which may come in any order, into the usual one. */
static const struct ctype *basic_type(struct c_parser *p, struct c_attributes *found,
                                      unsigned *qualified) {
    const struct c_token *first = c_peek(p);
    const char *sign = "", *base = NULL;
    int longs = 0, shorts = 0;
    bool repeated = false;
    for (; c_is_one_of(c_peek(p), basic_words); *qualified |= qualifiers(p, found)) {
        const struct c_token *word = c_take(p);
        if (c_is(word, "long")) {
            longs++;
        } else if (c_is(word, "short")) {
            shorts++;
        } else if (c_is_one_of(word, " unsigned signed __signed__ __signed ")) {
            repeated |= *sign != '\0';
            sign = c_is(word, "unsigned") ? "unsigned " : "signed ";
        } else {
            repeated |= base != NULL;
            base = c_text(p->scope, word);
        }
    }
    base = base ? base : "int";
    if (streq(sign, "signed ") && (streq(base, "int") || streq(base, "__int128")))
        sign = "";
    const char *width = shorts ? "short" : longs == 2 ? "long long" : longs ? "long" : "";
    if (*width && streq(base, "int"))
        base = "";
    const char *name =
        arena_printf(&p->scope->arena, "%s%s%s%s", sign, width, *width && *base ? " " : "", base);
    if (repeated || longs > 2 || shorts > !longs || !c_built_in_type(p->scope, name))
        c_fail(p->scope, first, NULL, "these words do not make a type");
    return built_in(p, name);
}

static const struct ctype *named_type(struct c_parser *p) {
    const struct c_token *token = c_peek(p);
    if (token->kind != C_NAME || c_refuse_macro(p, token)) {
        c_expected(p, "a type");
        return built_in(p, "int");
    }
    const char *name = c_text(p->scope, c_take(p));
    const struct ctype *type = cdecl_find_type(p->scope, name);
    if (type)
        return type;
    const char *advice = cdecl_find_tag(p->scope, CTYPE_STRUCT, name)
                             ? arena_printf(&p->scope->arena, "write 'struct %s'", name)
                             : c_suggest(p->scope, BTF_TYPEDEFS, name, "add a typedef for it");
    c_fail(p->scope, token, advice, "unknown type name '%s'", name);
    return built_in(p, "int");
}

/* specifiers: qualifiers (tagged-type | basic-words | typedef-name) qualifiers */
const struct ctype *c_specifiers(struct c_parser *p, struct c_attributes *found) {
    unsigned qualified = qualifiers(p, found);
    const struct ctype *type = c_is_one_of(c_peek(p), " struct union enum ") ? c_tagged_type(p)
                               : c_is_one_of(c_peek(p), basic_words)
                                   ? basic_type(p, found, &qualified)
                                   : named_type(p);
    qualified |= qualifiers(p, found);
    return qualified ? ctype_qualified(&p->scope->arena, type, qualified) : type;
}

static const struct ctype *suffixes(struct c_parser *p, const struct ctype *type);

static const struct ctype *array_of(struct c_parser *p, const struct ctype *type) {
    const struct c_token *at = c_take(p);
    struct c_value count = c_is(c_peek(p), "]") ? (struct c_value){0} : c_expression(p);
    c_expect(p, "]");
    type = suffixes(p, type);
    if (!c_require_complete(p, at, type))
        return type;
    if (!count.is_unsigned && (int64_t)count.bits < 0)
        c_fail(p->scope, at, NULL, "the size of this array is negative");
    else if (count.bits > C_MAX_TYPE_SIZE / MAX(ctype_size(type), 1))
        c_fail(p->scope, at, NULL, "this array is larger than 4 GB");
    return ctype_array(&p->scope->arena, type, count.bits);
}

/* Nothing can be called, so parameters are skipped, and may be of types that we do not know. */
static const struct ctype *function_giving(struct c_parser *p, const struct ctype *result) {
    c_skip_brackets(p);
    struct ctype *function = ctype_new(&p->scope->arena, CTYPE_FUNCTION, "");
    function->target = result;
    function->body->is_variadic = true;
    return function;
}

/* suffixes: "[" expression? "]" suffixes | "(" parameters ")" | nothing */
static const struct ctype *suffixes(struct c_parser *p, const struct ctype *type) {
    c_descend(p);
    if (c_is(c_peek(p), "["))
        type = array_of(p, type);
    else if (c_is(c_peek(p), "("))
        type = function_giving(p, type);
    p->depth--;
    return type;
}

/* declarator: ("*" qualifiers)* ("(" declarator ")" | name)? suffixes attributes */
const struct ctype *c_declarator(struct c_parser *p, const struct ctype *type,
                                 struct c_attributes *found, const struct c_token **name) {
    c_descend(p);
    c_attributes(p, found);
    while (c_accept(p, "*")) {
        struct ctype *pointer = ctype_pointer(&p->scope->arena, type);
        pointer->qualifiers = qualifiers(p, found);
        type = pointer;
    }
    if (name)
        *name = NULL;
    if (c_is(c_peek(p), "(") && (name || c_is_one_of(p->next + 1, " * ( [ "))) {
        /* What follows the parentheses binds first. */
        const struct c_token *inner = p->next + 1;
        c_skip_brackets(p);
        type = suffixes(p, type);
        const struct c_token *end = p->next;
        p->next = inner;
        type = c_declarator(p, type, found, name);
        c_expect(p, ")");
        p->next = end;
    } else {
        if (name && c_peek(p)->kind == C_NAME)
            *name = c_take(p);
        if (name && *name && c_is(c_peek(p), "("))
            c_refuse_macro(p, *name);
        type = suffixes(p, type);
    }
    c_attributes(p, found);
    p->depth--;
    return type;
}

const struct ctype *c_type_name(struct c_parser *p) {
    struct c_attributes found = {0};
    const struct ctype *base = c_specifiers(p, &found);
    return c_declarator(p, base, &found, NULL);
}
