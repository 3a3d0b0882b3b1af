#include "base/text.h"

#include "base/escape.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

bool parse_u64(const char *text, int base, uint64_t *out) {
    char *end;
    errno = 0;
    *out = strtoull(text, &end, base);
    return isxdigit((unsigned char)text[0]) && !*end && !errno;
}

bool parse_i64(const char *text, int base, int64_t *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, base);
    return isxdigit((unsigned char)text[text[0] == '-']) && !*end && !errno;
}

bool parse_bool(const char *text, bool *out) {
    static const char words[][6] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        *out = i % 2;
        if (strcasecmp(text, words[i]) == 0)
            return true;
    }
    return false;
}

bool wildcard_match(const char *pattern, const char *text) {
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

const char *typographic_name(const char *text) {
    uint32_t code;
    if (!(*text & 0x80) || !utf8_decode(text, strnlen(text, 4), &code))
        return NULL;
    if ((code >= 0x2018 && code <= 0x201f) || code == 0xab || code == 0xbb)
        return "typographic quote";
    return (code >= 0x2010 && code <= 0x2015) || code == 0x2212 ? "typographic dash" : NULL;
}

size_t wide_blank_length(const char *text) {
    uint32_t code;
    size_t size = *text & 0x80 ? utf8_decode(text, strnlen(text, 4), &code) : 0;
    bool blank = size && (code == 0xa0 || (code >= 0x2000 && code <= 0x200b) || code == 0x202f ||
                          code == 0x3000 || code == 0xfeff);
    return blank ? size : 0;
}

string_vec split_text(struct arena *arena, const char *text, const char *separators) {
    string_vec parts = {0};
    while (*(text += strspn(text, separators))) {
        size_t len = strcspn(text, separators);
        vec_push_in(arena, &parts, arena_copy(arena, text, len));
        text += len;
    }
    return parts;
}

enum { LONGEST_NAME = sizeof(((struct suggestion *)0)->best[0].name) - 1 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static unsigned edit_distance(const char *a, size_t a_len, const char *b, size_t b_len) {
    unsigned rows[3][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_len; i++) {
        unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_len; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] =
                MIN(MIN(row[j - 1], above[j]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_len % 3][b_len];
}

/* How far a candidate is from what was typed; false if too far to be worth naming. */
static bool is_near(const char *wanted, const char *candidate, unsigned *distance) {
    size_t wanted_len = strlen(wanted), len = strlen(candidate);
    if (wanted_len > LONGEST_NAME || len > LONGEST_NAME)
        return false;
    unsigned limit = MIN(1 + wanted_len / 4, 4), extra = abs((int)len - (int)wanted_len);
    *distance = extra > limit ? extra : edit_distance(wanted, wanted_len, candidate, len);
    if (*distance <= limit && *distance < MAX(wanted_len, len))
        return true;
    *distance += limit;
    return wanted_len >= 3 && strstr(candidate, wanted);
}

void suggestion_offer(struct suggestion *s, const char *candidate) {
    unsigned distance;
    if (!is_near(s->wanted, candidate, &distance))
        return;
    size_t at = 0;
    for (; at < s->count && s->best[at].distance <= distance; at++)
        if (streq(s->best[at].name, candidate))
            return;
    if (at == ARRAY_LEN(s->best))
        return;
    s->count = MIN(s->count + 1, ARRAY_LEN(s->best));
    memmove(&s->best[at + 1], &s->best[at], (s->count - at - 1) * sizeof(s->best[0]));
    snprintf(s->best[at].name, sizeof(s->best[at].name), "%s", candidate);
    s->best[at].distance = distance;
}

const char *suggestion_advice(struct suggestion *s, const char *otherwise) {
    if (!s->count)
        return otherwise;
    size_t shown = 1;
    while (shown < s->count && s->best[shown].distance == s->best[0].distance)
        shown++;
    char *end = stpcpy(s->text, "did you mean ");
    for (size_t i = 0; i < shown; i++) {
        end = stpcpy(end, i == 0 ? "'" : i + 1 < shown ? ", '" : " or '");
        end = stpcpy(mempcpy(end, s->best[i].name, strlen(s->best[i].name)), "'");
    }
    stpcpy(end, "?");
    return s->text;
}
