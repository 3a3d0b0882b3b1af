#include "tracefs/print/conversion.h"

#include "base/digits.h"
#include "base/escape.h"

#include <arpa/inet.h>
#include <ctype.h>

/* Reads up to the next conversion, resolving escapes. */
static const char *parse_literal(const char *at, struct strbuf *text) {
    for (; *at && (at[0] != '%' || at[1] == '%'); at++) {
        char c = *at;
        if (c == '%') {
            at++;
        } else if (c == '\\' && at[1]) {
            c = *++at;
            c = c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
        }
        strbuf_putc(text, c);
    }
    return at;
}

static const char *parse_amount(const char *at, int *amount) {
    if (*at == '*') {
        *amount = FROM_ARGUMENT;
        return at + 1;
    }
    for (*amount = 0; isdigit((unsigned char)*at); at++)
        *amount = MIN(*amount * 10 + (*at - '0'), MAX_WIDTH);
    return at;
}

/* Reads what follows a %. */
static const char *parse_conversion(const char *at, unsigned long_size, struct conversion *how) {
    for (; *at && strchr("-0#+ ", *at); at++) {
        how->left |= *at == '-';
        how->zeros |= *at == '0';
        how->alternate |= *at == '#';
        if (*at == '+' || (*at == ' ' && !how->sign))
            how->sign = *at;
    }
    at = parse_amount(at, &how->width);
    if (*at == '.')
        at = parse_amount(at + 1, &how->precision);
    for (how->size = 4; *at && strchr("hlLzZt", *at); at++) {
        if (*at == 'h')
            how->size = how->size == 2 ? 1 : 2;
        else
            how->size = *at == 'L' || at[-1] == 'l' ? 8 : long_size;
    }
    if (!*at)
        return at;
    how->letter = *at == 'i' ? 'd' : strchr("duxXocsp", *at) ? *at : 'x';
    at++;
    if (how->letter == 'c')
        how->size = 1;
    if (how->letter == 'p') {
        how->size = long_size;
        for (size_t len = 0; isalnum((unsigned char)*at); at++)
            if (len + 1 < sizeof(how->extension))
                how->extension[len++] = *at;
    }
    return at;
}

static void find_plain_form(struct conversion *how) {
    if (how->sign || how->left || how->alternate || how->precision != NO_PRECISION)
        return;
    if (how->letter == 'x' && (!how->width || (how->zeros && how->width > 0 && how->width <= 16)))
        how->plain = PLAIN_HEX;
    else if (!how->width && (how->letter == 'd' || how->letter == 'u'))
        how->plain = how->letter == 'd' ? PLAIN_SIGNED : PLAIN_UNSIGNED;
    else if (!how->width && how->letter == 'p' && !how->extension[0])
        how->plain = PLAIN_POINTER;
}

conversion_vec conversions_parse(struct arena *arena, const char *format, unsigned long_size) {
    conversion_vec all = {0};
    struct strbuf text = {0}, safe = {0};
    do {
        strbuf_truncate(&text, 0);
        strbuf_truncate(&safe, 0);
        format = parse_literal(format, &text);
        if (!*format && ends_with(strbuf_text(&text), "\n"))
            strbuf_truncate(&text, text.len - 1);
        escape_lines(&safe, strbuf_text(&text), text.len);
        char *literal = arena_alloc(arena, safe.len + DIGITS_ROOM);
        memcpy(literal, strbuf_text(&safe), safe.len);
        struct conversion how = {literal, safe.len, .precision = NO_PRECISION};
        if (*format)
            format = parse_conversion(format + 1, long_size, &how);
        find_plain_form(&how);
        vec_push_in(arena, &all, how);
    } while (vec_last(&all).letter);
    strbuf_free(&text);
    strbuf_free(&safe);
    return all;
}

static void add_digits(char letter, uint64_t n, struct strbuf *out) {
    if (letter == 'x')
        strbuf_hex(out, n);
    else if (letter == 'd' || letter == 'u')
        strbuf_u64(out, n);
    else
        strbuf_printf(out, letter == 'o' ? "%lo" : "%lX", n);
}

static void pad(const struct conversion *how, size_t start, struct strbuf *out) {
    if (how->width)
        strbuf_pad(out, start, how->left ? -how->width : how->width, ' ');
}

void conversion_print_number(const struct conversion *how, uint64_t n, struct strbuf *out) {
    size_t start = out->len;
    if (how->letter == 'd') {
        bool negative = sign_extend(n, how->size) < 0;
        if (negative || how->sign)
            strbuf_putc(out, negative ? '-' : how->sign);
        n = negative ? -n : n;
    }
    if (how->size < 8)
        n &= (UINT64_C(1) << 8 * how->size) - 1;
    if (how->letter == 'c') {
        escape_controls(out, &(char){(char)n}, n != 0);
    } else {
        if (how->alternate && n && strchr("xXo", how->letter))
            strbuf_add(out, (char[]){'0', how->letter}, how->letter == 'o' ? 1 : 2);
        size_t digits = out->len;
        int least = how->precision;
        if (least < 0 && how->zeros && !how->left)
            least = how->width - (int)(digits - start);
        if (n || how->precision != 0)
            add_digits(how->letter, n, out);
        if (least > (int)(out->len - digits))
            strbuf_pad(out, digits, least, '0');
    }
    pad(how, start, out);
}

bool print_address(const struct print_env *env, uint64_t address, bool with_offset,
                   struct strbuf *out) {
    struct address_name symbol = {0};
    bool named = env->find_symbol(env->context, address, &symbol);
    if (named)
        escape_text(out, symbol.name, strlen(symbol.name));
    if (!named || with_offset) {
        char *start = strbuf_reserve(out, 3 + DIGITS_ROOM);
        char *at = named ? stpcpy(start, "+0x") : stpcpy(start, "0x");
        strbuf_advance(out, put_hex(at, named ? address - symbol.start : address, 1) - start);
    }
    return named;
}

void conversion_print_pointer(const struct conversion *how, const struct print_env *env,
                              uint64_t address, struct strbuf *out) {
    size_t start = out->len;
    char kind = how->extension[0];
    bool with_offset = kind == 'S' || kind == 'F' || kind == 'B';
    if (with_offset || kind == 's' || kind == 'f') {
        print_address(env, address, with_offset, out);
    } else if (address) {
        strbuf_add(out, "0x", 2);
        strbuf_hex(out, address);
    } else {
        strbuf_puts(out, "(nil)");
    }
    pad(how, start, out);
}

static void print_ipv4(const char *extension, const uint8_t *bytes, struct strbuf *out) {
    bool reversed = strpbrk(extension, "hl");
    for (int i = 0; i < 4; i++)
        strbuf_printf(out, extension[0] == 'i' ? "%s%03u" : "%s%u", i ? "." : "",
                      bytes[reversed ? 3 - i : i]);
}

static void print_ipv6(const char *extension, const uint8_t *bytes, struct strbuf *out) {
    char text[INET6_ADDRSTRLEN];
    if (extension[0] == 'I' && strchr(extension, 'c')) {
        strbuf_puts(out, inet_ntop(AF_INET6, bytes, text, sizeof(text)));
        return;
    }
    for (int i = 0; i < 16; i += 2)
        strbuf_printf(out, "%s%02x%02x", i && extension[0] == 'I' ? ":" : "", bytes[i],
                      bytes[i + 1]);
}

static void print_socket_address(const char *extension, const struct event_data *address,
                                 struct strbuf *out) {
    uint64_t family = event_number_at(address, 0, 2);
    bool with_port = strchr(extension, 'p');
    if (family == AF_INET && address->size >= 8) {
        print_ipv4(extension, address->bytes + 4, out);
    } else if (family == AF_INET6 && address->size >= 24) {
        strbuf_puts(out, with_port ? "[" : "");
        print_ipv6(extension, address->bytes + 8, out);
        strbuf_puts(out, with_port ? "]" : "");
    } else {
        return;
    }
    if (with_port)
        strbuf_printf(out, ":%u", address->bytes[2] << 8 | address->bytes[3]);
}

static void print_uuid(char variant, const uint8_t *bytes, struct strbuf *out) {
    static const uint8_t little_endian[8] = {3, 2, 1, 0, 5, 4, 7, 6};
    for (int i = 0; i < 16; i++)
        strbuf_printf(out, isupper(variant) ? "%s%02X" : "%s%02x",
                      i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                      bytes[tolower(variant) == 'l' && i < 8 ? little_endian[i] : i]);
}

static void print_separated(const uint8_t *bytes, size_t count, const char *between, bool reversed,
                            struct strbuf *out) {
    for (size_t i = 0; i < count; i++)
        strbuf_printf(out, "%s%02x", i ? between : "", bytes[reversed ? count - 1 - i : i]);
}

bool conversion_print_pointee(const struct conversion *how, const struct event_data *bytes,
                              struct strbuf *out) {
    char kind = how->extension[0], variant = how->extension[1];
    bool is_ip = kind == 'I' || kind == 'i';
    if (is_ip && variant == '4' && bytes->size >= 4)
        print_ipv4(how->extension, bytes->bytes, out);
    else if (is_ip && variant == '6' && bytes->size >= 16)
        print_ipv6(how->extension, bytes->bytes, out);
    else if (is_ip && variant == 'S')
        print_socket_address(how->extension, bytes, out);
    else if ((kind == 'M' || kind == 'm') && bytes->size >= 6)
        print_separated(bytes->bytes, 6,
                        kind == 'm'      ? ""
                        : variant == 'F' ? "-"
                                         : ":",
                        variant == 'R', out);
    else if (kind == 'U' && bytes->size >= 16)
        print_uuid(variant, bytes->bytes, out);
    else if (kind == 'h')
        print_separated(bytes->bytes, MIN((size_t)how->width, bytes->size),
                        variant == 'C'   ? ":"
                        : variant == 'D' ? "-"
                        : variant == 'N' ? ""
                                         : " ",
                        false, out);
    else
        return false;
    return true;
}

void conversion_fit_string(const struct conversion *how, size_t start, struct strbuf *out) {
    if (how->precision >= 0)
        strbuf_truncate(out, start + how->precision);
    pad(how, start, out);
}
