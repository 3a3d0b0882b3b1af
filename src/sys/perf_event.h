#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* perf_event_open(2), which the C library does not wrap. The descriptor closes on exec. */
static inline int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
                                  unsigned long flags) {
    attr->size = sizeof(*attr);
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);
}
