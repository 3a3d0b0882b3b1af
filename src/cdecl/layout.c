/* Places the members of a struct or union as gcc does. */
#include "cdecl/parser.h"

/* The one rule on which our CPUs differ; the compiler that builds us knows the answer. */
struct with_unnamed_bits {
    char c;
    int : 1;
};
#define UNNAMED_BITS_ALIGN_THE_RECORD (_Alignof(struct with_unnamed_bits) > 1)

static uint32_t align_of_field(const struct c_field *field, bool packed, uint32_t pack) {
    uint32_t natural = ctype_align(field->member.type);
    if (field->is_bit_field && !field->member.bit_size)
        return natural;
    uint32_t align =
        MAX(packed && !(pack && field->is_bit_field) ? 1 : natural, field->attributes.aligned);
    return pack ? MIN(align, pack) : align;
}

/* A bit-field takes the next free bits, unless it would then straddle two units of its type. */
static uint64_t place_bits(const struct c_field *field, uint64_t offset, bool packed,
                           uint32_t pack) {
    uint64_t unit = ctype_align(field->member.type) * 8, aligned = field->attributes.aligned;
    if (aligned)
        offset = align_up(offset, (pack ? MIN(aligned, pack) : aligned) * 8);
    bool straddles = offset % unit + field->member.bit_size > ctype_size(field->member.type) * 8;
    return straddles && !packed && !pack ? align_up(offset, unit) : offset;
}

void c_lay_out(struct arena *arena, struct ctype *record, const struct c_field *fields,
               size_t count, struct c_attributes attributes, uint32_t pack) {
    struct ctype_body *body = record->body;
    struct ctype_member *members = arena_array(arena, struct ctype_member, count);
    uint64_t end = 0; /* in bits */
    body->align = MAX(attributes.aligned, 1);
    for (size_t i = 0; i < count; i++) {
        const struct c_field *field = &fields[i];
        struct ctype_member member = field->member;
        bool packed = attributes.packed || field->attributes.packed;
        uint32_t align = align_of_field(field, packed, pack);
        if (record->kind == CTYPE_STRUCT)
            member.bit_offset = member.bit_size ? place_bits(field, end, packed, pack)
                                                : align_up(end, (uint64_t)align * 8);
        end = MAX(end, member.bit_offset +
                           (field->is_bit_field ? member.bit_size : ctype_size(member.type) * 8));
        bool is_padding = field->is_bit_field && !*member.name;
        if (!is_padding || UNNAMED_BITS_ALIGN_THE_RECORD)
            body->align = MAX(body->align, align);
        if (!is_padding)
            members[body->count++] = member;
    }
    body->members = members;
    body->size = align_up((end + 7) / 8, body->align);
    body->complete = true;
}
