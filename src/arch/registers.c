#include "arch/registers.h"

#include "base/util.h"

// clang-format off
#if defined(__x86_64__)

enum {
    R15 = 0, R14 = 8, R13 = 16, R12 = 24, BP = 32, BX = 40, R11 = 48, R10 = 56, R9 = 64, R8 = 72,
    AX = 80, CX = 88, DX = 96, SI = 104, DI = 112, ORIG_AX = 120, IP = 128, CS = 136, FLAGS = 144,
    SP = 152, SS = 160,
};

static const struct cpu_register registers[] = {
    {"ax", AX}, {"bx", BX}, {"cx", CX}, {"dx", DX}, {"si", SI}, {"di", DI}, {"bp", BP}, {"sp", SP},
    {"r8", R8}, {"r9", R9}, {"r10", R10}, {"r11", R11}, {"r12", R12}, {"r13", R13}, {"r14", R14},
    {"r15", R15}, {"ip", IP}, {"pc", IP}, {"flags", FLAGS}, {"cs", CS}, {"ss", SS},
    {"orig_rax", ORIG_AX}, {"orig_ax", ORIG_AX}, {0},
};

const struct calling_convention arch_calls = {
    .registers = registers,
    .arguments = {DI, SI, DX, CX, R8, R9}, .argument_count = 6,
    .result = AX, .pc = IP, .sp = SP,
    .syscall_arguments = {DI, SI, DX, R10, R8, R9}, .syscall_number = ORIG_AX,
    .first_stack_argument = 8,
    .pt_regs_size = SS + 8,
    .user_mode = {CS, 3, 3},
    .compat = {"status", 1},
};

#elif defined(__aarch64__)

#define X(n) {"x" #n, 8 * (n)}, {"r" #n, 8 * (n)}
enum { SP = 248, PC = 256, PSTATE = 264, ORIG_X0 = 272, SYSCALLNO = 280 };

static const struct cpu_register registers[] = {
    X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14),
    X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27),
    X(28), X(29), X(30), {"sp", SP}, {"pc", PC}, {"pstate", PSTATE}, {0},
};

const struct calling_convention arch_calls = {
    .registers = registers,
    .arguments = {0, 8, 16, 24, 32, 40, 48, 56}, .argument_count = 8,
    .result = 0, .pc = PC, .sp = SP,
    .syscall_arguments = {ORIG_X0, 8, 16, 24, 32, 40}, .syscall_number = SYSCALLNO,
    .first_stack_argument = 0,
    .pt_regs_size = PSTATE + 8,
    .user_mode = {PSTATE, 15, 0},
    .compat = {"flags", 22},
};

#else
#error "trowel knows x86-64 and arm64"
#endif
// clang-format on

int arch_register_offset(const char *name) {
    for (const struct cpu_register *reg = registers; reg->name; reg++)
        if (streq(reg->name, name))
            return reg->offset;
    return -1;
}
