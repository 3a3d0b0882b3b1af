/* Parses a `print fmt`: a format string, and C expressions over the record REC. libtraceevent's
 * parser is not used for this, as a recording can crash it in many ways. */
#include "base/error.h"
#include "base/escape.h"
#include "tracefs/print/expr.h"

#include <ctype.h>

/* Both bound recursion: the first in parsing, the second in evaluating. */
enum { MAX_DEPTH = 500, MAX_OPERATORS = 4000 };
/* A compiled format is up to 80 times its text. All of a recording's share one arena. */
enum { MAX_FORMAT_STRING = 64 << 10, MAX_ARENA = 160 << 20 };
#define ARENA_LIMIT "160 MB for all formats and names"

struct parser {
    struct arena *arena;
    const struct event_format *format;
    unsigned long_size, depth, operators;
    const char *at; /* the next token; after a failure, the end */
    bool failed;
};

static const struct expr *parse_expression(struct parser *p);
static const struct expr *parse_unary(struct parser *p);

static struct expr *node(struct parser *p, struct expr value) {
    return memcpy(arena_new(p->arena, struct expr), &value, sizeof(value));
}

static const struct expr *constant(struct parser *p, uint64_t number) {
    return node(p, (struct expr){EXPR_CONSTANT, .number = number});
}

static const struct expr *give_up(struct parser *p) {
    p->failed = true;
    p->at = "";
    return constant(p, 0);
}

static const struct expr *exceed(struct parser *p, const char *limit) {
    if (!p->failed)
        notice("%s:%s is shown as bare fields: its format is past the limit of %s",
               p->format->category, p->format->name, limit);
    return give_up(p);
}

static const struct expr *binary(struct parser *p, enum expr_kind kind, const struct expr *a,
                                 const struct expr *b) {
    if (a->kind == EXPR_CONSTANT && b->kind == EXPR_CONSTANT)
        return constant(p, expr_apply(kind, a->number, b->number));
    return ++p->operators > MAX_OPERATORS ? exceed(p, "4,000 operators")
                                          : node(p, (struct expr){kind, .a = a, .b = b});
}

static const char *escaped(struct parser *p, const char *text) {
    struct strbuf safe = {0};
    escape_controls(&safe, text, strlen(text));
    text = strbuf_take_in(p->arena, &safe);
    return text;
}

/* Tokens. */

static bool is_word_char(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static void advance(struct parser *p, size_t len) {
    for (p->at += len; isspace((unsigned char)*p->at);)
        p->at++;
}

static bool take(struct parser *p, const char *symbol) {
    bool is_there = starts_with(p->at, symbol);
    if (is_there)
        advance(p, strlen(symbol));
    return is_there;
}

static void expect(struct parser *p, const char *symbol) {
    if (!take(p, symbol))
        give_up(p);
}

/* A name or a number; "" if neither comes. */
static const char *take_word(struct parser *p) {
    size_t len = 0;
    while (is_word_char(p->at[len]))
        len++;
    const char *word = arena_copy(p->arena, p->at, len);
    advance(p, len);
    return word;
}

/* Joins quoted texts that follow each other. Their escapes stay as they are written. */
static const char *take_quoted(struct parser *p, char quote) {
    struct strbuf text = {0};
    do {
        size_t end = *p->at == quote;
        while (end && p->at[end] && p->at[end] != quote)
            end += p->at[end] == '\\' && p->at[end + 1] ? 2 : 1;
        if (p->at[end] == quote) {
            strbuf_add(&text, p->at + 1, end - 1);
            advance(p, end + 1);
        } else {
            give_up(p);
        }
    } while (*p->at == quote);
    return strbuf_take_in(p->arena, &text);
}

/* Types. */

/* The size of an integer type, or of what a pointer type points to; 0 if it is not known. */
static unsigned size_of_type(const struct parser *p, const char *type) {
    static const struct {
        char name[10];
        unsigned size;
    } types[] = {{"u8", 1},  {"s8", 1},  {"char", 1}, {"u16", 2}, {"s16", 2}, {"short", 2},
                 {"u32", 4}, {"s32", 4}, {"int", 4},  {"u64", 8}, {"s64", 8}, {"long long", 8}};
    type += starts_with(type, "unsigned ") ? strlen("unsigned ") : strspn(type, "_");
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (starts_with(type, types[i].name) && !is_word_char(type[strlen(types[i].name)]))
            return types[i].size;
    return starts_with(type, "long") ? p->long_size : streq(type, "unsigned") ? 4 : 0;
}

/* Takes what could be a type and the bracket after it: words, and then stars. Else gives NULL. */
static const char *take_type(struct parser *p) {
    size_t len = 0;
    while (is_word_char(p->at[len]) || p->at[len] == ' ')
        len++;
    len += strspn(p->at + len, "* ");
    if (!is_word_char(*p->at) || isdigit((unsigned char)*p->at) || p->at[len] != ')')
        return NULL;
    const char *type = arena_copy(p->arena, p->at, len);
    advance(p, len + 1);
    return type;
}

/* The same after any opening bracket, where a lone name might also be an enumerator. */
static const char *take_cast(struct parser *p) {
    const char *start = p->at, *type = take_type(p);
    if (type && (is_word_char(*p->at) || (*p->at && strchr("(\"'~", *p->at)) || strchr(type, '*') ||
                 size_of_type(p, type)))
        return type;
    p->at = start;
    return NULL;
}

static const struct expr *cast(struct parser *p, const char *type, const struct expr *value) {
    unsigned size = size_of_type(p, type);
    if (strchr(type, '*') && value->kind == EXPR_FIELD)
        return node(p, (struct expr){EXPR_FIELD, size, .field = value->field});
    if (strchr(type, '*') || size == 0 || size == 8)
        return value;
    return binary(p, EXPR_AND, value, constant(p, (UINT64_C(1) << 8 * size) - 1));
}

static const struct expr *parse_sizeof(struct parser *p) {
    const char *type = take_type(p);
    unsigned size = 0;
    if (type) {
        size = strchr(type, '*') ? p->long_size : size_of_type(p, type);
    } else {
        const struct expr *operand = parse_expression(p);
        expect(p, ")");
        size = operand->kind == EXPR_FIELD     ? operand->field->size
               : operand->kind == EXPR_ELEMENT ? operand->number
                                               : 0;
    }
    return size ? constant(p, size) : give_up(p);
}

/* The kernel's helpers. Each function here starts after the opening bracket. */

static const struct expr *parse_field(struct parser *p, enum expr_kind kind) {
    const struct event_field *field = event_format_field(p->format, take_word(p));
    return field ? node(p, (struct expr){kind, .field = field}) : give_up(p);
}

/* Old kernels leave the names of enumerators in place of their values. */
static uint64_t flag_value(const struct expr *value) {
    static const char softirqs[][21] = {
        "HI_SOFTIRQ",       "TIMER_SOFTIRQ",   "NET_TX_SOFTIRQ", "NET_RX_SOFTIRQ",  "BLOCK_SOFTIRQ",
        "IRQ_POLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ",  "HRTIMER_SOFTIRQ", "RCU_SOFTIRQ"};
    if (value->kind != EXPR_CONSTANT || isdigit((unsigned char)*(value->text ? value->text : "0")))
        return expr_number(value, &(struct event_data){(const uint8_t *)""});
    for (size_t i = 0; i < ARRAY_LEN(softirqs); i++)
        if (streq(value->text, softirqs[i]))
            return i;
    return UINT64_MAX;
}

/* VALUE, ["BETWEEN",] {NUMBER, "NAME"}, ... The list may end in {} or a null name. */
static const struct expr *parse_names(struct parser *p, enum expr_kind kind) {
    struct expr *expr = node(p, (struct expr){kind, .a = parse_expression(p)});
    if (kind == EXPR_FLAGS) {
        expect(p, ",");
        expr->text = escaped(p, take_quoted(p, '"'));
    }
    while (take(p, ",") && take(p, "{")) {
        if (take(p, "}"))
            continue;
        uint64_t value = flag_value(parse_expression(p));
        expect(p, ",");
        bool is_named = *p->at == '"';
        const char *name = parse_expression(p)->text;
        expect(p, "}");
        if (is_named && name)
            vec_push_in(p->arena, &expr->names, (struct value_name){value, name});
    }
    return expr;
}

static const struct expr *parse_next_argument(struct parser *p) {
    expect(p, ",");
    return parse_expression(p);
}

/* BYTES, COUNT [, ELEMENT_SIZE] */
static const struct expr *parse_dump(struct parser *p, enum expr_kind kind, const char *between) {
    struct expr *expr = node(p, (struct expr){kind, .text = between, .a = parse_expression(p)});
    expr->b = parse_next_argument(p);
    expr->c = kind == EXPR_ARRAY ? parse_next_argument(p) : NULL;
    return expr;
}

static const struct expr *parse_arguments(struct parser *p, const char *name) {
    static const struct {
        char name[18];
        enum expr_kind kind;
    } getters[] = {{"str", EXPR_FIELD},
                   {"dynamic_array", EXPR_FIELD},
                   {"dynamic_array_len", EXPR_LENGTH},
                   {"bitmask", EXPR_BITMASK},
                   {"cpumask", EXPR_CPUMASK}};
    const char *prefix = starts_with(name, "__get_rel_") ? "__get_rel_" : "__get_";
    for (size_t i = 0; starts_with(name, prefix) && i < ARRAY_LEN(getters); i++)
        if (streq(name + strlen(prefix), getters[i].name))
            return parse_field(p, getters[i].kind);
    if (streq(name, "__print_flags") || streq(name, "__print_flags_u64"))
        return parse_names(p, EXPR_FLAGS);
    if (streq(name, "__print_symbolic") || streq(name, "__print_symbolic_u64"))
        return parse_names(p, EXPR_SYMBOLIC);
    if (streq(name, "__print_hex") || streq(name, "__print_hex_str"))
        return parse_dump(p, EXPR_HEX, streq(name, "__print_hex") ? " " : "");
    if (streq(name, "__print_array"))
        return parse_dump(p, EXPR_ARRAY, NULL);
    if (streq(name, "__print_dynamic_array")) {
        struct expr *expr = node(p, (struct expr){EXPR_ARRAY, .a = parse_field(p, EXPR_FIELD)});
        expr->b = constant(p, UINT64_MAX);
        expr->c = parse_next_argument(p);
        return expr;
    }
    if (streq(name, "__builtin_expect")) {
        const struct expr *value = parse_expression(p);
        parse_next_argument(p);
        return value;
    }
    /* We cannot call a kernel function. For these, the argument says enough. */
    bool is_harmless = streq(name, "jiffies_to_msecs") || streq(name, "jbd2_dev_to_name");
    return is_harmless ? parse_expression(p) : give_up(p);
}

/* Expressions. */

static const struct expr *parse_word(struct parser *p) {
    const char *word = take_word(p);
    if (!*word)
        return give_up(p);
    if (streq(word, "REC") && take(p, "->"))
        return parse_field(p, EXPR_FIELD);
    if (!take(p, "("))
        return node(p, (struct expr){EXPR_CONSTANT, strtoull(word, NULL, 0), word});
    if (streq(word, "sizeof"))
        return parse_sizeof(p);
    const struct expr *call = parse_arguments(p, word);
    expect(p, ")");
    return call;
}

static const struct expr *parse_primary(struct parser *p) {
    char first = *p->at;
    if (first == '"' || first == '\'') {
        const char *text = take_quoted(p, first);
        return node(
            p, (struct expr){EXPR_CONSTANT, first == '"' ? 0 : (uint8_t)*text, escaped(p, text)});
    }
    if (take(p, "(REC)->"))
        return parse_field(p, EXPR_FIELD);
    if (!take(p, "("))
        return parse_word(p);
    const char *type = take_cast(p);
    if (type)
        return cast(p, type, parse_unary(p));
    const struct expr *inner = parse_expression(p);
    expect(p, ")");
    return inner;
}

static const struct expr *parse_postfix(struct parser *p) {
    const struct expr *base = parse_primary(p);
    if (!take(p, "["))
        return base;
    const struct expr *index = parse_expression(p);
    expect(p, "]");
    if (base->kind != EXPR_FIELD)
        return give_up(p);
    return node(p,
                (struct expr){EXPR_ELEMENT, base->number ? base->number : base->field->element_size,
                              .field = base->field, .a = index});
}

static const struct expr *parse_prefixed(struct parser *p) {
    static const char signs[] = "+-!~";
    static const enum expr_kind kinds[] = {EXPR_ADD, EXPR_SUB, EXPR_NOT, EXPR_INVERT};
    const char *sign = *p->at ? strchr(signs, *p->at) : NULL;
    if (sign) {
        advance(p, 1);
        return binary(p, kinds[sign - signs], constant(p, 0), parse_unary(p));
    }
    /* For %pI4 and its like, a field stands for its bytes. */
    bool is_address = take(p, "&");
    const struct expr *operand = parse_postfix(p);
    return !is_address || operand->kind == EXPR_FIELD ? operand : give_up(p);
}

static const struct expr *nested(struct parser *p, const struct expr *(*parse)(struct parser *p)) {
    if (p->arena->total > MAX_ARENA)
        return exceed(p, ARENA_LIMIT);
    const struct expr *expr = ++p->depth > MAX_DEPTH ? exceed(p, "500 levels") : parse(p);
    p->depth--;
    return expr;
}

static const struct expr *parse_unary(struct parser *p) {
    return nested(p, parse_prefixed);
}

static const struct expr *parse_binary(struct parser *p, int least_rank) {
    /* Of two that begin alike, the longer comes first. */
    static const struct {
        char text[3];
        int rank;
        enum expr_kind kind;
    } operators[] = {{"||", 1, EXPR_EITHER}, {"&&", 2, EXPR_BOTH}, {"|", 3, EXPR_OR},
                     {"^", 4, EXPR_XOR},     {"&", 5, EXPR_AND},   {"==", 6, EXPR_EQ},
                     {"!=", 6, EXPR_NE},     {"<<", 8, EXPR_SHL},  {">>", 8, EXPR_SHR},
                     {"<=", 7, EXPR_LE},     {">=", 7, EXPR_GE},   {"<", 7, EXPR_LT},
                     {">", 7, EXPR_GT},      {"+", 9, EXPR_ADD},   {"-", 9, EXPR_SUB},
                     {"*", 10, EXPR_MUL},    {"/", 10, EXPR_DIV},  {"%", 10, EXPR_MOD}};
    for (const struct expr *left = parse_unary(p);;) {
        size_t i = 0;
        while (i < ARRAY_LEN(operators) &&
               (*p->at != operators[i].text[0] || !starts_with(p->at, operators[i].text)))
            i++;
        if (i == ARRAY_LEN(operators) || operators[i].rank < least_rank)
            return left;
        advance(p, strlen(operators[i].text));
        left = binary(p, operators[i].kind, left, parse_binary(p, operators[i].rank + 1));
    }
}

static const struct expr *parse_expression(struct parser *p) {
    const struct expr *condition = parse_binary(p, 0);
    if (!take(p, "?"))
        return condition;
    struct expr *choice = node(p, (struct expr){EXPR_CHOICE, .a = condition});
    choice->b = nested(p, parse_expression);
    expect(p, ":");
    choice->c = nested(p, parse_expression);
    return choice;
}

/* A probe prints an s8 or s16 with %d, and counts on C to widen it. */
static const struct expr *with_sign(struct parser *p, const struct expr *argument) {
    const struct event_field *field = argument->field;
    bool is_number = field && (argument->kind == EXPR_ELEMENT ||
                               (argument->kind == EXPR_FIELD && field->kind == FIELD_SCALAR));
    if (!is_number || !(streq(field->type, "s8") || streq(field->type, "s16")) ||
        !event_format_is_probe(p->format))
        return argument;
    return node(p, (struct expr){EXPR_WIDEN, field->element_size, .a = argument});
}

bool print_fmt_parse(struct arena *arena, const struct event_format *format, unsigned long_size,
                     const char *text, size_t size, struct print_fmt *out) {
    static const char label[] = "\nprint fmt:";
    const char *start = memmem(text, size, label, strlen(label));
    if (!start)
        return false;
    char *copy = xstrndup(start, text + size - start);
    struct parser p = {arena, format, long_size, .at = copy};
    expect(&p, label);
    *out = (struct print_fmt){take_quoted(&p, '"')};
    if (strlen(out->format) > MAX_FORMAT_STRING)
        exceed(&p, "64 KB in its string");
    if (arena->total > MAX_ARENA)
        exceed(&p, ARENA_LIMIT);
    while (*p.at) {
        const struct expr *argument = with_sign(&p, parse_next_argument(&p));
        vec_push_in(arena, &out->arguments, argument);
    }
    free(copy);
    return !p.failed;
}
