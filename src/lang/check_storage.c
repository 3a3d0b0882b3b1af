/* Variables and maps: reading them, storing into them, and the types that they get from that. */
#include "lang/checker.h"

#include "base/text.h"

static bool has_func_made_symbol(const struct type *type, const struct type *joined) {
    for (size_t i = 0; type_has_fields(type) && i < type->size; i++) {
        int other =
            type->kind == TYPE_TUPLE ? (int)i : type_find_field(joined, type->fields[i].name);
        if (has_func_made_symbol(type->fields[i].type, joined->fields[other].type))
            return true;
    }
    return type->is_func && joined->kind != TYPE_STRING;
}

bool widen(struct checker *k, const struct node *where, const struct type **slot,
           const struct type *type) {
    bool lossy = false;
    const struct type *joined = *slot ? type_join(k->arena, *slot, type, &lossy) : type;
    if (!joined)
        return false;
    k->func_is_symbol |=
        has_func_made_symbol(type, joined) || (*slot && has_func_made_symbol(*slot, joined));
    if (lossy)
        warn(k, where, "cast one of them to choose",
             "int64 and uint64 meet here, and are both kept as int64");
    if (*slot && type_same(*slot, joined))
        return true;
    if (type_stored_size(joined) > MAX_VALUE_SIZE)
        refuse(k, where, NULL, "This value takes more than %d bytes", MAX_VALUE_SIZE);
    *slot = joined;
    k->changed = true;
    return true;
}

static struct variable *bound_variable(struct checker *k, const struct node *node) {
    if (!node->variable)
        refuse(k, node,
               "assign it first; a variable lasts for one firing, so keep lasting values in a map",
               "Undefined or undeclared variable: %s", node->name);
    return node->variable;
}

const struct type *check_variable(struct checker *k, struct node *node) {
    struct variable *variable = bound_variable(k, node);
    if (!variable->is_assigned && !variable->is_hoisted && !variable->is_addressed &&
        !k->is_unevaluated)
        warn(k, node, NULL, "Variable used before it was assigned: %s", node->name);
    if (!variable->type && k->is_last_round && !variable->sole_value)
        variable->type = &type_int64;
    return variable->type;
}

static bool literal_fits(const struct node *value, const struct type *type) {
    bool is_negative = value->type->is_signed && (int64_t)value->number < 0;
    unsigned bits = 8 * type->size - type->is_signed;
    if (is_negative)
        return type->is_signed && ~value->number >> bits == 0;
    return bits == 64 || value->number >> bits == 0;
}

/* A stated type stays, but for what it knows of where a string came from. */
static bool store_in_fixed(struct checker *k, struct variable *variable, const struct node *value,
                           const struct type *type) {
    const struct type *fixed = variable->type;
    bool lossy = false;
    const struct type *joined = type_join(k->arena, fixed, type, &lossy);
    if (!joined || (joined->kind != fixed->kind && fixed->kind != TYPE_BOOL))
        return false;
    if (fixed->kind == TYPE_STRING) {
        struct type *same_size = type_copy(k->arena, joined);
        same_size->size = fixed->size;
        widen(k, value, &variable->type, same_size);
    }
    bool too_large = joined->size > fixed->size || joined->kind != fixed->kind;
    if (value->is_constant &&
        (fixed->kind == TYPE_INTEGER ? !literal_fits(value, fixed) : too_large))
        refuse(k, value, NULL, "Type mismatch for %s: this value does not fit in %s",
               variable->name, name_of(k, fixed));
    if (!value->is_constant && value->kind < NODE_ASSIGN && value->kind != NODE_STEP &&
        (too_large || lossy))
        warn(k, value, "cast it to say that this is meant", "%s is converted to %s, the type of %s",
             name_of(k, type), name_of(k, fixed), variable->name);
    return true;
}

static void store_in_variable(struct checker *k, struct node *target, const struct node *value,
                              const struct type *type) {
    struct variable *variable = bound_variable(k, target);
    variable->has_several_values |= variable->sole_value && variable->sole_value != value;
    variable->sole_value = value;
    variable->is_assigned = true;
    k->uses |= USES_ASSIGNMENT;
    if (type && !(variable->is_fixed ? store_in_fixed(k, variable, value, type)
                                     : widen(k, value, &variable->type, type)))
        refuse(k, value, NULL,
               "Type mismatch for %s: trying to assign a value of type '%s' when it already has "
               "type '%s'",
               target->name, name_of(k, type), name_of(k, variable->type));
    target->type = variable->type;
}

void check_let(struct checker *k, struct node *node) {
    struct node *target = kid(node, 0), *stated = kid(node, 1), *value = kid(node, 2);
    struct variable *variable = target->variable;
    const struct type *type = stated ? check_type(k, stated) : NULL;
    if (type && (type->kind == TYPE_VOID || (type->kind == TYPE_ARRAY && !type->size)))
        refuse(k, stated, NULL, "A variable cannot be of type %s", name_of(k, type));
    if (type) {
        bool is_unsized = stated->kind == NODE_TYPE_NAME &&
                          (type->kind == TYPE_STRING || type->kind == TYPE_BUFFER);
        variable->is_fixed = !is_unsized && !type_has_fields(type); /* whose parts widen to fit */
        widen(k, stated, &variable->type, type);
    }
    variable->is_assigned &= k->function != NULL;
    if (value)
        check_value(k, value);
    if (value && (type || !stated))
        store_in_variable(k, target, value, value->type);
}

struct map *use_map(struct checker *k, struct node *node, enum map_access access) {
    if (!node->map && !(node->map = hashmap_get_str(&k->maps, node->name))) {
        node->map = arena_new(k->arena, struct map);
        *node->map = (struct map){node->name, node->span};
        node->map->is_assigned = hashmap_get_str(&k->assigned_elsewhere, node->name) != NULL;
        hashmap_put_str(&k->maps, node->name, node->map);
        vec_push_in(k->arena, &k->script->maps, node->map);
    }
    struct map *map = node->map;
    map->is_assigned |= (access & (MAP_ASSIGN | MAP_ACCUMULATE)) != 0;
    k->uses |= access & (MAP_ASSIGN | MAP_ACCUMULATE | MAP_DELETE) ? USES_ASSIGNMENT : 0;
    if (!k->is_last_round)
        return map;
    if (!map->value) {
        struct suggestion near = {.wanted = map->name};
        vec_each (other, &k->script->maps)
            if ((*other)->value)
                suggestion_offer(&near, (*other)->name);
        refuse(k, node, suggestion_advice(&near, "nothing is ever assigned to it"),
               "Undefined map: %s", map->name);
    }
    if (!k->is_unevaluated)
        vec_push_in(k->arena, &k->variant->map_uses,
                    (struct map_use){map, access, k->repeat_depth > 0});
    return map;
}

static bool names_task_or_probe(const struct node *key) {
    static const char names[][6] = {"comm", "pid", "tid", "uid", "cpu", "probe", "func"};
    bool does = false;
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        does |= node_is_builtin(key, names[i]);
    return does;
}

void check_key(struct checker *k, const struct node *use, struct map *map, struct node *key) {
    if (map->keys == (key ? KEYLESS : KEYED))
        refuse(k, use, "a map is always used with a key, or never",
               "Argument mismatch for %s: it is used %s a key here, but %s one elsewhere",
               map->name, key ? "with" : "without", key ? "without" : "with");
    k->changed |= map->keys == KEYS_UNKNOWN;
    map->keys = key ? KEYED : KEYLESS;
    const struct type *type = key ? check_value(k, key) : NULL;
    if (!type)
        return;
    if (!type_stored_size(type))
        refuse(k, key, NULL, "A key cannot be empty");
    if (!widen(k, key, &map->key, type))
        refuse(
            k, key, NULL,
            "Argument mismatch for %s: trying to access it with a key of '%s' when it expects '%s'",
            map->name, name_of(k, type), name_of(k, map->key));
    if (!map->key_node || map->key_node->is_constant)
        map->key_node = key;
    map->has_open_keys |= !names_task_or_probe(key);
    map->has_other_keys_than_tid |= !node_is_builtin(key, "tid") || node_unwrap(key)->kids.len;
}

const struct type *map_element_type(struct checker *k, const struct node *use,
                                    const struct map *map) {
    const struct type *type = map->value;
    if (!type || type->kind != TYPE_AGGREGATE)
        return type;
    if (!type_is_readable_aggregate(type))
        refuse(k, use, "print the whole map instead", "%s holds a %s, which a probe cannot read",
               map->name, type_kind_name(type));
    return type_copy(k->arena,
                     &(struct type){TYPE_INTEGER, 8, type->is_signed, type->unsigned_size});
}

const struct type *check_map(struct checker *k, struct node *node) {
    struct map *map = use_map(k, node, MAP_READ);
    check_key(k, node, map, kid(node, 0));
    return map_element_type(k, node, map);
}

static void store_in_map(struct checker *k, const struct node *where, struct map *map,
                         const struct type *type) {
    if (type && !widen(k, where, &map->value, type))
        refuse(k, where,
               map->value->kind == TYPE_AGGREGATE
                   ? "a map keeps one kind of aggregate; clear() or zero() resets it"
                   : NULL,
               "Type mismatch for %s: trying to assign a value of type '%s' when it already has "
               "type '%s'",
               map->name, name_of(k, type), name_of(k, map->value));
}

/* `target op= operand`, and ++ and --. */
static const struct type *check_update(struct checker *k, struct node *node,
                                       const struct type *operand, bool is_used) {
    struct node *target = kid(node, 0);
    if (target->kind == NODE_VARIABLE) {
        const struct type *old = check_value(k, target);
        if (!old && !target->variable->sole_value)
            old = type_of_literal(k->arena, 0, false);
        store_in_variable(k, target, node,
                          old && operand ? arithmetic_type(k, node, old, operand) : NULL);
        return target->type;
    }
    if (target->kind != NODE_MAP)
        refuse(k, node, NULL, "The %s operator needs a variable or a map",
               node->op == OP_ADD ? "++" : "--");
    bool only_adds = (node->op == OP_ADD || node->op == OP_SUB) && !is_used;
    struct map *map =
        use_map(k, target, only_adds ? MAP_ACCUMULATE : MAP_READ | MAP_ASSIGN | MAP_ACCUMULATE);
    check_key(k, target, map, kid(target, 0));
    map->is_computed = true;
    if (map->value && map->value->kind == TYPE_AGGREGATE)
        store_in_map(k, node, map, &type_int64);
    if (map->value && operand)
        store_in_map(k, node, map, arithmetic_type(k, node, map->value, operand));
    return target->type = map->value;
}

const struct type *check_step(struct checker *k, struct node *node, bool is_used) {
    const struct type *type = check_update(k, node, type_of_literal(k->arena, 1, false), is_used);
    return is_used ? type : &type_void;
}

static void check_map_assign(struct checker *k, struct node *target, struct node *value) {
    const struct type *type = check_any(k, value);
    const struct map *source =
        node_unwrap(value)->kind == NODE_MAP ? node_unwrap(value)->map : NULL;
    if (type && type->kind == TYPE_VOID)
        check_value(k, value);
    struct map *map =
        use_map(k, target, type && type->kind == TYPE_AGGREGATE ? MAP_ACCUMULATE : MAP_ASSIGN);
    check_key(k, target, map, kid(target, 0));
    bool copies_aggregate = source && source->value && source->value->kind == TYPE_AGGREGATE;
    map->is_computed |= value->kind == NODE_BINARY && value->op < OP_LT;
    map->has_own_value |= type && !copies_aggregate;
    if (copies_aggregate && !map->has_own_value && k->is_last_round)
        refuse(k, value, "cast it, as in `@b = (int64)@a;`",
               "The %s in %s cannot be assigned to another map", type_kind_name(source->value),
               source->name);
    store_in_map(k, value, map, type);
}

void check_assign(struct checker *k, struct node *node) {
    struct node *target = kid(node, 0), *value = kid(node, 1);
    if (!target)
        check_value(k, value);
    else if (node->op)
        check_update(k, node, check_value(k, value), false);
    else if (target->kind == NODE_MAP)
        check_map_assign(k, target, value);
    else
        store_in_variable(k, target, value, check_value(k, value));
}

static void check_declaration(struct checker *k, const struct map_declaration *declaration) {
    const char *kind = declaration->kind;
    bool per_cpu = starts_with(kind, "percpu");
    const char *rest = kind + (per_cpu ? strlen("percpu") : 0);
    if (!streq(rest, "hash") && !streq(rest, "lruhash") && !streq(kind, "percpuarray"))
        refuse(k, declaration, "the kinds are hash, lruhash, percpuhash and percpulruhash",
               "Invalid kind of map: %s", kind);
    if (declaration->size < 1 || declaration->size > MAX_MAP_KEYS)
        refuse(k, declaration, NULL, "A map's size is from 1 to %d", MAX_MAP_KEYS);
    struct map *map = hashmap_get_str(&k->maps, declaration->name);
    if (!map) {
        warn(k, declaration, NULL, "Unused map: %s", declaration->name);
        return;
    }
    if (map->declaration)
        refuse(k, declaration, NULL, "Redeclaration of map %s", map->name);
    if (map->value && per_cpu != (map->value->kind == TYPE_AGGREGATE))
        refuse(k, declaration,
               "hash and lruhash hold plain values; percpuhash and percpulruhash hold aggregates",
               "Incompatible map types: a %s cannot hold the %s of %s", kind,
               name_of(k, map->value), map->name);
    map->declaration = declaration;
}

void check_map_declarations(struct checker *k) {
    vec_each (declaration, &k->tree->map_declarations)
        check_declaration(k, declaration);
}
