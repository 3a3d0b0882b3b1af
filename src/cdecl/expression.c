/* Integer constant expressions, with C's conversions between int, long and their unsigned forms. */
#include "arch/constants.h"
#include "cdecl/parser.h"

/* Cuts a value down to its type. */
static struct c_value fit(const struct c_parser *p, struct c_value value) {
    value.is_long |= p->in_directive;
    if (!value.is_long)
        value.bits = value.is_unsigned ? (uint32_t)value.bits : (uint64_t)(int32_t)value.bits;
    return value;
}

static struct c_value signed_value(const struct c_parser *p, int64_t n) {
    return fit(p, (struct c_value){n, false, n != (int32_t)n});
}

static struct c_value number(struct c_parser *p, const struct c_token *token) {
    bool binary = token->length > 2 && token->text[0] == '0' && (token->text[1] | 0x20) == 'b';
    char *suffix;
    errno = 0;
    uint64_t n = strtoull(token->text + (binary ? 2 : 0), &suffix, binary ? 2 : 0);
    size_t length = token->text + token->length - suffix;
    if (errno || length > 3 || strspn(suffix, "uUlL") < length) {
        c_fail(p->scope, token, NULL, "'%s' is not an integer of 64 bits", c_text(p->scope, token));
        return (struct c_value){0};
    }
    bool is_unsigned = strcspn(suffix, "uU") < length, decimal = token->text[0] != '0';
    bool is_long = strcspn(suffix, "lL") < length || p->in_directive ||
                   n > (is_unsigned || !decimal ? UINT32_MAX : INT32_MAX);
    return (struct c_value){n, is_unsigned || n > (is_long ? INT64_MAX : INT32_MAX), is_long};
}

static struct c_value character(struct c_parser *p, const struct c_token *token) {
    static const char letters[] = "abefnrtv", codes[] = "\a\b\033\f\n\r\t\v";
    const char *text = token->text + 1;
    char *end = (char *)text + 1;
    long code = (unsigned char)*text;
    if (*text == '\\' && text[1] == 'x')
        code = strtol(text + 2, &end, 16);
    else if (*text == '\\' && text[1] >= '0' && text[1] <= '7')
        code = strtol(text + 1, &end, 8);
    else if (*text == '\\' && end++)
        code = strchr(letters, text[1]) ? codes[strchr(letters, text[1]) - letters] : text[1];
    if (end != token->text + token->length - 1)
        c_fail(p->scope, token, NULL, "expected one character between the quotes");
    return signed_value(p, (char)code);
}

static struct c_value named_constant(struct c_parser *p, const struct c_token *token) {
    const char *name = c_text(p->scope, token);
    struct cdecl_constant constant = {0};
    if (c_refuse_macro(p, token))
        return (struct c_value){0};
    if (c_is(c_peek(p), "(") && p->unevaluated)
        c_skip_brackets(p);
    else if (c_is(c_peek(p), "("))
        c_fail(p->scope, token, "write out its value", "'%s(...)' cannot be evaluated", name);
    else if (p->in_directive && p->scope->system_header_seen)
        arch_constant(name, &constant.value);
    else if (c_macro_of(p->scope, token) && !p->in_directive &&
             !cdecl_find_constant(p->scope, name, &constant))
        c_fail(p->scope, token, NULL, "the macro '%s' refers to itself", name);
    else if (!p->in_directive && !cdecl_find_constant(p->scope, name, &constant))
        c_fail(p->scope, token, c_suggest(p->scope, BTF_ENUMERATORS, name, "#define it"),
               "unknown constant '%s'", name);
    return signed_value(p, constant.value);
}

static struct c_value unary(struct c_parser *p);

/* cast: type-name ")" unary */
static struct c_value cast(struct c_parser *p) {
    const struct c_token *at = c_peek(p);
    const struct ctype *type = c_type_name(p);
    c_expect(p, ")");
    uint64_t bits = unary(p).bits, size = ctype_size(type);
    if (!ctype_is_integral(type) || !size || size > 8) {
        c_fail(p->scope, at, NULL, "a constant can only be cast to an integer type");
        return (struct c_value){0};
    }
    unsigned spare = 64 - size * 8;
    if (type->kind == CTYPE_BOOL)
        bits = bits != 0;
    bits <<= spare;
    bits = ctype_is_signed(type) ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
    return (struct c_value){bits, size >= 4 && !ctype_is_signed(type), size == 8};
}

/* measure: ("sizeof" | "_Alignof") "(" type-name ")" */
static struct c_value measure(struct c_parser *p, const struct c_token *word) {
    c_expect(p, "(");
    const struct c_token *at = c_peek(p);
    const struct ctype *type = c_type_name(p);
    c_expect(p, ")");
    c_require_complete(p, at, type);
    return (struct c_value){c_is(word, "sizeof") ? ctype_size(type) : ctype_align(type), true,
                            true};
}

static struct c_value operand(struct c_parser *p) {
    const struct c_token *token = c_peek(p);
    if (token->kind == C_NUMBER)
        return number(p, c_take(p));
    if (token->kind == C_CHARACTER)
        return character(p, c_take(p));
    if (c_is_one_of(token, " sizeof _Alignof __alignof__ __alignof alignof "))
        return measure(p, c_take(p));
    if (token->kind == C_NAME)
        return named_constant(p, c_take(p));
    if (!c_accept(p, "(")) {
        c_expected(p, "an integer constant");
        return (struct c_value){0};
    }
    if (c_starts_type(p, c_peek(p)))
        return cast(p);
    struct c_value value = c_expression(p);
    c_expect(p, ")");
    return value;
}

/* unary: ("+" | "-" | "~" | "!") unary | operand */
static struct c_value unary(struct c_parser *p) {
    c_descend(p);
    const char *op = c_is_one_of(c_peek(p), " + - ~ ! ") ? c_take(p)->text : "";
    struct c_value value = *op ? unary(p) : operand(p);
    p->depth--;
    if (*op == '!')
        return signed_value(p, !value.bits);
    value.bits = *op == '-' ? -value.bits : *op == '~' ? ~value.bits : value.bits;
    return fit(p, value);
}

static void to_common_type(const struct c_parser *p, struct c_value *a, struct c_value *b) {
    bool is_long = a->is_long || b->is_long;
    bool is_unsigned =
        (a->is_unsigned && a->is_long == is_long) || (b->is_unsigned && b->is_long == is_long);
    *a = fit(p, (struct c_value){a->bits, is_unsigned, is_long});
    *b = fit(p, (struct c_value){b->bits, is_unsigned, is_long});
}

static uint64_t divide(struct c_parser *p, const struct c_token *op, struct c_value a,
                       struct c_value b) {
    if (!b.bits && !p->unevaluated)
        c_fail(p->scope, op, NULL, "division by zero");
    if (!b.bits)
        return 0;
    uint64_t quotient = a.is_unsigned          ? a.bits / b.bits
                        : b.bits == UINT64_MAX ? -a.bits
                                               : (uint64_t)((int64_t)a.bits / (int64_t)b.bits);
    return c_is(op, "/") ? quotient : a.bits - quotient * b.bits;
}

static uint64_t shift(struct c_parser *p, const struct c_token *op, struct c_value a, uint64_t by) {
    if (by >= (a.is_long ? 64 : 32) && !p->unevaluated)
        c_fail(p->scope, op, NULL, "this shifts by more than the width of the type");
    by %= 64;
    return c_is(op, "<<")  ? a.bits << by
           : a.is_unsigned ? a.bits >> by
                           : (uint64_t)((int64_t)a.bits >> by);
}

static struct c_value apply(struct c_parser *p, const struct c_token *op, struct c_value a,
                            struct c_value b) {
    if (c_is_one_of(op, " && || "))
        return signed_value(p, c_is(op, "&&") ? a.bits && b.bits : a.bits || b.bits);
    if (c_is_one_of(op, " << >> "))
        return fit(p, (struct c_value){shift(p, op, a, b.bits), a.is_unsigned, a.is_long});
    to_common_type(p, &a, &b);
    int order = a.is_unsigned ? COMPARE(a.bits, b.bits) : COMPARE((int64_t)a.bits, (int64_t)b.bits);
    if (c_is_one_of(op, " == != < <= > >= "))
        return signed_value(p, c_is_one_of(op, order < 0   ? " != < <= "
                                               : order > 0 ? " != > >= "
                                                           : " == <= >= "));
    a.bits = c_is(op, "+")   ? a.bits + b.bits
             : c_is(op, "-") ? a.bits - b.bits
             : c_is(op, "*") ? a.bits * b.bits
             : c_is(op, "&") ? a.bits & b.bits
             : c_is(op, "|") ? a.bits | b.bits
             : c_is(op, "^") ? a.bits ^ b.bits
                             : divide(p, op, a, b);
    return fit(p, a);
}

/* 0 for a token that is no binary operator; higher binds tighter. */
static size_t precedence_of(const struct c_token *token) {
    static const char levels[][12] = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                      " == != ", " < <= > >= ", " << >> ", " + - ", " * / % "};
    for (size_t i = 0; token->kind == C_PUNCTUATION && i < ARRAY_LEN(levels); i++)
        if (c_is_one_of(token, levels[i]))
            return i + 1;
    return 0;
}

static struct c_value binary(struct c_parser *p, size_t above) {
    struct c_value left = unary(p);
    while (precedence_of(c_peek(p)) > above) {
        const struct c_token *op = c_take(p);
        bool decided = c_is(op, left.bits ? "||" : "&&");
        p->unevaluated += decided;
        struct c_value right = binary(p, precedence_of(op));
        p->unevaluated -= decided;
        left = apply(p, op, left, right);
    }
    return left;
}

static struct c_value branch(struct c_parser *p, bool chosen) {
    c_descend(p);
    p->unevaluated += !chosen;
    struct c_value value = c_expression(p);
    p->unevaluated -= !chosen;
    p->depth--;
    return value;
}

/* expression: binary ("?" expression ":" expression)? */
struct c_value c_expression(struct c_parser *p) {
    struct c_value condition = binary(p, 0);
    if (!c_accept(p, "?"))
        return condition;
    struct c_value yes = branch(p, condition.bits);
    c_expect(p, ":");
    struct c_value no = branch(p, !condition.bits);
    to_common_type(p, &yes, &no);
    return condition.bits ? yes : no;
}
