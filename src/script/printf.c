/* printf, at the pace of a flood: the common conversions do not go through the C library's. */
#include "script/session.h"

#include "script/allocation_flags.h"

#include <stdio.h>

struct argument_reader read_arguments(struct session *s, const struct action *action,
                                      const uint8_t *record, size_t size) {
    return (struct argument_reader){s, action, record, record + MIN(action->fixed_size, size),
                                    record + size};
}

struct datum next_argument(struct argument_reader *reader) {
    const struct action_argument *argument = &reader->action->arguments.items[reader->next++];
    struct decoder *d = &reader->session->decoder;
    const struct type *type = argument->type;
    if (argument->form == ARGUMENT_IS_TRAILING) {
        const char *text = (const char *)reader->trailing;
        size_t left = reader->end - reader->trailing, length = strnlen(text, left);
        reader->trailing += MIN(length + 1, left);
        return decode_string(d, type, text, length);
    }
    const uint8_t *data = argument->form == ARGUMENT_IS_KNOWN ? argument->constant
                                                              : reader->record + argument->offset;
    if (type->kind == TYPE_INTEGER && !type->ctype)
        return number_datum(*(const uint64_t *)data, type->is_signed);
    if (type->kind != TYPE_STRING && type_holds(type, TYPE_USTACK)) { /* the ring is read-only */
        uint8_t *copy = arena_copy(&d->arena, data, type_stored_size(type));
        redeem_tickets(d, type, copy);
        data = copy;
    }
    return decode_value(d, type, data);
}

static void format_by_library(struct strbuf *out, const struct format_piece *piece,
                              uint64_t number) {
    char format[24];
    snprintf(format, sizeof(format), "%%%s*.*%s%c", piece->flags, piece->letter == 'p' ? "" : "l",
             piece->letter);
    if (piece->letter == 'p')
        strbuf_printf(out, format, piece->width, piece->precision, (void *)number);
    else
        strbuf_printf(out, format, piece->width, piece->precision, number);
}

/* The length modifier decides how many bits are shown. */
static void format_integer(struct strbuf *out, const struct format_piece *piece, uint64_t number) {
    bool is_signed = piece->letter == 'd' || piece->letter == 'i';
    unsigned unused = piece->letter == 'p' ? 0 : 64 - 8 * piece->size;
    number =
        is_signed ? (uint64_t)((int64_t)(number << unused) >> unused) : number << unused >> unused;
    bool is_plain =
        piece->precision < 0 && (!piece->flags[0] || (piece->flags[0] == '-' && !piece->flags[1]));
    if (is_plain && is_signed)
        strbuf_i64(out, (int64_t)number);
    else if (is_plain && piece->letter == 'u')
        strbuf_u64(out, number);
    else if (is_plain && piece->letter == 'x')
        strbuf_hex(out, number);
    else
        format_by_library(out, piece, number);
}

static void format_string(struct strbuf *out, const struct format_piece *piece,
                          const struct datum *value, const struct view_style *style) {
    size_t start = out->len, most = piece->precision < 0 ? SIZE_MAX : (size_t)piece->precision;
    if (value->kind == DATUM_TEXT) { /* cut first, so that no escape is cut in half */
        write_text(out, value->text, MIN(value->size, most), value->origin, style);
        return;
    }
    if (value->label) {
        write_text(out, value->label, strnlen(value->label, most), TEXT_NAME, style);
        return;
    }
    if (value->kind == DATUM_BYTES)
        write_bytes(out, value->text, value->size,
                    piece->variant == 'x' ? BYTES_ESCAPED
                    : piece->variant      ? BYTES_SPACED
                                          : BYTES_PRINTABLE);
    else
        write_datum(out, value, style);
    strbuf_truncate(out, start + MIN(out->len - start, most));
}

void format_conversion(struct session *s, struct strbuf *out, const struct format_piece *piece,
                       const struct datum *value, const struct view_style *style) {
    size_t start = out->len;
    char byte = (char)value->number;
    if (piece->letter == 's' || piece->letter == 'r')
        format_string(out, piece, value, style);
    else if (piece->letter == 'c')
        write_text(out, &byte, 1, piece->is_literal || byte & 0x80 ? TEXT_OWN : TEXT_DATA, style);
    else if (piece->letter == 'g')
        write_allocation_flags(out, s->kernel.machine->host.btf, (uint32_t)value->number);
    else
        format_integer(out, piece, value->number);
    if (piece->width)
        strbuf_pad(out, start, strchr(piece->flags, '-') ? -piece->width : piece->width, ' ');
}

void format_record(struct strbuf *out, struct argument_reader reader,
                   const struct view_style *style) {
    vec_each (piece, &reader.action->format) {
        strbuf_add(out, piece->text, piece->text_size);
        if (!piece->letter)
            break;
        struct datum value = next_argument(&reader);
        format_conversion(reader.session, out, piece, &value, style);
    }
}
