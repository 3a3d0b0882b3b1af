#include "lang/type.h"

#include "base/escape.h"
const struct type type_void = {TYPE_VOID}, type_bool = {TYPE_BOOL, 1};
const struct type type_int64 = {TYPE_INTEGER, 8, true}, type_uint64 = {TYPE_INTEGER, 8};
const struct type type_int8 = {TYPE_INTEGER, 1, true}, type_uint8 = {TYPE_INTEGER, 1};
const struct type type_uint32 = {TYPE_INTEGER, 4};

struct type *type_copy(struct arena *arena, const struct type *type) {
    return memcpy(arena_new(arena, struct type), type, sizeof(*type));
}

const struct type *type_integer(struct arena *arena, unsigned size, bool is_signed) {
    if (size == 8)
        return is_signed ? &type_int64 : &type_uint64;
    return type_copy(arena, &(struct type){TYPE_INTEGER, size, is_signed});
}

static unsigned bytes_for(uint64_t value) {
    return value <= UINT8_MAX ? 1 : value <= UINT16_MAX ? 2 : value <= UINT32_MAX ? 4 : 8;
}

const struct type *type_of_literal(struct arena *arena, uint64_t value, bool is_negative) {
    static const struct type smallest = {TYPE_INTEGER, 1, true, 1};
    if (is_negative)
        return type_integer(arena, bytes_for(~value << 1), true);
    if (value <= INT8_MAX)
        return &smallest;
    if (value > INT64_MAX)
        return &type_uint64;
    return type_copy(arena,
                     &(struct type){TYPE_INTEGER, bytes_for(value << 1), true, bytes_for(value)});
}

struct type *type_string(struct arena *arena, uint32_t capacity, enum trust trust) {
    return type_copy(arena, &(struct type){TYPE_STRING, capacity, .trust = trust});
}

struct type *type_pointer(struct arena *arena, const struct type *element,
                          enum address_space space) {
    return type_copy(arena, &(struct type){TYPE_POINTER, 8, .space = space, .element = element});
}

struct type *type_array(struct arena *arena, const struct type *element, uint32_t count) {
    return type_copy(arena, &(struct type){TYPE_ARRAY, count, .element = element});
}

const struct type *type_compound(struct arena *arena, enum type_kind kind,
                                 const struct field *fields, size_t count) {
    return type_copy(arena, &(struct type){kind, count, .fields = fields});
}

const struct type *type_as_traced(struct arena *arena, const struct type *type) {
    if (type->kind != TYPE_STRING && type->kind != TYPE_ARRAY && !type_has_fields(type))
        return type;
    struct type *copy = type_copy(arena, type);
    if (type->kind == TYPE_STRING) {
        copy->trust = TRUST_NAME;
    } else if (type->kind == TYPE_ARRAY) {
        copy->element = type_as_traced(arena, type->element);
    } else {
        struct field *fields = arena_array(arena, struct field, type->size);
        for (size_t i = 0; i < type->size; i++)
            fields[i] =
                (struct field){type->fields[i].name, type_as_traced(arena, type->fields[i].type)};
        copy->fields = fields;
    }
    return copy;
}

static const struct type *convert_c_type(struct arena *arena, const struct ctype *ctype,
                                         int depth) {
    if (depth > CTYPE_MAX_DEPTH)
        return &type_void;
    switch (ctype->kind) {
    case CTYPE_BOOL:
        return &type_bool;
    case CTYPE_INTEGER:
    case CTYPE_FLOAT: /* there is no arithmetic on these: they are their bits */
        if (ctype_size(ctype) > 8)
            return type_array(arena, &type_uint64, ctype_size(ctype) / 8);
        return type_integer(arena, ctype_size(ctype),
                            ctype->is_char ||
                                (ctype->kind == CTYPE_INTEGER && ctype_is_signed(ctype)));
    case CTYPE_ENUM:
        return type_copy(arena,
                         &(struct type){TYPE_INTEGER, ctype_size(ctype) ? ctype_size(ctype) : 4,
                                        ctype_is_signed(ctype), .ctype = ctype});
    case CTYPE_POINTER:
        return type_pointer(arena, convert_c_type(arena, ctype->target, depth + 1), SPACE_ANY);
    case CTYPE_ARRAY:
        if (ctype->target->is_char)
            return type_string(arena, MIN(ctype->count, UINT32_MAX), TRUST_NAME);
        return type_array(arena, convert_c_type(arena, ctype->target, depth + 1),
                          MIN(ctype->count, UINT32_MAX));
    case CTYPE_STRUCT:
    case CTYPE_UNION:
        return type_copy(arena, &(struct type){TYPE_STRUCT, .ctype = ctype});
    default:
        return &type_void;
    }
}

const struct type *type_from_c(struct arena *arena, const struct ctype *ctype) {
    return convert_c_type(arena, ctype, 0);
}

// clang-format off
static const char kind_names[][16] = {
    "void", "int", "bool", "pointer", "string", "array", "c_struct", "tuple", "record", "buffer",
    "inet", "macaddr_t", "timestamp", "cgroup_path_t", "username_t", "ksym_t", "usym_t", "kstack",
    "ustack",
};
static const char aggregate_names[][12] = {
    "count_t", "sum_t", "min_t", "max_t", "avg_t", "stats_t", "hist_t", "lhist_t", "tseries_t",
};
// clang-format on

const struct type *type_named(struct arena *arena, const char *name,
                              const struct settings *settings) {
    static const char integers[][6] = {"int8", "int16", "int32", "int64"};
    for (size_t i = 0; i < ARRAY_LEN(integers); i++)
        if (streq(name + (name[0] == 'u'), integers[i]))
            return type_integer(arena, 1 << i, name[0] != 'u');
    if (streq(name, "void") || streq(name, "bool"))
        return name[0] == 'v' ? &type_void : &type_bool;
    if (streq(name, "string"))
        return type_string(arena, settings->max_strlen, TRUST_SCRIPT);
    for (enum type_kind kind = TYPE_BUFFER; kind <= TYPE_USYM; kind++)
        if (streq(name, kind_names[kind]))
            return type_copy(arena,
                             &(struct type){kind, kind == TYPE_BUFFER ? settings->max_strlen : 0});
    return NULL;
}

uint64_t type_field_offset(const struct type *type, size_t index) {
    uint64_t offset = 0;
    for (size_t i = 0; i < index; i++)
        offset += type_stored_size(type->fields[i].type);
    return offset;
}

int type_find_field(const struct type *type, const char *name) {
    for (size_t i = 0; type->kind == TYPE_RECORD && i < type->size; i++)
        if (streq(type->fields[i].name, name))
            return (int)i;
    return -1;
}

uint64_t type_stored_size(const struct type *type) {
    if (type_has_fields(type))
        return type_field_offset(type, type->size);
    if (type->kind == TYPE_BUFFER)
        return 8 + align_up(type->size, 8);
    return align_up(type_c_size(type), 8);
}

static uint64_t compound_c_size(const struct type *type) {
    uint64_t size = 0;
    for (const struct field *field = type->fields; field < type->fields + type->size; field++)
        size = align_up(size, type_c_align(field->type)) + type_c_size(field->type);
    return align_up(size, type_c_align(type));
}

uint64_t type_c_size(const struct type *type) {
    switch (type->kind) {
    case TYPE_ARRAY: /* saturates, far above any limit, so that arrays of arrays cannot wrap */
        return MIN(type_c_size(type->element), UINT32_MAX) * type->size;
    case TYPE_STRUCT:
        return ctype_size(type->ctype);
    case TYPE_TUPLE:
    case TYPE_RECORD:
        return type->size ? compound_c_size(type) : 0;
    case TYPE_BUFFER:
        return 4 + type->size;
    case TYPE_INET:
        return 24;
    case TYPE_MACADDR:
        return 6;
    case TYPE_TIMESTAMP:
    case TYPE_CGROUP_PATH:
    case TYPE_USYM:
        return 16;
    case TYPE_USERNAME:
    case TYPE_KSYM:
    case TYPE_AGGREGATE:
        return 8;
    case TYPE_KSTACK:
    case TYPE_USTACK:
        return sizeof(struct stack_header) + (uint64_t)type->size * type_frame_size(type);
    default:
        return type->size;
    }
}

uint32_t type_c_align(const struct type *type) {
    uint32_t align = 1;
    if (type_has_fields(type)) {
        for (size_t i = 0; i < type->size; i++) {
            uint32_t own = type_c_align(type->fields[i].type);
            align = MAX(align, own);
        }
        return align;
    }
    if (type->kind == TYPE_ARRAY)
        return type_c_align(type->element);
    if (type->kind == TYPE_STRUCT)
        return MAX(ctype_align(type->ctype), 1);
    if (type_is_scalar(type))
        return type->size;
    return type->kind == TYPE_STRING || type->kind == TYPE_MACADDR ? 1 : 8;
}

bool type_holds(const struct type *type, enum type_kind kind) {
    for (size_t i = 0; type_has_fields(type) && i < type->size; i++)
        if (type_holds(type->fields[i].type, kind))
            return true;
    return type->kind == kind;
}

const char *type_kind_name(const struct type *type) {
    return type->kind == TYPE_AGGREGATE ? aggregate_names[type->aggregate] : kind_names[type->kind];
}

/* A name from DWARF or BTF can hold anything, and a type's name is printed as our own text. */
static const char *shown(struct arena *arena, const char *name) {
    struct strbuf text = {0};
    escape_controls(&text, name, strlen(name));
    return strbuf_take_in(arena, &text);
}

static const char *compound_name(struct arena *arena, const struct type *type) {
    struct strbuf text = {0};
    for (size_t i = 0; i < type->size; i++) {
        const char *name = type_name(arena, type->fields[i].type);
        if (type->kind == TYPE_RECORD)
            strbuf_printf(&text, "%s .%s = %s", i ? "," : "", shown(arena, type->fields[i].name),
                          name);
        else
            strbuf_printf(&text, "%s%s", i ? "," : "", name);
    }
    const char *name = arena_printf(arena, type->kind == TYPE_RECORD ? "record {%s }" : "(%s)",
                                    strbuf_text(&text));
    strbuf_free(&text);
    return name;
}

const char *type_name(struct arena *arena, const struct type *type) {
    const char *kind = type_kind_name(type);
    const int64_t *p = type->parameters;
    if (type->ctype)
        return arena_printf(arena, "%s %s", ctype_keyword(type->ctype->kind),
                            type->ctype->name[0] ? shown(arena, type->ctype->name) : "(anonymous)");
    if (type->kind == TYPE_INTEGER)
        return arena_printf(arena, "%sint%u", type->is_signed ? "" : "u", type->size * 8);
    if (type->kind == TYPE_POINTER)
        return arena_printf(arena, "%s *", type_name(arena, type->element));
    if (type->kind == TYPE_ARRAY)
        return arena_printf(arena, "%s[%u]", type_name(arena, type->element), type->size);
    if (type->kind == TYPE_STRING || type->kind == TYPE_BUFFER)
        return arena_printf(arena, "%s[%u]", kind, type->size);
    if (type_is_stack(type))
        return arena_printf(arena, "%s_%s_%u", kind, stack_modes[type->stack_mode], type->size);
    if (type->kind == TYPE_AGGREGATE && type->aggregate == AGGREGATE_HIST)
        return arena_printf(arena, "%s(%ld)", kind, p[0]);
    if (type->kind == TYPE_AGGREGATE && type->aggregate > AGGREGATE_HIST)
        return arena_printf(arena, "%s(%ld, %ld, %ld)", kind, p[0], p[1], p[2]);
    return type_has_fields(type) ? compound_name(arena, type) : kind;
}
