#include "lang/parser.h"

static struct node *parse_unary(struct parser *p);

static struct node *parse_leaf(struct parser *p, enum node_kind kind) {
    struct node *node = parser_start(p, kind);
    struct token token = parser_advance(p);
    node->number = node->index = token.number;
    if (kind == NODE_STRING)
        node->text = token.text;
    else if (kind != NODE_INTEGER)
        node->name = token.text;
    return node;
}

struct node *parse_variable(struct parser *p) {
    if (p->token.kind != TOKEN_VARIABLE)
        parser_unexpected(p, "a variable");
    return parse_leaf(p, NODE_VARIABLE);
}

/* Reads the rest of a list up to its `closer`, into the node's kids. */
static struct node *parse_list(struct parser *p, struct node *node, const char *closer,
                               struct node *(*parse_item)(struct parser *)) {
    bool in_predicate = p->in_predicate;
    p->in_predicate = false;
    while (!parser_accept(p, closer)) {
        node_add(p->compiler, node, parse_item(p));
        if (!parser_accept(p, ",") && !parser_at(p, closer))
            parser_unexpected(p, arena_printf(p->compiler->arena, "',' or '%s'", closer));
    }
    p->in_predicate = in_predicate;
    return parser_finish(p, node);
}

static struct node *parse_argument(struct parser *p) {
    return parser_at_type(p) ? parse_type(p) : parse_expression(p);
}

static struct node *parse_label(struct parser *p) {
    struct node *label = parser_start(p, NODE_LABEL);
    label->name = parser_expect_kind(p, TOKEN_WORD, "a field's name").text;
    parser_expect(p, "=");
    return parser_finish(p, node_add(p->compiler, label, parse_expression(p)));
}

/* "(" expr ")", a tuple or a record */
static struct node *parse_parentheses(struct parser *p) {
    struct node *node = parser_start(p, NODE_TUPLE);
    parser_expect(p, "(");
    if (p->token.kind == TOKEN_WORD && token_is(parser_peek(p), "=")) {
        node->kind = NODE_RECORD;
        return parse_list(p, node, ")", parse_label);
    }
    if (!parser_at(p, ")")) {
        struct node *first = parse_expression(p);
        if (parser_accept(p, ")"))
            return first;
        if (!parser_accept(p, ","))
            parser_unexpected(p, "')'");
        node_add(p->compiler, node, first);
    }
    return parse_list(p, node, ")", parse_expression);
}

static struct node *parse_map(struct parser *p) {
    struct node *map = parse_leaf(p, NODE_MAP);
    if (!parser_accept(p, "["))
        return map;
    if (parser_at(p, "]"))
        parser_unexpected(p, "a key");
    struct node *key = parse_list(p, parser_start(p, NODE_TUPLE), "]", parse_expression);
    key->span.end = vec_last(&key->kids)->span.end;
    return parser_finish(p, node_add(p->compiler, map, key->kids.len == 1 ? kid(key, 0) : key));
}

static struct node *parse_word(struct parser *p) {
    if (parser_at(p, "if"))
        return parse_if(p);
    if (parser_at(p, "typeof"))
        return parse_type(p);
    struct token next = parser_peek(p);
    if (parser_at(p, "comptime") && (next.kind != TOKEN_SYMBOL || strchr("(!-~{", next.text[0]))) {
        struct node *node = parse_leaf(p, NODE_COMPTIME);
        return parser_finish(p, node_add(p->compiler, node, parse_unary(p)));
    }
    struct node *call = parse_leaf(p, NODE_CALL);
    call->has_parentheses = parser_accept(p, "(");
    return call->has_parentheses ? parse_list(p, call, ")", parse_argument) : call;
}

static struct node *parse_primary(struct parser *p) {
    switch (p->token.kind) {
    case TOKEN_INTEGER:
        return parse_leaf(p, NODE_INTEGER);
    case TOKEN_STRING:
        return parse_leaf(p, NODE_STRING);
    case TOKEN_VARIABLE:
        return parse_variable(p);
    case TOKEN_PARAMETER:
        return parse_leaf(p, NODE_PARAMETER);
    case TOKEN_PARAMETER_COUNT:
        p->tree->counts_parameters = true;
        return parse_leaf(p, NODE_PARAMETER_COUNT);
    case TOKEN_MAP:
        return parse_map(p);
    case TOKEN_WORD:
        return parse_word(p);
    default:
        if (parser_at(p, "("))
            return parse_parentheses(p);
        if (parser_at(p, "{"))
            return parse_block(p);
        parser_unexpected(p, "an expression");
    }
}

/* A node that starts where its first kid does. */
static struct node *wrap(struct parser *p, enum node_kind kind, struct node *first) {
    parser_descend(p);
    return node_add(p->compiler, node_new(p->compiler, kind, first->span), first);
}

static enum operator step_operator(const struct parser *p) {
    return parser_at(p, "++") ? OP_ADD : parser_at(p, "--") ? OP_SUB : OP_NONE;
}

/* postfix = primary {("." | "->") (word | integer) | "[" expr "]" | "++" | "--"} */
static struct node *parse_postfix(struct parser *p) {
    for (struct node *node = parse_primary(p);; parser_finish(p, node)) {
        if (parser_accept(p, ".") || parser_accept(p, "->")) {
            node = wrap(p, NODE_FIELD, node);
            if (p->token.kind == TOKEN_INTEGER)
                node->index = parser_advance(p).number;
            else
                node->name = parser_expect_kind(p, TOKEN_WORD, "a field's name").text;
        } else if (parser_accept(p, "[")) {
            node = wrap(p, NODE_INDEX, node);
            node_add(p->compiler, node, parse_expression(p));
            parser_expect(p, "]");
        } else if (step_operator(p)) {
            node = wrap(p, NODE_STEP, node);
            node->op = step_operator(p);
            parser_advance(p);
            node->is_postfix = true;
        } else {
            return node;
        }
    }
}

static enum operator find_operator(const struct parser *p, enum operator first,
                                   enum operator last) {
    for (enum operator op = first; p->token.kind == TOKEN_SYMBOL && op <= last; op++)
        if (parser_at(p, operator_text(op)))
            return op;
    return OP_NONE;
}

/* unary = ("-" | "!" | "~" | "*" | "&" | "++" | "--" | "(" type ")") unary | postfix */
static struct node *parse_unary(struct parser *p) {
    int depth = p->depth;
    parser_descend(p);
    struct node *node;
    enum operator op = find_operator(p, OP_NEGATE, OP_ADDRESS), step = step_operator(p);
    if (op || step) {
        node = parser_start(p, op ? NODE_UNARY : NODE_STEP);
        node->op = op ? op : step;
        parser_advance(p);
        parser_finish(p, node_add(p->compiler, node, parse_unary(p)));
    } else if (parser_at(p, "(") && parser_at_cast(p)) {
        node = parser_start(p, NODE_CAST);
        parser_advance(p);
        node_add(p->compiler, node, parse_type(p));
        parser_expect(p, ")");
        parser_finish(p, node_add(p->compiler, node, parse_unary(p)));
    } else {
        node = parse_postfix(p);
    }
    p->depth = depth;
    return node;
}

/* C's levels, by operator from OP_MUL. Higher binds tighter. */
static int precedence(enum operator op) {
    static const uint8_t levels[] = {0, 10, 10, 10, 9, 9, 8, 8, 5, 4, 3, 7, 7, 7, 7, 6, 6, 2, 1};
    return levels[op];
}

static struct node *parse_binary(struct parser *p, int least) {
    int depth = p->depth;
    for (struct node *node = parse_unary(p);;) {
        enum operator op = find_operator(p, OP_MUL, OP_OR);
        if (precedence(op) < least ||
            (op == OP_DIV && p->in_predicate && token_is(parser_peek(p), "{"))) {
            p->depth = depth;
            return node;
        }
        parser_advance(p);
        node = wrap(p, NODE_BINARY, node);
        node->op = op;
        parser_finish(p, node_add(p->compiler, node, parse_binary(p, precedence(op) + 1)));
    }
}

/* expr = binary ["?" [expr] ":" expr] */
struct node *parse_expression(struct parser *p) {
    struct node *node = parse_binary(p, 1);
    if (!parser_accept(p, "?"))
        return node;
    node = wrap(p, NODE_IF, node);
    node_add(p->compiler, node, parser_at(p, ":") ? NULL : parse_expression(p));
    parser_expect(p, ":");
    node_add(p->compiler, node, parse_expression(p));
    p->depth--;
    return parser_finish(p, node);
}
