/* Small questions about strings: is it a number, does it match, what was meant. */
#pragma once

#include "base/vec.h"

/* The whole text must be the number. `base` is as for strtoull. */
bool parse_u64(const char *text, int base, uint64_t *out);
bool parse_i64(const char *text, int base, int64_t *out);
/* Takes 1, true, on and yes, or 0, false, off and no, in any case. */
bool parse_bool(const char *text, bool *out);

/* Matches a pattern in which `*` is any run of characters and nothing else is special. */
bool wildcard_match(const char *pattern, const char *text);

/* "typographic quote" or "typographic dash" if the text starts with what a word processor puts in
 * place of the plain one; else NULL. */
const char *typographic_name(const char *text);
/* The length of a blank that people paste by accident, such as a no-break space; or 0. */
size_t wide_blank_length(const char *text);

/* Splits at any of `separators`, leaving out empty parts. */
string_vec split_text(struct arena *arena, const char *text, const char *separators);

/* Finds the names nearest to a mistyped one. Set `wanted`, offer every candidate, then ask. */
struct suggestion {
    const char *wanted;
    struct {
        char name[128];
        unsigned distance;
    } best[3];
    size_t count;
    char text[448];
};

void suggestion_offer(struct suggestion *s, const char *candidate);
/* "did you mean 'a' or 'b'?", or `otherwise` (which may be NULL) when nothing was near. */
const char *suggestion_advice(struct suggestion *s, const char *otherwise);
