/* The rounds of checking, and the kinds of node that need no file of their own. */
#include "lang/checker.h"

#include "lang/lexer.h"
#include "lang/resolve.h"

/* Each round visits every node, so a large script gets fewer. */
enum { MAX_ROUNDS = 1000, MAX_VISITS = 16 * MAX_NODES };

const struct type *make_constant(struct node *node, const struct type *type, uint64_t value) {
    node->is_constant = true;
    node->number = value;
    return type;
}

const struct type *make_literal(struct checker *k, struct node *node, uint64_t value,
                                bool is_negative) {
    const struct type *type = type_of_literal(k->arena, value, is_negative);
    if (compat_before(k->settings, 25))
        type = type_copy(k->arena, &(struct type){TYPE_INTEGER, 8, type->is_signed,
                                                  type->unsigned_size ? 8 : 0});
    node->is_literal = true;
    return make_constant(node, type, value);
}

const struct type *make_text(struct checker *k, struct node *node, const char *text,
                             size_t length) {
    node->text = text;
    return make_constant(node, type_string(k->arena, length + 1, TRUST_SCRIPT), length);
}

const struct type *inherit(struct node *node, const struct node *from) {
    node->is_constant = from->is_constant;
    node->is_literal = from->is_literal;
    node->number = from->number;
    node->text = from->text;
    return from->type;
}

size_t note_number(struct checker *k, const char *text) {
    string_vec *notes = &k->script->notes;
    struct hashmap_entry *known = hashmap_entry(&k->note_counts, text, strlen(text));
    if (!known->number) {
        vec_push_in(k->arena, notes, text);
        known->number = notes->len;
    }
    return known->number - 1;
}

void check_unstable(struct checker *k, const struct node *node, uint64_t setting,
                    const char *name) {
    const char *hint = arena_printf(k->arena, "add `config = { unstable_%s = enable }`", name);
    if (setting == UNSTABLE_ERROR && !node->span.source->is_builtin)
        refuse(k, node, hint, "%s is an unstable feature, and is not enabled", name);
    if (setting == UNSTABLE_WARN)
        warn(k, node, hint, "%s is an unstable feature", name);
}

const char *parameter_text(struct checker *k, const struct node *node) {
    const string_vec *given = &k->compiler->options->positional;
    if (node->index <= given->len)
        return given->items[node->index - 1];
    if (!k->tree->counts_parameters)
        warn(k, node, NULL, "Positional parameter %s is not given, and counts as 0 or \"\"",
             node->name);
    return NULL;
}

static const struct type *check_parameter(struct checker *k, struct node *node) {
    const char *text = parameter_text(k, node);
    uint64_t value = 0;
    bool is_negative = text && text[0] == '-';
    if (text && (parse_integer_literal(text + is_negative, &value) ||
                 (is_negative && value > (uint64_t)INT64_MAX + 1)))
        return make_text(k, node, text, strlen(text));
    return make_literal(k, node, is_negative ? -value : value, is_negative && value);
}

/* Types share their parts, so a few lines could make one that takes for ever to walk. */
static void count_parts(struct checker *k, const struct node *node, const struct type *type,
                        size_t *count) {
    for (; type; type = type->element) {
        if (++*count > MAX_PARTS)
            refuse(k, node, "keep the values in a map", "This value has more than %d parts",
                   MAX_PARTS);
        for (size_t i = 0; type_has_fields(type) && i < type->size; i++)
            count_parts(k, node, type->fields[i].type, count);
    }
}

static const struct type *check_compound(struct checker *k, struct node *node) {
    size_t parts = 0;
    struct field *fields = arena_array(k->arena, struct field, node->kids.len);
    bool is_known = true;
    for (size_t i = 0; i < node->kids.len; i++) {
        struct node *element = kid(node, i);
        fields[i] = (struct field){node->kind == NODE_RECORD ? element->name : NULL,
                                   check_value(k, element)};
        is_known &= fields[i].type != NULL;
        count_parts(k, node, fields[i].type ? fields[i].type : &type_void, &parts);
        for (size_t earlier = 0; fields[i].name && earlier < i; earlier++)
            if (streq(fields[earlier].name, fields[i].name))
                refuse(k, element, NULL, "A record has two fields called %s", fields[i].name);
    }
    return is_known ? type_compound(k->arena, node->kind == NODE_RECORD ? TYPE_RECORD : TYPE_TUPLE,
                                    fields, node->kids.len)
                    : NULL;
}

static const struct type *check_comptime(struct checker *k, struct node *node) {
    struct node *operand = kid(node, 0);
    if (check_value(k, operand) && !operand->is_constant)
        refuse(k, node, NULL, "Unable to resolve this comptime expression: it is not a constant");
    return inherit(node, operand);
}

static const struct type *check_by_kind(struct checker *k, struct node *node, bool is_used) {
    // clang-format off
    switch (node->kind) {
    case NODE_INTEGER:         return make_literal(k, node, node->number, false);
    case NODE_STRING:          return make_text(k, node, node->text, node->number);
    case NODE_PARAMETER:       return check_parameter(k, node);
    case NODE_PARAMETER_COUNT: return make_literal(k, node, k->compiler->options->positional.len, false);
    case NODE_VARIABLE:        return check_variable(k, node);
    case NODE_MAP:             return check_map(k, node);
    case NODE_CALL:            return check_call(k, node, is_used);
    case NODE_UNARY:           return check_unary(k, node);
    case NODE_BINARY:          return check_binary(k, node);
    case NODE_STEP:            return check_step(k, node, is_used);
    case NODE_CAST:            return check_cast(k, node);
    case NODE_FIELD:           return check_field(k, node);
    case NODE_INDEX:           return check_index(k, node);
    case NODE_TUPLE:
    case NODE_RECORD:          return check_compound(k, node);
    case NODE_LABEL:           return check_value(k, kid(node, 0));
    case NODE_BLOCK:           return check_block(k, node, is_used);
    case NODE_IF:              return check_if(k, node, is_used);
    case NODE_COMPTIME:        return check_comptime(k, node);
    case NODE_ASSIGN:          check_assign(k, node); break;
    case NODE_LET:             check_let(k, node); break;
    case NODE_WHILE:
    case NODE_UNROLL:
    case NODE_FOR:             check_loop(k, node); break;
    case NODE_BREAK:
    case NODE_CONTINUE:
    case NODE_RETURN:          check_jump(k, node); break;
    default:                   refuse(k, node, NULL, "A value is needed here, not a type");
    }
    // clang-format on
    return &type_void;
}

static const struct type *check_node(struct checker *k, struct node *node, bool is_used) {
    if (++k->depth > 2 * MAX_NESTING)
        refuse(k, node, NULL, "This is nested too deeply once macros are expanded");
    unsigned outer_uses = k->uses;
    k->uses = 0;
    node->is_constant = node->is_literal = false;
    node->type = check_by_kind(k, node, is_used);
    node->uses = node->is_constant ? 0 : k->uses;
    k->uses = outer_uses | node->uses;
    k->depth--;
    if (!node->type && k->is_last_round)
        refuse(k, node, "give it one with `let`, or by assigning to it",
               "The type of this cannot be worked out");
    return node->type;
}

const struct type *check_any(struct checker *k, struct node *node) {
    return check_node(k, node, true);
}

const struct type *check_value(struct checker *k, struct node *node) {
    const struct type *type = check_any(k, node);
    if (type && type->kind == TYPE_AGGREGATE)
        refuse(k, node, "write it as in `@n = count();`",
               "An aggregation must be assigned directly to a map");
    if (type && type->kind == TYPE_VOID)
        refuse(k, node, NULL, "A value is needed here, and this gives none");
    return type;
}

const struct type *check_condition(struct checker *k, struct node *node) {
    const struct type *type = check_value(k, node);
    if (type && !type_is_scalar(type))
        refuse(k, node, type->kind == TYPE_STRING ? "compare it with \"\"" : NULL,
               "Invalid condition: %s is not an integer, a bool or a pointer", name_of(k, type));
    return type;
}

void check_statement(struct checker *k, struct node *node) {
    const struct type *type = check_node(k, node, false);
    if (!type || type->kind == TYPE_VOID)
        return;
    if (type->kind == TYPE_AGGREGATE)
        check_value(k, node);
    if (node->kind != NODE_STEP && !(node->builtin && node->builtin->flags & BUILTIN_DISCARDED))
        warn(k, node, "assign it to _ if that is meant", "Return value discarded.");
}

static void check_variant(struct checker *k, struct variant *variant) {
    k->variant = variant;
    k->uses = 0;
    if (variant->predicate)
        check_condition(k, variant->predicate);
    check_statement(k, variant->body);
    variant->uses = k->uses;
}

/* A `fn` is checked as a probe that declares its parameters first. */
static struct variant *function_as_variant(struct compiler *c, const struct function *function) {
    struct node *block = node_new(c, NODE_BLOCK, function->span);
    vec_each (parameter, &function->parameters)
        node_add(c, block, *parameter);
    node_add(c, block, function->body);
    struct variant *variant = arena_new(c->arena, struct variant);
    variant->provider = PROVIDER_COUNT;
    variant->body = instantiate(c, block, NULL, NULL, &variant->variable_count);
    for (struct variable *variable = variant->body->variable; variable; variable = variable->next)
        variable->is_assigned = true;
    return variant;
}

static bool always_returns(const struct node *node) {
    if (node && node->kind == NODE_IF)
        return always_returns(kid(node, 1)) && always_returns(kid(node, 2));
    for (size_t i = 0; node && node->kind == NODE_BLOCK && i < node->kids.len; i++)
        if (always_returns(kid(node, i)))
            return true;
    return node && node->kind == NODE_RETURN;
}

static void check_function(struct checker *k, const struct function *function,
                           struct variant *variant) {
    k->function = function;
    check_variant(k, variant);
    const struct type *result = check_type(k, function->result);
    if (result && result->kind != TYPE_VOID && !always_returns(function->body))
        refuse(k, function, NULL, "Not all paths of %s return a value", function->name);
    k->function = NULL;
}

static bool run_round(struct checker *k, const variant_vec *functions) {
    bool func_was_symbol = k->func_is_symbol;
    k->changed = false;
    vec_each (variant, &k->script->variants)
        check_variant(k, *variant);
    for (size_t i = 0; i < functions->len; i++)
        check_function(k, &k->tree->functions.items[i], functions->items[i]);
    return k->changed || k->func_is_symbol != func_was_symbol;
}

/* A map whose values come only from itself, as by ++, holds integers. Those that do arithmetic are
 * settled first, since the others may only be waiting for them. */
static bool assume_integers(struct checker *k, bool only_computed) {
    bool assumed = false;
    vec_each (map, &k->script->maps) {
        if (!(*map)->value && (only_computed ? (*map)->is_computed : (*map)->is_assigned)) {
            (*map)->value = type_of_literal(k->arena, 0, false);
            assumed = true;
        }
    }
    return assumed || (only_computed && assume_integers(k, false));
}

static void note_assigned_maps(struct checker *k, const struct node *node) {
    if (!node)
        return;
    const struct node *target = kid(node, 0);
    if ((node->kind == NODE_ASSIGN || node->kind == NODE_STEP) && target &&
        target->kind == NODE_MAP)
        hashmap_put_str(&k->assigned_elsewhere, target->name, k);
    vec_each (child, &node->kids)
        note_assigned_maps(k, *child);
}

/* A probe whose points are all missing is not checked, but the others may still read its maps. */
static void note_absent_probes(struct checker *k) {
    const variant_vec *variants = &k->script->variants;
    size_t next = 0;
    vec_each (probe, &k->tree->probes) {
        size_t first = next;
        while (next < variants->len && variants->items[next]->probe == probe)
            next++;
        if (next == first)
            note_assigned_maps(k, probe->body);
    }
}

struct checked_script *check_script(struct compiler *c, const struct tree *tree,
                                    variant_vec variants, builtin_tables builtins) {
    struct hashmap empty = {.arena = c->arena};
    struct checker k = {c, c->arena, &c->settings, tree, .builtins = builtins};
    k.assigned_elsewhere = k.maps = k.builtin_macros = k.builtins_by_name = empty;
    k.note_counts = k.option_counts = empty;
    k.script = arena_new(c->arena, struct checked_script);
    k.script->variants = variants;
    note_absent_probes(&k);
    note_number(&k, ""); /* for a value that is all zeros */
    vec_each (each, &variants) {
        struct variant *variant = *each;
        variant->predicate =
            instantiate(c, variant->probe->predicate, NULL, NULL, &variant->variable_count);
        variant->body = instantiate(c, variant->probe->body, NULL, NULL, &variant->variable_count);
    }
    variant_vec functions = {0};
    vec_each (function, &tree->functions)
        vec_push_in(c->arena, &functions, function_as_variant(c, function));
    for (int round = 0; run_round(&k, &functions) || assume_integers(&k, true); round++)
        if (round == MAX_ROUNDS || round * c->node_count > MAX_VISITS)
            compile_error(c, (struct span){0}, "assign to each map before it is read",
                          "The script's types do not settle in %d rounds", round);
    k.is_last_round = true;
    run_round(&k, &functions);
    check_map_declarations(&k);
    return k.script;
}
