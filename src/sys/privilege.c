#include "sys/privilege.h"

#include "sys/file.h"
#include "sys/perf_event.h"

#include <errno.h>
#include <sys/syscall.h>

bool has_capability(int capability) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    uint64_t effective = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    if (effective >> CAP_SYS_ADMIN & 1)
        effective |= 1ULL << CAP_BPF | 1ULL << CAP_PERFMON;
    return effective >> capability & 1;
}

/* Gives EBADF where it would be allowed. The group that it names is none, as really opening the
 * machine's first event for a task waits for a grace period, which would double our start-up. */
static int try_sampling(uint64_t what) {
    struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, .sample_type = what, .disabled = 1,
                                   .exclude_kernel = 1, .sample_regs_intr = 1};
    int fd = perf_event_open(&attr, 0, -1, INT32_MAX, 0);
    close_if_open(fd);
    return fd < 0 ? errno : 0;
}

bool kernel_is_locked_down(void) {
    struct strbuf levels = {0};
    int cause = errno;
    /* Where securityfs is not mounted, it shows in that the kernel's registers alone are refused.
     */
    bool locked =
        read_file_at(AT_FDCWD, "/sys/kernel/security/lockdown", &levels)
            ? strstr(strbuf_text(&levels), "[confidentiality]") != NULL
            : try_sampling(PERF_SAMPLE_REGS_INTR) == EPERM && try_sampling(PERF_SAMPLE_IP) == EBADF;
    errno = cause;
    strbuf_free(&levels);
    return locked;
}

bool perf_events_need_admin(void) {
    int64_t paranoia = 2;
    int cause = errno;
    read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &paranoia);
    errno = cause;
    return paranoia > 2 && has_capability(CAP_PERFMON) && !has_capability(CAP_SYS_ADMIN);
}
