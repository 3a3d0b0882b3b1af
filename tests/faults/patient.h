/* The target of the fault tests, and the check that a command has left nothing behind. */
#pragma once

#include "faults/vitals.h"
#include "harness/test.h"

struct patient {
    struct job job;
    pid_t pid; /* also $T in the environment */
    volatile struct vitals *vitals;
    long steps_to_see; /* after which any command has something to show */
};

/* Moves into a tmpfs of the test's own, where any user can write and run ./patient and trowel, and
 * notes the state of the kernel. */
void enter_ward(void);
/* Runs a shell line that ends in ./patient. */
struct patient patient_start(const char *line);
#define STEADY "exec ./patient steady"
void patient_await_steps(const struct patient *patient, long count);
void patient_end(struct patient *patient);

/* Waits for the helpers that a command has left, which must end by themselves. */
void await_helpers(const struct patient *patient);
/* After that the kernel is as it was, and the patient, unless it was ended, runs without probes. */
void expect_nothing_stays(const struct patient *patient);
