#include "format/stack_text.h"

#include <ctype.h>

enum { SAMPLE_SIZE = 64 * 1024, MAX_DIGITS = 19, MAX_FRAMES = 65536 };

static bool ends_in(struct text_line line, const char *suffix) {
    size_t len = strlen(suffix);
    return line.len >= len && memcmp(line.text + line.len - len, suffix, len) == 0;
}

static bool strip_blanks(struct text_line *line) {
    size_t before = line->len;
    for (size_t len = 1; len; line->len -= len)
        len = ends_in(*line, " ") || ends_in(*line, "\t") ? 1 : ends_in(*line, "\u00a0") ? 2 : 0;
    return line->len < before;
}

static size_t digits_before(const char *text, size_t end) {
    size_t count = 0;
    while (count < end && isdigit((unsigned char)text[end - count - 1]))
        count++;
    return count;
}

/* Takes the number off the end of a line. A fraction is rounded, which sets *rounded. */
static bool take_count(struct text_line *line, uint64_t *count, bool *rounded) {
    const char *text = line->text;
    size_t end = line->len, digits = digits_before(text, end);
    bool round_up = false;
    if (digits && digits < end && text[end - digits - 1] == '.') {
        round_up = text[end - digits] >= '5';
        *rounded |= strspn(text + end - digits, "0") < digits;
        end -= digits + 1;
        digits = digits_before(text, end);
    }
    struct text_line rest = {text, end - digits};
    if (!digits || digits > MAX_DIGITS || !strip_blanks(&rest))
        return false;
    *count = strtoull(text + end - digits, NULL, 10) + round_up;
    *line = rest;
    return true;
}

/* The fewest and most counts, up to two, that the whole lines of a file's start end in. */
static int counts_on_every_line(const char *text, size_t len, int *most) {
    int fewest = 2;
    *most = 0;
    for (const char *end = text + len, *next; text < end; text = next + 1) {
        for (next = text; next < end && *next != '\n' && *next != '\r';)
            next++;
        struct text_line line = {text, next - text};
        strip_blanks(&line);
        if (!line.len || (next == end && len >= SAMPLE_SIZE))
            continue;
        uint64_t count;
        bool rounded = false;
        int found = take_count(&line, &count, &rounded);
        found += found && take_count(&line, &count, &rounded) && line.len;
        fewest = found ? MIN(fewest, found) : fewest;
        *most = MAX(*most, found);
    }
    return *most ? fewest : 0;
}

bool is_folded_text(const char *start, size_t len) {
    int most;
    bool is_one_long_line =
        len >= SAMPLE_SIZE && !memchr(start, '\n', len) && memchr(start, ';', len);
    return !memchr(start, '\0', MIN(len, 64)) &&
           (is_one_long_line || counts_on_every_line(start, len, &most));
}

static uint32_t frame_of(struct profile *profile, struct text_line name) {
    enum frame_kind kind = ends_in(name, "_[k]")   ? FRAME_KERNEL
                           : ends_in(name, "_[j]") ? FRAME_JIT
                           : ends_in(name, "_[i]") ? FRAME_INLINED
                                                   : FRAME_USER;
    return profile_frame(profile, name.text, name.len - (kind == FRAME_USER ? 0 : 4), kind);
}

static uint32_t node_of(struct profile *profile, struct text_line stack) {
    uint32_t node = PROFILE_ROOT;
    for (const char *name = stack.text, *end = name + stack.len, *next; name < end;
         name = next + 1) {
        next = memchr(name, ';', end - name);
        next = next ? next : end;
        if (next > name)
            node = profile_child(profile, node,
                                 frame_of(profile, (struct text_line){name, next - name}));
    }
    return node;
}

static bool is_too_deep(struct text_line stack) {
    size_t frames = 1;
    for (size_t i = 0; stack.len >= MAX_FRAMES && i < stack.len; i++)
        frames += stack.text[i] == ';';
    return frames > MAX_FRAMES;
}

bool read_folded_text(struct input *in, struct profile *profile, struct error *err) {
    size_t len, number = 0, bad = 0, first_bad = 0;
    const char *start = input_peek(in, SAMPLE_SIZE, &len);
    int most;
    bool is_differential = counts_on_every_line(start, len, &most) == 2, rounded = false;
    for (struct text_line line; input_line(in, &line);) {
        number++;
        strip_blanks(&line);
        if (!line.len)
            continue;
        uint64_t weight, before = 0;
        if (!take_count(&line, &weight, &rounded) ||
            (is_differential && !take_count(&line, &before, &rounded))) {
            first_bad = bad++ ? first_bad : number;
            continue;
        }
        if (is_too_deep(line))
            return fail(err, 0, NULL, "%s: line %zu has more than %d frames, which is the limit",
                        in->name, number, MAX_FRAMES);
        uint32_t node = node_of(profile, line);
        profile_add(profile, node, weight);
        if (is_differential)
            profile_add_before(profile, node, before);
    }
    if (bad)
        notice("%s: left out %zu line%s without a count, the first being line %zu", in->name, bad,
               bad == 1 ? "" : "s", first_bad);
    if (rounded)
        notice("%s: counts with a fraction were rounded", in->name);
    return !in->failure || fail(err, in->failure, NULL, "cannot read %s", in->name);
}
