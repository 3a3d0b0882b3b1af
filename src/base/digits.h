/* Numbers and short texts written straight into reserved room, for loops that print millions of
 * events. Each returns the end of its text, and may scribble on DIGITS_ROOM bytes from `at`. */
#pragma once

#include "base/util.h"

#include <endian.h>

enum { DIGITS_ROOM = 32 };

/* The eight digits of a number below 10^8, the first in the lowest byte. Each line splits every
 * lane of the word in two: by 10,000, by 100 and by 10. */
static inline uint64_t spread_decimal(uint64_t n) {
    uint64_t lanes = n / 10000 | n % 10000 << 32;
    uint64_t high = lanes * 10486 >> 20 & 0x0000007f0000007f;
    lanes = high | (lanes - high * 100) << 16;
    high = lanes * 103 >> 10 & 0x000f000f000f000f;
    return high | (lanes - high * 10) << 8;
}

/* The last `count` digits, from 1 to 8, of a number below 10^8. */
static inline char *put_digits(char *at, uint64_t n, unsigned count) {
    uint64_t text = htole64((spread_decimal(n) + 0x3030303030303030) >> 8 * (8 - count));
    memcpy(at, &text, sizeof(text));
    return at + count;
}

static inline char *put_decimal(char *at, uint64_t n) {
    enum { EIGHT_DIGITS = 100000000 };
    if (n < 10) {
        *at = (char)('0' + n);
        return at + 1;
    }
    if (n >= EIGHT_DIGITS)
        return put_digits(put_decimal(at, n / EIGHT_DIGITS), n % EIGHT_DIGITS, 8);
    return put_digits(at, n, 8 - __builtin_ctzll(spread_decimal(n)) / 8);
}

static inline char *put_signed(char *at, int64_t n) {
    *at = '-';
    return put_decimal(at + (n < 0), n < 0 ? -(uint64_t)n : (uint64_t)n);
}

static inline void put_eight_hex(char *at, uint64_t n) {
    n = (n << 16 | n) & 0x0000ffff0000ffff;
    n = (n << 8 | n) & 0x00ff00ff00ff00ff;
    n = (n << 4 | n) & 0x0f0f0f0f0f0f0f0f;
    uint64_t letters = (n + 0x0606060606060606) >> 4 & 0x0101010101010101;
    uint64_t text = htobe64(n + 0x3030303030303030 + letters * ('a' - '0' - 10));
    memcpy(at, &text, sizeof(text));
}

/* At least `least` digits, from 1 to 16. */
static inline char *put_hex(char *at, uint64_t n, unsigned least) {
    unsigned count = MAX(16 - (unsigned)__builtin_clzll(n | 1) / 4, least);
    n <<= 4 * (16 - count);
    put_eight_hex(at, n >> 32);
    if (count > 8)
        put_eight_hex(at + 8, n & UINT32_MAX);
    return at + count;
}

/* Copies without a call if it is short. DIGITS_ROOM bytes must be readable at `text`. */
static inline char *put_padded(char *at, const char *text, size_t len) {
    if (len <= DIGITS_ROOM)
        memcpy(at, text, DIGITS_ROOM);
    else
        memcpy(at, text, len);
    return at + len;
}
