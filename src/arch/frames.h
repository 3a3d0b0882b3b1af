/* The registers as unwind tables and perf samples number them, on the CPU that we are built for. */
#pragma once

#include <stdint.h>

enum { MAX_DWARF_REGISTERS = 33 };

struct frame_registers {
    int machine;  /* as in an ELF header */
    char name[8]; /* as uname gives it */
    /* These four are DWARF numbers. `link` holds the return address at a function's entry; it is
     * -1 where a call pushes that instead. */
    int pc, sp, fp, link;
    int count;
    struct {
        uint16_t pt_regs_offset;
        uint8_t perf_number; /* its bit in sample_regs_user */
    } by_dwarf_number[MAX_DWARF_REGISTERS];
    uint64_t code_address_mask; /* takes a signature off a return address */
};

extern const struct frame_registers arch_frames;
