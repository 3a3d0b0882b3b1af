#include "tracefs/printer.h"

#include "base/digits.h"
#include "base/escape.h"
#include "base/hashmap.h"
#include "tracefs/print/conversion.h"
#include "tracefs/print/expr.h"

struct event_printer {
    struct arena *arena;
    const struct print_env *env;
    const struct event_format *format;
    bool understood;
    struct print_fmt source;
    conversion_vec conversions;

    /* trace_printk() stores the address of its format and the arguments in binary. */
    const struct event_field *caller, *printk_format, *printk_arguments;
    struct hashmap printk_conversions; /* by that address */
};

static size_t arguments_needed(const conversion_vec *conversions) {
    size_t count = 0;
    vec_each (how, conversions)
        count +=
            (how->letter != 0) + (how->width == FROM_ARGUMENT) + (how->precision == FROM_ARGUMENT);
    return count;
}

struct event_printer *event_printer_new(struct arena *arena, const struct print_env *env,
                                        const struct event_format *format, const char *text,
                                        size_t size) {
    struct event_printer *printer = arena_new(arena, struct event_printer);
    *printer = (struct event_printer){arena, env, format, .printk_conversions.arena = arena};
    if (streq(format->category, "ftrace") && streq(format->name, "bprint")) {
        printer->caller = event_format_field(format, "ip");
        printer->printk_format = event_format_field(format, "fmt");
        printer->printk_arguments = event_format_field(format, "buf");
    } else if (print_fmt_parse(arena, format, env->long_size, text, size, &printer->source)) {
        printer->conversions = conversions_parse(arena, printer->source.format, env->long_size);
        printer->understood =
            arguments_needed(&printer->conversions) <= printer->source.arguments.len;
    }
    return printer;
}

static void set_width(struct conversion *how, uint64_t argument) {
    int64_t width = sign_extend(argument, 4);
    how->left |= width < 0;
    how->width = MIN(labs(width), MAX_WIDTH);
}

static void set_precision(struct conversion *how, uint64_t argument) {
    int most = how->letter == 's' ? INT32_MAX : MAX_WIDTH;
    how->precision = MAX(MIN(sign_extend(argument, 4), most), NO_PRECISION);
}

static void print_argument(const struct print_env *env, const struct conversion *how,
                           const struct expr *argument, const struct event_data *data,
                           struct strbuf *out) {
    if (how->letter == 's') {
        size_t start = out->len;
        expr_print(argument, env, data, out);
        conversion_fit_string(how, start, out);
    } else if (how->letter != 'p') {
        conversion_print_number(how, expr_number(argument, data), out);
    } else if (how->extension[0] == 'S' || how->extension[0] == 's') {
        conversion_print_pointer(how, env, expr_number(argument, data), out);
    } else {
        struct event_data pointee = expr_bytes(argument, data);
        if (!how->extension[0] || !conversion_print_pointee(how, &pointee, out))
            conversion_print_pointer(how, env, expr_number(argument, data), out);
    }
}

static char *put_plain(char *at, const struct conversion *how, uint64_t n) {
    if (how->plain == PLAIN_POINTER)
        return n ? put_hex(stpcpy(at, "0x"), n, 1) : stpcpy(at, "(nil)");
    if (how->plain == PLAIN_SIGNED)
        return put_signed(at, sign_extend(n, how->size));
    if (how->size < 8)
        n &= (UINT64_C(1) << 8 * how->size) - 1;
    return how->plain == PLAIN_HEX ? put_hex(at, n, MAX(how->width, 1)) : put_decimal(at, n);
}

/* Prints a conversion that has no plain form, and returns the arguments that remain. */
static const struct expr *const *print_general(const struct print_env *env, struct conversion how,
                                               const struct expr *const *next,
                                               const struct event_data *data, struct strbuf *out) {
    if (how.width == FROM_ARGUMENT)
        set_width(&how, expr_number(*next++, data));
    if (how.precision == FROM_ARGUMENT)
        set_precision(&how, expr_number(*next++, data));
    print_argument(env, &how, *next, data, out);
    return next + 1;
}

static void print_formatted(const struct event_printer *printer, const struct event_data *data,
                            struct strbuf *out) {
    const struct expr *const *next = printer->source.arguments.items;
    for (const struct conversion *how = printer->conversions.items;; how++) {
        char *start = strbuf_reserve(out, how->literal_len + 2 * DIGITS_ROOM);
        char *at = put_padded(start, how->literal, how->literal_len);
        if (how->plain)
            at = put_plain(at, how, expr_number(*next++, data));
        strbuf_advance(out, at - start);
        if (!how->letter)
            return;
        if (!how->plain)
            next = print_general(printer->env, *how, next, data, out);
    }
}

/* The kernel aligns each binary argument on its size, but on no more than 4 bytes. */
static uint64_t take_number(const struct event_data *arguments, size_t *at, size_t size) {
    *at = align_up(*at, MIN(size, 4)) + size;
    return event_number_at(arguments, *at - size, size);
}

/* A %p that follows its pointer is stored as the finished text. */
static bool is_stored_as_text(const struct conversion *how) {
    return how->letter == 's' ||
           (how->letter == 'p' && how->extension[0] && !strchr("sSfFxKe", how->extension[0]));
}

static void print_binary_argument(const struct print_env *env, struct conversion how,
                                  const struct event_data *arguments, size_t *at,
                                  struct strbuf *out) {
    if (how.width == FROM_ARGUMENT)
        set_width(&how, take_number(arguments, at, 4));
    if (how.precision == FROM_ARGUMENT)
        set_precision(&how, take_number(arguments, at, 4));
    if (is_stored_as_text(&how)) {
        *at = MIN(*at, arguments->size);
        const char *text = (const char *)arguments->bytes + *at;
        size_t len = strnlen(text, arguments->size - *at), start = out->len;
        *at += len + 1;
        escape_text(out, text, len);
        conversion_fit_string(&how, start, out);
    } else if (how.letter == 'p') {
        conversion_print_pointer(&how, env, take_number(arguments, at, how.size), out);
    } else {
        conversion_print_number(&how, take_number(arguments, at, how.size), out);
    }
}

static void print_printk(struct event_printer *printer, const struct event_data *data,
                         struct strbuf *out) {
    const struct print_env *env = printer->env;
    print_address(env, event_number(data, printer->caller), false, out);
    strbuf_puts(out, ": ");
    uint64_t address = event_number(data, printer->printk_format);
    conversion_vec *conversions = hashmap_get_u64(&printer->printk_conversions, address);
    if (!conversions) {
        const char *format = env->find_string(env->context, address);
        if (!format) {
            strbuf_printf(out, "(NO FORMAT FOUND at %lx)", address);
            return;
        }
        conversions = arena_new(printer->arena, conversion_vec);
        *conversions = conversions_parse(printer->arena, format, env->long_size);
        hashmap_put_u64(&printer->printk_conversions, address, conversions);
    }
    struct event_data arguments = event_bytes(data, printer->printk_arguments);
    size_t at = 0;
    vec_each (how, conversions) {
        strbuf_add(out, how->literal, how->literal_len);
        if (how->letter)
            print_binary_argument(env, *how, &arguments, &at, out);
    }
}

void event_print(struct event_printer *printer, const struct event_data *data, struct strbuf *out) {
    if (printer->understood) {
        print_formatted(printer, data, out);
    } else if (printer->printk_format) {
        print_printk(printer, data, out);
    } else {
        strbuf_puts(out, "[FAILED TO PARSE]");
        event_print_fields(printer, data, out);
    }
}

static void print_raw_array(const struct event_field *field, const struct event_data *data,
                            struct strbuf *out) {
    if (field->is_string) {
        struct event_data text = event_string(data, field);
        escape_text(out, (const char *)text.bytes, text.size);
        return;
    }
    struct event_data array = event_bytes(data, field);
    strbuf_puts(out, "ARRAY[");
    for (size_t i = 0; i < array.size; i++)
        strbuf_printf(out, "%s%02x", i ? ", " : "", array.bytes[i]);
    strbuf_putc(out, ']');
}

/* Prints a scalar as `print fmt` does, if it is an argument there by itself. */
static bool print_as_in_format(const struct event_printer *printer, const struct event_field *field,
                               const struct event_data *data, struct strbuf *out) {
    const struct expr *const *next = printer->source.arguments.items;
    vec_each (how, &printer->conversions) {
        if (!printer->understood || !how->letter || how->width == FROM_ARGUMENT ||
            how->precision == FROM_ARGUMENT)
            break;
        const struct expr *argument = *next++;
        if (argument->kind == EXPR_FIELD && argument->field == field) {
            if (ends_with(how->literal, "0x"))
                strbuf_puts(out, "0x");
            print_argument(printer->env, how, argument, data, out);
            if (how->extension[0] && strchr("sSfF", how->extension[0]))
                strbuf_printf(out, " (0x%lx)", expr_number(argument, data));
            return true;
        }
    }
    return false;
}

static void print_raw_number(const struct event_field *field, uint64_t n, struct strbuf *out) {
    if (strchr(field->type, '*') || (!field->is_signed && strstr(field->type, "long")))
        strbuf_printf(out, "0x%lx", n);
    else if (field->is_signed)
        strbuf_i64(out, (int64_t)n);
    else
        strbuf_u64(out, n);
}

void event_print_fields(const struct event_printer *printer, const struct event_data *data,
                        struct strbuf *out) {
    for (size_t i = 0; i < printer->format->field_count; i++) {
        const struct event_field *field = &printer->format->fields[i];
        if (field->is_common)
            continue;
        strbuf_putc(out, ' ');
        escape_text(out, field->name, strlen(field->name));
        strbuf_putc(out, '=');
        if (field->kind != FIELD_SCALAR)
            print_raw_array(field, data, out);
        else if (!print_as_in_format(printer, field, data, out))
            print_raw_number(field, event_number(data, field), out);
    }
}
