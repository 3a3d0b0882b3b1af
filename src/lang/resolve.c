#include "lang/resolve.h"

struct resolver {
    struct compiler *compiler;
    const struct macro *macro;
    const struct node *call;
    struct hashmap visible; /* name to variable; shadowing is an error, so there is one at most */
    struct hashmap ended;   /* the names that a closed block assigned without `let` */
    struct hashmap hoisted; /* those of them that are used afterwards */
    struct node *block;     /* the innermost, which owns new variables */
    struct node top;        /* stands for it outside any block */
    size_t variable_count;
    int depth;
};

static struct node *resolve(struct resolver *r, const struct node *from);

static struct node *copy_argument(struct compiler *c, const struct node *from, int depth) {
    if (!from)
        return NULL;
    struct node *copy = node_copy(c, from, depth);
    for (size_t i = 0; i < from->kids.len; i++)
        copy->kids.items[i] = copy_argument(c, kid(from, i), depth + 1);
    return copy;
}

static const struct node *argument_for(const struct resolver *r, const char *name) {
    for (size_t i = 0; r->macro && i < r->macro->parameters.len; i++)
        if (streq(r->macro->parameters.items[i]->name, name))
            return kid(r->call, i);
    return NULL;
}

static struct variable *add_variable(struct resolver *r, const char *name, struct span span) {
    struct variable *variable = arena_new(r->compiler->arena, struct variable);
    *variable = (struct variable){name, .next = r->block->variable, .span = span};
    r->block->variable = variable;
    r->variable_count++;
    hashmap_put_str(&r->visible, name, variable);
    return variable;
}

static struct variable *find_variable(const struct resolver *r, const char *name) {
    const struct node *argument = argument_for(r, name);
    return argument ? argument->variable : hashmap_get_str(&r->visible, name);
}

static void declare(struct resolver *r, struct node *name) {
    const struct variable *outer = find_variable(r, name->name);
    if (outer)
        compile_error(r->compiler, name->span,
                      "variable shadowing is not allowed: choose another name",
                      "Variable %s was already declared", name->name);
    name->variable = add_variable(r, name->name, name->span);
    name->variable->is_declared = true;
}

static void close_scope(struct resolver *r, struct node *outer) {
    for (const struct variable *variable = r->block->variable; variable;
         variable = variable->next) {
        hashmap_remove(&r->visible, variable->name, strlen(variable->name));
        hashmap_put_str(&r->ended, variable->name, variable->is_declared ? NULL : r);
    }
    r->block = outer;
}

static void resolve_kids(struct resolver *r, struct node *node, const struct node *from,
                         size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        node->kids.items[i] = resolve(r, kid(from, i));
}

static void resolve_block(struct resolver *r, struct node *block, const struct node *from) {
    struct node *outer = r->block;
    r->block = block;
    if (outer == &r->top)
        hashmap_each (entry, &r->hoisted)
            add_variable(r, entry->key, block->span)->is_hoisted = true;
    resolve_kids(r, block, from, 0, from->kids.len);
    close_scope(r, outer);
}

static struct node *copy_node(struct resolver *r, const struct node *from) {
    struct node *node = node_copy(r->compiler, from, r->depth);
    node->span.expanded_from = r->call ? &r->call->span : NULL;
    return node;
}

/* The variable of a `for` is seen by its body alone. */
static void resolve_for(struct resolver *r, struct node *loop, const struct node *from) {
    struct node *outer = r->block;
    resolve_kids(r, loop, from, 1, 3);
    r->block = loop;
    declare(r, loop->kids.items[0] = copy_node(r, kid(from, 0)));
    resolve_kids(r, loop, from, 3, 4);
    close_scope(r, outer);
}

/* The value comes first: `$x = $x` does not define $x. */
static void resolve_definition(struct resolver *r, struct node *node, const struct node *from) {
    resolve_kids(r, node, from, 1, from->kids.len);
    struct node *name = node->kids.items[0] = copy_node(r, kid(from, 0));
    if (node->kind == NODE_LET)
        declare(r, name);
    else if (!(name->variable = find_variable(r, name->name)))
        name->variable = add_variable(r, name->name, name->span);
}

static void resolve_name(struct resolver *r, struct node *node) {
    if (node->kind == NODE_VARIABLE) {
        node->variable = find_variable(r, node->name);
        if (!node->variable && hashmap_get_str(&r->ended, node->name))
            hashmap_put_str(&r->hoisted, node->name, r);
    } else if (node->kind == NODE_MAP && r->macro) {
        const struct node *argument = argument_for(r, node->name);
        if (!argument)
            compile_error(r->compiler, node->span,
                          "a macro sees only the maps that are passed to it",
                          "Unhygienic access to map %s", node->name);
        node->name = argument->name;
    }
}

static struct node *resolve(struct resolver *r, const struct node *from) {
    if (!from)
        return NULL;
    bool may_be_parameter = node_is_word(from) || (from->kind == NODE_TYPE_NAME && !from->index);
    if (may_be_parameter && argument_for(r, from->name))
        return copy_argument(r->compiler, argument_for(r, from->name), r->depth);
    struct node *node = copy_node(r, from);
    const struct node *target = kid(from, 0);
    r->depth++;
    if (node->kind == NODE_BLOCK)
        resolve_block(r, node, from);
    else if (node->kind == NODE_FOR)
        resolve_for(r, node, from);
    else if (node->kind == NODE_LET ||
             (node->kind == NODE_ASSIGN && !node->op && target && target->kind == NODE_VARIABLE))
        resolve_definition(r, node, from);
    else
        resolve_kids(r, node, from, 0, from->kids.len);
    r->depth--;
    resolve_name(r, node);
    return node;
}

struct node *instantiate(struct compiler *c, const struct node *body, const struct macro *macro,
                         const struct node *call, size_t *variable_count) {
    struct hashmap empty = {.arena = c->arena};
    struct resolver r = {c, macro, call, empty, empty, empty, &r.top};
    struct node *copy = resolve(&r, body);
    if (r.hoisted.len) { /* now that they are known, again with those variables at the top */
        r = (struct resolver){c, macro, call, empty, empty, r.hoisted, &r.top};
        copy = resolve(&r, body);
    }
    *variable_count += r.variable_count;
    return copy;
}
