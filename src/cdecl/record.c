/* Definitions of structs, unions and enums. */
#include "cdecl/parser.h"

struct record {
    VEC(struct c_field) fields;
    struct hashmap names; /* with those in anonymous members */
    const char *repeated;
};

static bool note_name(void *context, const struct ctype_member *member) {
    struct record *record = context;
    if (hashmap_entry(&record->names, member->name, strlen(member->name))->number++)
        record->repeated = member->name;
    return true;
}

static void add_field(struct c_parser *p, struct record *record, const struct c_token *at,
                      struct c_field field) {
    if (!c_require_complete(p, at, field.member.type))
        return;
    if (*field.member.name)
        note_name(record, &field.member);
    else
        ctype_each_member(field.member.type, note_name, record);
    if (record->repeated)
        c_fail(p->scope, at, NULL, "duplicate member '%s'", record->repeated);
    vec_push(&record->fields, field);
}

static void bit_width(struct c_parser *p, struct c_field *field) {
    const struct c_token *at = c_peek(p);
    const struct ctype *type = field->member.type;
    uint64_t width = c_expression(p).bits;
    uint64_t most = type->kind == CTYPE_BOOL ? 1 : MIN(ctype_size(type) * 8, 64);
    if (!ctype_is_integral(type))
        c_fail(p->scope, at, NULL, "only an integer can be a bit-field");
    else if (c_require_complete(p, at, type) && (width > most || (!width && *field->member.name)))
        c_fail(p->scope, at, NULL, "this bit-field must be 1 to %d bits wide", (int)most);
    field->is_bit_field = true;
    field->member.bit_size = width;
    c_attributes(p, &field->attributes);
}

/* members: specifiers (declarator (":" expression)? ("," ...)*)? ";" */
static void members(struct c_parser *p, struct record *record) {
    const struct c_token *start = c_peek(p);
    struct c_attributes shared = {0};
    const struct ctype *base = c_specifiers(p, &shared);
    if (c_accept(p, ";")) {
        if (ctype_is_record(base) && !*base->name && !base->alias)
            add_field(p, record, start, (struct c_field){{"", base}, shared});
        return;
    }
    do {
        struct c_field field = {.attributes = shared};
        const struct c_token *name;
        field.member.type = c_declarator(p, base, &field.attributes, &name);
        field.member.name = name ? c_text(p->scope, name) : "";
        if (c_accept(p, ":"))
            bit_width(p, &field);
        else if (!name)
            c_expected(p, "the name of a member");
        add_field(p, record, name ? name : start, field);
    } while (c_accept(p, ","));
    if (!c_is(c_peek(p), "}")) /* compilers forgive the last one */
        c_expect(p, ";");
}

static void record_body(struct c_parser *p, struct ctype *type, struct c_attributes attributes) {
    struct record record = {0};
    const struct c_token *open = c_take(p);
    while (c_peek(p)->kind != C_END && !c_is(c_peek(p), "}")) {
        if (c_accept(p, "_Static_assert") || c_accept(p, "static_assert"))
            c_skip_brackets(p);
        else if (!c_accept(p, ";"))
            members(p, &record);
    }
    c_expect(p, "}");
    c_attributes(p, &attributes);
    if (!p->scope->failed)
        c_lay_out(&p->scope->arena, type, record.fields.items, record.fields.len, attributes,
                  open->pack);
    if (type->body->size > C_MAX_TYPE_SIZE)
        c_fail(p->scope, open, NULL, "this type is larger than 4 GB");
    vec_free(&record.fields);
    hashmap_free(&record.names);
}

static void add_enumerator(struct c_parser *p, const struct c_token *name, const struct ctype *type,
                           int64_t value) {
    struct hashmap_entry *entry = hashmap_entry(&p->scope->enumerators, name->text, name->length);
    if (entry->value)
        c_fail(p->scope, name, NULL, "redefinition of enumerator '%s'", entry->key);
    entry->value = arena_copy(&p->scope->arena, &(struct cdecl_constant){value, type},
                              sizeof(struct cdecl_constant));
}

/* The narrowest size, from `size` on, that holds every enumerator. */
static uint64_t enum_size(const struct ctype_body *body, uint64_t size) {
    for (size_t i = 0; i < body->count; i++) {
        int64_t value = body->enumerators[i].value;
        uint64_t magnitude = body->is_signed && value < 0 ? ~value : value;
        while (size < 8 && magnitude >> (size * 8 - body->is_signed))
            size *= 2;
    }
    return size;
}

/* enum-body: (":" specifiers)? "{" (name ("=" expression)? ","?)* "}" attributes */
static void enum_body(struct c_parser *p, struct ctype *type, struct c_attributes attributes) {
    const struct ctype *fixed = c_accept(p, ":") ? c_specifiers(p, &attributes) : NULL;
    if (fixed && (fixed->kind != CTYPE_INTEGER || ctype_size(fixed) > 8))
        c_fail(p->scope, p->next - 1, NULL, "an enum must be based on an integer type");
    VEC(struct ctype_enumerator) list = {0};
    struct ctype_body *body = type->body;
    c_expect(p, "{");
    for (struct c_value value = {0}; c_peek(p)->kind == C_NAME; value.bits++) {
        const struct c_token *name = c_take(p);
        c_refuse_macro(p, name);
        c_attributes(p, &(struct c_attributes){0});
        if (c_accept(p, "="))
            value = c_expression(p);
        body->is_signed |= !value.is_unsigned && (int64_t)value.bits < 0;
        add_enumerator(p, name, type, (int64_t)value.bits);
        vec_push_in(&p->scope->arena, &list,
                    (struct ctype_enumerator){c_text(p->scope, name), (int64_t)value.bits});
        if (!c_accept(p, ","))
            break;
    }
    c_expect(p, "}");
    c_attributes(p, &attributes);
    body->enumerators = list.items;
    body->count = list.len;
    body->size = fixed ? ctype_size(fixed) : enum_size(body, attributes.packed ? 1 : 4);
    body->is_signed = fixed ? ctype_is_signed(fixed) : body->is_signed;
    body->complete = true;
}

/* Tells `enum e : int {` from the bit-field `enum e : 3`. */
static bool starts_body(struct c_parser *p, enum ctype_kind kind) {
    return c_is(c_peek(p), "{") ||
           (kind == CTYPE_ENUM && c_is(c_peek(p), ":") && c_starts_type(p, p->next + 1));
}

/* tagged-type: ("struct" | "union" | "enum") attributes name? body? */
const struct ctype *c_tagged_type(struct c_parser *p) {
    const struct c_token *keyword = c_take(p);
    enum ctype_kind kind = c_is(keyword, "struct")  ? CTYPE_STRUCT
                           : c_is(keyword, "union") ? CTYPE_UNION
                                                    : CTYPE_ENUM;
    struct c_attributes attributes = {0};
    c_attributes(p, &attributes);
    const struct c_token *tag = c_peek(p)->kind == C_NAME ? c_take(p) : NULL;
    const char *name = tag ? c_text(p->scope, tag) : "";
    if (!starts_body(p, kind)) {
        if (!tag)
            c_expected(p, "a name or '{'");
        return c_tag_reference(p->scope, kind, name);
    }
    struct ctype *type = ctype_new(&p->scope->arena, kind, name);
    c_descend(p);
    if (kind == CTYPE_ENUM)
        enum_body(p, type, attributes);
    else
        record_body(p, type, attributes);
    p->depth--;
    if (tag && hashmap_get_str(&p->scope->tags, name))
        c_fail(p->scope, tag, NULL, "redefinition of '%s'", name);
    if (tag && !p->scope->failed)
        hashmap_put_str(&p->scope->tags, name, type);
    return type;
}
