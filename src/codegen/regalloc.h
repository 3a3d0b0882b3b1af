/* Linear-scan register allocation. r0, r4 and r5 stay free for instruction selection. */
#pragma once

#include "ir/ir.h"

struct location {
    enum { NOWHERE, IN_REGISTER, ON_STACK } kind; /* NOWHERE: nothing uses the value */
    int16_t where;                                /* the register, or the offset from r10 */
};

struct allocation {
    struct location *locations; /* by the value's id */
    uint32_t frame_size;        /* the function's own, and the spills */
};

struct allocation allocate_registers(struct arena *arena, const struct ir_function *fn);
