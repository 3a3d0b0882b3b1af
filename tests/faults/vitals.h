/* The page that a test shares with workloads/patient. */
#pragma once

/* The name of its thread, and of the file that it keeps opening. */
#define HOSTILE_NAME "<b>;\n\033[1m\xff\"&"

struct vitals {
    long steps;
    int is_probed; /* its code has a breakpoint, or its semaphore is up */
    int first_byte;

    /* The test sets these. */
    int pause_us; /* between steps */
    long burst;   /* so many calls of getsid */
    int ends_burst, wants_exec;
};
