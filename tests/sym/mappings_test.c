#include "harness/test.h"
#include "sym/mappings.h"

enum { ADDRESSES = 100000, INSERTIONS = 40000 };

static void expect_places(const struct mappings *set, const uint64_t *places) {
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        const struct mapping *found = mappings_find(set, address);
        expect_int(found ? found->place + address - found->start : 0, places[address]);
    }
}

TEST(among_many_mappings_the_latest_holds_each_address) {
    static uint64_t places[ADDRESSES];
    struct mappings set = {0};
    unsigned seed = 1;
    for (uint64_t i = 1; i <= INSERTIONS; i++) {
        uint64_t size = 1 + rand_r(&seed) % (i % 500 ? 6 : 900);
        uint64_t start = rand_r(&seed) % (ADDRESSES - size);
        mappings_insert(&set, (struct mapping){start, start + size, i << 16});
        for (uint64_t offset = 0; offset < size; offset++)
            places[start + offset] = (i << 16) + offset;
        if (i % 1000 == 0)
            expect_places(&set, places);
    }
    expect(set.recent.len > 0);
    const mapping_vec *list = mappings_list(&set);
    for (size_t i = 1; i < list->len; i++)
        expect(list->items[i - 1].end <= list->items[i].start);
    expect_places(&set, places);
}
