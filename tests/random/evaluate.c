/* The language's rules, written as plainly as possible. */
#include "random/tree.h"

struct machine {
    struct arena *arena;
    string_vec *lines;
    enum form jump; /* BREAK, CONTINUE or RETURN while one is under way; otherwise 0 */
};

static struct datum evaluate(struct machine *m, const struct term *term);

static struct datum number(uint64_t n) {
    return (struct datum){n};
}

static const char *text_of(struct datum datum) {
    return datum.text ? datum.text : "";
}

static struct datum field_of(struct datum datum, size_t index) {
    return datum.fields ? datum.fields[index] : number(0);
}

static struct datum kid_value(struct machine *m, const struct term *term, size_t index) {
    return index < term->kids.len ? evaluate(m, term->kids.items[index]) : number(0);
}

static bool same(const struct shape *shape, struct datum a, struct datum b) {
    for (size_t i = 0; i < shape->count; i++)
        if (!same(shape->fields[i], field_of(a, i), field_of(b, i)))
            return false;
    return a.number == b.number && streq(text_of(a), text_of(b));
}

static bool less(enum shape_kind kind, uint64_t a, uint64_t b) {
    return kind == UNSIGNED ? a < b : (int64_t)a < (int64_t)b;
}

static uint64_t narrowed(uint64_t n, int bits, enum shape_kind kind) {
    if (kind == BOOLEAN)
        return n != 0;
    n <<= 64 - bits;
    return kind == SIGNED ? (uint64_t)((int64_t)n >> (64 - bits)) : n >> (64 - bits);
}

enum shape_kind arithmetic_kind(const char *op, enum shape_kind left, enum shape_kind right) {
    return *op == '-' ? SIGNED : MAX(EITHER_SIGN, MAX(left, right));
}

static uint64_t arithmetic(const char *op, enum shape_kind kind, uint64_t a, uint64_t b) {
    __int128 wide_a = kind == UNSIGNED ? (__int128)a : (int64_t)a;
    __int128 wide_b = kind == UNSIGNED ? (__int128)b : (int64_t)b;
    // clang-format off
    switch (*op) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b ? (uint64_t)(wide_a / wide_b) : 1;
    case '%': return b ? (uint64_t)(wide_a % wide_b) : 1;
    case '&': return a & b;
    case '|': return a | b;
    case '^': return a ^ b;
    case '<': return a << b % 64;
    default:  return a >> b % 64;
    }
    // clang-format on
}

static uint64_t binary(struct machine *m, const struct term *term) {
    const char *op = term->op;
    const struct shape *left = term->kids.items[0]->shape, *right = term->kids.items[1]->shape;
    struct datum a = kid_value(m, term, 0);
    if (streq(op, "&&"))
        return a.number && kid_value(m, term, 1).number;
    if (streq(op, "||"))
        return a.number || kid_value(m, term, 1).number;
    struct datum b = kid_value(m, term, 1);
    enum shape_kind joined = MAX(left->kind, right->kind);
    if (term->shape->kind != BOOLEAN)
        return arithmetic(op, arithmetic_kind(op, left->kind, right->kind), a.number, b.number);
    if (same(left, a, b))
        return op[1] == '=' && *op != '!';
    return *op == '!' || (*op != '=' && less(joined, a.number, b.number) == (*op == '<'));
}

static struct datum string_call(struct machine *m, const struct term *term) {
    const char *first = text_of(kid_value(m, term, 0));
    struct datum second = kid_value(m, term, 1), third = kid_value(m, term, 2);
    if (streq(term->op, "strlen"))
        return number(strlen(first));
    if (streq(term->op, "strcontains"))
        return number(strstr(first, text_of(second)) != NULL);
    if (streq(term->op, "strncmp"))
        return number(strncmp(first, text_of(second), third.number) != 0);
    return (struct datum){.text = arena_copy(m->arena, first, strnlen(first, second.number))};
}

static struct element *find(const struct store *map, struct datum key) {
    vec_each (element, &map->elements)
        if (!map->key || same(map->key, element->key, key))
            return element;
    return NULL;
}

static struct datum element_value(const struct store *map, const struct element *element) {
    if (map->holding == COUNT)
        return number(element->count);
    if (map->holding >= AVERAGE)
        return number(arithmetic("/", map->shape->kind, element->value.number, element->count));
    return element->value;
}

static struct datum load(const struct store *store, struct datum key) {
    const struct element *element = find(store, key);
    return element ? element_value(store, element) : store->value;
}

static void put(struct machine *m, struct store *store, struct datum key, struct datum value) {
    if (!store->is_map) {
        store->value =
            store->bits ? number(narrowed(value.number, store->bits, store->shape->kind)) : value;
        return;
    }
    if (!find(store, key))
        vec_push_in(m->arena, &store->elements, (struct element){key});
    struct element *element = find(store, key);
    uint64_t old = element->value.number;
    bool is_first = element->count++ == 0;
    if (store->holding == SUM || store->holding >= AVERAGE)
        element->value.number += value.number;
    else if (store->holding == PLAIN || is_first ||
             less(store->shape->kind, value.number, old) == (store->holding == LEAST))
        element->value = value;
}

static struct datum update(struct machine *m, const struct term *term) {
    struct datum operand = kid_value(m, term, 0), key = kid_value(m, term, 1);
    struct datum old = load(term->store, key);
    enum shape_kind kind =
        arithmetic_kind(term->op, term->store->shape->kind, term->kids.items[0]->shape->kind);
    put(m, term->store, key, number(arithmetic(term->op, kind, old.number, operand.number)));
    return term->is_reversed ? old : load(term->store, key);
}

static bool delete_element(struct store *map, struct datum key) {
    struct element *element = find(map, key);
    if (element)
        *element = map->elements.items[--map->elements.len];
    return element != NULL;
}

static const char *show(struct arena *arena, const struct shape *shape, struct datum datum);

static const char *show_fields(struct arena *arena, const struct shape *shape, struct datum datum) {
    const char *text = "";
    for (size_t i = 0; i < shape->count; i++)
        text =
            arena_printf(arena, "%s%s%s%s", text, i ? ", " : "",
                         shape->kind == RECORD ? arena_printf(arena, ".%c = ", (int)('a' + i)) : "",
                         show(arena, shape->fields[i], field_of(datum, i)));
    return text;
}

static const char *show(struct arena *arena, const struct shape *shape, struct datum datum) {
    if (shape->count)
        return arena_printf(arena, shape->kind == TUPLE ? "(%s)" : "{ %s }",
                            show_fields(arena, shape, datum));
    if (shape->kind == STRING)
        return text_of(datum);
    if (shape->kind == BOOLEAN)
        return datum.number ? "true" : "false";
    return arena_printf(arena, shape->kind == UNSIGNED ? "%lu" : "%ld", datum.number);
}

static void print_map(struct machine *m, const struct store *map) {
    struct arena *arena = m->arena;
    vec_each (element, &map->elements) {
        const char *key = "", *value = show(arena, map->shape, element_value(map, element));
        if (map->key)
            key = arena_printf(
                arena, "[%s]",
                (map->key->kind == TUPLE ? show_fields : show)(arena, map->key, element->key));
        if (map->holding == STATS)
            value = arena_printf(arena, "{ .count = %lu, .average = %s, .total = %s }",
                                 element->count, value, show(arena, map->shape, element->value));
        vec_push_in(arena, m->lines, arena_printf(arena, "%s%s: %s", map->name, key, value));
    }
}

/* Runs a loop's body, and says whether the loop goes on. */
static bool run_round(struct machine *m, const struct term *loop) {
    evaluate(m, vec_last(&loop->kids));
    enum form jump = m->jump;
    if (jump == RETURN || (loop->form == FOR_RANGE && !loop->store)) /* unroll is no loop */
        return !jump;
    m->jump = 0;
    return jump != BREAK;
}

static void for_range(struct machine *m, const struct term *loop) {
    enum shape_kind kind = MAX(loop->kids.items[0]->shape->kind, loop->kids.items[1]->shape->kind);
    uint64_t start = kid_value(m, loop, 0).number, end = kid_value(m, loop, 1).number;
    for (uint64_t i = start; less(kind, i, end); i++) {
        if (loop->store)
            loop->store->value = number(i);
        if (!run_round(m, loop))
            break;
    }
}

static void for_map(struct machine *m, const struct term *loop) {
    const struct store *map = loop->kids.items[0]->store;
    vec_each (element, &map->elements) {
        struct datum pair[] = {element->key, element_value(map, element)};
        loop->store->value.fields = arena_copy(m->arena, pair, sizeof(pair));
        run_round(m, loop);
    }
}

static struct datum compound(struct machine *m, const struct term *term) {
    struct datum *fields = arena_array(m->arena, struct datum, term->kids.len);
    for (size_t i = 0; i < term->kids.len; i++)
        fields[term->is_reversed ? term->kids.len - 1 - i : i] = kid_value(m, term, i);
    return (struct datum){.fields = fields};
}

static void execute(struct machine *m, const struct term *term) {
    if (term->form == ASSIGN) {
        struct datum value = kid_value(m, term, 0);
        put(m, term->store, kid_value(m, term, 1), value);
    } else if (term->form == CLEAR) {
        term->store->elements.len = 0;
    } else if (term->form == PRINT_MAP) {
        print_map(m, term->store);
    } else if (term->form == PRINT) {
        vec_push_in(m->arena, m->lines,
                    show(m->arena, term->kids.items[0]->shape, kid_value(m, term, 0)));
    } else if (term->form == WHILE) {
        while (kid_value(m, term, 0).number && run_round(m, term))
            ;
    } else if (term->form == FOR_RANGE) {
        for_range(m, term);
    } else if (term->form == FOR_MAP) {
        for_map(m, term);
    } else {
        m->jump = term->form;
    }
}

static struct datum evaluate(struct machine *m, const struct term *term) {
    struct datum value = {0};
    switch (term->form) {
    case CONSTANT:
        return term->constant;
    case READ:
        return load(term->store, kid_value(m, term, 0));
    case UNARY:
        value = kid_value(m, term, 0);
        return number(*term->op == '!'   ? !value.number
                      : *term->op == '~' ? ~value.number
                                         : -value.number);
    case BINARY:
        return number(binary(m, term));
    case CAST:
        return number(narrowed(kid_value(m, term, 0).number, term->number, term->shape->kind));
    case CHOICE:
        return kid_value(m, term, kid_value(m, term, 0).number ? 1 : 2);
    case OR_ELSE:
        value = kid_value(m, term, 0);
        return value.number ? value : kid_value(m, term, 1);
    case COMPOUND:
        return compound(m, term);
    case FIELD:
        return field_of(kid_value(m, term, 0), term->number);
    case STRING_CALL:
        return string_call(m, term);
    case SEQUENCE:
        for (size_t i = 0; i < term->kids.len && !m->jump; i++)
            value = kid_value(m, term, i);
        return value;
    case UPDATE:
        return update(m, term);
    case HAS_KEY:
        return number(find(term->store, kid_value(m, term, 0)) != NULL);
    case DELETE:
        return number(delete_element(term->store, kid_value(m, term, 0)));
    case LENGTH:
        return number(term->store->elements.len);
    default:
        execute(m, term);
        return value;
    }
}

uint64_t evaluate_literal(const struct term *term) {
    return evaluate(&(struct machine){.lines = &(string_vec){0}}, term).number;
}

void evaluate_program(struct arena *arena, const struct program *program, string_vec *lines) {
    struct machine m = {arena, lines};
    evaluate(&m, program->body);
    vec_each (map, &program->maps)
        print_map(&m, *map);
}
