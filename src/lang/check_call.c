/* Words and calls: the script's macros, then its constants, then builtins, then the kernel's. */
#include "lang/checker.h"

#include "base/text.h"
#include "lang/parser.h"
#include "lang/resolve.h"

static const struct builtin *search_builtins(builtin_tables tables, const char *name) {
    size_t stem = strcspn(name, "0123456789");
    bool is_numbered =
        name[stem] && strlen(name + stem) <= 3 && !name[stem + strspn(name + stem, "0123456789")];
    for (; *tables; tables++)
        for (const struct builtin *row = *tables; row->name; row++)
            if (row->flags & BUILTIN_NUMBERED
                    ? is_numbered && strncmp(row->name, name, stem) == 0 && !row->name[stem]
                    : row->name[0] == name[0] && streq(row->name, name))
                return row;
    return NULL;
}

const struct builtin *find_builtin(struct checker *k, const char *name) {
    struct hashmap_entry *known = hashmap_entry(&k->builtins_by_name, name, strlen(name));
    if (!known->value)
        known->value = (void *)search_builtins(k->builtins, name);
    return known->value;
}

static bool macro_fits(const struct macro *macro, const struct node *call) {
    bool fits = macro->parameters.len == call->kids.len;
    for (size_t i = 0; fits && i < call->kids.len; i++) {
        enum node_kind wanted = macro->parameters.items[i]->kind;
        fits = wanted == NODE_CALL || (kid(call, i)->kind == wanted && !kid(call, i)->kids.len);
    }
    return fits;
}

/* The script's own definitions are hidden from the macros that builtins are written in. */
static const struct macro *script_macro(const struct checker *k, const struct node *call) {
    const struct macro *macro =
        call->span.source->is_builtin ? NULL : hashmap_get_str(&k->tree->macros, call->name);
    while (macro && !macro_fits(macro, call))
        macro = macro->next;
    return macro;
}

static bool script_constant(const struct checker *k, const struct node *node,
                            struct cdecl_constant *out) {
    return node_is_word(node) && !node->span.source->is_builtin &&
           cdecl_find_declared_constant(k->compiler->cdecl, node->name, out);
}

bool is_builtin_word(const struct checker *k, const struct node *node, const char *name) {
    struct cdecl_constant constant;
    return node->kind == NODE_CALL && !node->kids.len && streq(node->name, name) &&
           !script_macro(k, node) && !script_constant(k, node, &constant);
}

const struct type *check_expansion(struct checker *k, struct node *node, bool is_used) {
    if (is_used)
        check_any(k, node->expansion);
    else
        check_statement(k, node->expansion);
    return inherit(node, node->expansion);
}

static void expand(struct checker *k, struct node *call, const struct macro *macro) {
    if (k->macro_depth >= MAX_MACRO_DEPTH)
        refuse(k, call, "end the recursion with `if comptime`",
               "Recursive macro call detected: %s is still expanding %d calls deep", call->name,
               MAX_MACRO_DEPTH);
    for (size_t i = 0; i < call->kids.len; i++)
        if (macro->parameters.items[i]->kind == NODE_VARIABLE && !kid(call, i)->variable)
            check_variable(k, kid(call, i));
    call->expansion =
        instantiate(k->compiler, macro->body, macro, call, &k->variant->variable_count);
}

/* Rows with one name stand together. A macro is taken if it fits, and any other row at once. */
static void bind_builtin(struct checker *k, struct node *call, const struct builtin *first) {
    for (const struct builtin *row = first; row->name && streq(row->name, first->name); row++) {
        if (!row->macro) {
            call->builtin = row;
            call->index = strtoul(call->name + strlen(row->name), NULL, 10);
            return;
        }
        /* Parsing takes time, and the commonest word of all has a macro for its rare form. */
        if (!call->kids.len && row->macro[strlen(row->name) + 1] != ')')
            continue;
        struct hashmap_entry *parsed = hashmap_entry(&k->builtin_macros, &row, sizeof(row));
        if (!parsed->value)
            parsed->value = parse_builtin_macro(k->compiler, row->macro);
        if (macro_fits(parsed->value, call)) {
            expand(k, call, parsed->value);
            return;
        }
    }
    refuse(k, call, NULL, "These are not the arguments of %.*s",
           (int)strcspn(first->macro, ")") + 1, first->macro);
}

void check_placement(struct checker *k, const struct node *call, const struct builtin *builtin) {
    if (builtin->flags & BUILTIN_UNSAFE && !k->compiler->options->unsafe)
        refuse(k, call, "run with --unsafe to allow it",
               "%s() is an unsafe function being used in safe mode", call->name);
    if (!builtin->providers || provider_in(k->variant->provider, builtin->providers))
        return;
    if (k->function)
        refuse(k, call, "pass it in as an argument",
               "%s belongs to a probe, and cannot be used in a function", call->name);
    const char *allowed = "it works in";
    for (enum provider provider = 0, count = 0; provider < PROVIDER_COUNT; provider++)
        if (provider_in(provider, builtin->providers))
            allowed = arena_printf(k->arena, "%s%s %s", allowed, count++ ? "," : "",
                                   provider_name(provider));
    refuse(k, call, allowed, "%s cannot be used in %s probes", call->name,
           provider_name(k->variant->provider));
}

void require(struct checker *k, const struct node *node, char letter, const char *what) {
    const struct type *type = node->type;
    bool wants_constant = letter == 'I' || letter == 'S',
         wants_string = letter == 's' || letter == 'S';
    if (!type || letter == 'v')
        return;
    bool fits = wants_string ? type->kind == TYPE_STRING
                             : type_is_integral(type) || (type->kind == TYPE_POINTER &&
                                                          (letter == 'a' || type->is_loose));
    const char *wanted = wants_string ? "a string" : letter == 'a' ? "an address" : "an integer";
    if (!fits)
        refuse(k, node,
               wants_string && type_is_scalar(type) ? "str() reads the string at an address" : NULL,
               "%s must be %s, not %s", what, wanted, name_of(k, type));
    if (wants_constant && !node->is_constant)
        refuse(k, node, NULL, "%s must be %s literal", what, wanted);
}

static void check_argument_count(struct checker *k, const struct node *call,
                                 const char *signature) {
    size_t least = strcspn(signature, "|*"), given = call->kids.len;
    size_t most = strchr(signature, '*') ? SIZE_MAX : strlen(signature) - (signature[least] == '|');
    size_t wanted = given < least ? least : most;
    if (given < least || given > most)
        refuse(k, call, NULL, "%s() takes %s%zu argument%s (%zu given)", call->name,
               least == most   ? ""
               : given < least ? "at least "
                               : "at most ",
               wanted, wanted == 1 ? "" : "s", given);
}

/* Returns whether all their types are known. */
static bool check_arguments(struct checker *k, struct node *call, const char *signature) {
    check_argument_count(k, call, signature);
    bool is_known = true;
    for (size_t i = 0; i < call->kids.len; i++) {
        signature += *signature == '|';
        char letter = *signature;
        signature += signature[1] != '*';
        if (letter == 'r')
            continue;
        is_known &= check_value(k, kid(call, i)) != NULL;
        if (letter != 'v')
            require(k, kid(call, i), letter,
                    arena_printf(k->arena, "Argument %zu of %s()", i + 1, call->name));
    }
    return is_known;
}

static const struct type *check_builtin(struct checker *k, struct node *call) {
    const struct builtin *builtin = call->builtin;
    check_placement(k, call, builtin);
    k->uses |= builtin->uses;
    if (!check_arguments(k, call, builtin->signature))
        return NULL;
    return builtin->check ? builtin->check(k, call) : builtin->result;
}

static _Noreturn void refuse_unknown(struct checker *k, const struct node *call) {
    const struct builtin *builtin = find_builtin(k, call->name);
    if (hashmap_get_str(&k->tree->macros, call->name))
        refuse(k, call, "a $ parameter takes a variable, and an @ parameter a whole map",
               "No definition of macro %s takes these %zu arguments", call->name, call->kids.len);
    if (builtin)
        refuse(k, call, NULL, "%s is a function, and needs parentheses", call->name);
    vec_each (function, &k->tree->functions)
        if (streq(function->name, call->name))
            refuse(k, call, "make it a macro",
                   "A function that is defined with `fn` cannot be called");
    struct suggestion near = {.wanted = call->name};
    for (builtin_tables table = k->builtins; *table; table++)
        for (builtin = *table; builtin->name; builtin++)
            if (call->has_parentheses || builtin->flags & BUILTIN_WORD)
                suggestion_offer(&near, builtin->flags & BUILTIN_NUMBERED
                                            ? arena_printf(k->arena, "%s0", builtin->name)
                                            : builtin->name);
    hashmap_each (entry, &k->tree->macros)
        suggestion_offer(&near, entry->key);
    if (call->has_parentheses)
        refuse(k, call, suggestion_advice(&near, NULL), "Unknown function: '%s'", call->name);
    if (!near.count)
        cdecl_offer_names(k->compiler->cdecl, BTF_ENUMERATORS, &near);
    refuse(k, call,
           suggestion_advice(
               &near,
               "a variable starts with $ and a string has quotes; if it is a constant, #define it"),
           "Unknown identifier: '%s'", call->name);
}

static void bind_constant(struct checker *k, struct node *node, struct cdecl_constant constant) {
    bool is_negative =
        constant.value < 0 && (!constant.enum_type || ctype_is_signed(constant.enum_type));
    struct type *type = type_copy(k->arena, type_of_literal(k->arena, constant.value, is_negative));
    if (constant.enum_type) {
        type->ctype = constant.enum_type;
        type->size = MAX(type->size, ctype_size(constant.enum_type));
    }
    node->detail = type;
    node->index = constant.value;
}

/* Decides, once, what a word or call stands for. */
static void bind(struct checker *k, struct node *node) {
    const struct macro *macro = script_macro(k, node);
    const struct builtin *builtin = find_builtin(k, node->name);
    struct cdecl_constant constant;
    bool is_declared = !macro && script_constant(k, node, &constant);
    if (builtin && !node->has_parentheses && !(builtin->flags & BUILTIN_WORD))
        builtin = NULL;
    if (macro) {
        expand(k, node, macro);
    } else if (builtin && !is_declared) {
        bind_builtin(k, node, builtin);
    } else if (is_declared || (node_is_word(node) &&
                               cdecl_find_constant(k->compiler->cdecl, node->name, &constant))) {
        bind_constant(k, node, constant);
    } else {
        refuse_unknown(k, node);
    }
}

const struct type *check_call(struct checker *k, struct node *node, bool is_used) {
    if (!node->expansion && !node->builtin && !node->detail)
        bind(k, node);
    if (node->builtin)
        return check_builtin(k, node);
    if (!node->expansion)
        return make_constant(node, node->detail, node->index);
    k->macro_depth++;
    const struct type *type = check_expansion(k, node, is_used);
    k->macro_depth--;
    return type;
}
