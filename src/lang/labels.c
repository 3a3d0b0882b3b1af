#include "lang/labels.h"

/* Calls that only change how their first argument is read. */
static bool passes_through(const struct node *call) {
    static const char names[][8] = {"str",  "buf",  "kptr",  "uptr", "ksym",
                                    "usym", "ntop", "bswap", "path", "macaddr"};
    for (size_t i = 0; call->kids.len && i < ARRAY_LEN(names); i++)
        if (streq(call->name, names[i]))
            return true;
    return false;
}

static const char *name_in(const struct node *node) {
    if (!node || node_is_type(node))
        return NULL;
    if (node->kind == NODE_VARIABLE || node->kind == NODE_MAP)
        return node->name[1] ? node->name + 1 : NULL;
    if (node->kind == NODE_LABEL || (node->kind == NODE_FIELD && node->name) ||
        (node->kind == NODE_CALL && node->name && !passes_through(node)))
        return node->name;
    const char *name = NULL;
    for (size_t i = 0; !name && i < node->kids.len; i++)
        name = name_in(kid(node, i));
    return name;
}

string_vec key_labels(struct arena *arena, const struct map *map) {
    string_vec labels = {0};
    if (!map->key || !map->key_node)
        return labels;
    const struct node *key = map->key_node;
    bool is_compound = type_has_fields(map->key);
    size_t count = is_compound ? map->key->size : 1;
    if (is_compound && key->kind == NODE_VARIABLE && key->variable->sole_value)
        key = key->variable->sole_value;
    for (size_t i = 0; i < count; i++) {
        const char *name =
            map->key->kind == TYPE_RECORD
                ? map->key->fields[i].name
                : name_in(is_compound && key->kind == NODE_TUPLE ? kid(key, i) : key);
        vec_push_in(arena, &labels, name ? name : "key");
    }
    return labels;
}
