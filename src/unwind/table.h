/* The rows of a module's unwind tables, each worked out once and kept by its place. */
#pragma once

#include "sym/module.h"
#include "unwind/cfi.h"

struct unwind_row {
    enum {
        ROW_RULES,
        ROW_OUTERMOST,     /* the start of a thread */
        ROW_GAP,           /* a few instructions that the file's tables leave out */
        ROW_FRAME_POINTER, /* there are no tables */
    } kind;
    bool is_signal_frame;
    uint8_t return_register, rule_count;
    struct rule cfa;
    struct rule rules[]; /* for the registers that the function has changed */
};

NEVER_NULL const struct unwind_row *unwind_row_at(struct module *module, uint64_t place);
/* The start and size of the function around a place, which the tables know even if it is stripped.
 */
bool unwind_function_range(struct module *module, uint64_t place, struct module_symbol *out);
