#include "types/ctype.h"

#include "base/text.h"

/* Bounds a walk over members: records that each hold the next one twice would never end. */
enum { MAX_MEMBERS_VISITED = 1 << 20 };

static struct ctype_body *body_of(const struct ctype *type, bool with_members) {
    for (int depth = 0;; depth++) {
        struct ctype_body *body = type->body;
        if (body->load && (with_members || !body->complete)) {
            void (*load)(const struct ctype *, struct ctype_body *) = body->load;
            body->load = NULL;
            load(type, body);
        }
        if (!body->definition || depth == CTYPE_MAX_DEPTH)
            return body;
        type = body->definition;
    }
}

bool ctype_is_complete(const struct ctype *type) {
    return body_of(type, false)->complete;
}

uint64_t ctype_size(const struct ctype *type) {
    return body_of(type, false)->size;
}

bool ctype_is_signed(const struct ctype *type) {
    return body_of(type, false)->is_signed;
}

bool ctype_is_variadic(const struct ctype *function) {
    return body_of(function, true)->is_variadic;
}

uint32_t ctype_btf_id(const struct ctype *type) {
    return body_of(type, false)->btf_id;
}

const struct ctype_member *ctype_members(const struct ctype *type, size_t *count) {
    const struct ctype_body *body = body_of(type, true);
    *count = body->members ? body->count : 0;
    return body->members;
}

const struct ctype_enumerator *ctype_enumerators(const struct ctype *type, size_t *count) {
    const struct ctype_body *body = body_of(type, true);
    *count = body->enumerators ? body->count : 0;
    return body->enumerators;
}

/* Debug formats drop the `aligned` attribute, but padding that only it explains gives it away. */
static uint32_t align_behind_gap(uint64_t end, uint64_t next, uint64_t size, uint32_t natural) {
    if (align_up(end, natural) >= next)
        return natural;
    for (uint32_t align = natural * 2; align <= 4096 && size % align == 0; align *= 2)
        if (align_up(end, align) == next)
            return align;
    return natural;
}

static uint32_t align_at_depth(const struct ctype *type, int depth);

static uint32_t align_of_members(const struct ctype_body *body, int depth) {
    uint32_t align = 1;
    uint64_t end = 0;
    for (size_t i = 0; body->members && i < body->count; i++) {
        const struct ctype_member *member = &body->members[i];
        uint32_t own = align_at_depth(member->type, depth + 1);
        uint64_t offset = member->bit_offset / 8;
        if (body->size % own || (!member->bit_size && offset % own))
            return 1; /* packed */
        if (!member->bit_size)
            own = align_behind_gap(end, offset, body->size, own);
        align = MAX(align, own);
        uint64_t bits = member->bit_size ? member->bit_size : ctype_size(member->type) * 8;
        end = MAX(end, (member->bit_offset + bits + 7) / 8);
    }
    return align_behind_gap(end, body->size, body->size, align);
}

static uint32_t align_at_depth(const struct ctype *type, int depth) {
    if (type->declared_align)
        return type->declared_align;
    if (depth == CTYPE_MAX_DEPTH)
        return 1;
    if (type->kind == CTYPE_ARRAY)
        return align_at_depth(type->target, depth + 1);
    struct ctype_body *body = body_of(type, ctype_is_record(type));
    if (!ctype_is_record(type))
        return body->size && body->size <= 16 ? body->size : 1;
    if (!body->align) {
        body->align = 1; /* in case it contains itself */
        body->align = align_of_members(body, depth);
    }
    return body->align;
}

uint32_t ctype_align(const struct ctype *type) {
    return align_at_depth(type, 0);
}

bool ctype_same(const struct ctype *a, const struct ctype *b) {
    for (; a->kind == b->kind && a->target && b->target; a = a->target, b = b->target)
        if (a->count != b->count)
            return false;
    if (a->kind != b->kind)
        return false;
    if (a->body == b->body)
        return true;
    if (*ctype_keyword(a->kind))
        return streq(a->name, b->name) && (body_of(a, false) == body_of(b, false) ||
                                           (!ctype_is_complete(a) && !ctype_is_complete(b)));
    return ctype_size(a) == ctype_size(b) && a->is_char == b->is_char &&
           (a->is_char || ctype_is_signed(a) == ctype_is_signed(b));
}

struct walk {
    ctype_member_visitor *visit;
    void *context;
    size_t visited;
};

static bool walk_members(struct walk *walk, const struct ctype *type, uint64_t base, int depth) {
    if (!ctype_is_record(type) || depth == CTYPE_MAX_DEPTH)
        return true;
    size_t count;
    const struct ctype_member *members = ctype_members(type, &count);
    for (size_t i = 0; i < count; i++) {
        struct ctype_member member = members[i];
        member.bit_offset += base;
        if (++walk->visited > MAX_MEMBERS_VISITED)
            return false;
        if (*member.name ? !walk->visit(walk->context, &member)
                         : !walk_members(walk, member.type, member.bit_offset, depth + 1))
            return false;
    }
    return true;
}

void ctype_each_member(const struct ctype *type, ctype_member_visitor *visit, void *context) {
    walk_members(&(struct walk){visit, context}, type, 0, 0);
}

static bool offer_member(void *near, const struct ctype_member *member) {
    suggestion_offer(near, member->name);
    return true;
}

void ctype_offer_members(const struct ctype *type, struct suggestion *near) {
    ctype_each_member(type, offer_member, near);
}

static bool keep_if_named(void *context, const struct ctype_member *member) {
    struct ctype_member *wanted = context;
    if (!streq(member->name, wanted->name))
        return true;
    *wanted = *member;
    return false;
}

bool ctype_find_member(const struct ctype *type, const char *name, struct ctype_member *out) {
    *out = (struct ctype_member){name};
    ctype_each_member(type, keep_if_named, out);
    return out->type != NULL;
}

struct ctype *ctype_new(struct arena *arena, enum ctype_kind kind, const char *name) {
    struct ctype *type = arena_new(arena, struct ctype);
    *type = (struct ctype){kind, name, .body = arena_new(arena, struct ctype_body)};
    return type;
}

struct ctype *ctype_scalar(struct arena *arena, enum ctype_kind kind, const char *name,
                           uint64_t size, bool is_signed) {
    struct ctype *type = ctype_new(arena, kind, name);
    type->is_char = kind == CTYPE_INTEGER && size == 1 && streq(name, "char");
    *type->body = (struct ctype_body){.complete = true, .is_signed = is_signed, .size = size};
    return type;
}

struct ctype *ctype_pointer(struct arena *arena, const struct ctype *target) {
    struct ctype *type = ctype_scalar(arena, CTYPE_POINTER, "", sizeof(void *), false);
    type->target = target;
    return type;
}

struct ctype *ctype_array(struct arena *arena, const struct ctype *element, uint64_t count) {
    struct ctype *type = ctype_new(arena, CTYPE_ARRAY, "");
    type->target = element;
    type->count = count;
    type->body->complete = ctype_is_complete(element) &&
                           !__builtin_mul_overflow(ctype_size(element), count, &type->body->size);
    if (!type->body->complete)
        type->body->size = 0;
    return type;
}

struct ctype *ctype_typedef(struct arena *arena, const struct ctype *type, const char *alias) {
    struct ctype *copy = arena_copy(arena, type, sizeof(*type));
    copy->alias = alias;
    copy->qualifiers = 0;
    return copy;
}

struct ctype *ctype_qualified(struct arena *arena, const struct ctype *type, unsigned qualifiers) {
    struct ctype *copy = arena_copy(arena, type, sizeof(*type));
    copy->qualifiers |= qualifiers;
    return copy;
}
