/* The IR operations that are short programs of their own. Like a call, each finds its arguments
 * from r1 on, may overwrite r0 to r5, and leaves its result in r0. */
#pragma once

#include "codegen/assembler.h"

void emit_sequence(struct assembler *as, const struct ir_value *value);
/* Cuts a register to `limit`, unsigned, so that the verifier knows its bounds. */
void emit_clamp(struct assembler *as, int reg, uint32_t limit);
