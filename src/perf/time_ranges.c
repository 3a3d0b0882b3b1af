#include "perf/time_ranges.h"

#include "sys/clock.h"

#include <stdlib.h>
#include <string.h>

#define ONE NS_PER_SEC
#define WHOLE (100 * ONE)

static bool skip(const char **text, char wanted) {
    bool is_there = **text == wanted;
    *text += is_there;
    return is_there;
}

/* A number with up to nine decimals, exactly, in billionths; nothing at all is 0. */
static bool parse_decimal(const char **text, uint64_t *out) {
    uint64_t worth = ONE;
    size_t digits = strspn(*text, "0123456789");
    *out = digits ? strtoull(*text, NULL, 10) * ONE : 0;
    *text += digits;
    if (skip(text, '.'))
        for (; **text >= '0' && **text <= '9'; ++*text)
            *out += (**text - '0') * (worth /= 10);
    return digits <= 10;
}

static bool parse_times(const char **text, struct time_range *range) {
    if (!parse_decimal(text, &range->from) ||
        (skip(text, ',') && !parse_decimal(text, &range->until)))
        return false;
    range->until = range->until ? range->until : UINT64_MAX;
    return range->from <= range->until;
}

static bool parse_share(const char **text, uint64_t *out) {
    return parse_decimal(text, out) && skip(text, '%') && *out <= WHOLE;
}

static bool parse_shares(const char **text, struct time_range *range) {
    uint64_t share, slice = ONE;
    if (!parse_share(text, &share))
        return false;
    if (skip(text, '-')) {
        range->from = share;
        return parse_share(text, &range->until) && range->from <= range->until;
    }
    if (skip(text, '/') && !parse_decimal(text, &slice))
        return false;
    if (!share || !slice || slice % ONE || slice / ONE > WHOLE / share)
        return false;
    range->until = slice / ONE * share;
    range->from = range->until - share;
    return true;
}

bool time_ranges_parse(struct time_ranges *ranges, const char *text, struct error *err) {
    *ranges = (struct time_ranges){.are_shares = strchr(text, '%')};
    const char *at = text;
    bool ok;
    do {
        if (ranges->count == MAX_TIME_RANGES)
            return fail(err, 0, NULL, "--time takes at most %d ranges", MAX_TIME_RANGES);
        at += strspn(at, " ");
        struct time_range *range = &ranges->items[ranges->count++];
        ok = ranges->are_shares ? parse_shares(&at, range) : parse_times(&at, range);
    } while (ok && skip(&at, ranges->are_shares ? ',' : ' ') && at[strspn(at, " ")]);
    return (ok && !at[strspn(at, " ")]) ||
           fail(err, 0,
                "give two rising times as `trowel script` prints them, such as 608.25,609, or "
                "shares such as 0%-10% and 10%/2",
                "cannot understand the times '%s'", text);
}

void time_ranges_place(struct time_ranges *ranges, uint64_t first, uint64_t last) {
    unsigned __int128 span = last - first;
    for (struct time_range *r = ranges->items; r < ranges->items + ranges->count; r++) {
        /* A sample on the border of two slices belongs to the later one alone. */
        r->from = first + (uint64_t)((span * r->from + WHOLE - 1) / WHOLE);
        r->until = first + (uint64_t)((span * r->until + WHOLE - 1) / WHOLE) - (r->until < WHOLE);
    }
    ranges->are_shares = false;
}

bool time_ranges_contain(const struct time_ranges *ranges, uint64_t time) {
    for (size_t i = 0; i < ranges->count; i++)
        if (time >= ranges->items[i].from && time <= ranges->items[i].until)
            return true;
    return !ranges->count;
}
