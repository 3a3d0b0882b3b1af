/* Chooses expressions. */
#include "random/generator.h"

/* Small, or near a power of two, or any. */
static struct term *random_literal(struct generator *g) {
    static const int edges[] = {7, 8, 15, 16, 31, 32, 63};
    uint64_t which = draw(g, 8), edge = UINT64_C(1) << edges[draw(g, ARRAY_LEN(edges))];
    struct term *term = literal_term(g, which < 4   ? draw(g, 5)
                                        : which < 5 ? draw(g, 70)
                                        : which < 7 ? edge + draw(g, 3) - 1
                                                    : draw(g, UINT64_MAX));
    return draw(g, 5) ? term : unary_term(g, "-", term);
}

static struct term *random_input(struct generator *g) {
    size_t i = draw(g, INPUT_COUNT);
    struct term *term = constant_term(
        g, UNSIGNED, TEXT(g, g->place == IN_UPROBE && draw(g, 4) ? "arg%zu" : "@in[%zu]", i),
        (struct datum){random_inputs[i]});
    term->may_be_constant = false;
    return draw(g, 3) ? random_cast(g, term) : term;
}

/* Mostly beginnings of one text, so that comparisons have to look closely. */
static struct term *random_text(struct generator *g) {
    static const size_t lengths[] = {0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 40};
    size_t length = lengths[draw(g, ARRAY_LEN(lengths))];
    char *text = arena_copy(g->arena, "abcabdabcabeabcabdabcabfabcabdabcabeabcg", length);
    if (length && !draw(g, 4))
        text[draw(g, length)] = 'x';
    return constant_term(g, STRING, TEXT(g, "\"%s\"", text), (struct datum){.text = text});
}

const struct shape *random_shape(struct generator *g, int depth) {
    static const enum shape_kind kinds[] = {BOOLEAN, UNSIGNED, UNSIGNED, SIGNED, SIGNED,
                                            SIGNED,  STRING,   TUPLE,    RECORD};
    struct shape *shape = arena_new(g->arena, struct shape);
    shape->kind = kinds[draw(g, ARRAY_LEN(kinds) - (depth ? 0 : 2))];
    shape->count = shape->kind >= TUPLE ? 2 + draw(g, MAX_FIELDS - 1) : 0;
    for (size_t i = 0; i < shape->count; i++)
        shape->fields[i] = random_shape(g, depth - 1);
    return shape;
}

static bool fits(const struct shape *shape, const struct shape *wanted) {
    if (wanted->kind <= SIGNED)
        return shape->kind <= wanted->kind;
    bool all_fit = shape->kind == wanted->kind && shape->count == wanted->count;
    for (size_t i = 0; all_fit && i < shape->count; i++)
        all_fit = fits(shape->fields[i], wanted->fields[i]);
    return all_fit;
}

static const struct shape *joined(struct generator *g, const struct shape *a,
                                  const struct shape *b) {
    struct shape *shape = arena_new(g->arena, struct shape);
    *shape = (struct shape){MAX(a->kind, b->kind), a->count};
    for (size_t i = 0; i < a->count; i++)
        shape->fields[i] = joined(g, a->fields[i], b->fields[i]);
    return shape;
}

static struct term *random_compound(struct generator *g, const struct shape *wanted,
                                    bool is_reversed) {
    struct shape *shape = arena_copy(g->arena, wanted, sizeof(*wanted));
    struct term *kids[MAX_FIELDS + 1] = {0};
    const char *text = "";
    for (size_t i = 0; i < shape->count; i++) {
        size_t field = is_reversed ? shape->count - 1 - i : i;
        kids[i] = random_expression(g, wanted->fields[field]);
        shape->fields[field] = kids[i]->shape;
        text = TEXT(g, "%s%s%s%s", text, i ? ", " : "",
                    shape->kind == RECORD ? TEXT(g, "%c=", (int)('a' + field)) : "", kids[i]->text);
    }
    struct term *term = term_new(g, COMPOUND, shape, TEXT(g, "(%s)", text), kids);
    term->is_reversed = is_reversed;
    return term;
}

struct term *random_for_store(struct generator *g, const struct shape *wanted) {
    return wanted->kind == RECORD && draw(g, 2) ? random_compound(g, wanted, true)
                                                : random_expression(g, wanted);
}

struct term *random_key(struct generator *g, const struct store *store) {
    if (!store || !store->key)
        return NULL;
    /* Few and simple keys, or none would be met twice. */
    int depth = g->here.depth;
    g->here.depth = MIN(depth - 1, (int)draw(g, 2));
    bool is_small = store->key->kind >= EITHER_SIGN && store->key->kind <= SIGNED && draw(g, 2);
    struct term *key = random_for_store(g, store->key);
    g->here.depth = depth;
    key = is_small ? binary_term(g, "&", key, literal_term(g, 1)) : key;
    return fits(key->shape, store->key) ? key : literal_term(g, 1);
}

struct binding random_binding(struct generator *g, bool (*test)(const struct store *store)) {
    struct binding chosen = {0};
    size_t seen = 0;
    vec_each (binding, &g->here.scope)
        if (binding->store && test(binding->store) && !draw(g, ++seen))
            chosen = *binding;
    return chosen;
}

/* Something in scope, or a part of it; NULL if a few tries find nothing that fits. */
static struct term *random_read(struct generator *g, const struct shape *wanted) {
    for (int tries = 0; tries < 6 && g->here.scope.len; tries++) {
        struct binding from = g->here.scope.items[draw(g, g->here.scope.len)];
        const struct shape *shape = from.store ? from.store->shape : from.argument->shape;
        if (from.store && (from.store->holding == STATS || (from.store->key && g->here.depth < 0)))
            continue;
        size_t path[8], length = 0;
        while (shape->count && !fits(shape, wanted) && length < ARRAY_LEN(path)) {
            path[length] = draw(g, shape->count);
            shape = shape->fields[path[length++]];
        }
        if (!fits(shape, wanted))
            continue;
        struct term *term = read_term(g, from, random_key(g, from.store));
        for (size_t i = 0; i < length; i++)
            term = field_term(g, term, path[i]);
        return term;
    }
    return NULL;
}

static struct term *random_leaf(struct generator *g, const struct shape *wanted) {
    struct term *read = draw(g, 4) ? random_read(g, wanted) : NULL;
    if (read)
        return read;
    if (wanted->count)
        return random_compound(g, wanted, false);
    if (wanted->kind == STRING)
        return random_text(g);
    uint64_t which = draw(g, 16);
    if (which < 2)
        return constant_term(g, BOOLEAN, which ? "true" : "false", (struct datum){which});
    return which < 10 ? random_literal(g) : random_input(g);
}

static struct term *random_choice(struct generator *g, const struct shape *wanted) {
    bool is_if = !draw(g, 4);
    struct term *condition = random_integer(g);
    struct term *then = (is_if ? random_block : random_expression)(g, wanted);
    struct term *otherwise = (is_if ? random_block : random_expression)(g, wanted);
    struct term *term =
        term_new(g, CHOICE, joined(g, then->shape, otherwise->shape),
                 TEXT(g, is_if ? "(if (%s) %s else %s)" : "%s ? %s : %s",
                      operand_text(g, condition, CONDITIONAL + 1), then->text, otherwise->text),
                 KIDS(condition, then, otherwise));
    term->precedence = is_if ? PRIMARY : CONDITIONAL;
    term->may_be_constant &= condition->may_be_constant;
    return term;
}

static struct term *random_or_else(struct generator *g) {
    struct term *first = random_integer(g), *second = random_integer(g);
    struct term *term =
        term_new(g, OR_ELSE, joined(g, first->shape, second->shape),
                 TEXT(g, "%s ?: %s", operand_text(g, first, CONDITIONAL + 1), second->text),
                 KIDS(first, second));
    term->precedence = CONDITIONAL;
    return term;
}

static struct term *call_term(struct generator *g, enum shape_kind kind, const char *name,
                              struct term *const *arguments) {
    const char *text = arguments[0]->text;
    for (size_t i = 1; arguments[i]; i++)
        text = TEXT(g, "%s, %s", text, arguments[i]->text);
    struct term *term =
        term_new(g, STRING_CALL, &plain_shapes[kind], TEXT(g, "%s(%s)", name, text), arguments);
    term->op = name;
    return term;
}

static struct term *random_string_question(struct generator *g) {
    uint64_t which = draw(g, 8);
    struct term *first = random_expression(g, &plain_shapes[STRING]);
    if (which < 3)
        return call_term(g, SIGNED, "strlen", KIDS(first));
    struct term *second = random_expression(g, &plain_shapes[STRING]);
    if (which < 4 && g->here.loops > 0)
        return call_term(g, BOOLEAN, "strcontains", KIDS(first, second));
    return call_term(g, UNSIGNED, "strncmp", KIDS(first, second, literal_term(g, draw(g, 20))));
}

static struct term *random_prefix(struct generator *g) {
    struct term *whole = random_expression(g, &plain_shapes[STRING]);
    struct term *length = draw(g, 2) ? literal_term(g, draw(g, 20))
                                     : binary_term(g, "&", random_integer(g), literal_term(g, 15));
    return call_term(g, STRING, "str", KIDS(whole, length));
}

static bool has_keys(const struct store *store) {
    return store->key != NULL;
}

static struct term *random_map_question(struct generator *g) {
    struct binding map = random_binding(g, has_keys);
    if (!map.name)
        return NULL;
    struct term *key = g->here.loops <= 0 || draw(g, 3) ? random_key(g, map.store) : NULL;
    struct term *term =
        key ? term_new(g, HAS_KEY, &plain_shapes[BOOLEAN],
                       TEXT(g, "has_key(%s, %s)", map.name, key->text), KIDS(key))
            : term_new(g, LENGTH, &plain_shapes[SIGNED], TEXT(g, "len(%s)", map.name), NO_KIDS);
    term->store = map.store;
    return term;
}

static struct term *random_operation(struct generator *g) {
    uint64_t which = draw(g, 32);
    if (which < 18) {
        size_t i = draw(g, which < 8 ? ARITHMETIC_COUNT : OPERATOR_COUNT);
        struct term *left = random_integer(g);
        return binary_term(g, binary_operators[i].text, left, random_integer(g));
    }
    if (which < 21)
        return unary_term(g, which == 18 ? "-" : which == 19 ? "~" : "!", random_integer(g));
    if (which < 25)
        return random_cast(g, random_integer(g));
    if (which < 27) {
        const struct shape *shape = random_shape(g, 1);
        struct term *left = random_expression(g, shape);
        return binary_term(g, binary_operators[FIRST_EQUALITY + which % 2].text, left,
                           random_for_store(g, shape));
    }
    if (which < 30)
        return (which == 27   ? random_or_else
                : which == 28 ? random_string_question
                              : random_map_question)(g);
    return g->here.is_pure ? NULL : which == 30 ? random_update(g, true) : random_delete(g);
}

static struct term *random_branch(struct generator *g, const struct shape *wanted) {
    uint64_t which = draw(g, 24);
    if (which < 3)
        return random_choice(g, wanted);
    if (which == 3) {
        struct term *block = random_block(g, wanted);
        block->text = TEXT(g, "(%s)", block->text); /* or it could be taken for a statement */
        return block;
    }
    if (which == 4)
        return random_macro_call(g, wanted);
    if (wanted->kind == STRING)
        return which < 9 ? random_prefix(g) : NULL;
    return wanted->count ? NULL : random_operation(g);
}

struct term *random_expression(struct generator *g, const struct shape *wanted) {
    bool may_branch = g->here.depth > 0 && g->fuel > 0 && draw(g, 5);
    g->here.depth--;
    struct term *term = may_branch ? random_branch(g, wanted) : NULL;
    g->here.depth++;
    if (!term)
        term = random_leaf(g, wanted);
    if (fits(term->shape, wanted))
        return term;
    return cast_term(g, term, wanted->kind == UNSIGNED ? UNSIGNED : BOOLEAN, 8 << draw(g, 4));
}

struct term *random_integer(struct generator *g) {
    return random_expression(g, &plain_shapes[SIGNED]);
}
