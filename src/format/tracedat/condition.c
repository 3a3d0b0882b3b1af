#include "format/tracedat/condition.h"

#include "tracefs/print/expr.h"
#include "tracefs/tracefs.h"

#include <ctype.h>
#include <regex.h>

enum { MAX_NODES = 2000, TEXT_MATCH = EXPR_INVERT + 1, REGEX_MATCH, REGEX_MISS };

struct node {
    int kind;         /* an enum expr_kind, or a match */
    const char *text; /* a field's name or a string; NULL for a number */
    uint64_t number;
    const struct node *a, *b;
    regex_t *regex;
};

struct condition {
    const struct node *root;
    VEC(regex_t *) regexes;
};

struct parser {
    struct arena *arena;
    struct condition *condition;
    string_vec *fields;
    const char *at, *problem;
    unsigned nodes;
};

/* Longer spellings come first. Unlike in C, the operators on bits bind tighter than comparisons. */
static const struct operator_row {
    char spelling[3];
    int kind, binding;
} operators[] = {
    {"||", EXPR_EITHER, 1}, {"&&", EXPR_BOTH, 2}, {"==", EXPR_EQ, 3},     {"!=", EXPR_NE, 3},
    {"<=", EXPR_LE, 3},     {">=", EXPR_GE, 3},   {"=~", REGEX_MATCH, 3}, {"!~", REGEX_MISS, 3},
    {"<<", EXPR_SHL, 7},    {">>", EXPR_SHR, 7},  {"<", EXPR_LT, 3},      {">", EXPR_GT, 3},
    {"~", TEXT_MATCH, 3},   {"|", EXPR_OR, 4},    {"^", EXPR_XOR, 5},     {"&", EXPR_AND, 6},
    {"+", EXPR_ADD, 8},     {"-", EXPR_SUB, 8},   {"*", EXPR_MUL, 9},     {"/", EXPR_DIV, 9},
    {"%", EXPR_MOD, 9},
};
enum { COMPARISON_BINDING = 3 };

static const struct node *parse_operators(struct parser *p, int least_binding);

static struct node *new_node(struct parser *p, struct node value) {
    return memcpy(arena_new(p->arena, struct node), &value, sizeof(value));
}

static struct node *refuse(struct parser *p, const char *problem) {
    p->problem = p->problem ? p->problem : problem;
    return new_node(p, (struct node){EXPR_CONSTANT});
}

static bool take(struct parser *p, const char *token) {
    p->at += strspn(p->at, " \t\n");
    bool found = starts_with(p->at, token);
    p->at += found ? strlen(token) : 0;
    return found;
}

static const struct node *parse_word(struct parser *p) {
    const char *start = p->at;
    if (isdigit((unsigned char)start[*start == '-']))
        return new_node(
            p, (struct node){EXPR_CONSTANT, .number = strtoull(start, (char **)&p->at, 0)});
    while (isalnum((unsigned char)*p->at) || *p->at == '_')
        p->at++;
    if (p->at == start)
        return refuse(p, "a field, number or quoted string is missing");
    const char *name = arena_copy(p->arena, start, p->at - start);
    vec_push_in(p->arena, p->fields, name);
    return new_node(p, (struct node){EXPR_FIELD, name});
}

static const struct node *parse_operand(struct parser *p) {
    if (p->problem || ++p->nodes > MAX_NODES)
        return refuse(p, "it is too long");
    if (take(p, "!"))
        return new_node(p, (struct node){EXPR_NOT, .b = parse_operators(p, COMPARISON_BINDING)});
    if (take(p, "(")) {
        const struct node *inner = parse_operators(p, 0);
        return take(p, ")") ? inner : refuse(p, "a ) is missing");
    }
    if (!take(p, "\"") && !take(p, "'"))
        return parse_word(p);
    const char *start = p->at, *end = strchr(start, start[-1]);
    if (!end)
        return refuse(p, "a closing quote is missing");
    p->at = end + 1;
    return new_node(p, (struct node){EXPR_CONSTANT, arena_copy(p->arena, start, end - start)});
}

static const struct node *join(struct parser *p, int kind, const struct node *a,
                               const struct node *b) {
    struct node *node = new_node(p, (struct node){kind, .a = a, .b = b});
    bool is_string = b->kind == EXPR_CONSTANT && b->text;
    if (kind >= TEXT_MATCH ? !is_string : is_string && kind != EXPR_EQ && kind != EXPR_NE)
        return refuse(p, "strings go with ==, !=, ~, =~ and !~, and patterns need quotes");
    if (kind >= REGEX_MATCH) {
        node->regex = arena_new(p->arena, regex_t);
        if (regcomp(node->regex, b->text, REG_ICASE | REG_NOSUB) != 0)
            return refuse(p, "a regular expression is wrong");
        vec_push_in(p->arena, &p->condition->regexes, node->regex);
    }
    return node;
}

static const struct node *parse_operators(struct parser *p, int least_binding) {
    const struct node *left = parse_operand(p);
    while (!p->problem) {
        const char *start = p->at;
        const struct operator_row *row = operators, *end = operators + ARRAY_LEN(operators);
        while (row < end && !take(p, row->spelling))
            row++;
        if (row == end || row->binding < least_binding) {
            p->at = start;
            break;
        }
        left = join(p, row->kind, left, parse_operators(p, row->binding + 1));
    }
    return left;
}

struct condition *condition_parse(struct arena *arena, const char *text, string_vec *fields,
                                  struct error *err) {
    struct parser p = {arena, arena_new(arena, struct condition), fields, text};
    p.condition->root = parse_operators(&p, 0);
    if (take(&p, "") && *p.at)
        refuse(&p, "an operator is missing");
    if (!p.problem)
        return p.condition;
    fail(err, 0, "a filter looks like 'sched_switch: prev_pid == 1 && next_comm == \"sh\"'",
         "cannot understand the filter '%s': %s", text + strspn(text, " "), p.problem);
    condition_free(p.condition);
    return NULL;
}

void condition_free(struct condition *condition) {
    if (condition)
        vec_each (regex, &condition->regexes)
            regfree(*regex);
}

struct scope {
    const struct tracing_data *data;
    const struct trace_event *event;
};

struct value {
    uint64_t number;
    bool is_missing, is_unsigned;
};

static const struct event_field *field_of(const struct scope *scope, const struct node *node) {
    return node->kind == EXPR_FIELD ? event_format_field(scope->event->type->format, node->text)
                                    : NULL;
}

/* A number stands for the name of the function at that address. The caller frees the result. */
static char *text_of(const struct scope *scope, const struct node *node) {
    const struct event_field *field = field_of(scope, node);
    struct strbuf text = {0};
    if (field && field->kind == FIELD_SCALAR) {
        print_address(&scope->data->env, event_number(&scope->event->data, field), false, &text);
    } else if (field) {
        struct event_data bytes = event_string(&scope->event->data, field);
        strbuf_add(&text, bytes.bytes, bytes.size);
    } else if (node->kind == EXPR_FIELD && streq(node->text, "COMM")) {
        strbuf_puts(&text, tracing_data_task_label(scope->data, scope->event->pid));
    } else {
        return NULL;
    }
    return strbuf_take(&text);
}

static bool text_matches(const struct scope *scope, const struct node *node) {
    char *text = text_of(scope, node->a);
    if (!text)
        return false;
    bool same = node->regex                ? regexec(node->regex, text, 0, NULL, 0) == 0
                : node->kind == TEXT_MATCH ? glob_match(node->b->text, text)
                                           : streq(node->b->text, text);
    free(text);
    return same != (node->kind == EXPR_NE || node->kind == REGEX_MISS);
}

static struct value evaluate(const struct scope *scope, const struct node *node) {
    if (node->kind == EXPR_CONSTANT)
        return (struct value){node->number};
    if (node->kind == EXPR_FIELD) {
        const struct event_field *field = field_of(scope, node);
        if (!field && streq(node->text, "CPU"))
            return (struct value){scope->event->source->cpu};
        return (struct value){event_number(&scope->event->data, field), !field,
                              field && !field->is_signed};
    }
    if (node->a && node->b->kind == EXPR_CONSTANT && node->b->text)
        return (struct value){text_matches(scope, node)};
    struct value a = node->a ? evaluate(scope, node->a) : (struct value){0};
    struct value b = evaluate(scope, node->b);
    struct value result = {0, a.is_missing || b.is_missing, a.is_unsigned || b.is_unsigned};
    bool compares = node->kind >= EXPR_EQ && node->kind <= EXPR_GE;
    uint64_t bias =
        compares && !result.is_unsigned ? UINT64_C(1) << 63 : 0; /* orders signed ones */
    if (!result.is_missing || node->kind >= EXPR_BOTH)
        result.number = expr_apply(node->kind, a.number + bias, b.number + bias);
    result.is_missing &= node->kind < EXPR_EQ;
    return result;
}

bool condition_holds(const struct condition *condition, const struct tracing_data *data,
                     const struct trace_event *event) {
    return evaluate(&(struct scope){data, event}, condition->root).number;
}
