/* The DWARF expressions that describe PLT stubs, signal frames and realigned stacks. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/unwind.h"

struct stack_copy {
    const uint8_t *bytes;
    uint64_t address, size;
};

static inline bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *out) {
    uint64_t at = address - stack->address;
    if (at >= stack->size || stack->size - at < sizeof(*out))
        return false;
    memcpy(out, stack->bytes + at, sizeof(*out));
    return true;
}

static inline bool register_read(const struct unwind_registers *registers, uint64_t number,
                                 uint64_t *out) {
    if (number >= MAX_DWARF_REGISTERS || !(registers->known >> number & 1))
        return false;
    *out = registers->values[number];
    return true;
}

/* Evaluates a rule's expression, which starts with `cfa` pushed. */
bool expression_evaluate(const struct rule *rule, const struct unwind_registers *registers,
                         const struct stack_copy *stack, uint64_t cfa, uint64_t *out);
