/* The format of printf and its relatives, taken apart once. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Text, and then a conversion unless `letter` is 0. */
struct format_piece {
    const char *text;
    size_t text_size;
    char letter;  /* d i u o x X c s p; r for a buffer; g for allocation flags */
    char variant; /* of r: x, h or 0 */
    char flags[6];
    bool is_literal;      /* its argument is a constant, which the script's author chose */
    int width, precision; /* the precision is -1 if there is none */
    unsigned size;        /* the bytes of an integer that are shown */
};

typedef VEC(struct format_piece) format_vec;

/* There is always a last piece without a conversion. */
bool format_parse(struct arena *arena, const char *text, size_t size, format_vec *out,
                  struct error *err);
