#include "arch/frames.h"

#include <elf.h>

// clang-format off
#if defined(__x86_64__)

const struct frame_registers arch_frames = {
    EM_X86_64, "x86_64", .pc = 16, .sp = 7, .fp = 6, .link = -1, .count = 17,
    .by_dwarf_number = {
        /* ax */ {80, 0}, /* dx */ {96, 3}, /* cx */ {88, 2}, /* bx */ {40, 1},
        /* si */ {104, 4}, /* di */ {112, 5}, /* bp */ {32, 6}, /* sp */ {152, 7},
        /* r8 to r15 */ {72, 16}, {64, 17}, {56, 18}, {48, 19}, {24, 20}, {16, 21}, {8, 22}, {0, 23},
        /* ip */ {128, 8},
    },
    .code_address_mask = UINT64_MAX,
};

#elif defined(__aarch64__)

#define X(n) {8 * (n), n}
const struct frame_registers arch_frames = {
    EM_AARCH64, "aarch64", .pc = 32, .sp = 31, .fp = 29, .link = 30, .count = 33,
    .by_dwarf_number = {
        X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13),
        X(14), X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26),
        X(27), X(28), X(29), X(30), /* sp */ X(31), /* pc */ X(32),
    },
    .code_address_mask = (UINT64_C(1) << 48) - 1,
};

#endif
// clang-format on
