/* The one description of a tracepoint, and of one occurrence of it. */
#pragma once

#include "base/util.h"

enum field_kind {
    FIELD_SCALAR,
    FIELD_ARRAY,    /* in place; with a size of 0 it runs to the end of the record */
    FIELD_DATA_LOC, /* a u32: the length in its upper half, the offset in the record in its lower */
    FIELD_REL_LOC,  /* the same, but the offset counts from the end of this field */
};

struct event_field {
    const char *name;
    const char *type;        /* of a scalar or of one element: "const char *", "char" */
    const char *declaration; /* whole: "char comm[16]", "__data_loc char[] filename" */
    enum field_kind kind;
    uint32_t offset, size; /* system call arguments take 8 bytes, whatever their type */
    uint32_t array_len;    /* of a FIELD_ARRAY; otherwise 0 */
    uint32_t element_size; /* never 0 */
    bool is_signed;
    bool is_hex;    /* as the `print fmt` shows it; known only from event_format_parse */
    bool is_string; /* an array of char, of any kind */
    bool is_common; /* one of the leading common_ fields that every event has */
};

struct event_format {
    const char *category, *name;
    uint32_t id;
    const struct event_field *fields; /* the common ones come first */
    size_t field_count;
};

/* Returns the field, or NULL. */
const struct event_field *event_format_field(const struct event_format *format, const char *name);

/* Whether it is that of a kprobe or uprobe. */
bool event_format_is_probe(const struct event_format *format);

/* A record as the kernel wrote it. Its bytes are untrusted: read them with the functions below. */
struct event_data {
    const uint8_t *bytes;
    size_t size;
    bool swap; /* it has the other byte order than this machine */
};

/* The unsigned number of 1, 2, 4 or 8 bytes at `offset`; 0 for another size or past the end. */
static inline uint64_t event_number_at(const struct event_data *data, size_t offset, size_t size) {
    if (offset > data->size || size > data->size - offset)
        return 0;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    switch (size) {
    case 1:
        return data->bytes[offset];
    case 2:
        memcpy(&u16, data->bytes + offset, sizeof(u16));
        return data->swap ? __builtin_bswap16(u16) : u16;
    case 4:
        memcpy(&u32, data->bytes + offset, sizeof(u32));
        return data->swap ? __builtin_bswap32(u32) : u32;
    case 8:
        memcpy(&u64, data->bytes + offset, sizeof(u64));
        return data->swap ? __builtin_bswap64(u64) : u64;
    default:
        return 0;
    }
}

/* Widens the low `size` bytes of a number, with their sign. */
static inline int64_t sign_extend(uint64_t n, size_t size) {
    unsigned unused = size && size < 8 ? 64 - 8 * size : 0;
    return (int64_t)(n << unused) >> unused;
}

/* The value of a scalar field, widened by its signedness; 0 for a NULL field. */
static inline uint64_t event_number(const struct event_data *data,
                                    const struct event_field *field) {
    if (!field)
        return 0;
    uint64_t n = event_number_at(data, field->offset, field->size);
    return field->is_signed ? (uint64_t)sign_extend(n, field->size) : n;
}

/* The content of a field of any kind, cut to what the record holds; empty for a NULL field. */
struct event_data event_bytes(const struct event_data *data, const struct event_field *field);
/* The same, up to the first NUL. */
struct event_data event_string(const struct event_data *data, const struct event_field *field);
