#include "harness/test.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "base/hashmap.h"
#include "base/text.h"

TEST(min_and_max_evaluate_each_argument_once) {
    int calls = 0;
    expect_int(MAX(MIN(++calls, 5), -1), 1);
    expect_int(calls, 1);
}

TEST(hashmap_keeps_the_rest_when_keys_are_removed) {
    struct hashmap map = {0};
    for (uint64_t key = 0; key < 10000; key++)
        hashmap_entry(&map, &key, sizeof(key))->number = key + 1;
    for (uint64_t key = 0; key < 10000; key += 3)
        hashmap_remove(&map, &key, sizeof(key));
    expect_int(map.len, 6666);
    for (uint64_t key = 0; key < 10000; key++)
        expect_int((uintptr_t)hashmap_get_u64(&map, key), key % 3 ? key + 1 : 0);
}

TEST(hashmap_spreads_keys_that_were_chosen_to_collide) {
    struct hashmap map = {0};
    for (uint64_t key = 0; map.len < 4000; key++)
        if ((hash_bytes(&key, sizeof(key)) & 0x1fff) < 16)
            hashmap_entry(&map, &key, sizeof(key))->number = key;
    size_t run = 0, longest = 0;
    for (size_t i = 0; i < map.cap; i++) {
        run = map.slots[i].key ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    expect(longest < 400);
    hashmap_each (entry, &map)
        expect(hashmap_find(&map, &entry->number, sizeof(entry->number)) == entry);
}

static const char *escaped(void (*escape)(struct strbuf *, const char *, size_t),
                           const char *text) {
    struct strbuf out = {0};
    escape(&out, text, strlen(text));
    return strbuf_take(&out);
}

TEST(escaping_keeps_utf8_and_defuses_the_rest) {
    const char *name = "é\n\033[2J\\\xff\xc2\x9b<\"";
    expect_text(escaped(escape_text, name), "é\\n\\x1b[2J\\\\\\xff\\xc2\\x9b<\"");
    expect_text(escaped(escape_json, name), "é\\n\\u001b[2J\\\\\\udcff\\u009b<\\\"");
    expect_text(escaped(escape_xml, name), "é\\n\\x1b[2J\\\\xff\\xc2\\x9b&lt;&quot;");
    expect_text(escaped(escape_text, "\xc0\xaf\xed\xa0\x80\xe2\x82"),
                "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
}

TEST(a_cursor_overrun_sticks) {
    struct cursor c = {(const uint8_t *)"\1\2abc", 5, .swap = true};
    expect_int(cursor_u16(&c), 0x0102);
    expect_text(cursor_string(&c), "");
    expect(c.overrun);
    expect_int(cursor_u8(&c), 0);
}

TEST(wildcards_match_runs_of_any_length) {
    expect(wildcard_match("sys_*_open*", "sys_enter_open"));
    expect(wildcard_match("*a*a", "banana"));
    expect(!wildcard_match("*a*b", "banana"));
    expect(!wildcard_match("lib[c]", "libc"));
}

TEST(suggestions_name_only_the_nearest) {
    struct suggestion near = {.wanted = "pirntf"};
    suggestion_offer(&near, "print");
    suggestion_offer(&near, "printf");
    suggestion_offer(&near, "hist");
    expect_text(suggestion_advice(&near, NULL), "did you mean 'printf'?");
}
