#include "harness/test.h"
#include "model/table.h"

enum { ROWS = 5000 };

static struct datum some_number(enum datum_kind kind, unsigned *seed) {
    int64_t small = rand_r(seed) % 9 - 4;
    return (struct datum){kind, .number = (uint64_t)small << rand_r(seed) % 64};
}

/* Long and alike, so that many share a rank. */
static struct datum some_text(struct arena *arena, unsigned *seed) {
    char *text = arena_alloc(arena, 16);
    uint32_t size = rand_r(seed) % 12;
    for (size_t i = 0; i < size; i++)
        text[i] = "aaaaaaab\0\xff"[rand_r(seed) % 10];
    return (struct datum){DATUM_BYTES, .size = size, .text = text};
}

static struct datum some_key(struct arena *arena, enum datum_kind kind, unsigned *seed) {
    if (kind != DATUM_TUPLE)
        return kind == DATUM_BYTES ? some_text(arena, seed) : some_number(kind, seed);
    struct datum items[] = {some_text(arena, seed), some_number(DATUM_SIGNED, seed)};
    return (struct datum){kind, .size = rand_r(seed) % 3,
                          .items = arena_copy(arena, items, sizeof(items))};
}

static void check_sort(enum datum_kind key_kind, enum datum_kind value_kind, bool by_value) {
    struct arena arena = {0};
    struct table table = {0};
    unsigned seed = 1;
    for (size_t i = 0; i < ROWS; i++)
        vec_push(&table.rows, (struct table_row){some_key(&arena, key_kind, &seed),
                                                 some_number(value_kind, &seed), .count = i});
    table_sort(&table, by_value);
    bool seen[ROWS] = {0};
    vec_each (row, &table.rows) {
        expect(!seen[row->count]);
        seen[row->count] = true;
        if (row == table.rows.items)
            continue;
        int order = by_value ? datum_compare(&row[-1].value, &row->value) : 0;
        expect((order ? order : datum_compare(&row[-1].key, &row->key)) <= 0);
    }
}

TEST(sorted_rows_agree_with_comparing_them) {
    static const enum datum_kind keys[] = {DATUM_SIGNED, DATUM_UNSIGNED, DATUM_BYTES, DATUM_TUPLE};
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        check_sort(keys[i], DATUM_SIGNED, true);
        check_sort(keys[i], DATUM_UNSIGNED, true);
        check_sort(keys[i], DATUM_SIGNED, false);
    }
}
