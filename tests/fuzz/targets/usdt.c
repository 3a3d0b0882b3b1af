/* The USDT notes of an ELF file, and the symbols that their arguments name. */
#include "fuzz/fuzz.h"

#include "sym/usdt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err;
    struct elf_file *elf = elf_open_image(fuzz_text(data, size), size, "/dev/null/fuzz", &err);
    struct arena arena = {0};
    usdt_site_vec sites = {0};
    if (elf)
        usdt_read_sites(elf, &arena, &sites, &err);
    vec_each (site, &sites) {
        struct elf_symbol function;
        elf_symbol_at(elf, site->address, &function);
        vec_each (argument, &site->arguments)
            require(argument->size <= 8 && __builtin_popcount(argument->size) == 1);
    }
    arena_free(&arena);
    elf_close(elf);
    return 0;
}
