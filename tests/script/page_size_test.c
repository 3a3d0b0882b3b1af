#include "harness/test.h"
#include "script/compile.h"
#include "script/machine.h"

TEST(a_ring_is_never_smaller_than_a_page) {
    static struct arena arena;
    static struct machine machine;
    static struct compilation c;
    static const struct compile_options options;
    const char *text = "BEGIN { print(1); }";
    const struct source source = {"stdin", text, strlen(text)};
    machine_open(&machine, &arena, (struct machine_options){0});
    machine.host.page_size = 65536;
    compilation_start(&c, &arena, &machine.host, &options);
    expect(compile_parse(&c, &source) && compile_expand(&c) && compile_check(&c) &&
           compile_lower(&c, false));
    expect_int(c.object->kernel_maps.items[MAP_OWN_RING].max_entries, 65536);
}
