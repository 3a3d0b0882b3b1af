/* DWARF's types as ctypes, and the parameters of functions. Members are converted on first use. */
#include "sym/debug_info_private.h"

#include "arch/frames.h"
#include "arch/registers.h"
#include "types/ctype.h"

static const struct ctype *convert(struct debug_info *info, Dwarf_Die *die, int depth);

static const char *name_of(Dwarf_Die *die) {
    const char *name = die_string(die, DW_AT_name);
    return name ? name : "";
}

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
            streq(name_of(child), name)) {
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
    struct ctype_member member = {name_of(die), type_of(info, die, 0),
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
                            name_of(child), (int64_t)die_number(child, DW_AT_const_value, 0)});
        body->is_variadic |= tag == DW_TAG_unspecified_parameters;
    }
    body->members = members.items;
    body->enumerators = enumerators.items;
    body->count = type->kind == CTYPE_ENUM ? enumerators.len : members.len;
}

static struct ctype *convert_lazily(struct debug_info *info, Dwarf_Die *die, enum ctype_kind kind) {
    struct ctype *type = ctype_new(&info->arena, kind, name_of(die));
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
        ctype_scalar(&info->arena, kind, name_of(die), die_number(die, DW_AT_byte_size, 0),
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
        return ctype_typedef(arena, type_of(info, die, depth), name_of(die));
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

/* Parameters */

enum { VECTOR_ARGUMENT_REGISTERS = 8, LARGEST_IN_REGISTERS = 16 };

/* A large result is written through a pointer, which x86-64 passes as the first argument. */
struct convention convention_start(int machine, const struct ctype *result) {
    return (struct convention){machine == EM_X86_64 && ctype_size(result) > LARGEST_IN_REGISTERS};
}

void place_by_convention(struct convention *next, struct parameter *parameter) {
    uint64_t size = ctype_size(parameter->type);
    bool is_float = parameter->type->kind == CTYPE_FLOAT;
    next->is_lost |= size > 8 || ctype_is_record(parameter->type);
    parameter->where = PARAMETER_UNREADABLE;
    if (next->is_lost || (is_float && next->vectors++ < VECTOR_ARGUMENT_REGISTERS))
        return;
    if (!is_float && next->integers < arch_calls.argument_count) {
        parameter->where = PARAMETER_IN_REGISTER;
        parameter->offset = arch_calls.arguments[next->integers++];
    } else {
        parameter->where = PARAMETER_ON_STACK;
        parameter->offset = arch_calls.first_stack_argument + 8 * next->stack++;
    }
}

/* Unoptimised code names the slot that the prologue has yet to fill, which is of no use. Whatever
 * else DWARF says overrides the convention, which a compiler may ignore for a local function. */
static void place_by_dwarf(Dwarf_Die *die, uint64_t address, struct parameter *parameter) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count = 0;
    if (!dwarf_attr(die, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, address, &ops, &count, 1) != 1 || count != 1)
        return;
    int number = ops->atom - DW_OP_reg0;
    if (number >= 0 && number < 32 && number < arch_frames.count) {
        parameter->where = PARAMETER_IN_REGISTER;
        parameter->offset = arch_frames.by_dwarf_number[number].pt_regs_offset;
    }
}

/* The copies that GCC makes, such as f.isra.0, take fewer parameters than their source says. */
static bool is_clone(struct elf_file *elf, uint64_t address) {
    struct elf_symbol symbol;
    return elf_symbol_at(elf, address, &symbol) &&
           (strstr(symbol.name, ".isra") || strstr(symbol.name, ".constprop") ||
            strstr(symbol.name, ".part"));
}

bool elf_parameters(struct elf_file *elf, uint64_t address, const struct parameter **parameters,
                    size_t *count, struct error *err) {
    struct debug_info *info = debug_info_of(elf);
    Dwarf_Die scopes[MAX_DIE_DEPTH];
    if (!info || !debug_info_functions_at(info, address, scopes))
        return fail(err, 0, NO_DWARF_ADVICE, "%s has no debug information%s", elf->path,
                    info ? " for that function" : "");
    struct convention next = convention_start(elf_machine(elf), type_of(info, scopes, 0));
    next.is_lost = is_clone(elf, address);
    VEC(struct parameter) found = {0};
    die_each_child (child, scopes) {
        if (dwarf_tag(child) != DW_TAG_formal_parameter)
            continue;
        struct parameter parameter = {name_of(child), type_of(info, child, 0)};
        place_by_convention(&next, &parameter);
        place_by_dwarf(child, address, &parameter);
        vec_push_in(&info->arena, &found, parameter);
    }
    *parameters = found.items;
    *count = found.len;
    return true;
}
