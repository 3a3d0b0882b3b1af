#include "sys/privilege.h"

#include "sys/file.h"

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

bool kernel_is_locked_down(void) {
    struct strbuf levels = {0};
    read_file_at(AT_FDCWD, "/sys/kernel/security/lockdown", &levels);
    bool locked = strstr(strbuf_text(&levels), "[confidentiality]") != NULL;
    strbuf_free(&levels);
    return locked;
}
