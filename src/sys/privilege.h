/* What the kernel lets this process do. Ask after a refusal, to explain it. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

/* Whether a capability such as CAP_BPF is in effect. CAP_SYS_ADMIN implies CAP_BPF and CAP_PERFMON.
 */
bool has_capability(int capability);
/* Whether lockdown is at "confidentiality", which forbids tracing the kernel. */
bool kernel_is_locked_down(void);
/* Debian's and Ubuntu's kernels have a level of paranoia at which CAP_PERFMON does not count. */
bool perf_events_need_admin(void);

#define LOCKDOWN_ADVICE                                                                            \
    "boot without lockdown=confidentiality; with Secure Boot, lockdown=integrity allows tracing"
#define HIDDEN_KERNEL_NOTICE "the kernel's functions cannot be named: that needs root or CAP_SYSLOG"
#define PARANOID_ADVICE                                                                            \
    "run as root or with CAP_SYS_ADMIN, or lower kernel.perf_event_paranoid to 2"
