/* What the kernel lets this process do. Ask after a refusal, to explain it. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

/* Whether a capability such as CAP_BPF is in effect. CAP_SYS_ADMIN implies CAP_BPF and CAP_PERFMON.
 */
bool has_capability(int capability);
/* Whether lockdown is at "confidentiality", which forbids tracing the kernel. */
bool kernel_is_locked_down(void);

#define LOCKDOWN_ADVICE                                                                            \
    "boot without lockdown=confidentiality; with Secure Boot, lockdown=integrity allows tracing"
