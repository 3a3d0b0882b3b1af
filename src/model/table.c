/* Sorting rows. They are large and scattered, so small ranks are sorted in their place, a byte at a
 * time, and only rows whose ranks are equal are compared. */
#include "model/table.h"

#include "base/alloc.h"

enum { RANK_WORDS = 2, BYTE_VALUES = 256 };

struct ranked_row {
    uint64_t rank[RANK_WORDS]; /* of the key, and then of the value, which weighs more */
    uint32_t place;
};

static int compare_by_key(const void *a, const void *b) {
    return datum_compare(&((const struct table_row *)a)->key, &((const struct table_row *)b)->key);
}

/* Keeps the order of those with the same byte. */
static void sort_by_byte(const struct ranked_row *from, struct ranked_row *to, size_t count,
                         int word, int shift) {
    size_t starts[BYTE_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(uint8_t)(from[i].rank[word] >> shift) + 1]++;
    for (size_t i = 1; i < BYTE_VALUES; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(uint8_t)(from[i].rank[word] >> shift)]++] = from[i];
}

/* Returns whichever of the two arrays ends up with the result. */
static struct ranked_row *sort_ranks(struct ranked_row *ranks, struct ranked_row *spare,
                                     size_t count) {
    for (int word = 0; word < RANK_WORDS; word++) {
        uint64_t differing = 0;
        for (size_t i = 0; i < count; i++)
            differing |= ranks[i].rank[word] ^ ranks[0].rank[word];
        for (int shift = 0; shift < 64; shift += 8) {
            if (!(uint8_t)(differing >> shift))
                continue;
            struct ranked_row *sorted = spare;
            sort_by_byte(ranks, sorted, count, word, shift);
            spare = ranks;
            ranks = sorted;
        }
    }
    return ranks;
}

/* Follows each cycle of places, so that no second array of rows is needed. Packed closely, the
 * places stay in the cache, and the CPU can fetch several rows at once. */
static void move_rows(struct table_row *rows, const struct ranked_row *ranks, size_t count) {
    uint32_t *places = xcalloc(count, sizeof(*places));
    for (size_t i = 0; i < count; i++)
        places[i] = ranks[i].place;
    for (size_t start = 0; start < count; start++) {
        struct table_row first = rows[start];
        for (size_t at = start, from; (from = places[at]) != at; at = from) {
            rows[at] = from == start ? first : rows[from];
            places[at] = at;
        }
    }
    free(places);
}

void table_sort(struct table *table, bool by_value) {
    struct table_row *rows = table->rows.items;
    size_t count = table->rows.len;
    if (count < 2)
        return;
    struct ranked_row *room = xcalloc(2 * count, sizeof(*room));
    for (size_t i = 0; i < count; i++)
        room[i] = (struct ranked_row){
            {datum_rank(&rows[i].key), by_value ? datum_rank(&rows[i].value) : 0}, i};
    struct ranked_row *ranks = sort_ranks(room, room + count, count);
    move_rows(rows, ranks, count);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && !memcmp(ranks[start].rank, ranks[end].rank, sizeof(ranks->rank)))
            end++;
        if (end - start > 1)
            qsort(rows + start, end - start, sizeof(*rows), compare_by_key);
    }
    free(room);
}
