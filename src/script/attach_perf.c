/* The points that are perf events: tracepoints, k- and uprobes, timers, counters and watchpoints.
 */
#include "script/attach.h"

#include "sym/procfs.h"
#include "sys/file.h"
#include "sys/perf_event.h"
#include "sys/privilege.h"
#include "tracefs/tracefs.h"

#include <bpf/bpf.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

/* From the `format` folders of the kprobe and uprobe event sources. */
enum { RETURN_PROBE = 1, SEMAPHORE_SHIFT = 32 };

static bool event_source(const char *name, struct perf_event_attr *attr, struct error *err) {
    char *path = xasprintf("/sys/bus/event_source/devices/%s/type", name);
    int64_t type = 0;
    bool found = read_number_at(AT_FDCWD, path, &type);
    free(path);
    attr->type = type;
    if (!found && errno != ENOENT)
        return fail(err, errno, NULL, "Cannot find the kernel's %ss", name);
    return found ||
           fail(err, 0,
                "use a kernel that is built with CONFIG_KPROBE_EVENTS and CONFIG_UPROBE_EVENTS",
                "This kernel has no %ss", name);
}

static bool describe_tracepoint(struct arena *arena, const struct point *point,
                                struct perf_event_attr *attr, struct error *err) {
    struct strbuf id = {0};
    bool ok = tracefs_read(arena_printf(arena, "events/%s/%s/id", point->target, point->function),
                           &id, err);
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = strtoull(strbuf_text(&id), NULL, 10);
    strbuf_free(&id);
    return ok;
}

static bool describe_event(struct arena *arena, const struct point *point,
                           struct perf_event_attr *attr, struct error *err) {
    enum provider provider = point->provider;
    *attr = (struct perf_event_attr){point->event_type, .config = point->event_config,
                                     .sample_period = MAX(point->period, 1),
                                     .freq = point->is_frequency, .disabled = true};
    if (provider == PROVIDER_TRACEPOINT)
        return describe_tracepoint(arena, point, attr, err);
    if (provider_in(provider, IN_WATCHPOINTS)) {
        attr->bp_addr = point->address;
        attr->bp_type = point->watch_mode;
        attr->bp_len = point->watch_mode == HW_BREAKPOINT_X ? sizeof(long) : point->watch_length;
    }
    if (provider_in(provider, IN_PERF_EVENTS))
        return true;
    attr->config =
        provider == PROVIDER_KRETPROBE || provider == PROVIDER_URETPROBE ? RETURN_PROBE : 0;
    if (provider_in(provider, IN_USER_CODE)) {
        attr->config |= point->semaphore_offset << SEMAPHORE_SHIFT;
        attr->uprobe_path = (uintptr_t)point->path;
        attr->probe_offset = point->file_offset;
        return event_source("uprobe", attr, err);
    }
    bool names_module = point->target[0] && !streq(point->target, "vmlinux");
    const char *symbol = names_module ? arena_printf(arena, "%s:%s", point->target, point->function)
                                      : point->function;
    attr->kprobe_func = symbol[0] ? (uintptr_t)symbol : 0;
    attr->probe_offset = symbol[0] ? point->offset : point->address;
    return event_source("kprobe", attr, err);
}

static const char *advice_for(const struct point *point, int cause) {
    if (cause == EMFILE || cause == ENFILE)
        return "raise the limit on open files (ulimit -n), or narrow the wildcard";
    if (cause == EACCES && perf_events_need_admin())
        return PARANOID_ADVICE;
    if (cause == EACCES || cause == EPERM)
        return provider_in(point->provider, IN_USER_CODE) ? "uprobes need CAP_SYS_ADMIN" : NULL;
    if (cause == E2BIG && point->provider == PROVIDER_TRACEPOINT)
        return "the kernel allows 64 programs on one tracepoint, those of other tools included";
    if (cause == EADDRNOTAVAIL && provider_in(point->provider, IN_KPROBES))
        return "several functions have that name; with --unsafe, give the address of one from "
               "/proc/kallsyms";
    if (point->provider == PROVIDER_HARDWARE)
        return "this machine does not count that; virtual ones often count nothing. Use `profile`";
    if (provider_in(point->provider, IN_WATCHPOINTS))
        return cause == ENOSPC ? "the CPU has no watchpoint left; most have four"
                               : "the address must be a multiple of the length, and not every CPU "
                                 "allows the mode r without w";
    if (point->is_frequency && cause == EINVAL)
        return "the highest rate is in /proc/sys/kernel/perf_event_max_sample_rate";
    return point->offset ? "the offset must be the start of an instruction" : NULL;
}

/* A probe runs its program on every CPU even while its own event is off, which is cheapest. */
static bool link_event(struct perf_event_attr *attr, int program, const struct point *point,
                       uint64_t cookie, int pid, int cpu, int_vec *links) {
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    int event = perf_event_open(attr, pid, cpu, -1, 0);
    int link = event < 0 ? -1 : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
    if (link >= 0)
        vec_push(links, link);
    bool ok = link >= 0 && (!provider_in(point->provider, IN_PERF_EVENTS) ||
                            ioctl(event, PERF_EVENT_IOC_ENABLE, 0) == 0);
    close_if_open(event); /* the link holds it */
    return ok;
}

static bool link_each_thread(struct perf_event_attr *attr, int program, const struct point *point,
                             uint64_t cookie, int pid, int_vec *links) {
    int_vec threads = {0};
    bool ok = proc_list_threads(pid, &threads);
    attr->inherit = true;
    for (size_t i = 0; ok && i < threads.len; i++)
        ok =
            link_event(attr, program, point, cookie, threads.items[i], -1, links) || errno == ESRCH;
    vec_free(&threads);
    return ok;
}

bool attach_perf_point(struct attachments *a, int program, const struct point *point,
                       uint64_t cookie, int pid, int_vec *links, struct error *err) {
    struct perf_event_attr attr;
    int_vec cpus = {0};
    bool is_everywhere = provider_in(point->provider, IN_PERF_EVENTS & ~IN(INTERVAL));
    bool ok = describe_event(a->kernel->machine->arena, point, &attr, err) &&
              (is_everywhere && !pid ? cpus_to_cover : cpus_online)(&cpus, err),
         is_ready = ok;
    if (ok && is_everywhere && pid)
        ok = link_each_thread(&attr, program, point, cookie, pid, links);
    else if (ok && pid && provider_in(point->provider, IN_USER_CODE))
        ok = link_event(&attr, program, point, cookie, pid, -1, links);
    else
        for (size_t i = 0; ok && i < (is_everywhere ? cpus.len : 1); i++)
            ok = link_event(&attr, program, point, cookie, -1, cpus.items[i], links);
    if (is_ready && !ok)
        fail(err, errno == EILSEQ ? EINVAL : errno, advice_for(point, errno), "Cannot attach %s",
             point->name);
    vec_free(&cpus);
    return ok;
}
