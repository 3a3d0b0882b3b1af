/* The registers of the CPU that we are built for, as the kernel saves them in struct pt_regs. */
#pragma once

#include <stddef.h>

struct cpu_register {
    const char *name; /* as reg() spells it */
    int offset;       /* in struct pt_regs */
};

struct calling_convention {
    const struct cpu_register *registers; /* ends at {0} */
    int arguments[8];                     /* these and the next three are offsets in pt_regs */
    int result, pc, sp;
    int argument_count;
    int syscall_arguments[6];
    int syscall_number;
    int first_stack_argument; /* bytes above sp, at a function's entry */
    int pt_regs_size;
    struct {
        int offset, mask, value; /* the CPU was in user code if (register & mask) == value */
    } user_mode;
    struct {
        const char *field; /* of struct thread_info */
        int bit;           /* set during a system call of a 32-bit caller */
    } compat;
};

extern const struct calling_convention arch_calls;

/* The offset of a register in pt_regs, or -1. */
int arch_register_offset(const char *name);
