#include "out/script/views.h"

#include "base/escape.h"

/* Whether text starts with what a label shows for a byte that it escapes. Any other backslash, as
 * in systemd's `a\x2db`, can stand for itself. */
static bool mimics_escape(const char *text, size_t size) {
    static const char digits[] = "0123456789abcdef";
    if (size < 4 || text[0] != '\\' || text[1] != 'x')
        return false;
    const char *high = strchr(digits, text[2]), *low = strchr(digits, text[3]);
    long byte = high && *high && low && *low ? (high - digits) * 16 + (low - digits) : ' ';
    return byte < ' ' || byte > '~' || byte == '\\';
}

static void write_label_text(struct strbuf *out, const char *text, size_t size) {
    size_t done = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] != '\r' && !mimics_escape(text + i, size - i))
            continue;
        escape_lines(out, text + done, i - done);
        write_bytes(out, text + i, 1, BYTES_ESCAPED);
        done = i + 1;
    }
    escape_lines(out, text + done, size - done);
}

void write_bytes(struct strbuf *out, const char *bytes, size_t size, enum byte_form form) {
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i];
        bool may_pass =
            form == BYTES_PRINTABLE || (form == BYTES_LABEL && !mimics_escape(bytes + i, size - i));
        if (may_pass && byte >= 32 && byte <= 126) {
            strbuf_putc(out, (char)byte);
            continue;
        }
        strbuf_puts(out, form != BYTES_SPACED ? "\\x" : i ? " " : "");
        strbuf_putc(out, "0123456789abcdef"[byte >> 4]);
        strbuf_putc(out, "0123456789abcdef"[byte & 15]);
    }
}

void write_text(struct strbuf *out, const char *text, size_t size, enum text_origin origin,
                const struct view_style *style) {
    if (style->as_label)
        write_label_text(out, text, size);
    else if (origin == TEXT_OWN || style->raw_strings)
        strbuf_add(out, text, size);
    else if (origin == TEXT_DATA)
        escape_lines(out, text, size);
    else
        escape_text(out, text, size);
}

static void write_name(struct strbuf *out, const char *name, const struct view_style *style) {
    write_text(out, name, strlen(name), TEXT_NAME, style);
}

static void write_stack(struct strbuf *out, const struct datum *stack, int spaces,
                        const struct view_style *style) {
    if (stack->size)
        strbuf_putc(out, '\n');
    for (size_t i = 0; i < stack->size; i++) {
        strbuf_repeat(out, stack->indent == INDENT_TAB ? '\t' : ' ',
                      stack->indent == INDENT_SPACES ? spaces : stack->indent == INDENT_TAB);
        write_datum(out, &stack->items[i], style);
        strbuf_putc(out, '\n');
    }
}

static void write_items(struct strbuf *out, const struct datum *whole, const char *open,
                        const char *separator, const char *close, const struct view_style *style) {
    strbuf_puts(out, open);
    for (size_t i = 0; i < whole->size; i++) {
        strbuf_puts(out, i ? separator : "");
        if (whole->kind == DATUM_RECORD) {
            strbuf_putc(out, '.');
            write_name(out, whole->items[i].field, style);
            strbuf_puts(out, " = ");
        }
        write_datum(out, &whole->items[i], style);
    }
    strbuf_puts(out, close);
}

static void write_number(struct strbuf *out, const struct datum *datum,
                         const struct view_style *style) {
    if (datum->label && !style->enums_as_numbers) {
        write_name(out, datum->label, style);
    } else if (datum->kind == DATUM_BOOL && !style->bools_as_numbers) {
        strbuf_puts(out, datum->number ? "true" : "false");
    } else if (datum->kind == DATUM_POINTER && !style->pointers_as_numbers) {
        strbuf_puts(out, "0x");
        strbuf_hex(out, datum->number);
    } else if (datum->kind == DATUM_SIGNED) {
        strbuf_i64(out, (int64_t)datum->number);
    } else {
        strbuf_u64(out, datum->number);
    }
}

void write_datum(struct strbuf *out, const struct datum *datum, const struct view_style *style) {
    enum byte_form form = style->as_label ? BYTES_LABEL : BYTES_PRINTABLE;
    // clang-format off
    switch (datum->kind) {
    case DATUM_TEXT:   write_text(out, datum->text, datum->size, datum->origin, style); break;
    case DATUM_BYTES:  write_bytes(out, datum->text, datum->size, form); break;
    case DATUM_LIST:   write_items(out, datum, "[", ",", "]", style); break;
    case DATUM_TUPLE:  write_items(out, datum, "(", ", ", ")", style); break;
    case DATUM_RECORD: write_items(out, datum, "{ ", ", ", " }", style); break;
    case DATUM_STACK:  write_stack(out, datum, 8, style); break;
    default:           write_number(out, datum, style); break;
    }
    // clang-format on
}

void write_key(struct strbuf *out, const struct datum *key, const char *separator,
               const struct view_style *style) {
    bool is_compound = key->kind == DATUM_TUPLE;
    for (size_t i = 0; i < (is_compound ? key->size : 1); i++) {
        const struct datum *part = is_compound ? &key->items[i] : key;
        strbuf_puts(out, i ? separator : "");
        if (part->kind == DATUM_STACK && style->narrow_key_stacks)
            write_stack(out, part, 4, style);
        else
            write_datum(out, part, style);
    }
}

static void write_row(struct strbuf *out, const struct table *table, const struct table_row *row,
                      const struct view_style *style) {
    strbuf_puts(out, table->name);
    if (table->has_keys) {
        strbuf_putc(out, '[');
        write_key(out, &row->key, ", ", style);
        strbuf_putc(out, ']');
    }
    bool is_chart = table->kind >= TABLE_HISTOGRAMS;
    strbuf_puts(out, !is_chart ? ": " : style->space_after_heading ? ": \n" : ":\n");
    if (table->kind == TABLE_HISTOGRAMS)
        write_histogram(out, table, row, style);
    else if (table->kind == TABLE_SERIES)
        write_series(out, table, row);
    for (size_t i = 0; table->kind == TABLE_STATS && style->wordy_stats && i < row->stats->size;
         i++) {
        strbuf_printf(out, "%s%s ", i ? ", " : "", row->stats->items[i].field);
        write_datum(out, &row->stats->items[i], style);
    }
    if (table->kind < TABLE_STATS || (table->kind == TABLE_STATS && !style->wordy_stats))
        write_datum(out, table->kind == TABLE_STATS ? row->stats : &row->value, style);
    strbuf_putc(out, '\n');
}

void write_table(struct strbuf *out, const struct table *table, const struct view_style *style) {
    vec_each (row, &table->rows)
        write_row(out, table, row, style);
    if (style->wordy_stats && table->rows.len &&
        (table->kind == TABLE_AVERAGES || table->kind == TABLE_STATS))
        strbuf_putc(out, '\n');
}
