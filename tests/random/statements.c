/* Chooses statements, blocks, macros and whole programs. */
#include "random/generator.h"

const uint64_t random_inputs[INPUT_COUNT] = {
    0, 3, UINT64_MAX, UINT64_C(1) << 63, 0x80008080, 0x9e3779b97f4a7c15};

static const char aggregates[][6] = {"", "count", "sum", "min", "max", "avg", "stats"};

static struct term *statement_new(struct generator *g, enum form form, struct store *store,
                                  const char *text, struct term *const *kids) {
    struct term *term = term_new(g, form, store ? store->shape : NULL, text, kids);
    term->store = store;
    return term;
}

static struct store *store_new(struct generator *g, const char *prefix, const struct shape *shape) {
    struct store *store = arena_new(g->arena, struct store);
    *store = (struct store){shape, .is_map = *prefix == '@', .name = fresh_name(g, prefix)};
    return store;
}

static void bind(struct generator *g, struct store *store) {
    vec_push_in(g->arena, &g->here.scope, (struct binding){store->name, store});
}

static struct term *assignment(struct generator *g, struct binding to, struct term *key,
                               struct term *value) {
    const char *text = value->text;
    if (to.store->holding)
        text = TEXT(g, "%s(%s)", aggregates[to.store->holding],
                    to.store->holding == COUNT ? "" : text);
    return statement_new(g, ASSIGN, to.store,
                         TEXT(g, "%s = %s;", element_text(g, to.name, key), text),
                         KIDS(value, key));
}

static struct term *first_assignment(struct generator *g, struct store *store, struct term *value) {
    return assignment(g, (struct binding){store->name, store}, NULL, value);
}

static struct term *random_value_for(struct generator *g, const struct store *store) {
    if (store->holding == COUNT)
        return literal_term(g, 0);
    struct term *value = random_for_store(g, store->bits ? &plain_shapes[SIGNED] : store->shape);
    /* A constant that does not fit a stated type is an error. Other values are cut. */
    bool needs_cast =
        store->bits ? value->may_be_constant : store->holding && value->shape->kind == BOOLEAN;
    return needs_cast ? cast_term(g, value, store->shape->kind, store->bits ? store->bits : 8)
                      : value;
}

static struct term *random_stated_variable(struct generator *g) {
    bool is_signed = draw(g, 2), is_zero = !draw(g, 4);
    struct store *variable = store_new(g, "$s", &plain_shapes[is_signed ? SIGNED : UNSIGNED]);
    variable->bits = 8 << draw(g, 4);
    struct term *value = is_zero ? literal_term(g, 0) : random_value_for(g, variable);
    bind(g, variable);
    return statement_new(g, ASSIGN, variable,
                         TEXT(g, "let %s: %sint%d%s%s;", variable->name, is_signed ? "" : "u",
                              variable->bits, is_zero ? "" : " = ", is_zero ? "" : value->text),
                         KIDS(value));
}

static struct term *random_variable(struct generator *g) {
    if (!draw(g, 4))
        return random_stated_variable(g);
    struct term *value = random_expression(g, random_shape(g, 2));
    struct term *term = first_assignment(g, store_new(g, "$v", value->shape), value);
    bind(g, term->store);
    term->text = TEXT(g, draw(g, 2) ? "let %s" : "%s", term->text);
    return term;
}

/* The first assignment gives a map the signs that it keeps. */
static struct term *random_map(struct generator *g) {
    struct term *key = draw(g, 3) ? random_expression(g, random_shape(g, 2)) : NULL;
    enum holding holding = draw(g, 2) ? PLAIN : 1 + draw(g, STATS);
    struct term *value = holding == COUNT ? literal_term(g, 0)
                         : holding        ? random_integer(g)
                                          : random_expression(g, random_shape(g, 2));
    if (holding && value->shape->kind < UNSIGNED)
        value = cast_term(g, value, UNSIGNED, 64);
    struct store *map = store_new(g, "@m", value->shape);
    map->key = key ? key->shape : NULL;
    map->holding = holding;
    vec_push_in(g->arena, &g->program->maps, map);
    bind(g, map);
    return assignment(g, (struct binding){map->name, map}, key, value);
}

static bool is_writable(const struct store *store) {
    return !store->is_read_only;
}

static bool is_counter(const struct store *store) {
    return is_writable(store) && !store->holding && store->shape->kind > BOOLEAN &&
           store->shape->kind <= SIGNED;
}

static bool is_map(const struct store *store) {
    return store->is_map;
}

static bool is_iterable(const struct store *store) {
    return store->key && store->holding != STATS;
}

static struct term *random_assignment(struct generator *g) {
    struct binding to = random_binding(g, draw(g, 3) ? is_writable : is_map);
    if (!to.name)
        return NULL;
    struct term *key = random_key(g, to.store);
    return assignment(g, to, key, random_value_for(g, to.store));
}

struct term *random_update(struct generator *g, bool is_step) {
    static const char ops[][3] = {"-", "+", "+", "*", "/", "%", "&", "|", "^", "<<", ">>"};
    struct binding to = random_binding(g, is_counter);
    if (!to.name)
        return NULL;
    const struct shape *widest = to.store->bits ? &plain_shapes[SIGNED] : to.store->shape;
    size_t first = widest->kind != SIGNED; /* a subtraction would make it signed */
    const char *op = ops[first + draw(g, (is_step ? 2 : ARRAY_LEN(ops)) - first)];
    struct term *key = random_key(g, to.store);
    struct term *operand = is_step ? literal_term(g, 1) : random_expression(g, widest);
    const char *target = element_text(g, to.name, key);
    bool is_postfix = is_step && draw(g, 2);
    struct term *term = statement_new(g, UPDATE, to.store,
                                      !is_step     ? TEXT(g, "%s %s= %s", target, op, operand->text)
                                      : is_postfix ? TEXT(g, "%s%s%s", target, op, op)
                                                   : TEXT(g, "%s%s%s", op, op, target),
                                      KIDS(operand, key));
    term->op = op;
    term->is_reversed = is_postfix;
    term->precedence = PREFIX;
    return term;
}

struct term *random_delete(struct generator *g) {
    struct binding map = random_binding(g, is_map);
    if (!map.name)
        return NULL;
    struct term *key = random_key(g, map.store);
    const char *text = key && draw(g, 2) ? TEXT(g, "delete(%s, %s)", map.name, key->text)
                                         : TEXT(g, "delete(%s)", element_text(g, map.name, key));
    struct term *term = statement_new(g, DELETE, map.store, text, KIDS(key));
    term->shape = &plain_shapes[BOOLEAN];
    return term;
}

static struct term *as_statement(struct generator *g, struct term *term) {
    if (term)
        term->text = TEXT(g, "%s;", term->text);
    return term;
}

static struct term *print_term(struct generator *g, struct term *value) {
    return statement_new(
        g, PRINT, NULL, TEXT(g, draw(g, 2) ? "print(%s);" : "printf(\"%%s\\n\", %s);", value->text),
        KIDS(value));
}

static struct term *random_print(struct generator *g) {
    struct term *value = random_expression(g, random_shape(g, 2));
    /* print(@m) would be of the map, and not of its value. */
    if (*value->text == '@' || value->form == SEQUENCE)
        return statement_new(g, PRINT, NULL, TEXT(g, "printf(\"%%s\\n\", %s);", value->text),
                             KIDS(value));
    return print_term(g, value);
}

/* Only in BEGIN do these act in program order. */
static struct term *random_map_command(struct generator *g) {
    struct binding map = random_binding(g, is_iterable);
    bool clears = draw(g, 2);
    if (!map.name || g->place != IN_BEGIN || !g->here.may_return)
        return NULL;
    return statement_new(g, clears ? CLEAR : PRINT_MAP, map.store,
                         TEXT(g, clears ? "clear(%s);" : "print(%s);", map.name), NO_KIDS);
}

static struct term *sequence_of(struct generator *g, struct term *first, struct term *second) {
    return statement_new(g, SEQUENCE, NULL, TEXT(g, "%s\n%s", first->text, second->text),
                         KIDS(first, second));
}

static struct term *random_if(struct generator *g) {
    struct term *condition = random_integer(g), *then = random_block(g, NULL);
    uint64_t which = draw(g, 6);
    struct term *otherwise = which == 0 ? random_if(g) : which < 3 ? random_block(g, NULL) : NULL;
    return statement_new(g, CHOICE, NULL,
                         TEXT(g, "if (%s) %s%s%s", condition->text, then->text,
                              otherwise ? " else " : "", otherwise ? otherwise->text : ""),
                         KIDS(condition, then, otherwise));
}

static struct term *random_jump(struct generator *g) {
    enum form form = g->here.may_break && draw(g, 12) ? BREAK + draw(g, 2) : RETURN;
    if (form == RETURN && (!g->here.may_return || draw(g, 4)))
        return NULL;
    const char *word = form == BREAK ? "break" : form == CONTINUE ? "continue" : "return";
    struct term *condition = random_expression(g, &plain_shapes[BOOLEAN]);
    return statement_new(g, CHOICE, NULL, TEXT(g, "if (%s) { %s; }", condition->text, word),
                         KIDS(condition, statement_new(g, form, NULL, word, NO_KIDS)));
}

/* The body of a loop, which sees `variable` but cannot change it. */
static struct term *loop_body(struct generator *g, struct store *variable) {
    struct context outer = g->here;
    variable->is_read_only = true;
    bind(g, variable);
    g->here.loops--;
    g->here.may_break = true;
    struct term *body = random_block(g, NULL);
    g->here = outer;
    return body;
}

static struct term *random_while(struct generator *g) {
    struct store *counter = store_new(g, "$n", &plain_shapes[EITHER_SIGN]);
    struct term *step =
        statement_new(g, UPDATE, counter, TEXT(g, "%s++", counter->name), KIDS(literal_term(g, 1)));
    step->op = "+";
    step->is_reversed = true;
    struct term *condition = binary_term(g, "<", step, literal_term(g, draw(g, 5)));
    g->here.loops--;
    if (draw(g, 2))
        condition = binary_term(g, "&&", condition, random_integer(g));
    g->here.loops++;
    struct term *body = loop_body(g, counter);
    return sequence_of(g, first_assignment(g, counter, literal_term(g, 0)),
                       statement_new(g, WHILE, NULL,
                                     TEXT(g, "while (%s) %s", condition->text, body->text),
                                     KIDS(condition, body)));
}

static struct term *random_range(struct generator *g) {
    struct term *start = literal_term(g, draw(g, 2));
    if (!draw(g, 3))
        start = binary_term(g, "%", random_integer(g), literal_term(g, 3));
    struct term *end = draw(g, 2) ? literal_term(g, draw(g, 5))
                                  : binary_term(g, "&", random_integer(g), literal_term(g, 3));
    struct store *index =
        store_new(g, "$i", &plain_shapes[MAX(start->shape->kind, end->shape->kind)]);
    struct term *body = loop_body(g, index);
    return statement_new(g, FOR_RANGE, index,
                         TEXT(g, "for (%s : %s..%s) %s", index->name,
                              operand_text(g, start, PRIMARY), operand_text(g, end, PRIMARY),
                              body->text),
                         KIDS(start, end, body));
}

static struct term *random_unroll(struct generator *g) {
    struct term *count = literal_term(g, 1 + draw(g, 3)), *body = random_block(g, NULL);
    return statement_new(g, FOR_RANGE, NULL, TEXT(g, "unroll (%s) %s", count->text, body->text),
                         KIDS(literal_term(g, 0), count, body));
}

/* A map is visited in no set order, so the loop only adds up. */
static struct term *random_map_loop(struct generator *g) {
    struct binding map = random_binding(g, is_iterable);
    if (!map.name)
        return NULL;
    struct shape pair = {TUPLE, 2, {map.store->key, map.store->shape}};
    struct store *total = store_new(g, "$t", &plain_shapes[SIGNED]);
    struct store *element = store_new(g, "$e", arena_copy(g->arena, &pair, sizeof(pair)));
    struct context outer = g->here;
    for (size_t i = 0; i <= outer.scope.len; i++) /* makes it likely to be used */
        bind(g, element);
    g->here.is_pure = true;
    g->here.loops--;
    struct term *amount = random_integer(g);
    g->here = outer;
    bind(g, total);
    struct term *add = statement_new(g, UPDATE, total, "", KIDS(amount));
    add->op = "+";
    struct term *loop = statement_new(
        g, FOR_MAP, element,
        TEXT(g, "for (%s : %s) { %s += %s; }", element->name, map.name, total->name, amount->text),
        KIDS(statement_new(g, READ, map.store, "", NO_KIDS), add));
    return sequence_of(g, first_assignment(g, total, cast_term(g, literal_term(g, 0), SIGNED, 8)),
                       loop);
}

static struct term *random_loop(struct generator *g) {
    static struct term *(*const kinds[])(struct generator *) = {
        random_while, random_range, random_range, random_unroll, random_map_loop};
    return g->here.loops > 0 ? kinds[draw(g, ARRAY_LEN(kinds))](g) : NULL;
}

static struct term *try_statement(struct generator *g) {
    uint64_t which = draw(g, g->here.nesting > 0 && g->fuel > 0 ? 24 : 17);
    if (which < 2 || g->here.is_pure)
        return random_variable(g);
    if (which < 7)
        return random_assignment(g);
    if (which < 11)
        return as_statement(g, which < 10 ? random_update(g, which == 9) : random_delete(g));
    if (which < 17)
        return (which < 14 ? random_print : which < 16 ? random_jump : random_map_command)(g);
    return which < 20 ? random_if(g) : random_loop(g);
}

static void append(struct generator *g, struct term *block, struct term *statement) {
    vec_push_in(g->arena, &block->kids, statement);
    block->text = TEXT(g, "%s\n%s", block->text, statement->text);
}

static void append_statements(struct generator *g, struct term *block, uint64_t count) {
    for (struct term *statement; count; count -= statement != NULL)
        if ((statement = try_statement(g)))
            append(g, block, statement);
}

struct term *random_block(struct generator *g, const struct shape *wanted) {
    struct context outer = g->here;
    struct term *block = term_new(g, SEQUENCE, NULL, "{", NO_KIDS);
    g->here.nesting--;
    g->here.may_break &= !wanted;
    g->here.may_return &= !wanted;
    append_statements(g, block, wanted ? draw(g, 3) : 1 + draw(g, 4));
    if (wanted) {
        struct term *value = random_expression(g, wanted);
        append(g, block, value);
        block->shape = value->shape;
        block->may_be_constant = value->may_be_constant;
    }
    block->text = TEXT(g, "%s\n}", block->text);
    g->here = outer;
    return block;
}

/* Each call has a macro of its own, made to fit its arguments. */
struct term *random_macro_call(struct generator *g, const struct shape *wanted) {
    struct context outer = g->here, inner = {.depth = outer.depth,
                                             .nesting = outer.nesting,
                                             .loops = outer.loops,
                                             .is_pure = outer.is_pure};
    const char *name = fresh_name(g, "f"), *parameters = "", *arguments = "";
    g->here.loops = 0; /* an argument may land inside the body's loops */
    for (uint64_t count = draw(g, 4), i = 0; i < count; i++) {
        struct binding given = draw(g, 2) ? random_binding(g, is_writable) : (struct binding){0};
        if (!given.name) {
            given.argument = random_expression(g, random_shape(g, 1));
            given.name = given.argument->text;
        }
        arguments = TEXT(g, "%s%s%s", arguments, i ? ", " : "", given.name);
        given.name = fresh_name(g, !given.store ? "p" : given.store->is_map ? "@p" : "$p");
        parameters = TEXT(g, "%s%s%s", parameters, i ? ", " : "", given.name);
        vec_push_in(g->arena, &inner.scope, given);
    }
    g->here = inner;
    struct term *body = random_block(g, wanted);
    g->here = outer;
    strbuf_printf(&g->program->script, "macro %s(@in%s%s) %s\n", name, *parameters ? ", " : "",
                  parameters, body->text);
    return term_new(g, SEQUENCE, body->shape,
                    TEXT(g, "%s(@in%s%s)", name, *arguments ? ", " : "", arguments), KIDS(body));
}

struct program generate_program(struct arena *arena, uint64_t seed, enum place place) {
    static const char *const probes[] = {"BEGIN",
                                         "tracepoint:syscalls:sys_enter_getppid /pid == cpid/",
                                         "uprobe:workloads/six_arguments:take /pid == cpid/"};
    struct program program = {0};
    struct generator g = {arena, &program, seed, seed, place};
    g.here = (struct context){.depth = 3, .nesting = 3, .loops = 2, .may_return = true};
    /* A large one has more values alive than there are registers, or even room on the stack. */
    bool is_large = !draw(&g, 8);
    g.fuel = is_large ? 600 : 150;
    struct term *body = program.body = term_new(&g, SEQUENCE, NULL, "", NO_KIDS);
    for (uint64_t count = is_large ? 10 + draw(&g, 30) : 1 + draw(&g, 4); count; count--)
        append(&g, body, random_variable(&g));
    for (uint64_t count = draw(&g, 4); count; count--)
        append(&g, body, random_map(&g));
    append_statements(&g, body, is_large ? 12 : 2 + draw(&g, 6));
    vec_each (binding, &g.here.scope)
        if (!binding->store->is_map)
            append(&g, body, print_term(&g, read_term(&g, *binding, NULL)));
    strbuf_printf(&program.script, "%s {%s\n}\n", probes[place], body->text);
    return program;
}
