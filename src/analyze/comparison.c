#include "analyze/comparison.h"

struct pairing {
    struct compared_row *earlier, *later;
    size_t earlier_count, later_count;
};

static void add_hotspot(struct comparison *c, const struct hotspot *hotspot, struct strbuf *texts) {
    strbuf_truncate(texts, 0);
    for (size_t i = 0; i < c->keys.count; i++) {
        hotspot_key_text(hotspot, c->keys.keys[i], texts);
        strbuf_putc(texts, '\0');
    }
    struct hashmap_entry *entry = hashmap_entry(&c->by_keys, texts->data, texts->len);
    struct compared_row *row = entry->value;
    if (!row) {
        row = entry->value = arena_new(&c->arena, struct compared_row);
        const char *text = entry->key;
        for (size_t i = 0; i < c->keys.count; text += strlen(text) + 1)
            row->keys[i++] = text;
        vec_push_in(&c->arena, &c->rows, row);
    }
    weight_add(&row->weights[c->count], hotspot->self);
}

static bool is_in_earlier(const struct comparison *c, const struct compared_row *row) {
    for (size_t i = 0; i < c->count; i++)
        if (row->weights[i].samples)
            return true;
    return false;
}

static bool is_a_files_name(enum sort_key key) {
    return key == KEY_DSO || key == KEY_COMM;
}

enum { IN_EARLIER = 1, IN_LATER = 2, IN_BOTH = 3 };

static uint64_t sides_of(const struct comparison *c, const struct compared_row *row) {
    return IN_EARLIER * is_in_earlier(c, row) | IN_LATER * (row->weights[c->count].samples > 0);
}

/* What is left of a row's keys without what a rebuild may change: the compiler's suffixes, and the
 * name of a file that only one side has. False for a function without a name. */
static bool loose_keys(const struct comparison *c, const struct compared_row *row,
                       const struct hashmap *files, struct strbuf *out) {
    strbuf_truncate(out, 0);
    for (size_t i = 0; i < c->keys.count; i++) {
        const char *text = row->keys[i];
        size_t len = strlen(text), mark = strlen("[.] ");
        if (c->keys.keys[i] == KEY_SYMBOL && starts_with(text + mark, "0x"))
            return false;
        if (c->keys.keys[i] == KEY_SYMBOL)
            len = mark + function_stem_length(text + mark);
        else if (is_a_files_name(c->keys.keys[i]))
            len = hashmap_find(files, text, len)->number == IN_BOTH ? len : 0;
        strbuf_add(out, text, len);
        strbuf_putc(out, '\0');
    }
    return true;
}

static void find_pairs(const struct comparison *c, struct hashmap *pairs) {
    struct hashmap files = {.arena = pairs->arena};
    vec_each (row, &c->rows)
        for (size_t i = 0; i < c->keys.count; i++)
            if (is_a_files_name(c->keys.keys[i]))
                hashmap_entry(&files, (*row)->keys[i], strlen((*row)->keys[i]))->number |=
                    sides_of(c, *row);
    struct strbuf key = {0};
    vec_each (row, &c->rows) {
        uint64_t sides = sides_of(c, *row);
        if (sides == IN_BOTH || !loose_keys(c, *row, &files, &key))
            continue;
        struct hashmap_entry *entry = hashmap_entry(pairs, key.data, key.len);
        if (!entry->value)
            entry->value = arena_new(pairs->arena, struct pairing);
        struct pairing *pair = entry->value;
        *(sides == IN_EARLIER ? &pair->earlier : &pair->later) = *row;
        ++*(sides == IN_EARLIER ? &pair->earlier_count : &pair->later_count);
    }
    strbuf_free(&key);
}

/* Joins a row that has gone with one that has come, where there is no doubt which. */
static void pair_renamed(struct comparison *c) {
    struct arena scratch = {0};
    struct hashmap pairs = {.arena = &scratch};
    find_pairs(c, &pairs);
    hashmap_each (entry, &pairs) {
        const struct pairing *pair = entry->value;
        if (pair->earlier_count != 1 || pair->later_count != 1)
            continue;
        memcpy(pair->later->weights, pair->earlier->weights, c->count * sizeof(struct weight));
        memset(pair->earlier->weights, 0, sizeof(pair->earlier->weights));
        c->renamed++;
    }
    arena_free(&scratch);
    size_t kept = 0;
    vec_each (row, &c->rows)
        if (sides_of(c, *row))
            c->rows.items[kept++] = *row;
    c->rows.len = kept;
    hashmap_each (entry, &c->by_keys)
        if (entry->value && !sides_of(c, entry->value))
            entry->value = NULL;
}

void comparison_add(struct comparison *c, const struct hotspots *hotspots) {
    struct strbuf texts = {0};
    c->by_keys.arena = &c->arena;
    vec_each (hotspot, &hotspots->rows)
        add_hotspot(c, *hotspot, &texts);
    strbuf_free(&texts);
    if (c->count && sort_keys_have(&c->keys, KEY_SYMBOL))
        pair_renamed(c);
    c->all[c->count++] = hotspots->all;
}

void comparison_free(struct comparison *c) {
    arena_free(&c->arena);
}
