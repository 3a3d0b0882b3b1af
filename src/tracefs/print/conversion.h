/* The kernel's printf formats, cut once into literal text and conversions. */
#pragma once

#include "tracefs/printer.h"

enum { FROM_ARGUMENT = -2, NO_PRECISION = -1, MAX_WIDTH = 1024 };

struct conversion {
    const char *literal; /* what comes before it: escaped, and padded for put_padded */
    size_t literal_len;
    char letter;       /* d, u, x, X, o, c, s or p; 0 after the last literal */
    char extension[6]; /* the letters after %p */
    char sign;         /* '+', ' ' or 0 */
    uint8_t size;      /* of the number, in bytes */
    bool left, zeros, alternate;
    int width, precision;
    /* The common forms, which are written without a look at the rest. */
    enum { PLAIN_NONE, PLAIN_SIGNED, PLAIN_UNSIGNED, PLAIN_HEX, PLAIN_POINTER } plain;
};
typedef VEC(struct conversion) conversion_vec;

/* `format` is as in C source, with backslash escapes. */
conversion_vec conversions_parse(struct arena *arena, const char *format, unsigned long_size);

/* Appends a number or a character. */
void conversion_print_number(const struct conversion *how, uint64_t n, struct strbuf *out);
/* Appends a %p that shows the address itself, or its symbol. */
void conversion_print_pointer(const struct conversion *how, const struct print_env *env,
                              uint64_t address, struct strbuf *out);
/* Appends a %p that shows what is pointed to, such as an IP address. False if it is no such %p. */
bool conversion_print_pointee(const struct conversion *how, const struct event_data *bytes,
                              struct strbuf *out);
/* Cuts and pads the string that was appended since `start`. */
void conversion_fit_string(const struct conversion *how, size_t start, struct strbuf *out);
