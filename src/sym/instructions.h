/* Machine code, read through Capstone. The library is large and seldom needed, so it is loaded on
 * first use. */
#pragma once

#include "sym/elf.h"

/* Sets *starts to whether an instruction begins at `address`, going by the function at `function`.
 */
bool elf_starts_instruction(struct elf_file *elf, uint64_t function, uint64_t address, bool *starts,
                            struct error *err);
