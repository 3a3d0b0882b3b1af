#include "perf/counters.h"

#include "perf/uprobe_keeper.h"
#include "sys/closer.h"
#include "sys/file.h"
#include "sys/perf_event.h"
#include "sys/privilege.h"

#include <sys/ioctl.h>
#include <time.h>

struct opening {
    counter_vec *counters;
    struct event_list *events;
    const struct run *run;
    int_vec cpus;
    size_t group_start; /* the first counter of the present group */
};

static bool is_kernels_own(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
}

static bool means_unsupported(const struct perf_event_attr *attr, int cause) {
    return cause == ENOENT || (!is_kernels_own(attr) && (cause == EOPNOTSUPP || cause == ENXIO ||
                                                         cause == ENODEV || cause == EINVAL));
}

bool event_is_available(const struct perf_event_attr *attr) {
    struct perf_event_attr trial = {attr->type,
                                    .config = attr->config,
                                    .config1 = attr->config1,
                                    .config2 = attr->config2,
                                    .sample_period = attr->sample_period ? 1000000 : 0,
                                    .disabled = 1};
    int fd = perf_event_open(&trial, 0, -1, -1, 0);
    if (fd < 0 && errno == EACCES) {
        trial.exclude_kernel = trial.exclude_hv = 1;
        fd = perf_event_open(&trial, 0, -1, -1, 0);
    }
    close_if_open(fd);
    return fd >= 0 || !means_unsupported(attr, errno);
}

static bool explain(const struct opening *o, const struct event_spec *spec, pid_t tid, int cpu,
                    struct error *err) {
    int cause = errno;
    int64_t paranoia = 2;
    if (cause == EMFILE)
        return fail(err, cause, "raise `ulimit -n`, or measure fewer threads or events",
                    "cannot open %s", spec->name);
    if (cause == ENODEV || (cause == EINVAL && cpu >= cpus_possible()))
        return fail(err, 0, NULL, "CPU %d is not online", cpu);
    bool has_odd_clock = spec->attr.use_clockid && spec->attr.clockid != CLOCK_MONOTONIC &&
                         spec->attr.clockid != CLOCK_MONOTONIC_RAW;
    if (cause == EINVAL && has_odd_clock)
        return fail(err, 0, "use -k mono or -k raw", "%s cannot be timed by that clock",
                    spec->name);
    if (cause != EACCES && cause != EPERM)
        return fail(err, cause, NULL, "the kernel refuses the event %s", spec->name);
    read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &paranoia);
    bool is_foreign =
        tid > 0 && !o->run->starts_on_exec && paranoia <= 2 && spec->attr.exclude_kernel;
    fail(err, cause, NULL, "cannot open %s for %s", spec->name,
         o->run->is_system_wide ? "the whole system"
         : is_foreign           ? "another user's process"
                                : "the program");
    if (kernel_is_locked_down())
        error_advise(err, LOCKDOWN_ADVICE);
    else if (perf_events_need_admin())
        error_advise(err, PARANOID_ADVICE);
    else if (has_capability(CAP_PERFMON))
        error_advise(err, "a seccomp filter or a security module forbids perf_event_open here");
    else if (is_foreign)
        error_advise(err, "run as root, or with CAP_PERFMON and CAP_SYS_PTRACE");
    else
        error_advise(err, "run as root or with CAP_PERFMON; kernel.perf_event_paranoid is %ld",
                     paranoia);
    return false;
}

/* Asks for less, if the last refusal may have been for that. */
static bool ask_for_less(struct opening *o, struct event_spec *spec, int cause) {
    struct perf_event_attr *attr = &spec->attr;
    if ((cause == EACCES || cause == EPERM) && !attr->exclude_kernel && !spec->has_sides &&
        !spec->is_off_cpu && !o->run->is_system_wide) {
        attr->exclude_kernel = attr->exclude_hv = spec->is_narrowed = true;
    } else if (spec->most_precise && attr->precise_ip) {
        attr->precise_ip--;
    } else if (cause == EINVAL && attr->read_format & PERF_FORMAT_LOST) { /* before Linux 6.0 */
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    } else if (means_unsupported(attr, cause) && cause != ENOENT && !attr->exclude_guest) {
        attr->exclude_guest = true; /* which some PMUs cannot do without */
    } else {
        return false;
    }
    return true;
}

static int leader_of(const struct opening *o, const struct event_spec *spec, size_t thread,
                     int cpu) {
    for (size_t i = o->group_start; spec->group && i < o->counters->len; i++)
        if (o->counters->items[i].thread == thread && o->counters->items[i].cpu == cpu)
            return o->counters->items[i].fd;
    return -1;
}

static bool open_counter(struct opening *o, struct counter counter, int cgroup, struct error *err) {
    struct event_spec *spec = &o->events->specs.items[counter.event];
    pid_t tid = spec->cpus ? -1 : o->run->threads.items[counter.thread].tid;
    int leader = leader_of(o, spec, counter.thread, counter.cpu);
    do {
        struct perf_event_attr attr = spec->attr;
        attr.exclude_callchain_kernel = attr.exclude_kernel; /* which needs privilege too */
        if (leader >= 0)                                     /* a member follows its leader */
            attr.disabled = attr.enable_on_exec = attr.pinned = attr.exclusive = 0;
        counter.fd = perf_event_open(&attr, cgroup >= 0 ? cgroup : tid, counter.cpu, leader,
                                     cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
    } while (counter.fd < 0 && errno != ESRCH && ask_for_less(o, spec, errno));
    if (counter.fd < 0 && errno == ENOENT && spec->has_own_cores && counter.cpu >= 0)
        return true;
    if (counter.fd < 0 && errno == ENOENT && cgroup >= 0 && is_kernels_own(&spec->attr))
        return fail(err, 0,
                    "the kernel adds it once any controller is enabled in cgroup.subtree_control",
                    "the cgroup %s lacks the perf_event controller", spec->cgroup);
    if (counter.fd < 0) {
        spec->is_unsupported = means_unsupported(&spec->attr, errno) && !spec->attr.sample_period;
        return errno == ESRCH || spec->is_unsupported || explain(o, spec, tid, counter.cpu, err);
    }
    vec_push(o->counters, counter);
    if (!spec->filter || ioctl(counter.fd, PERF_EVENT_IOC_SET_FILTER, spec->filter) == 0)
        return true;
    if (errno == EPERM || errno == EACCES)
        return fail(err, errno, "run as root or with CAP_PERFMON", "cannot filter %s", spec->name);
    return fail(err, 0, "a filter compares the event's fields, as in 'fd == 1 && count > 9'",
                "the kernel refuses the filter '%s' for %s", spec->filter, spec->name);
}

static int open_cgroup(const char *name) {
    static const char roots[][28] = {"/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/unified/",
                                     "/sys/fs/cgroup/"};
    int fd = -1;
    for (size_t i = 0; i < ARRAY_LEN(roots) && fd < 0; i++) {
        char *path = xasprintf("%s%s", starts_with(name, "/sys/fs/cgroup") ? "" : roots[i], name);
        fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        free(path);
    }
    return fd;
}

static bool open_event(struct opening *o, size_t event, struct error *err) {
    struct event_spec *spec = &o->events->specs.items[event];
    int cgroup = spec->cgroup ? open_cgroup(spec->cgroup) : -1;
    if (spec->cgroup && cgroup < 0)
        return fail(err, errno, "give its path below /sys/fs/cgroup", "cannot open the cgroup %s",
                    spec->cgroup);
    int_vec own_cpus = {0};
    bool ok = !spec->cpus || cpus_parse(spec->cpus, &own_cpus, err);
    for (size_t thread = 0; thread < (spec->cpus ? 1 : o->run->threads.len); thread++)
        vec_each (cpu, spec->cpus ? &own_cpus : &o->cpus)
            if (ok && !spec->is_unsupported)
                ok = open_counter(o, (struct counter){-1, event, thread, *cpu}, cgroup, err);
    vec_free(&own_cpus);
    close_if_open(cgroup);
    return ok;
}

static void mark_narrowed(struct event_list *events) {
    bool any = false;
    vec_each (spec, &events->specs) {
        if (!spec->is_narrowed || ends_with(spec->name, ":u") || ends_with(spec->name, "/u"))
            continue;
        spec->name =
            arena_printf(&events->arena, ends_with(spec->name, "/") ? "%su" : "%s:u", spec->name);
        any = true;
    }
    if (any)
        notice("the kernel's share is left out: it needs root, CAP_PERFMON or "
               "kernel.perf_event_paranoid=1");
}

bool counters_open(counter_vec *counters, struct event_list *events, const struct run *run,
                   bool per_cpu, bool on_exec, struct error *err) {
    struct opening o = {counters, events, run};
    vec_each (cpu, &run->target->cpus)
        vec_push(&o.cpus, *cpu);
    if (!o.cpus.len && !per_cpu && !run->is_system_wide)
        vec_push(&o.cpus, -1);
    bool ok = o.cpus.len || cpus_to_cover(&o.cpus, err);
    raise_descriptor_limit();
    for (size_t i = 0; ok && i < events->specs.len; i++) {
        struct event_spec *spec = &events->specs.items[i];
        if (!i || spec->group != spec[-1].group)
            o.group_start = counters->len;
        /* A PMU outside the cores knows no tasks, and so no exec to wait for. */
        spec->attr.disabled = !(spec->cpus && on_exec);
        spec->attr.enable_on_exec = on_exec && !spec->cpus;
        spec->attr.inherit = !run->is_system_wide && !run->target->no_inherit && !spec->cpus;
        spec->attr.precise_ip = spec->most_precise ? 3 : spec->attr.precise_ip;
        ok = spec->attr.type == TOOL_EVENT_TYPE || open_event(&o, i, err);
    }
    vec_free(&o.cpus);
    if (ok) {
        mark_narrowed(events);
        events->keeper = counters->len ? uprobe_keeper_start(events, run) : NULL;
    }
    return ok;
}

void counters_switch(const counter_vec *counters, bool on) {
    vec_each (counter, counters)
        ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t counters_lost(const counter_vec *counters) {
    uint64_t lost = 0, values[2];
    vec_each (counter, counters)
        if (read(counter->fd, values, sizeof(values)) == sizeof(values))
            lost += values[1];
    return lost;
}

void counters_close(counter_vec *counters, struct event_list *events) {
    int_vec slow = {0};
    counters_switch(counters, false);
    if (counters->len) {
        uprobe_keeper_stop(events->keeper);
        events->keeper = NULL;
    }
    vec_each (counter, counters) {
        const struct event_spec *spec = &events->specs.items[counter->event];
        /* A probe can be removed only when its last counter is gone. */
        if (spec->attr.type == PERF_TYPE_TRACEPOINT && !spec->is_probe)
            vec_push(&slow, counter->fd);
        else
            close(counter->fd);
    }
    close_in_background(slow.items, slow.len);
    vec_free(&slow);
    vec_free(counters);
}
