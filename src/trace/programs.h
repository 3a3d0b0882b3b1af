/* The programs that follow threads and record their system calls, on raw tracepoints. */
#pragma once

#include "bpf/ring.h"
#include "trace/records.h"

enum { MOST_TIDS = 4 << 20, MOST_CPUS = 8192, EXEC_SLOTS = 256 };

/* The memory that we share with them. */
struct trace_control {
    uint64_t lost;          /* calls for which the ring had no room */
    uint64_t passed_32_bit; /* calls of 32-bit programs that could not be told from wanted ones */
    uint64_t is_on;
    /* A thread that execs takes its process's id, and the kernel then tells only what it was in the
     * first namespace. These hold that id and, in the lower half, the one in ours. */
    uint64_t execing[EXEC_SLOTS];
    struct call_plan plans[CALL_NUMBERS + 1];
    bool is_wanted_cpu[MOST_CPUS];
};

struct programs_request {
    bool is_system_wide, follows_children, has_cpus;
    size_t ring_size;
};

struct trace_programs {
    struct trace_control *control;
    volatile uint8_t *threads; /* by tid: see enum thread_state */
    struct ring ring;

    /* The rest is private. */
    struct kit kit;
    struct programs_request request;
    ir_ref context; /* of the program that is being built */
    int control_map, threads_map, work_map, ring_map;
};

/* Attaches them. They do nothing until control->is_on. Close them even after a failure. */
bool programs_open(struct trace_programs *p, struct programs_request request, struct error *err);
/* Accepts one that is all zero. */
void programs_close(struct trace_programs *p);
