/* What the kernel offers. Where trying is harmless, a check tries. */
#include "cli/install/checks.h"

#include "base/text.h"
#include "ftrace/tracers.h"
#include "perf/counters.h"
#include "sym/kernel.h"
#include "sys/file.h"
#include "sys/perf_event.h"
#include "sys/privilege.h"
#include "tracefs/functions.h"
#include "tracefs/tracefs.h"
#include "types/btf.h"

#include <bpf/bpf.h>
#include <sys/fanotify.h>
#include <sys/utsname.h>

#define NEEDS_ROOT "run it with sudo"
#define KERNEL_WITH(option) "boot a kernel that was built with " option
#define POLICY "look for a seccomp filter, a security module or the host's policy"

/* The fix for a refusal that has nothing to do with how the kernel was built. */
static const char *fix_for_refusal(int capability) {
    return kernel_is_locked_down()      ? LOCKDOWN_ADVICE
           : has_capability(capability) ? POLICY
                                        : NEEDS_ROOT;
}

static void add_error(struct findings *f, const struct error *err, const char *otherwise) {
    finding_add(f, VERDICT_NO, err->advice[0] ? err->advice : otherwise, "%s%s%s", err->what,
                err->cause ? ": " : "", err->cause ? strerror(err->cause) : "");
}

void check_kernel(struct findings *f) {
    struct utsname system;
    uname(&system);
    bool is_old = strverscmp(system.release, "6.1") < 0;
    finding_add(f, is_old ? VERDICT_NOTE : VERDICT_OK, is_old ? "upgrade the kernel" : NULL,
                "Linux %s on %s%s", system.release, system.machine,
                is_old ? ": before 6.1, some commands fail" : "");
}

void check_bpf(struct findings *f) {
    const struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV}, {BPF_JMP | BPF_EXIT}};
    int fd = bpf_prog_load(BPF_PROG_TYPE_TRACEPOINT, NULL, "GPL", code, ARRAY_LEN(code), NULL);
    int cause = errno;
    close_if_open(fd);
    int64_t compiles = 1;
    read_number_at(AT_FDCWD, "/proc/sys/net/core/bpf_jit_enable", &compiles);
    if (fd < 0)
        finding_add(f, VERDICT_NO,
                    cause == ENOSYS || cause == EINVAL
                        ? KERNEL_WITH("CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS")
                        : fix_for_refusal(has_capability(CAP_BPF) ? CAP_PERFMON : CAP_BPF),
                    "scripts and tools cannot be loaded: %s", strerror(cause));
    else if (kernel_is_locked_down())
        finding_add(f, VERDICT_NO, LOCKDOWN_ADVICE, "scripts may not read the kernel's memory");
    else if (!compiles)
        finding_add(f, VERDICT_NOTE, "sysctl net.core.bpf_jit_enable=1",
                    "scripts are interpreted, which is slow and rules out loops and fentry");
    else
        finding_add(f, VERDICT_OK, NULL, "scripts and tools can be loaded");
}

void check_btf(struct findings *f) {
    struct error err;
    struct kernel_btf *btf = kernel_btf_new(getenv("BPFTRACE_BTF"));
    if (kernel_btf_open(btf, &err))
        finding_add(f, VERDICT_OK, NULL, "the kernel's types are known, from BTF");
    else
        add_error(f, &err, KERNEL_WITH("CONFIG_DEBUG_INFO_BTF"));
    kernel_btf_free(btf);
}

static const char *fix_for_tracefs(void) {
    return access("/sys/kernel/tracing", F_OK) != 0 && errno == ENOENT
               ? KERNEL_WITH("CONFIG_FTRACE")
               : fix_for_refusal(CAP_SYS_ADMIN);
}

void check_tracepoints(struct findings *f) {
    struct error err;
    event_name_vec events = {0};
    if (!tracefs_list_events(&f->arena, "*", "*", &events, &err)) {
        add_error(f, &err, fix_for_tracefs());
        return;
    }
    size_t calls = 0;
    vec_each (event, &events)
        calls += streq(event->category, "syscalls");
    if (!events.len)
        finding_add(f, VERDICT_NO, fix_for_refusal(CAP_DAC_OVERRIDE), "none can be seen");
    else if (!tracefs_event_format(&f->arena, events.items->category, events.items->name, &err))
        add_error(f, &err, fix_for_tracefs());
    else if (!calls)
        finding_add(f, VERDICT_NOTE, KERNEL_WITH("CONFIG_FTRACE_SYSCALLS"),
                    "%zu, but none for single system calls, which many tools use", events.len);
    else
        finding_add(f, VERDICT_OK, NULL, "%zu, of which %zu are for system calls", events.len,
                    calls);
}

void check_kprobes(struct findings *f) {
    int64_t armed = 1;
    read_number_at(AT_FDCWD, "/sys/kernel/debug/kprobes/enabled", &armed);
    if (access("/sys/bus/event_source/devices/kprobe", F_OK) != 0)
        finding_add(f, VERDICT_NO, "use tracepoints, or " KERNEL_WITH("CONFIG_KPROBE_EVENTS"),
                    "this kernel has none");
    else if (!has_capability(CAP_PERFMON) || kernel_is_locked_down())
        finding_add(f, VERDICT_NO, fix_for_refusal(CAP_PERFMON), "they are not allowed");
    else if (!armed)
        finding_add(f, VERDICT_NO, "echo 1 >/sys/kernel/debug/kprobes/enabled",
                    "they are switched off, and would never fire");
    else
        finding_add(f, VERDICT_OK, NULL, "kernel functions can be probed");
}

/* A probe on a file that cannot exist gets as far as the check of our rights, and no further. */
void check_uprobes(struct findings *f) {
    int64_t type;
    if (!read_number_at(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", &type)) {
        finding_add(f, VERDICT_NO, KERNEL_WITH("CONFIG_UPROBE_EVENTS"),
                    "this kernel has none, and so no USDT either");
        return;
    }
    struct perf_event_attr attr = {type, .uprobe_path = (uintptr_t) "/proc/0/exe", .disabled = 1};
    int fd = perf_event_open(&attr, 0, -1, -1, 0);
    if (fd < 0 && errno != ENOENT)
        finding_add(f, VERDICT_NO, fix_for_refusal(CAP_SYS_ADMIN), "they are not allowed: %s",
                    strerror(errno));
    else
        finding_add(f, VERDICT_OK, NULL, "programs and their USDT probes can be probed");
    close_if_open(fd);
}

static void check_function_tracers(struct findings *f, const struct instance *top) {
    struct error err;
    kernel_function_vec functions = {0};
    if (!tracer_check(top, "function", &err))
        finding_add(f, VERDICT_NO,
                    tracer_is_offered(top, "function") ? err.advice : KERNEL_WITH("it"), "%s",
                    err.what);
    else if (!kernel_functions_load(&f->arena, NULL, &functions, &err))
        add_error(f, &err, fix_for_refusal(CAP_DAC_OVERRIDE));
    else
        finding_add(f, VERDICT_OK, NULL, "%zu kernel functions can be traced", functions.len);
    if (!tracer_is_offered(top, "function_graph"))
        finding_add(f, VERDICT_NO, KERNEL_WITH("CONFIG_FUNCTION_GRAPH_TRACER"),
                    "funcgraph and funcslower lack their tracer, function_graph");
}

void check_tracers(struct findings *f) {
    struct error err;
    struct strbuf names = {0};
    struct instance top;
    if (tracefs_read("available_tracers", &names, &err) &&
        instance_find(&f->arena, "", &top, &err)) {
        finding_add(f, VERDICT_OK, NULL, "%.*s", (int)strcspn(strbuf_text(&names), "\n"),
                    strbuf_text(&names));
        check_function_tracers(f, &top);
    } else {
        add_error(f, &err, fix_for_tracefs());
    }
    strbuf_free(&names);
}

static bool can_sample_ourselves(bool with_kernel) {
    struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, .sample_period = 1000000,
                                   .sample_type = PERF_SAMPLE_IP, .disabled = 1,
                                   .exclude_kernel = !with_kernel};
    int fd = perf_event_open(&attr, 0, -1, -1, 0);
    close_if_open(fd);
    return fd >= 0;
}

void check_sampling(struct findings *f) {
    int64_t paranoia = 2, rate = 0;
    read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &paranoia);
    read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", &rate);
    bool is_privileged = has_capability(CAP_PERFMON);
    if (!can_sample_ourselves(false)) {
        int cause = errno;
        finding_add(f, VERDICT_NO,
                    cause == ENOSYS                  ? KERNEL_WITH("CONFIG_PERF_EVENTS")
                    : paranoia > 2 && !is_privileged ? NEEDS_ROOT
                        ", or sysctl kernel.perf_event_paranoid=2"
                                                     : POLICY,
                    "nothing can be counted or profiled: %s", strerror(cause));
    } else if (!can_sample_ourselves(true)) {
        finding_add(f, VERDICT_NOTE, fix_for_refusal(CAP_PERFMON),
                    "only outside the kernel (kernel.perf_event_paranoid is %ld)", paranoia);
    } else if (!is_privileged && paranoia > 0) {
        finding_add(f, VERDICT_NOTE, NEEDS_ROOT ", or sysctl kernel.perf_event_paranoid=0",
                    "only your own programs can be profiled");
    } else {
        finding_add(f, rate < 1000 ? VERDICT_NOTE : VERDICT_OK,
                    rate < 1000 ? "sysctl kernel.perf_event_max_sample_rate=100000" : NULL,
                    "programs and the kernel can be profiled, at up to %ld Hz", rate);
    }
}

void check_counters(struct findings *f) {
    if (event_is_available(&(struct perf_event_attr){PERF_TYPE_HARDWARE}))
        finding_add(f, VERDICT_OK, NULL, "hardware counters count cycles");
    else if (!can_sample_ourselves(false))
        finding_add(f, VERDICT_NO, "see `trowel doctor sampling`", "perf events are refused");
    else
        finding_add(f, VERDICT_NO,
                    "in a virtual machine, have the host pass on its PMU (QEMU: -cpu host)",
                    "there are no hardware counters; profiles use cpu-clock instead");
}

void check_symbols(struct findings *f) {
    struct kernel_symbols *kernel = kernel_symbols_new();
    if (kernel_address_of(kernel, "_stext"))
        finding_add(f, VERDICT_OK, NULL, "the kernel shows where its functions are");
    else
        finding_add(f, VERDICT_NO,
                    access("/proc/kallsyms", F_OK) != 0 ? KERNEL_WITH("CONFIG_KALLSYMS")
                    : has_capability(CAP_SYSLOG)        ? "sysctl kernel.kptr_restrict=1"
                                                        : NEEDS_ROOT,
                    "the kernel hides its addresses, so its functions may have no names");
    kernel_symbols_free(kernel);
}

static bool can_start_fanotify(unsigned flags) {
    int fd = fanotify_init(FAN_CLASS_NOTIF | FAN_CLOEXEC | flags, O_RDONLY);
    close_if_open(fd);
    return fd >= 0;
}

void check_fanotify(struct findings *f) {
    if (!can_start_fanotify(0) || !can_start_fanotify(FAN_REPORT_DFID_NAME_TARGET)) {
        int cause = errno;
        finding_add(f, VERDICT_NO,
                    cause == ENOSYS   ? KERNEL_WITH("CONFIG_FANOTIFY")
                    : cause == EINVAL ? "upgrade to Linux 5.17 or later"
                    : cause == EMFILE ? "raise fs.fanotify.max_user_groups"
                                      : fix_for_refusal(CAP_SYS_ADMIN),
                    "files cannot be watched: %s", strerror(cause));
    } else if (!has_capability(CAP_DAC_READ_SEARCH)) {
        finding_add(f, VERDICT_NO, NEEDS_ROOT, "naming files needs CAP_DAC_READ_SEARCH");
    } else {
        finding_add(f, VERDICT_OK, NULL, "files can be watched");
    }
}
