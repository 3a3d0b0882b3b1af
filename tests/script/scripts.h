/* Ways to run a script in a test. */
#pragma once

#include "harness/test.h"

/* Runs a script quietly on a command, and expects success and nothing on stderr. Returns its
 * output without blank lines. */
char *traced(const char *script, const char *command);
/* Starts a script, and returns once its probes are on. */
struct job start_script(const char *script);
/* Runs a script while a shell command runs, and ends it as Ctrl-C does. */
struct result while_running(const char *script, const char *command);
/* Starts `workloads/traced wait MODE ARG`, which goes on at SIGUSR2. */
struct job start_waiting(const char *mode, const char *argument);
char *without_blank_lines(const char *text);
/* Adds up the numbers that a pattern's group matches. */
int64_t sum_of(const char *text, const char *pattern);
