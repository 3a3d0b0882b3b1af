#include "out/script/views.h"

#include "base/escape.h"

void write_bytes(struct strbuf *out, const char *bytes, size_t size, enum byte_form form) {
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i];
        if (form == BYTES_PRINTABLE && byte >= 32 && byte <= 126) {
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
    if (origin == TEXT_OWN || style->raw_strings)
        strbuf_add(out, text, size);
    else if (origin == TEXT_DATA)
        escape_lines(out, text, size);
    else
        escape_text(out, text, size);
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
        if (whole->kind == DATUM_RECORD)
            strbuf_printf(out, ".%s = ", whole->items[i].field);
        write_datum(out, &whole->items[i], style);
    }
    strbuf_puts(out, close);
}

static void write_number(struct strbuf *out, const struct datum *datum,
                         const struct view_style *style) {
    if (datum->label && !style->enums_as_numbers) {
        strbuf_puts(out, datum->label);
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
    // clang-format off
    switch (datum->kind) {
    case DATUM_TEXT:   write_text(out, datum->text, datum->size, datum->origin, style); break;
    case DATUM_BYTES:  write_bytes(out, datum->text, datum->size, BYTES_PRINTABLE); break;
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
