#include "lang/ast.h"

#include "base/escape.h"
#include "lang/builtin.h"

struct node *node_new(struct compiler *c, enum node_kind kind, struct span span) {
    if (++c->node_count > MAX_NODES)
        compile_error(c, span, "macros and wildcards count as what they expand to",
                      "The script is too large: more than %d nodes", MAX_NODES);
    struct node *node = arena_new(c->arena, struct node);
    node->kind = kind;
    node->span = span;
    return node;
}

struct node *kid(const struct node *node, size_t index) {
    return index < node->kids.len ? node->kids.items[index] : NULL;
}

struct node *node_add(struct compiler *c, struct node *parent, struct node *child) {
    vec_push_in(c->arena, &parent->kids, child);
    return parent;
}

struct node *node_copy(struct compiler *c, const struct node *node, int depth) {
    if (depth > 2 * MAX_NESTING)
        compile_error(c, node->span, NULL, "This is nested too deeply once macros are expanded");
    size_t text_size = node->kind == NODE_STRING ? node->number
                       : node->name              ? strlen(node->name)
                                                 : 0;
    c->node_count += text_size / NODE_TEXT_SIZE;
    struct node *copy = node_new(c, node->kind, node->span);
    *copy = *node;
    copy->expansion = NULL;
    copy->kids.cap = node->kids.len;
    copy->kids.items = node->kids.len ? arena_array(c->arena, struct node *, node->kids.len) : NULL;
    return copy;
}

const struct node *node_unwrap(const struct node *node) {
    while (node->expansion || (node->kind == NODE_BLOCK && node->has_value && node->kids.len == 1))
        node = node->expansion ? node->expansion : kid(node, 0);
    return node;
}

bool node_is_builtin(const struct node *node, const char *name) {
    node = node_unwrap(node);
    return node->builtin && streq(node->builtin->name, name);
}

const char *operator_text(enum operator op) {
    static const char texts[][3] = {
        "",   "*", "/",  "%",  "+",  "-",  "<<", ">>", "&", "^", "|", "<",
        "<=", ">", ">=", "==", "!=", "&&", "||", "-",  "!", "~", "*", "&"};
    return texts[op];
}

void node_dump(const struct node *node, int depth, struct arena *arena, struct strbuf *out) {
    static const char kinds[][10] = {
        "integer", "string",   "parameter", "$#",     "variable", "map",   "call",   "unary",
        "binary",  "step",     "cast",      "field",  "index",    "tuple", "record", "label",
        "block",   "if",       "comptime",  "assign", "let",      "while", "unroll", "for",
        "break",   "continue", "return",    "type",   "pointer",  "array", "typeof"};
    _Static_assert(ARRAY_LEN(kinds) == NODE_TYPEOF + 1, "every kind has a name");
    if (!node)
        return;
    strbuf_printf(out, "%*s%s", 2 * depth, "", kinds[node->kind]);
    if (node->name || node->op) {
        const char *name = node->name ? node->name : operator_text(node->op);
        strbuf_putc(out, ' ');
        escape_controls(out, name, strlen(name));
    }
    if (node->type && node->type->kind != TYPE_VOID)
        strbuf_printf(out, " : %s", type_name(arena, node->type));
    if (node->is_constant && node->text) {
        strbuf_puts(out, " = ");
        escape_text(out, node->text, node->number);
    } else if (node->is_constant) {
        strbuf_printf(out, " = %ld", node->number);
    }
    strbuf_putc(out, '\n');
    if (node->expansion)
        node_dump(node->expansion, depth + 1, arena, out);
    else
        vec_each (child, &node->kids)
            node_dump(*child, depth + 1, arena, out);
}
