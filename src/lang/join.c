/* How two types meet: in a variable, a map, a comparison or the arms of a conditional. */
#include "lang/type.h"

static bool same_c_type(const struct type *a, const struct type *b) {
    if (!a->ctype || !b->ctype)
        return a->ctype == b->ctype;
    /* A script's own definition of a kernel struct, met by the kernel's, is meant to be it. */
    bool same_tag = a->ctype->name[0] && streq(a->ctype->name, b->ctype->name);
    return ctype_same(a->ctype, b->ctype) ||
           (same_tag && ctype_size(a->ctype) == ctype_size(b->ctype));
}

bool type_same(const struct type *a, const struct type *b) {
    if (a == b)
        return true;
    if (a->kind != b->kind || a->size != b->size || a->is_signed != b->is_signed ||
        a->unsigned_size != b->unsigned_size || a->may_be_cut != b->may_be_cut ||
        a->is_func != b->is_func || a->is_loose != b->is_loose ||
        a->is_monotonic != b->is_monotonic || a->trust != b->trust || a->space != b->space ||
        a->stack_mode != b->stack_mode || a->aggregate != b->aggregate ||
        memcmp(a->parameters, b->parameters, sizeof(a->parameters)) != 0 || !same_c_type(a, b))
        return false;
    for (size_t i = 0; type_has_fields(a) && i < a->size; i++) {
        const struct field *x = &a->fields[i], *y = &b->fields[i];
        if (!type_same(x->type, y->type) || (x->name && !streq(x->name, y->name)))
            return false;
    }
    return !a->element || type_same(a->element, b->element);
}

static struct type join_integers(struct type a, struct type b, bool *lossy) {
    if (a.kind == TYPE_BOOL)
        a = (struct type){TYPE_INTEGER, 1, true, 1};
    if (b.kind == TYPE_BOOL)
        b = (struct type){TYPE_INTEGER, 1, true, 1};
    if (!a.is_signed && b.is_signed)
        return join_integers(b, a, lossy);
    struct type joined = {TYPE_INTEGER, MAX(a.size, b.size), a.is_signed};
    joined.space = a.space == b.space || b.unsigned_size ? a.space
                   : a.unsigned_size                     ? b.space
                                                         : SPACE_ANY;
    joined.ctype = same_c_type(&a, &b) || b.unsigned_size ? a.ctype
                   : a.unsigned_size                      ? b.ctype
                                                          : NULL;
    if (a.unsigned_size && b.unsigned_size) {
        joined.unsigned_size = MAX(a.unsigned_size, b.unsigned_size);
    } else if (a.unsigned_size && !b.is_signed) {
        joined.is_signed = false;
        joined.size = MAX(a.unsigned_size, b.size);
    } else if (a.is_signed && !b.is_signed) {
        joined.size = MAX(a.size, MIN(2 * b.size, 8));
        *lossy |= b.size == 8;
    }
    return joined;
}

static const struct type *join_fields(struct arena *arena, const struct type *a,
                                      const struct type *b, bool *lossy) {
    if (a->size != b->size)
        return NULL;
    struct field *fields = arena_array(arena, struct field, a->size);
    for (size_t i = 0; i < a->size; i++) {
        int other = a->kind == TYPE_TUPLE ? (int)i : type_find_field(b, a->fields[i].name);
        fields[i].name = a->fields[i].name;
        if (other < 0 ||
            !(fields[i].type = type_join(arena, a->fields[i].type, b->fields[other].type, lossy)))
            return NULL;
    }
    return type_compound(arena, a->kind, fields, a->size);
}

/* Whether `char` is signed differs between kernels, so it does not tell pointers apart. */
static bool same_target(const struct type *a, const struct type *b) {
    if (a->kind == TYPE_POINTER && b->kind == TYPE_POINTER)
        return same_target(a->element, b->element);
    return type_same(a, b) ||
           (a->kind == TYPE_INTEGER && b->kind == TYPE_INTEGER && a->size == 1 && b->size == 1);
}

static const struct type *join_pointer(struct arena *arena, const struct type *pointer,
                                       const struct type *other) {
    if (other->kind == TYPE_INTEGER && pointer->is_loose && !other->unsigned_size)
        return &type_uint64;
    if (other->kind == TYPE_POINTER ? !same_target(pointer->element, other->element)
                                    : !other->unsigned_size)
        return NULL;
    struct type *joined = type_copy(arena, pointer);
    joined->is_loose |= other->is_loose;
    if (other->kind == TYPE_POINTER ? other->space != pointer->space
                                    : pointer->space == SPACE_CONTEXT)
        joined->space = SPACE_ANY;
    return joined;
}

static const struct type *join_aggregates(struct arena *arena, const struct type *a,
                                          const struct type *b) {
    if (a->aggregate != b->aggregate ||
        memcmp(a->parameters, b->parameters, sizeof(a->parameters)) != 0)
        return NULL;
    struct type *joined = type_copy(arena, a);
    bool a_decides = !a->unsigned_size, b_decides = !b->unsigned_size;
    joined->is_signed = a_decides == b_decides ? a->is_signed || b->is_signed
                        : a_decides            ? a->is_signed
                                               : b->is_signed;
    joined->unsigned_size = a_decides || b_decides ? 0 : 8;
    return joined;
}

static bool is_symbol(const struct type *type) {
    return type->kind == TYPE_KSYM || type->kind == TYPE_USYM;
}

const struct type *type_join(struct arena *arena, const struct type *a, const struct type *b,
                             bool *lossy) {
    if (type_same(a, b))
        return a;
    if (type_is_integral(a) && type_is_integral(b)) {
        struct type joined = join_integers(*a, *b, lossy);
        return type_same(a, &joined) ? a : type_copy(arena, &joined);
    }
    if (type_is_scalar(a) && type_is_scalar(b))
        return a->kind == TYPE_POINTER ? join_pointer(arena, a, b) : join_pointer(arena, b, a);
    if (a->kind != b->kind)
        return a->is_func && is_symbol(b) ? b : b->is_func && is_symbol(a) ? a : NULL;
    if (type_has_fields(a))
        return join_fields(arena, a, b, lossy);
    if (a->kind == TYPE_AGGREGATE)
        return join_aggregates(arena, a, b);
    if (a->kind == TYPE_ARRAY)
        return a->size == b->size && same_target(a->element, b->element) ? a : NULL;
    if (a->kind == TYPE_STRUCT)
        return same_c_type(a, b) ? a : NULL;
    if (a->kind != TYPE_STRING && a->kind != TYPE_BUFFER)
        return NULL;
    struct type *joined = type_copy(arena, a);
    joined->size = MAX(a->size, b->size);
    joined->trust = MAX(a->trust, b->trust);
    joined->is_func &= b->is_func;
    joined->may_be_cut |= b->may_be_cut;
    return joined;
}
