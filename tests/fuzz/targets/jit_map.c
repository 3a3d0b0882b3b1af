/* /tmp/perf-PID.map, read in two pieces as when it grows. */
#include "fuzz/fuzz.h"

#include "sym/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = fuzz_text(data, size);
    struct symtab table = {0};
    size_t bad_lines = 0, used = jit_map_parse(&table, text, size / 4, &bad_lines);
    used += jit_map_parse(&table, text + used, size - used, &bad_lines);
    require(used <= size);
    /* Each is found at both its ends only if they are in order and none overlaps. */
    vec_each (symbol, &table.symbols) {
        require(symtab_find(&table, symbol->start) == symbol);
        require(symtab_find(&table, symbol->start + symbol->size - 1) == symbol);
    }
    if (table.symbols.len)
        symtab_readable(&table, &table.symbols.items[0]);
    symtab_free(&table);
    free(text);
    return 0;
}
