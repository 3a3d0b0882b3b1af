/* For tests in the guest: what tracefs holds, and that it is put back. */
#pragma once

#include "harness/test.h"

#define TRACEFS "/sys/kernel/tracing/"
#define FTRACE(...) TROWEL("ftrace", __VA_ARGS__)
/* The name of the system call's function depends on the kernel. */
#define GETPPID "*_sys_getppid"

/* Every setting that a run might change, the instances, and the journals. */
char *tracing_state(void);
#define expect_state(before) expect_text(tracing_state(), before)
/* The same, once a guardian has had time to act. */
void await_state(const char *before);
/* Runs a command that must succeed and leave everything as it was. */
struct result run_cleanly(const char *const *argv);
#define CLEANLY(...) run_cleanly(ARGV(__VA_ARGS__))
