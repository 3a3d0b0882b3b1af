/* Types as the script writes them, and casts to them. */
#include "lang/checker.h"

#include "base/text.h"
#include "model/event.h"

static const struct ctype *traced_file_type(struct checker *k, const char *name,
                                            enum ctype_kind tag) {
    struct host *host = k->compiler->host;
    return k->variant->points.len ? host->user_type(host, &k->variant->points.items[0], tag, name)
                                  : NULL;
}

/* The script's own comes first. Programs have a `struct request` or a `struct file` as the kernel
 * does, so in a probe on a file the file's comes next. */
static const struct ctype *find_tagged(struct checker *k, const char *name, enum ctype_kind tag) {
    const struct ctype *ctype = cdecl_find_declared_tag(k->compiler->cdecl, tag, name);
    if (!ctype)
        ctype = traced_file_type(k, name, tag);
    return ctype ? ctype : cdecl_find_tag(k->compiler->cdecl, tag, name);
}

/* A plain name may also be a struct's tag, as in old scripts. */
static const struct type *find_type(struct checker *k, const char *name, enum ctype_kind tag) {
    const struct type *own = tag ? NULL : type_named(k->arena, name, k->settings);
    if (own)
        return own;
    const struct ctype *ctype = tag ? NULL : cdecl_find_type(k->compiler->cdecl, name);
    if (!ctype)
        ctype = find_tagged(k, name, tag ? tag : CTYPE_STRUCT);
    if (!ctype && !tag)
        ctype = traced_file_type(k, name, tag);
    return ctype ? type_from_c(k->arena, ctype) : NULL;
}

static const struct type *check_type_name(struct checker *k, struct node *node) {
    enum ctype_kind tag = node->kind == NODE_TYPE_NAME ? node->index : CTYPE_VOID;
    const struct type *type = node->type ? node->type : find_type(k, node->name, tag);
    if (type)
        return type;
    struct error err;
    if (tag && !kernel_btf_open(k->compiler->host->btf, &err))
        compile_failure(k->compiler, node->span, &err);
    struct suggestion near = {.wanted = node->name};
    for (int bits = 8; !tag && bits <= 64; bits *= 2) {
        suggestion_offer(&near, arena_printf(k->arena, "int%d", bits));
        suggestion_offer(&near, arena_printf(k->arena, "uint%d", bits));
    }
    cdecl_offer_names(k->compiler->cdecl, tag ? btf_names_of(tag) : BTF_TYPEDEFS, &near);
    refuse(k, node,
           suggestion_advice(&near, "define it in the script, or load the module that has it"),
           "Cannot resolve unknown type '%s%s%s'", ctype_keyword(tag), tag ? " " : "", node->name);
}

static const struct type *array_of(struct checker *k, const struct node *node,
                                   const struct type *element) {
    struct node *count = kid(node, 1);
    if (count && !check_value(k, count))
        return NULL;
    if (count)
        require(k, count, 'I', "The size of an array");
    if (count && count->number > MAX_VALUE_SIZE)
        refuse(k, count, NULL, "An array has at most %d elements", MAX_VALUE_SIZE);
    uint32_t size = count ? count->number : 0;
    const char *name = kid(node, 0)->name;
    if (name && size && streq(name, "char"))
        return type_string(k->arena, size, TRUST_NAME);
    if (!name || (element->kind != TYPE_STRING && element->kind != TYPE_BUFFER &&
                  element->kind != TYPE_INET))
        return type_array(k->arena, element, size);
    struct type *sized = type_copy(k->arena, element);
    sized->size = element->kind == TYPE_INET || !size ? element->size : size;
    return sized;
}

const struct type *check_type(struct checker *k, struct node *node) {
    if (node->kind == NODE_TYPE_NAME || node_is_word(node))
        return node->type = check_type_name(k, node);
    if (node->kind == NODE_TYPEOF)
        return node->type = check_type_or_value(k, kid(node, 0));
    if (node->kind != NODE_TYPE_POINTER && node->kind != NODE_TYPE_ARRAY &&
        node->kind != NODE_INDEX)
        refuse(k, node, "pass a type to a macro as typeof(TYPE)", "A type is needed here");
    const struct type *element = check_type(k, kid(node, 0));
    if (!element)
        return NULL;
    return node->type = node->kind == NODE_TYPE_POINTER ? type_pointer(k->arena, element, SPACE_ANY)
                                                        : array_of(k, node, element);
}

/* `word` and `word[3]` are types if the word names one. */
static bool reads_as_type(struct checker *k, const struct node *node) {
    while (node->kind == NODE_INDEX)
        node = kid(node, 0);
    if (!node_is_word(node) || find_builtin(k, node->name))
        return false;
    return type_named(k->arena, node->name, k->settings) ||
           cdecl_find_type(k->compiler->cdecl, node->name);
}

const struct type *check_type_or_value(struct checker *k, struct node *node) {
    if (node_is_type(node) || reads_as_type(k, node))
        return check_type(k, node);
    bool was_unevaluated = k->is_unevaluated;
    unsigned uses = k->uses;
    k->is_unevaluated = true;
    const struct map *map =
        node->kind == NODE_MAP && !node->kids.len ? use_map(k, node, MAP_READ) : NULL;
    const struct type *type = !map || map->keys == KEYLESS ? check_value(k, node) : map->key;
    k->is_unevaluated = was_unevaluated;
    k->uses = uses;
    return type;
}

static const struct type *cast_scalar(struct checker *k, struct node *node, const struct type *to) {
    const struct node *operand = kid(node, 1);
    if (to->ctype && operand->is_literal &&
        !cdecl_find_enumerator(k->compiler->cdecl, to->ctype, (int64_t)operand->number))
        refuse(k, node, NULL, "%s has no value %ld", name_of(k, to), operand->number);
    struct type *type = type_copy(k->arena, to);
    type->unsigned_size = 0;
    type->space = operand->type->space;
    if (to->kind == TYPE_BOOL || (to->kind != TYPE_POINTER && type->space == SPACE_CONTEXT))
        type->space = SPACE_ANY;
    if (!operand->is_constant)
        return type;
    uint64_t value = operand->number,
             low = to->size < 8 ? value & ((UINT64_C(1) << 8 * to->size) - 1) : value;
    return make_constant(node, type,
                         to->kind == TYPE_BOOL ? value != 0
                         : to->is_signed       ? (uint64_t)sign_extend(value, to->size)
                                               : low);
}

/* An integer or a string as an array of integers. NULL if the sizes do not allow it. */
static const struct type *cast_to_array(struct checker *k, const struct type *to,
                                        const struct type *from) {
    uint64_t unit = to->element->size, size = from->size;
    if (!type_is_integral(to->element) ||
        (from->kind == TYPE_STRING ? unit != 1 : from->kind != TYPE_INTEGER))
        return NULL;
    uint64_t count = to->size ? to->size : MAX(size / unit, 1);
    bool fits =
        from->kind == TYPE_STRING ? count >= size : count * unit >= size && count * unit <= 8;
    return fits || !k->is_last_round ? type_array(k->arena, to->element, count) : NULL;
}

static const struct type *cast_other(struct checker *k, const struct type *to,
                                     const struct type *from) {
    if (to->kind == TYPE_ARRAY && from->kind != TYPE_ARRAY)
        return cast_to_array(k, to, from);
    if (to->kind == TYPE_INTEGER && from->kind == TYPE_ARRAY)
        return type_is_integral(from->element) && type_c_size(from) == to->size ? to : NULL;
    if (to->kind == TYPE_BOOL && from->kind == TYPE_STRING)
        return to;
    if (to->kind == TYPE_POINTER && (from->kind == TYPE_ARRAY || from->kind == TYPE_STRING))
        return to;
    if (to->kind == TYPE_STRING && from->kind == TYPE_ARRAY && type_c_size(from->element) == 1 &&
        from->size)
        return type_string(k->arena, MAX(to->size, from->size), TRUST_NAME);
    bool lossy = false;
    const struct type *joined =
        to->kind == TYPE_STRUCT ? NULL : type_join(k->arena, to, from, &lossy);
    return joined && (joined->size == to->size || !k->is_last_round) ? joined : NULL;
}

const struct type *check_cast(struct checker *k, struct node *node) {
    const struct type *to = check_type(k, kid(node, 0)), *from = check_value(k, kid(node, 1));
    if (!to || !from)
        return to && type_is_scalar(to) && kid(node, 1)->kind == NODE_MAP ? to : NULL;
    if (type_is_scalar(to) && type_is_scalar(from))
        return cast_scalar(k, node, to);
    const struct type *type = cast_other(k, to, from);
    if (!type)
        refuse(k, node, to->kind == TYPE_STRUCT ? "cast to a pointer to it" : NULL,
               "Cannot cast from '%s' to '%s'", name_of(k, from), name_of(k, to));
    return type;
}
