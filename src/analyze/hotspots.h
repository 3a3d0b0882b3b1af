/* Ranks what a table of stacks holds by any of its keys. */
#pragma once

#include "analyze/stacks.h"
#include "base/error.h"
#include "base/strbuf.h"

enum sort_key {
    KEY_COMM,
    KEY_PID,
    KEY_TGID,
    KEY_CPU,
    KEY_DSO,
    KEY_SYMBOL,
    KEY_SRCLINE,
    KEY_TRACE,
    KEY_COUNT
};

struct sort_keys {
    enum sort_key keys[KEY_COUNT];
    size_t count;
};

/* Parses a list such as "comm,dso,sym". */
bool sort_keys_parse(const char *text, struct sort_keys *out, struct error *err);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
const char *sort_key_title(enum sort_key key);

/* An empty list lets everything through, and so does a pid of 0. */
struct hotspot_filter {
    string_vec threads, libraries, symbols;
    int32_t pid;
    bool no_kernel, no_user;
};

bool hotspot_filter_passes(const struct hotspot_filter *filter, const struct stack *stack,
                           size_t frame);

struct hotspot_query {
    uint32_t event;
    struct sort_keys keys;
    struct hotspot_filter filter;
    bool with_children; /* callers get rows too, and are ranked with what they call */
    bool with_calls;    /* hotspot_calls will be asked */
};

struct appearance {
    const struct counted_stack *counted;
    uint32_t frame;
};

struct hotspot {
    struct weight self, total;
    struct appearance heaviest; /* it gives the values of the keys */
    VEC(struct appearance) appearances;
    const struct counted_stack *last;
};

struct hotspots {
    VEC(struct hotspot *) rows; /* the heaviest first */
    struct weight all;          /* of the event, whatever the filter */
    struct arena arena;
};

/* The result points into `stacks`. */
void hotspots_find(struct hotspots *out, const counted_stack_vec *stacks,
                   const struct hotspot_query *query);
void hotspots_free(struct hotspots *hotspots);
/* Appends the value of a key. It is not escaped. */
void hotspot_key_text(const struct hotspot *row, enum sort_key key, struct strbuf *out);

static inline double percent_of(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
