/* Turns BTF records into C types. Members, enumerators and parameters wait until they are used. */
#include "types/btf_file.h"

static const struct ctype *convert(struct btf_file *file, uint32_t id, int depth);

/* Without the kind flag, a bit-field's size and part of its offset are in its integer type. */
static void take_old_bit_field(struct btf_file *file, struct ctype_member *member) {
    const struct btf_type *integer = btf_file_record(file, member->type->body->btf_id);
    if (!integer || record_kind(integer) != BTF_KIND_INT)
        return;
    uint32_t encoding = *(const uint32_t *)(integer + 1);
    member->bit_offset += BTF_INT_OFFSET(encoding);
    if (BTF_INT_BITS(encoding) != integer->size * 8)
        member->bit_size = BTF_INT_BITS(encoding);
}

static void load_members(const struct ctype *type, struct ctype_body *body) {
    (void)type;
    struct btf_file *file = body->source;
    const struct btf_type *record = btf_file_record(file, body->btf_id);
    const struct btf_member *raw = (const void *)(record + 1);
    body->count = record_count(record);
    struct ctype_member *members = arena_array(file->arena, struct ctype_member, body->count);
    for (size_t i = 0; i < body->count; i++) {
        members[i] = (struct ctype_member){btf_file_string(file, raw[i].name_off),
                                           btf_file_ctype(file, raw[i].type), raw[i].offset};
        if (BTF_INFO_KFLAG(record->info)) {
            members[i].bit_offset = BTF_MEMBER_BIT_OFFSET(raw[i].offset);
            members[i].bit_size = BTF_MEMBER_BITFIELD_SIZE(raw[i].offset);
        } else {
            take_old_bit_field(file, &members[i]);
        }
    }
    body->members = members;
}

static void load_parameters(const struct ctype *type, struct ctype_body *body) {
    (void)type;
    struct btf_file *file = body->source;
    const struct btf_type *record = btf_file_record(file, body->btf_id);
    const struct btf_param *raw = (const void *)(record + 1);
    body->is_variadic = record_count(record) && raw[record_count(record) - 1].type == 0;
    body->count = record_count(record) - body->is_variadic;
    struct ctype_member *members = arena_array(file->arena, struct ctype_member, body->count);
    for (size_t i = 0; i < body->count; i++)
        members[i] = (struct ctype_member){btf_file_string(file, raw[i].name_off),
                                           btf_file_ctype(file, raw[i].type)};
    body->members = members;
}

static void load_enumerators(const struct ctype *type, struct ctype_body *body) {
    (void)type;
    struct btf_file *file = body->source;
    const struct btf_type *record = btf_file_record(file, body->btf_id);
    const struct btf_enum *narrow = (const void *)(record + 1);
    const struct btf_enum64 *wide = (const void *)(record + 1);
    body->count = record_count(record);
    struct ctype_enumerator *items = arena_array(file->arena, struct ctype_enumerator, body->count);
    for (size_t i = 0; i < body->count; i++) {
        if (record_kind(record) == BTF_KIND_ENUM64) {
            items[i].name = btf_file_string(file, wide[i].name_off);
            items[i].value = (int64_t)((uint64_t)wide[i].val_hi32 << 32 | wide[i].val_lo32);
        } else {
            items[i].name = btf_file_string(file, narrow[i].name_off);
            items[i].value = body->is_signed ? narrow[i].val : (int64_t)(uint32_t)narrow[i].val;
        }
    }
    body->enumerators = items;
}

static void load_definition(const struct ctype *type, struct ctype_body *body) {
    struct btf_file *file = body->source;
    enum btf_names kind = btf_names_of(type->kind);
    uint32_t id = btf_file_find(file, kind, type->name);
    body->definition =
        id ? btf_file_ctype(file, id) : kernel_btf_type(file->kernel, kind, type->name);
}

static struct ctype *lazy_type(struct btf_file *file, enum ctype_kind kind, const char *name,
                               void (*load)(const struct ctype *, struct ctype_body *)) {
    struct ctype *type = ctype_new(file->arena, kind, name);
    type->body->load = load;
    type->body->source = file;
    return type;
}

static struct ctype *sized(struct ctype *type, const struct btf_type *record) {
    type->body->complete = true;
    type->body->size = record->size;
    return type;
}

/* A record that is a type of its own, rather than another spelling of one. */
static struct ctype *new_type(struct btf_file *file, const struct btf_type *record, int depth) {
    const char *name = btf_file_string(file, record->name_off);
    bool flag = BTF_INFO_KFLAG(record->info);
    struct ctype *type;
    switch (record_kind(record)) {
    case BTF_KIND_INT: {
        unsigned encoding = BTF_INT_ENCODING(*(const uint32_t *)(record + 1));
        return ctype_scalar(file->arena, encoding & BTF_INT_BOOL ? CTYPE_BOOL : CTYPE_INTEGER, name,
                            record->size, encoding & BTF_INT_SIGNED);
    }
    case BTF_KIND_FLOAT:
        return ctype_scalar(file->arena, CTYPE_FLOAT, name, record->size, true);
    case BTF_KIND_PTR:
        return ctype_pointer(file->arena, convert(file, record->type, depth));
    case BTF_KIND_ARRAY: {
        const struct btf_array *array = (const void *)(record + 1);
        return ctype_array(file->arena, convert(file, array->type, depth), array->nelems);
    }
    case BTF_KIND_STRUCT:
        return sized(lazy_type(file, CTYPE_STRUCT, name, load_members), record);
    case BTF_KIND_UNION:
        return sized(lazy_type(file, CTYPE_UNION, name, load_members), record);
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
        if (!record_count(record))
            return lazy_type(file, CTYPE_ENUM, name, load_definition);
        type = sized(lazy_type(file, CTYPE_ENUM, name, load_enumerators), record);
        type->body->is_signed = flag;
        return type;
    case BTF_KIND_FWD:
        return lazy_type(file, flag ? CTYPE_UNION : CTYPE_STRUCT, name, load_definition);
    case BTF_KIND_FUNC_PROTO:
        type = lazy_type(file, CTYPE_FUNCTION, "", load_parameters);
        type->target = convert(file, record->type, depth);
        return type;
    default:
        return ctype_new(file->arena, CTYPE_VOID, "void");
    }
}

/* The kernel has no other scalars, and those who use a type should not have to check. */
static bool has_odd_size(const struct btf_type *record) {
    unsigned kind = record_kind(record);
    bool scalar = kind == BTF_KIND_INT || kind == BTF_KIND_ENUM64 ||
                  (kind == BTF_KIND_ENUM && record_count(record));
    return scalar && (record->size > 16 || __builtin_popcount(record->size) != 1);
}

static const struct ctype *from_record(struct btf_file *file, uint32_t id, int depth) {
    const struct btf_type *record = btf_file_record(file, id);
    if (!record || depth > CTYPE_MAX_DEPTH || has_odd_size(record))
        return ctype_new(file->arena, CTYPE_VOID, "void");
    switch (record_kind(record)) {
    case BTF_KIND_TYPEDEF:
        return ctype_typedef(file->arena, convert(file, record->type, depth),
                             btf_file_string(file, record->name_off));
    case BTF_KIND_CONST:
        return ctype_qualified(file->arena, convert(file, record->type, depth), CTYPE_CONST);
    case BTF_KIND_VOLATILE:
        return ctype_qualified(file->arena, convert(file, record->type, depth), CTYPE_VOLATILE);
    case BTF_KIND_RESTRICT:
        return ctype_qualified(file->arena, convert(file, record->type, depth), CTYPE_RESTRICT);
    case BTF_KIND_TYPE_TAG:
    case BTF_KIND_FUNC:
        return convert(file, record->type, depth);
    default: {
        struct ctype *type = new_type(file, record, depth);
        type->body->btf_id = id;
        return type;
    }
    }
}

static const struct ctype *convert(struct btf_file *file, uint32_t id, int depth) {
    if (id < file->first_id && file->base)
        file = file->base;
    const struct ctype *type = hashmap_get_u64(&file->ctypes, id);
    if (!type) {
        type = from_record(file, id, depth + 1);
        hashmap_put_u64(&file->ctypes, id, (void *)type);
    }
    return type;
}

const struct ctype *btf_file_ctype(struct btf_file *file, uint32_t id) {
    return convert(file, id, 0);
}
