/* DWARF's types as ctypes. Members are converted on first use. */
#include "sym/debug_info_private.h"

#include "types/ctype.h"

static const struct ctype *convert(struct debug_info *info, Dwarf_Die *die, int depth);

static const struct ctype *type_of(struct debug_info *info, Dwarf_Die *die, int depth) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (depth > CTYPE_MAX_DEPTH ||
        !dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type))
        return ctype_new(&info->arena, CTYPE_VOID, "void");
    return convert(info, &type, depth + 1);
}

const struct ctype *die_type(struct debug_info *info, Dwarf_Die *die) {
    return type_of(info, die, 0);
}

static bool find_definition(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *out,
                            int depth) {
    die_each_child (child, parent) {
        int found =
            dwarf_tag(child) == DW_TAG_class_type ? DW_TAG_structure_type : dwarf_tag(child);
        if (found == tag && !dwarf_hasattr(child, DW_AT_declaration) &&
            streq(die_name(child), name)) {
            *out = *child;
            return true;
        }
        if (found == DW_TAG_namespace && depth < MAX_DIE_DEPTH &&
            find_definition(child, tag, name, out, depth + 1))
            return true;
    }
    return false;
}

static const struct ctype *find_type(struct debug_info *info, const char *keyword,
                                     const char *name) {
    int tag = streq(keyword, "struct")  ? DW_TAG_structure_type
              : streq(keyword, "union") ? DW_TAG_union_type
              : streq(keyword, "enum")  ? DW_TAG_enumeration_type
                                        : DW_TAG_typedef;
    Dwarf_Die found;
    vec_each (unit, &info->units)
        if (find_definition(unit, tag, name, &found, 0))
            return convert(info, &found, 0);
    return NULL;
}

const struct ctype *elf_find_type(struct elf_file *elf, const char *keyword, const char *name) {
    struct debug_info *info = debug_info_of(elf);
    return info ? find_type(info, keyword, name) : NULL;
}

static struct ctype_member member_of(struct debug_info *info, Dwarf_Die *die) {
    struct ctype_member member = {die_name(die), type_of(info, die, 0),
                                  8 * die_number(die, DW_AT_data_member_location, 0),
                                  die_number(die, DW_AT_bit_size, 0)};
    member.bit_offset += die_number(die, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(die, DW_AT_bit_offset)) /* before DWARF 5, counted from the high end */
        member.bit_offset += 8 * die_number(die, DW_AT_byte_size, ctype_size(member.type)) -
                             die_number(die, DW_AT_bit_offset, 0) - member.bit_size;
    return member;
}

static void load_body(const struct ctype *type, struct ctype_body *body) {
    struct debug_info *info = body->source;
    Dwarf_Die *die = (Dwarf_Die *)body->key;
    if (dwarf_hasattr(die, DW_AT_declaration)) {
        body->definition = find_type(info, ctype_keyword(type->kind), type->name);
        return;
    }
    VEC(struct ctype_member) members = {0};
    VEC(struct ctype_enumerator) enumerators = {0};
    die_each_child (child, die) {
        int tag = dwarf_tag(child);
        /* A base class becomes a member without a name, so that its own members show through. */
        if ((tag == DW_TAG_member || tag == DW_TAG_inheritance || tag == DW_TAG_formal_parameter) &&
            !dwarf_hasattr(child, DW_AT_declaration))
            vec_push_in(&info->arena, &members, member_of(info, child));
        else if (tag == DW_TAG_enumerator)
            vec_push_in(&info->arena, &enumerators,
                        (struct ctype_enumerator){
                            die_name(child), (int64_t)die_number(child, DW_AT_const_value, 0)});
        body->is_variadic |= tag == DW_TAG_unspecified_parameters;
    }
    body->members = members.items;
    body->enumerators = enumerators.items;
    body->count = type->kind == CTYPE_ENUM ? enumerators.len : members.len;
}

static struct ctype *convert_lazily(struct debug_info *info, Dwarf_Die *die, enum ctype_kind kind) {
    struct ctype *type = ctype_new(&info->arena, kind, die_name(die));
    type->body->complete = kind != CTYPE_FUNCTION && !dwarf_hasattr(die, DW_AT_declaration);
    type->body->size = die_number(die, DW_AT_byte_size, 0);
    type->body->load = load_body;
    type->body->source = info;
    type->body->key = (uintptr_t)arena_copy(&info->arena, die, sizeof(*die));
    return type;
}

static const struct ctype *convert_scalar(struct debug_info *info, Dwarf_Die *die) {
    uint64_t encoding = die_number(die, DW_AT_encoding, 0);
    enum ctype_kind kind = encoding == DW_ATE_boolean ? CTYPE_BOOL
                           : encoding == DW_ATE_float || encoding == DW_ATE_complex_float
                               ? CTYPE_FLOAT
                               : CTYPE_INTEGER;
    struct ctype *type =
        ctype_scalar(&info->arena, kind, die_name(die), die_number(die, DW_AT_byte_size, 0),
                     encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
    type->is_char = streq(type->name, "char") && ctype_size(type) == 1;
    return type;
}

static const struct ctype *convert_array(struct debug_info *info, Dwarf_Die *die, int depth) {
    uint64_t counts[16];
    size_t dimensions = 0;
    die_each_child (range, die)
        if (dwarf_tag(range) == DW_TAG_subrange_type && dimensions < ARRAY_LEN(counts))
            counts[dimensions++] = die_number(range, DW_AT_count,
                                              die_number(range, DW_AT_upper_bound, UINT64_MAX) + 1);
    const struct ctype *type = type_of(info, die, depth);
    while (dimensions)
        type = ctype_array(&info->arena, type, counts[--dimensions]);
    return type;
}

static const struct ctype *convert_new(struct debug_info *info, Dwarf_Die *die, int depth) {
    struct arena *arena = &info->arena;
    struct ctype *type;
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
        return convert_scalar(info, die);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return ctype_pointer(arena, type_of(info, die, depth));
    case DW_TAG_array_type:
        return convert_array(info, die, depth);
    case DW_TAG_typedef:
        return ctype_typedef(arena, type_of(info, die, depth), die_name(die));
    case DW_TAG_const_type:
        return ctype_qualified(arena, type_of(info, die, depth), CTYPE_CONST);
    case DW_TAG_volatile_type:
        return ctype_qualified(arena, type_of(info, die, depth), CTYPE_VOLATILE);
    case DW_TAG_restrict_type:
        return ctype_qualified(arena, type_of(info, die, depth), CTYPE_RESTRICT);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return convert_lazily(info, die, CTYPE_STRUCT);
    case DW_TAG_union_type:
        return convert_lazily(info, die, CTYPE_UNION);
    case DW_TAG_enumeration_type:
        type = convert_lazily(info, die, CTYPE_ENUM);
        type->body->is_signed = ctype_is_signed(type_of(info, die, depth));
        return type;
    case DW_TAG_subroutine_type:
        type = convert_lazily(info, die, CTYPE_FUNCTION);
        type->target = type_of(info, die, depth);
        return type;
    default:
        return type_of(info, die, depth);
    }
}

static const struct ctype *convert(struct debug_info *info, Dwarf_Die *die, int depth) {
    const struct ctype *type = hashmap_get_u64(&info->types, (uintptr_t)die->addr);
    if (!type) {
        type = convert_new(info, die, depth);
        hashmap_put_u64(&info->types, (uintptr_t)die->addr, (void *)type);
    }
    return type;
}
