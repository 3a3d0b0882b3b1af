/* The integer constants of the system's headers, for the CPU that we are built for. */
#pragma once

#include "base/util.h"

/* Finds a constant such as "EAGAIN", "O_RDONLY", "AF_INET", "__NR_read" or "PAGE_SIZE". */
bool arch_constant(const char *name, int64_t *value);
/* Whether a kernel may have it as an enumerator, or with another value, so that BTF knows best. */
bool arch_constant_may_differ(const char *name);
/* The name of each constant in turn, from 0; NULL after the last. */
const char *arch_constant_name(size_t index);

/* Names are NULL, and numbers -1, if there is none. */

/* Such as "read". */
const char *syscall_name(int64_t number);
/* Takes the name in a tracepoint too, where that differs, such as "newuname". */
int syscall_number(const char *name);
/* One more than the highest number that has a name. */
int syscall_limit(void);
/* Such as "ENOENT", for a positive number. */
const char *errno_name(int64_t number);
/* Such as "SIGKILL". */
const char *signal_name(int64_t number);
/* Takes "SIGKILL" or "KILL", in either case. */
int signal_number(const char *name);
