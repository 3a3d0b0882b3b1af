/* Where a file's instructions begin. */
#pragma once

#include "sym/elf.h"

/* Sets *starts to whether an instruction begins at `address`, going by the function at `function`.
 */
bool elf_starts_instruction(struct elf_file *elf, uint64_t function, uint64_t address, bool *starts,
                            struct error *err);
