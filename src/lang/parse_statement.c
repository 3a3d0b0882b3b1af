#include "lang/parser.h"

static struct node *parse_keyword(struct parser *p, enum node_kind kind) {
    struct node *node = parser_start(p, kind);
    parser_advance(p);
    return node;
}

/* if = "if" expr block ["else" (block | if)] */
struct node *parse_if(struct parser *p) {
    parser_descend(p);
    struct node *node = parse_keyword(p, NODE_IF);
    node_add(p->compiler, node, parse_expression(p));
    node_add(p->compiler, node, parse_block(p));
    if (parser_accept(p, "else"))
        node_add(p->compiler, node, parser_at(p, "if") ? parse_if(p) : parse_block(p));
    p->depth--;
    return parser_finish(p, node);
}

/* ("while" | "unroll") expr block */
static struct node *parse_repeat(struct parser *p, enum node_kind kind) {
    struct node *node = parse_keyword(p, kind);
    node_add(p->compiler, node, parse_expression(p));
    return node_add(p->compiler, node, parse_block(p));
}

/* for = "for" ["("] variable ":" (map | expr ".." expr) [")"] block */
static struct node *parse_for(struct parser *p) {
    struct node *node = parse_keyword(p, NODE_FOR);
    bool has_parentheses = parser_accept(p, "(");
    node_add(p->compiler, node, parse_variable(p));
    parser_expect(p, ":");
    node_add(p->compiler, node, parse_expression(p));
    node_add(p->compiler, node, parser_accept(p, "..") ? parse_expression(p) : NULL);
    if (has_parentheses)
        parser_expect(p, ")");
    return node_add(p->compiler, node, parse_block(p));
}

/* let = "let" variable [":" type] ["=" expr] */
static struct node *parse_let(struct parser *p) {
    struct node *node = parse_keyword(p, NODE_LET);
    if (p->token.kind == TOKEN_MAP)
        compile_error(p->compiler, p->token.span, "move it out of the probe",
                      "A map is declared at the top of the script");
    node_add(p->compiler, node, parse_variable(p));
    node_add(p->compiler, node, parser_accept(p, ":") ? parse_type(p) : NULL);
    node_add(p->compiler, node, parser_accept(p, "=") ? parse_expression(p) : NULL);
    return parser_finish(p, node);
}

static struct node *parse_return(struct parser *p) {
    struct node *node = parse_keyword(p, NODE_RETURN);
    bool is_bare = parser_at(p, ";") || parser_at(p, "}");
    return parser_finish(p, node_add(p->compiler, node, is_bare ? NULL : parse_expression(p)));
}

/* Whether the token is `=` or `op=`. Sets *op. */
static bool is_assignment(struct token token, enum operator* op) {
    size_t len = strlen(token.text) - 1;
    if (token.kind != TOKEN_SYMBOL || token.text[len] != '=')
        return false;
    for (*op = OP_NONE; *op <= OP_BIT_OR; ++*op)
        if (strlen(operator_text(*op)) == len && starts_with(token.text, operator_text(*op)))
            return true;
    return false;
}

static struct node *parse_assignment_or_expression(struct parser *p) {
    struct node *target = parse_expression(p);
    enum operator op;
    if (!is_assignment(p->token, &op))
        return target;
    bool discards = node_is_word(target) && streq(target->name, "_") && op == OP_NONE;
    if (target->kind != NODE_VARIABLE && target->kind != NODE_MAP && !discards)
        compile_error(p->compiler, target->span,
                      node_is_word(target)
                          ? "a variable's name starts with $, and a map's with @"
                          : "tuples, records, structs and arrays cannot be changed",
                      "Only a variable or a map can be assigned");
    parser_advance(p);
    struct node *node = node_add(p->compiler, node_new(p->compiler, NODE_ASSIGN, target->span),
                                 discards ? NULL : target);
    node->op = op;
    return parser_finish(p, node_add(p->compiler, node, parse_expression(p)));
}

/* Returns a statement that ends in a block, and so needs no `;`; or NULL. */
static struct node *parse_compound_statement(struct parser *p) {
    if (parser_at(p, "if"))
        return parse_if(p);
    if (parser_at(p, "{"))
        return parse_block(p);
    if (parser_at(p, "while") || parser_at(p, "unroll"))
        return parse_repeat(p, p->token.text[0] == 'w' ? NODE_WHILE : NODE_UNROLL);
    return parser_at(p, "for") ? parse_for(p) : NULL;
}

static struct node *parse_simple_statement(struct parser *p) {
    if (parser_at(p, "let"))
        return parse_let(p);
    if (parser_at(p, "break") || parser_at(p, "continue"))
        return parse_keyword(p, p->token.text[0] == 'b' ? NODE_BREAK : NODE_CONTINUE);
    if (parser_at(p, "return"))
        return parse_return(p);
    if (parser_at(p, "import") && parser_peek(p).kind == TOKEN_STRING)
        compile_error(p->compiler, p->token.span, "move it to the top of the script",
                      "An import cannot stand inside a block");
    return parse_assignment_or_expression(p);
}

/* block = "{" {statement} [expr] "}" */
struct node *parse_block(struct parser *p) {
    bool in_predicate = p->in_predicate;
    p->in_predicate = false;
    parser_descend(p);
    struct node *block = parser_start(p, NODE_BLOCK);
    parser_expect(p, "{");
    while (!parser_accept(p, "}")) {
        if (parser_accept(p, ";")) {
            block->has_value = false;
            continue;
        }
        if (p->token.kind == TOKEN_END)
            parser_unexpected(p, "'}'");
        struct node *statement = parse_compound_statement(p);
        if (!statement) {
            statement = parse_simple_statement(p);
            if (!parser_at(p, ";") && !parser_at(p, "}"))
                parser_unexpected(p, "';' or '}'");
        }
        node_add(p->compiler, block, statement);
        block->has_value = statement->kind < NODE_ASSIGN;
    }
    p->depth--;
    p->in_predicate = in_predicate;
    return parser_finish(p, block);
}
