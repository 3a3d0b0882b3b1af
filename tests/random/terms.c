/* Makes each kind of term, with its text and its type. */
#include "random/generator.h"

const struct shape plain_shapes[STRING + 1] = {
    {BOOLEAN}, {EITHER_SIGN}, {UNSIGNED}, {SIGNED}, {STRING}};

const struct binary_operator binary_operators[OPERATOR_COUNT] = {
    {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9},  {"<<", 8},
    {">>", 8}, {"&", 5},  {"^", 4},  {"|", 3},  {"<", 7},  {"<=", 7},
    {">", 7},  {">=", 7}, {"==", 6}, {"!=", 6}, {"&&", 2}, {"||", 1}};

/* SplitMix64 */
uint64_t draw(struct generator *g, uint64_t n) {
    uint64_t z = g->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (z ^ z >> 31) % n;
}

const char *fresh_name(struct generator *g, const char *prefix) {
    return *prefix == '$' ? TEXT(g, "%s%d", prefix, ++g->name_count)
                          : TEXT(g, "%s%lu_%d", prefix, g->seed, ++g->name_count);
}

struct term *term_new(struct generator *g, enum form form, const struct shape *shape,
                      const char *text, struct term *const *kids) {
    struct term *term = arena_new(g->arena, struct term);
    *term = (struct term){form, shape, .text = text, .precedence = PRIMARY};
    for (; *kids; kids++) {
        vec_push_in(g->arena, &term->kids, *kids);
        term->may_be_constant |= form != READ && form < ASSIGN && (*kids)->may_be_constant;
    }
    g->fuel--;
    return term;
}

const char *operand_text(struct generator *g, const struct term *term, int precedence) {
    return term->precedence < precedence ? TEXT(g, "(%s)", term->text) : term->text;
}

struct term *constant_term(struct generator *g, enum shape_kind kind, const char *text,
                           struct datum value) {
    struct term *term = term_new(g, CONSTANT, &plain_shapes[kind], text, NO_KIDS);
    term->constant = value;
    term->may_be_constant = true;
    return term;
}

struct term *literal_term(struct generator *g, uint64_t value) {
    struct term *term =
        constant_term(g, value > INT64_MAX ? UNSIGNED : EITHER_SIGN,
                      TEXT(g, value < 1000 ? "%lu" : "%#lx", value), (struct datum){value});
    term->is_literal = true;
    return term;
}

/* Signed arithmetic on literals gives a literal. */
static struct term *folded(struct term *term) {
    enum shape_kind kind = term->shape->kind;
    term->is_literal = kind != UNSIGNED && kind != BOOLEAN;
    vec_each (kid, &term->kids)
        term->is_literal &= (*kid)->is_literal;
    if (term->is_literal && evaluate_literal(term) <= INT64_MAX)
        term->shape = &plain_shapes[EITHER_SIGN];
    else if (term->is_literal)
        term->shape = &plain_shapes[kind == SIGNED ? SIGNED : UNSIGNED];
    return term;
}

struct term *cast_term(struct generator *g, struct term *operand, enum shape_kind kind, int bits) {
    const char *type =
        kind == BOOLEAN ? "bool" : TEXT(g, kind == SIGNED ? "int%d" : "uint%d", bits);
    struct term *term =
        term_new(g, CAST, &plain_shapes[kind],
                 TEXT(g, "(%s)%s", type, operand_text(g, operand, PREFIX)), KIDS(operand));
    term->number = bits;
    term->precedence = PREFIX;
    return term;
}

struct term *random_cast(struct generator *g, struct term *operand) {
    enum shape_kind kind = draw(g, 2) ? SIGNED : UNSIGNED;
    return cast_term(g, operand, kind, 8 << draw(g, 4));
}

/* Whether the compiler may see a literal where we see none, and so choose another sign. */
static bool may_hide_literal(const struct term *term) {
    return term->may_be_constant && term->form >= CHOICE;
}

static struct term *plainly_typed(struct generator *g, struct term *term) {
    return may_hide_literal(term) ? random_cast(g, term) : term;
}

struct term *binary_term(struct generator *g, const char *op, struct term *left,
                         struct term *right) {
    size_t i = 0;
    while (!streq(binary_operators[i].text, op))
        i++;
    bool are_constant = left->may_be_constant && right->may_be_constant;
    if (are_constant && strchr("/%", *op)) /* a constant divisor of 0 does not compile */
        right = binary_term(g, "|", right, literal_term(g, 1));
    if (are_constant && i < ARITHMETIC_COUNT) {
        left = plainly_typed(g, left);
        right = plainly_typed(g, right);
    }
    int precedence = binary_operators[i].precedence;
    enum shape_kind kind =
        i < ARITHMETIC_COUNT ? arithmetic_kind(op, left->shape->kind, right->shape->kind) : BOOLEAN;
    struct term *term = term_new(g, BINARY, &plain_shapes[kind],
                                 TEXT(g, "%s %s %s", operand_text(g, left, precedence), op,
                                      operand_text(g, right, precedence + 1)),
                                 KIDS(left, right));
    term->op = op;
    term->precedence = precedence;
    term->may_be_constant = precedence > 2 ? are_constant : left->may_be_constant;
    return folded(term);
}

struct term *unary_term(struct generator *g, const char *op, struct term *operand) {
    operand = plainly_typed(g, operand);
    enum shape_kind kind = *op == '!'                                       ? BOOLEAN
                           : *op == '~' && operand->shape->kind == UNSIGNED ? UNSIGNED
                                                                            : SIGNED;
    const char *text = operand_text(g, operand, PREFIX);
    struct term *term =
        term_new(g, UNARY, &plain_shapes[kind],
                 TEXT(g, "%s%s%s", op, *text == '-' ? " " : "", text), KIDS(operand));
    term->op = op;
    term->precedence = PREFIX;
    return folded(term);
}

const char *element_text(struct generator *g, const char *name, const struct term *key) {
    if (key && key->form == COMPOUND && key->shape->kind == TUPLE && draw(g, 4))
        return TEXT(g, "%s[%.*s]", name, (int)strlen(key->text) - 2, key->text + 1);
    return key ? TEXT(g, "%s[%s]", name, key->text) : name;
}

struct term *read_term(struct generator *g, struct binding from, struct term *key) {
    if (from.argument)
        return term_new(g, SEQUENCE, from.argument->shape, from.name, KIDS(from.argument));
    struct term *term =
        term_new(g, READ, from.store->shape, element_text(g, from.name, key), KIDS(key));
    term->store = from.store;
    /* An aggregate cannot be copied to another map as it stands. */
    return from.store->holding ? binary_term(g, "|", term, literal_term(g, 0)) : term;
}

struct term *field_term(struct generator *g, struct term *whole, size_t index) {
    const char *text = operand_text(g, whole, PRIMARY);
    text = whole->shape->kind == RECORD
               ? TEXT(g, "%s.%c", text, (int)('a' + index))
               : TEXT(g, draw(g, 4) || *text == '@' ? "%s.%zu" : "%s[%zu]", text, index);
    struct term *term = term_new(g, FIELD, whole->shape->fields[index], text, KIDS(whole));
    term->number = (int)index;
    return term;
}
