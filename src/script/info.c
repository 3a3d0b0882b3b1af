/* --info. Each line is found by asking the kernel, never from its version. */
#include "script/run.h"

#include "base/version.h"
#include "script/load.h"
#include "sys/file.h"
#include "sys/privilege.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/utsname.h>

static void write_feature(struct output *out, const char *name, bool is_there) {
    strbuf_printf(&out->buf, "  %s: %s\n", name, is_there ? "yes" : "no");
}

static void write_helpers(struct output *out) {
    // clang-format off
#define HELPER(name) {#name, BPF_FUNC_##name}
    static const struct {
        char name[28];
        enum bpf_func_id id;
    } helpers[] = {
        HELPER(probe_read_user), HELPER(probe_read_kernel), HELPER(get_current_cgroup_id),
        HELPER(send_signal), HELPER(override_return), HELPER(ktime_get_boot_ns),
        HELPER(ktime_get_tai_ns), HELPER(jiffies64), HELPER(for_each_map_elem), HELPER(loop),
        HELPER(get_attach_cookie), HELPER(get_ns_current_pid_tgid), HELPER(probe_write_user),
    };
    // clang-format on
    strbuf_puts(&out->buf, "\nKernel helpers\n");
    for (size_t i = 0; i < ARRAY_LEN(helpers); i++)
        write_feature(out, helpers[i].name,
                      libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, helpers[i].id, NULL) > 0);
}

static void write_map_types(struct output *out) {
    static const enum bpf_map_type types[] = {BPF_MAP_TYPE_HASH, BPF_MAP_TYPE_LRU_HASH,
                                              BPF_MAP_TYPE_ARRAY, BPF_MAP_TYPE_RINGBUF};
    strbuf_puts(&out->buf, "\nMap types\n");
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        write_feature(out, libbpf_bpf_map_type_str(types[i]),
                      libbpf_probe_bpf_map_type(types[i], NULL) > 0);
}

static void write_probe_types(struct machine *m, struct output *out) {
    struct error ignored;
    bool has_btf = kernel_btf_exists(m->host.btf);
    strbuf_puts(&out->buf, "\nProbe types\n");
    write_feature(out, "kprobe", access("/sys/bus/event_source/devices/kprobe", F_OK) == 0);
    write_feature(out, "uprobe", access("/sys/bus/event_source/devices/uprobe", F_OK) == 0);
    write_feature(out, "tracepoint",
                  libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_TRACEPOINT, NULL) > 0);
    write_feature(out, "rawtracepoint",
                  libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) > 0);
    write_feature(out, "perf_event",
                  libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) > 0);
    write_feature(out, "fentry", has_btf && load_kernel_functions(m, &ignored));
    write_feature(out, "iter", kernel_btf_type(m->host.btf, BTF_STRUCTS, "bpf_iter__task"));
    write_feature(out, "watchpoint", access("/sys/bus/event_source/devices/breakpoint", F_OK) == 0);
}

void describe_kernel(struct machine *m, struct output *out) {
    struct utsname system;
    uname(&system);
    libbpf_set_print(NULL);
    strbuf_printf(&out->buf, "System\n  OS: %s %s %s\n  Arch: %s\n", system.sysname, system.release,
                  system.version, system.machine);
    strbuf_puts(&out->buf, "\nBuild\n  version: trowel " TROWEL_VERSION "\n\nKernel features\n");
    write_feature(out, "privilege to trace",
                  has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
    write_feature(out, "lockdown", kernel_is_locked_down());
    write_feature(out, "btf", kernel_btf_exists(m->host.btf));
    write_helpers(out);
    write_map_types(out);
    write_probe_types(m, out);
}
