#include "sym/instructions.h"

#include "arch/disassemble.h"

#include <elf.h>

enum { LONGEST_INSTRUCTION = 15, LONGEST_FUNCTION = 16 << 20 };

bool elf_starts_instruction(struct elf_file *elf, uint64_t function, uint64_t address, bool *starts,
                            struct error *err) {
    *starts = address % 4 == 0 || address == function;
    if (address == function || (elf_machine(elf) != EM_X86_64 && elf_machine(elf) != EM_386))
        return true;
    struct disassembler *disassembler = disassembler_open(elf_machine(elf), false, err);
    if (!disassembler)
        return false;
    size_t size = MIN(address - function, LONGEST_FUNCTION) + LONGEST_INSTRUCTION, at = 0;
    uint8_t *code = xmalloc(size);
    size = elf_read(elf, function, code, size);
    for (struct instruction next; at < size && function + at < address; at += next.size) {
        disassemble(disassembler, code + at, size - at, function + at, &next);
        if (next.is_unknown && next.size == 1) /* even its length is a guess */
            break;
    }
    *starts = function + at == address;
    free(code);
    disassembler_close(disassembler);
    return true;
}
