/* Fields, elements, and the arguments of a probe. */
#include "lang/checker.h"

#include "base/text.h"

const struct point *described_point(struct checker *k, const struct node *node) {
    struct point *point = &k->variant->points.items[0];
    struct error err;
    if (!k->compiler->host->describe(k->compiler->host, point, &err))
        compile_failure(k->compiler, node->span, &err);
    return point;
}

/* The format of a tracepoint names a type, but its own size and sign are the surer guide. */
static const struct type *tracepoint_field_type(struct checker *k,
                                                const struct argument *argument) {
    struct cdecl_error ignored;
    const struct ctype *ctype = cdecl_parse_type(k->compiler->cdecl, argument->type_text, &ignored);
    const struct type *type = ctype ? type_from_c(k->arena, ctype) : &type_void;
    if (argument->where != ARGUMENT_CONTEXT)
        return type_pointer(k->arena, type->kind == TYPE_VOID ? &type_uint8 : type, SPACE_KERNEL);
    if (argument->count && ctype && ctype->is_char)
        return type_string(k->arena, argument->count, TRUST_NAME);
    unsigned size = argument->size / MAX(argument->count, 1);
    bool is_number = size == 1 || size == 2 || size == 4 || size == 8;
    if (type->kind == TYPE_VOID ||
        (type_c_size(type) != size && !(type_is_integral(type) && size == 8)))
        type = is_number ? type_integer(k->arena, size, argument->is_signed)
                         : type_array(k->arena, &type_uint8, size);
    return argument->count ? type_array(k->arena, type, argument->count) : type;
}

const struct type *argument_type(struct checker *k, const struct node *node,
                                 const struct argument *argument) {
    if (argument->where == ARGUMENT_MISSING)
        refuse(k, node, "it is optimised out there, or is not passed in integer registers",
               "Argument %s cannot be read at this point", argument->name);
    if (!argument->resolved)
        ((struct argument *)argument)->resolved = argument->type
                                                      ? type_from_c(k->arena, argument->type)
                                                      : tracepoint_field_type(k, argument);
    const struct type *type = argument->resolved;
    bool is_system_call =
        !argument->type && type->kind == TYPE_INTEGER && !type->ctype && argument->size == 8;
    return is_system_call ? type_integer(k->arena, 8, type->is_signed) : type;
}

static const struct type *check_argument(struct checker *k, struct node *node) {
    const struct point *point = described_point(k, node);
    struct suggestion near = {.wanted = node->name};
    if (k->variant->provider == PROVIDER_TRACEPOINT && starts_with(node->name, "common_"))
        refuse(k, node, "the builtins pid, tid and cpu give the same",
               "BPF does not support accessing common tracepoint fields");
    vec_each (argument, &point->arguments) {
        bool is_former_name = argument->where == ARGUMENT_DATA_LOC &&
                              starts_with(node->name, "data_loc_") &&
                              streq(node->name + strlen("data_loc_"), argument->name);
        if (streq(argument->name, node->name) || is_former_name) {
            node->detail = argument;
            k->uses |= USES_CONTEXT;
            return argument_type(k, node, argument);
        }
        suggestion_offer(&near, argument->name);
    }
    refuse(k, node,
           suggestion_advice(&near, arena_printf(k->arena, "-lv '%s' lists them", point->name)),
           "%s has no argument named '%s'", point->name, node->name);
}

struct type *kernel_struct_pointer(struct checker *k, const struct node *node, const char *name) {
    struct kernel_btf *btf = k->compiler->host->btf;
    struct error err;
    if (!kernel_btf_open(btf, &err))
        compile_failure(k->compiler, node->span, &err);
    const struct ctype *ctype = kernel_btf_type(btf, BTF_STRUCTS, name);
    if (!ctype)
        refuse(k, node, NULL, "The kernel's BTF has no struct %s", name);
    return type_pointer(k->arena, type_from_c(k->arena, ctype), SPACE_KERNEL);
}

void require_defined(struct checker *k, const struct node *node, const struct type *type) {
    if (type->kind == TYPE_STRUCT && !ctype_is_complete(type->ctype))
        refuse(k, node, "define it in the script", "%s is declared but not defined",
               name_of(k, type));
}

struct ctype_member find_member(struct checker *k, const struct node *node, const struct type *type,
                                const char *name) {
    struct ctype_member member;
    if (type->kind != TYPE_STRUCT)
        refuse(k, node,
               type->kind == TYPE_INTEGER ? "cast it first, as in ((struct file *)arg0)->f_mode"
                                          : NULL,
               "Cannot access field '%s' of a value of type %s", name, name_of(k, type));
    if (cdecl_find_member(k->compiler->cdecl, type->ctype, name, &member))
        return member;
    require_defined(k, node, type);
    struct suggestion near = {.wanted = name};
    ctype_offer_members(type->ctype, &near);
    refuse(k, node,
           suggestion_advice(&near,
                             arena_printf(k->arena, "-lv '%s' lists its fields", name_of(k, type))),
           "'%s' does not contain a field named '%s'", name_of(k, type), name);
}

static const struct type *check_element_of(struct checker *k, struct node *node,
                                           const struct type *type, uint64_t index) {
    if (!type_has_fields(type))
        refuse(k, node, NULL, "Cannot access index %lu of a value of type %s", index,
               name_of(k, type));
    if (index >= type->size)
        refuse(k, node, NULL, "Invalid tuple index %lu: there are %u elements", index, type->size);
    node->index = index;
    const struct node *whole = node_unwrap(kid(node, 0));
    if (whole->kind == NODE_TUPLE || whole->kind == NODE_RECORD) {
        const struct node *element =
            whole->kind == NODE_TUPLE ? kid(whole, index) : kid(kid(whole, index), 0);
        if (element->is_constant && !whole->uses)
            inherit(node, element);
    }
    return type->fields[index].type;
}

static const struct type *check_record_field(struct checker *k, struct node *node,
                                             const struct type *type) {
    int index = type_find_field(type, node->name);
    struct suggestion near = {.wanted = node->name};
    for (size_t i = 0; index < 0 && i < type->size; i++)
        suggestion_offer(&near, type->fields[i].name);
    if (index < 0)
        refuse(k, node, suggestion_advice(&near, NULL),
               "This record does not contain a field named '%s'", node->name);
    return check_element_of(k, node, type, index);
}

/* Leaves in `detail` the argument or the C member, or else in `index` the tuple's or record's. */
const struct type *check_field(struct checker *k, struct node *node) {
    struct node *operand = kid(node, 0);
    const struct node *inner =
        operand->kind == NODE_UNARY && operand->op == OP_DEREFERENCE ? kid(operand, 0) : operand;
    if (node->name && is_builtin_word(k, inner, "args")) {
        check_placement(k, inner, find_builtin(k, "args"));
        return check_argument(k, node);
    }
    const struct type *type = check_value(k, operand);
    if (!type)
        return NULL;
    while (type->kind == TYPE_POINTER)
        type = type_as_traced(k->arena, type->element);
    if (!node->name)
        return check_element_of(k, node, type, node->index);
    if (type->kind == TYPE_RECORD)
        return check_record_field(k, node, type);
    struct ctype_member member = find_member(k, node, type, node->name);
    node->detail = arena_copy(k->arena, &member, sizeof(member));
    type = type_from_c(k->arena, member.type);
    if (type->kind != TYPE_STRING || type->size)
        return type;
    struct type *flexible = type_string(k->arena, k->settings->max_strlen, TRUST_NAME);
    flexible->may_be_cut = true;
    return flexible;
}

const struct type *check_index(struct checker *k, struct node *node) {
    struct node *operand = kid(node, 0), *index = kid(node, 1);
    const struct type *type = check_value(k, operand);
    if (!check_value(k, index) || !type)
        return NULL;
    require(k, index, type_has_fields(type) ? 'I' : 'i', "An index");
    if (type_has_fields(type))
        return check_element_of(k, node, type, index->number);
    if (type->kind == TYPE_POINTER && type->element->kind != TYPE_VOID)
        return type_as_traced(k->arena, type->element);
    if (type->kind != TYPE_ARRAY && type->kind != TYPE_STRING)
        refuse(k, node, NULL, "A value of type %s cannot be indexed", name_of(k, type));
    if (index->is_constant && type->size && index->number >= type->size && k->is_last_round)
        refuse(k, index, NULL, "The index %ld is out of bounds for %s", index->number,
               name_of(k, type));
    if (operand->is_constant && index->is_constant && index->number <= operand->number)
        return make_constant(node, &type_int8, (int64_t)(int8_t)operand->text[index->number]);
    return type->kind == TYPE_STRING ? &type_int8 : type->element;
}
