#include "sym/instructions.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>

#define STRING_OF(x) #x
#define LIBRARY_NAME(major) "libcapstone.so." STRING_OF(major)
#define CAPSTONE(library, name) ((__typeof__(name) *)dlsym(library, #name))

enum { LONGEST_INSTRUCTION = 15, LONGEST_FUNCTION = 16 << 20 };

/* Returns the address of the first instruction at or after `until`, or where decoding failed. */
static uint64_t decode_until(void *library, cs_mode mode, const uint8_t *code, size_t size,
                             uint64_t address, uint64_t until) {
    csh handle;
    if (CAPSTONE(library, cs_open)(CS_ARCH_X86, mode, &handle) != CS_ERR_OK)
        return address;
    cs_insn *instruction = CAPSTONE(library, cs_malloc)(handle);
    __typeof__(cs_disasm_iter) *next = CAPSTONE(library, cs_disasm_iter);
    while (address < until && next(handle, &code, &size, &address, instruction))
        continue;
    CAPSTONE(library, cs_free)(instruction, 1);
    CAPSTONE(library, cs_close)(&handle);
    return address;
}

bool elf_starts_instruction(struct elf_file *elf, uint64_t function, uint64_t address, bool *starts,
                            struct error *err) {
    *starts = address % 4 == 0 || address == function;
    if (address == function || (elf_machine(elf) != EM_X86_64 && elf_machine(elf) != EM_386))
        return true;
    void *library = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_LAZY);
    if (!library)
        return fail(err, 0, "install libcapstone", "cannot load the disassembler: %s", dlerror());
    size_t size = MIN(address - function, LONGEST_FUNCTION) + LONGEST_INSTRUCTION;
    uint8_t *code = xmalloc(size);
    size = elf_read(elf, function, code, size);
    *starts = decode_until(library, elf_is_64_bit(elf) ? CS_MODE_64 : CS_MODE_32, code, size,
                           function, address) == address;
    free(code);
    return true;
}
