/* Turns a thread's registers and a copy of its stack into frames, with the unwind tables that
 * nearly every program carries, and by frame pointers where there are none. */
#pragma once

#include "arch/frames.h"
#include "sym/processes.h"

/* Start from {0}. */
struct unwind_registers {
    uint64_t values[MAX_DWARF_REGISTERS];
    uint64_t known; /* a bit for each DWARF number */
};

static inline void unwind_set(struct unwind_registers *registers, int number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* pc, sp, fp and link (see arch_frames) do for nearly all code; these give every register. */
struct unwind_registers unwind_from_pt_regs(const void *pt_regs);
/* `values` has an entry for each bit of `mask`, as in a perf sample. */
struct unwind_registers unwind_from_perf(const uint64_t *values, uint64_t mask);
/* The sample_regs_user that asks for all of them. */
uint64_t unwind_perf_mask(void);

struct unwind_input {
    pid_t pid;
    struct unwind_registers registers;
    const void *stack; /* the bytes from sp upward */
    size_t stack_size;
    /* The kernel's walk of the frame pointers, if there is one, to go on where the copy ends. */
    const uint64_t *walked;
    size_t walked_count;
};

/* Fills `frames`, the leaf first, and returns how many there are. *cut is false only if they reach
 * the start of the thread. All but the first are to be named as return addresses: a frame that a
 * signal interrupted is therefore given as its address plus one. */
size_t unwind(struct processes *processes, const struct unwind_input *input, uint64_t *frames,
              size_t max_frames, bool *cut);
