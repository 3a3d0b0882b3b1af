#include "script/decode.h"

#include "model/event.h"
#include "sys/clock.h"

#include <arpa/inet.h>
#include <pwd.h>
#include <stdio.h>

void decoder_free(struct decoder *d) {
    hashmap_each (entry, &d->cache)
        free(entry->value);
    hashmap_each (entry, &d->unwound)
        free(entry->value);
    hashmap_free(&d->cache);
    hashmap_free(&d->unwound);
    arena_free(&d->arena);
}

struct datum decode_string(struct decoder *d, const struct type *type, const char *text,
                           size_t room) {
    const struct settings *settings = &d->object->settings;
    struct datum datum = {DATUM_TEXT, (enum text_origin)type->trust, .size = strnlen(text, room),
                          .text = text};
    if (!type->may_be_cut || datum.size != settings->max_strlen)
        return datum;
    return text_datum(
        arena_printf(&d->arena, "%.*s%s", (int)datum.size - 1, text, settings->str_trunc_trailer),
        datum.origin);
}

static struct datum decode_number(const struct type *type, uint64_t number) {
    struct datum datum = number_datum(number, type->is_signed);
    if (type->kind != TYPE_INTEGER)
        datum.kind = type->kind == TYPE_BOOL ? DATUM_BOOL : DATUM_POINTER;
    size_t count = 0;
    const struct ctype_enumerator *all =
        type->ctype ? ctype_enumerators(type->ctype, &count) : NULL;
    for (size_t i = 0; i < count && !datum.label; i++)
        if (sign_extend(all[i].value, type->size) == sign_extend(number, type->size))
            datum.label = all[i].name;
    return datum;
}

static struct datum decode_c_value(struct decoder *d, const struct type *type, const uint8_t *data);

static struct datum decode_bits(const struct type *type, const uint8_t *data, uint64_t offset,
                                unsigned size) {
    __uint128_t bits = 0;
    memcpy(&bits, data + offset / 8, (offset % 8 + size + 7) / 8);
    uint64_t top_aligned = (uint64_t)(bits >> offset % 8) << (64 - size);
    return decode_number(type, type->is_signed ? (uint64_t)((int64_t)top_aligned >> (64 - size))
                                               : top_aligned >> (64 - size));
}

struct members {
    struct decoder *decoder;
    const uint8_t *data;
    uint64_t size;
    VEC(struct datum) items;
};

/* A type from a program's DWARF is untrusted, so a member outside its struct is left out. */
static bool decode_member(void *context, const struct ctype_member *member) {
    struct members *m = context;
    const struct type *type = type_from_c(&m->decoder->arena, member->type);
    bool is_bits = member->bit_size && member->bit_size <= 64 && type_is_scalar(type);
    uint64_t bits = is_bits ? member->bit_size : 8 * type_c_size(type);
    if (type->kind == TYPE_VOID || member->bit_offset > 8 * m->size ||
        bits > 8 * m->size - member->bit_offset)
        return true;
    struct datum datum = is_bits
                             ? decode_bits(type, m->data, member->bit_offset, member->bit_size)
                             : decode_c_value(m->decoder, type, m->data + member->bit_offset / 8);
    datum.field = member->name;
    vec_push_in(&m->decoder->arena, &m->items, datum);
    return true;
}

static struct datum decode_struct(struct decoder *d, const struct type *type, const uint8_t *data) {
    struct members members = {d, data, type_c_size(type)};
    if (++d->depth <= CTYPE_MAX_DEPTH)
        ctype_each_member(type->ctype, decode_member, &members);
    d->depth--;
    return (struct datum){DATUM_RECORD, .size = members.items.len, .items = members.items.items};
}

static struct datum decode_c_value(struct decoder *d, const struct type *type,
                                   const uint8_t *data) {
    if (type_is_scalar(type))
        return decode_bits(type, data, 0, 8 * MIN(MAX(type->size, 1), 8));
    if (type->kind == TYPE_STRUCT)
        return decode_struct(d, type, data);
    if (type->kind != TYPE_ARRAY)
        return decode_value(d, type, data);
    uint64_t stride = type_c_size(type->element);
    uint32_t count = stride ? type->size : 0;
    struct datum *items = arena_array(&d->arena, struct datum, count);
    for (size_t i = 0; i < count; i++)
        items[i] = decode_c_value(d, type->element, data + i * stride);
    return (struct datum){DATUM_LIST, .size = count, .items = items};
}

static struct datum decode_fields(struct decoder *d, const struct type *type, const uint8_t *data) {
    struct datum *items = arena_array(&d->arena, struct datum, type->size);
    for (size_t i = 0; i < type->size; i++) {
        items[i] = decode_value(d, type->fields[i].type, data);
        items[i].field = type->fields[i].name;
        data += type_stored_size(type->fields[i].type);
    }
    return (struct datum){type->kind == TYPE_TUPLE ? DATUM_TUPLE : DATUM_RECORD, .size = type->size,
                          .items = items};
}

void format_time(struct strbuf *out, const char *format, uint64_t unix_ns) {
    struct strbuf expanded = {0};
    for (const char *at = format; *at; at++) {
        if (starts_with(at, "%f"))
            strbuf_printf(&expanded, "%06lu", unix_ns % NS_PER_SEC / NS_PER_US);
        else
            strbuf_add(&expanded, at, 1 + (at[0] == '%' && at[1]));
        at += at[0] == '%' && at[1];
    }
    time_t seconds = (time_t)(unix_ns / NS_PER_SEC);
    struct tm local = {0};
    size_t room = 64 + 32 * expanded.len;
    localtime_r(&seconds, &local);
    strbuf_advance(out, strftime(strbuf_reserve(out, room), room, strbuf_text(&expanded), &local));
    strbuf_free(&expanded);
}

/* No machine has been up for thirty years, so a larger reading is of the TAI clock. */
static const char *timestamp_text(struct decoder *d, uint64_t reading, const char *format) {
    struct strbuf text = {0};
    bool is_tai = reading > 30 * 365 * 86400 * NS_PER_SEC;
    uint64_t leap =
        (clock_ns(CLOCK_TAI) - clock_ns(CLOCK_REALTIME) + NS_PER_SEC / 2) / NS_PER_SEC * NS_PER_SEC;
    format_time(&text, format, is_tai ? reading - leap : reading + d->boot_time);
    return strbuf_take_in(&d->arena, &text);
}

static const char *user_name(struct arena *arena, uint64_t uid) {
    const char *name = NULL;
    FILE *file = fopen("/etc/passwd", "re");
    for (struct passwd *entry; file && !name && (entry = fgetpwent(file));)
        if (entry->pw_uid == uid)
            name = arena_strdup(arena, entry->pw_name);
    if (file)
        fclose(file);
    return name ? name : arena_printf(arena, "%lu", uid);
}

static const char *note_of(const struct decoder *d, uint64_t number) {
    return d->object->notes.items[number < d->object->notes.len ? number : 0];
}

static const char *cached_name(struct decoder *d, const struct type *type, const uint64_t *words) {
    bool is_user = type->kind == TYPE_USERNAME;
    uint64_t key[] = {type->kind, words[0], is_user ? 0 : words[1]};
    struct hashmap_entry *entry = hashmap_entry(&d->cache, key, sizeof(key));
    if (!entry->value)
        entry->value = xstrdup(is_user ? user_name(&d->arena, words[0])
                                       : cgroup_paths(&d->arena, words[0], note_of(d, words[1])));
    return entry->value;
}

static const char *address_text(struct arena *arena, const struct type *type, const uint8_t *data,
                                uint64_t family) {
    if (type->kind == TYPE_MACADDR)
        return arena_printf(arena, "%02X:%02X:%02X:%02X:%02X:%02X", data[0], data[1], data[2],
                            data[3], data[4], data[5]);
    char *text = arena_alloc(arena, INET6_ADDRSTRLEN);
    return inet_ntop((int)family, data + 8, text, INET6_ADDRSTRLEN) ? text : "";
}

struct datum decode_value(struct decoder *d, const struct type *type, const uint8_t *data) {
    if (type->kind == TYPE_STRING)
        return decode_string(d, type, (const char *)data, type->size);
    if (type->kind == TYPE_ARRAY || type->kind == TYPE_STRUCT)
        return decode_c_value(d, type, data);
    if (type_has_fields(type))
        return decode_fields(d, type, data);
    uint64_t words[2] = {0};
    memcpy(words, data, MIN(type_stored_size(type), sizeof(words)));
    switch (type->kind) {
    case TYPE_BUFFER:
        return (struct datum){DATUM_BYTES, .size = MIN(words[0], type->size),
                              .text = (const char *)data + 8};
    case TYPE_INET:
    case TYPE_MACADDR:
        return text_datum(address_text(&d->arena, type, data, words[0]), TEXT_OWN);
    case TYPE_TIMESTAMP:
        return text_datum(timestamp_text(d, words[0], note_of(d, words[1])), TEXT_OWN);
    case TYPE_CGROUP_PATH:
    case TYPE_USERNAME:
        return text_datum(cached_name(d, type, words), TEXT_NAME);
    case TYPE_KSYM:
    case TYPE_USYM:
        return decode_symbol(d, type, words);
    case TYPE_KSTACK:
    case TYPE_USTACK:
        return decode_stack(d, type, data);
    default:
        return decode_number(type, words[0]);
    }
}
