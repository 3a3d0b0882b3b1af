/* What stands between us and the kernel. */
#include "cli/install/checks.h"

#include "sym/procfs.h"
#include "sys/file.h"
#include "sys/privilege.h"

#include <sys/stat.h>

/* The kernel gives its first namespaces fixed numbers. */
#define FIRST_USER_NAMESPACE 0xeffffffdU
#define FIRST_PID_NAMESPACE 0xeffffffcU

static bool is_in_other_namespace(const char *path, ino_t first) {
    struct stat info;
    return stat(path, &info) == 0 && info.st_ino != first;
}

static bool is_in_user_namespace(void) {
    return is_in_other_namespace("/proc/self/ns/user", FIRST_USER_NAMESPACE);
}

void check_privileges(struct findings *f) {
    static const struct {
        int number;
        char name[20], use[40];
    } needed[] = {
        {CAP_BPF, "CAP_BPF", "scripts"},
        {CAP_PERFMON, "CAP_PERFMON", "scripts and system-wide profiles"},
        {CAP_SYS_ADMIN, "CAP_SYS_ADMIN", "uprobes and watching files"},
        {CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "other users' processes"},
        {CAP_SYSLOG, "CAP_SYSLOG", "kernel addresses"},
    };
    if (is_in_user_namespace()) {
        finding_add(f, VERDICT_NO, "run it on the host, or in a container that is not rootless",
                    "capabilities in a user namespace give no right to trace");
        return;
    }
    struct strbuf missing = {0};
    for (size_t i = 0; i < ARRAY_LEN(needed); i++)
        if (!has_capability(needed[i].number))
            strbuf_printf(&missing, "%s%s (%s)", missing.len ? ", " : "", needed[i].name,
                          needed[i].use);
    bool runs_scripts = has_capability(CAP_BPF) && has_capability(CAP_PERFMON);
    if (missing.len)
        finding_add(f, runs_scripts ? VERDICT_NOTE : VERDICT_NO,
                    geteuid() ? "run it with sudo"
                              : "start the container with --privileged, or give the service these",
                    "missing: %s", missing.data);
    else
        finding_add(f, VERDICT_OK, NULL, "every capability that tracing needs");
    strbuf_free(&missing);
}

static const char *container_manager(void) {
    if (access("/.dockerenv", F_OK) == 0)
        return "Docker";
    if (access("/run/.containerenv", F_OK) == 0)
        return "Podman";
    return getenv("KUBERNETES_SERVICE_HOST") ? "Kubernetes" : NULL;
}

void check_container(struct findings *f) {
    const char *manager = container_manager();
    if (access("/proc/self", F_OK) != 0)
        finding_add(f, VERDICT_NO, "mount -t proc proc /proc", "/proc is not mounted");
    if (access("/sys/kernel", F_OK) != 0)
        finding_add(f, VERDICT_NO, "mount -t sysfs sysfs /sys", "/sys is not mounted");
    if (is_in_other_namespace("/proc/self/ns/pid", FIRST_PID_NAMESPACE))
        finding_add(f, VERDICT_NOTE, "run it on the host, or start the container with --pid=host",
                    "in a pid namespace: processes outside it have no pids or symbols here");
    if (is_in_user_namespace())
        finding_add(f, VERDICT_NOTE, "run it on the host, or with --userns=host",
                    "in a user namespace: only your own programs can be profiled");
    if (proc_status_number(getpid(), "Seccomp:") > 0)
        finding_add(f, VERDICT_NOTE, "if so, start it with --security-opt seccomp=unconfined",
                    "under a seccomp filter, which may be why something below is refused");
    if (!f->list.len && manager)
        finding_add(f, VERDICT_OK, NULL, "under %s, with the host's processes in view", manager);
    else if (!f->list.len)
        finding_add(f, VERDICT_OK, NULL, "no namespace or filter is in the way");
}

void check_lockdown(struct findings *f) {
    struct strbuf levels = {0};
    bool is_known = read_file_at(AT_FDCWD, "/sys/kernel/security/lockdown", &levels);
    if (kernel_is_locked_down())
        finding_add(f, VERDICT_NO, LOCKDOWN_ADVICE, "confidentiality: the kernel cannot be traced");
    else if (strstr(strbuf_text(&levels), "[integrity]"))
        finding_add(f, VERDICT_OK, NULL, "integrity, which allows tracing");
    else
        finding_add(f, VERDICT_OK, NULL, is_known ? "off" : "no sign of it");
    strbuf_free(&levels);
}
