/* DWARF's integers of variable length. */
#pragma once

#include "base/cursor.h"

static inline uint64_t cursor_leb128(struct cursor *c, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift = MIN(shift + 7, 64)) {
        uint8_t byte = cursor_u8(c);
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        return is_signed && byte & 0x40 && shift + 7 < 64 ? value | UINT64_MAX << (shift + 7)
                                                          : value;
    }
}

static inline uint64_t cursor_uleb(struct cursor *c) {
    return cursor_leb128(c, false);
}

/* In two's complement, so that sums of untrusted numbers wrap rather than overflow. */
static inline uint64_t cursor_sleb(struct cursor *c) {
    return cursor_leb128(c, true);
}
