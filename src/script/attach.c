#include "script/attach.h"

#include "sys/closer.h"
#include "sys/file.h"
#include "sys/privilege.h"
#include "tracefs/tracefs.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>

/* What Linux 6.6 added to union bpf_attr for BPF_LINK_CREATE. */
struct uprobe_multi_attr {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, flags, pid, padding;
};
enum { MULTI_RETURN = 1, LONGEST_ENABLING_MS = 1000 };

static bool keep_link(struct attachments *a, int link) {
    if (link >= 0)
        vec_push(&a->links, link);
    return link >= 0;
}

/* Whether a failure at one point may be let pass with a warning. */
static bool tolerate(struct attachments *a, const struct point *point, struct error *err) {
    uint64_t policy = a->kernel->object->settings.missing_probes;
    a->failed_at = a->kernel->refused_at.source ? a->kernel->refused_at : point->span;
    if ((err->cause == EPERM || err->cause == EACCES || err->cause == EINVAL) &&
        blame_privilege(err)) {
        a->failed_at = (struct span){0};
        return false;
    }
    if (provider_in(point->provider, IN_KPROBES))
        explain_missing_function(a->kernel->machine, point, err);
    if (policy == MISSING_ERROR || (policy == MISSING_BY_BLOCK && !point->is_optional) ||
        err->cause == EMFILE)
        return false;
    if (policy != MISSING_IGNORE && a->warnings)
        span_report(a->warnings, point->span, SEVERITY_WARNING, a->color,
                    error_text(a->kernel->machine->arena, err), err->advice);
    a->missing += !point->is_extra_site;
    return true;
}

/* The process that a program's events can be confined to, or 0. */
static int process_of(const struct attachments *a, const struct program *program) {
    bool is_for_child = program->only_pid == a->child_pid ||
                        provider_in(program->variant->provider, IN_WATCHPOINTS);
    return a->pid ? a->pid : is_for_child ? a->child_pid : 0;
}

static int create_uprobe_multi(struct uprobe_multi_attr attr) {
    attr.attach_type = ATTACH_UPROBE_MULTI;
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

/* Before Linux 6.10 the filter let only one thread through. The mended kernels refuse a pid of -1.
 */
static bool filters_by_process(int program) {
    uint64_t offset = 0;
    return create_uprobe_multi((struct uprobe_multi_attr){program, .path = (uintptr_t) "/",
                                                          .offsets = (uintptr_t)&offset, .count = 1,
                                                          .pid = UINT32_MAX}) < 0 &&
           errno == EINVAL;
}

/* One link for each run of points in one file. */
static bool link_uprobes(struct attachments *a, const struct program *program, int fd) {
    const struct point *points = program->points.items;
    size_t count = program->points.len;
    uint64_t *offsets = xcalloc(3 * count, sizeof(uint64_t)), *semaphores = offsets + count,
             *cookies = semaphores + count;
    int pid = process_of(a, program);
    bool ok = !pid || filters_by_process(fd);
    for (size_t i = 0, first = 0; ok && i < count; i++) {
        offsets[i] = points[i].file_offset;
        semaphores[i] = points[i].semaphore_offset;
        cookies[i] = i;
        if (i + 1 < count && streq(points[i + 1].path, points[i].path))
            continue;
        ok = keep_link(
            a, create_uprobe_multi((struct uprobe_multi_attr){
                   fd, .path = (uintptr_t)points[i].path, (uintptr_t)(offsets + first),
                   (uintptr_t)(semaphores + first), (uintptr_t)(cookies + first), i + 1 - first,
                   points[i].provider == PROVIDER_URETPROBE ? MULTI_RETURN : 0, pid}));
        first = i + 1;
    }
    free(offsets);
    return ok;
}

static bool link_kprobes(struct attachments *a, const struct program *program, int fd) {
    size_t count = program->points.len;
    const char **names = xcalloc(count, sizeof(*names));
    __u64 *cookies = xcalloc(count, sizeof(*cookies));
    for (size_t i = 0; i < count; i++) {
        names[i] = program->points.items[i].function;
        cookies[i] = i;
    }
    LIBBPF_OPTS(
        bpf_link_create_opts, options,
        .kprobe_multi = {program->variant->provider == PROVIDER_KRETPROBE ? MULTI_RETURN : 0, count,
                         names, NULL, cookies});
    bool ok = keep_link(a, bpf_link_create(fd, 0, BPF_TRACE_KPROBE_MULTI, &options));
    free(names);
    free(cookies);
    return ok;
}

static bool link_raw_tracepoint(struct attachments *a, const struct program *program, int fd) {
    const char *name = program->kind == PROGRAM_SYSCALL_ENTRY  ? "sys_enter"
                       : program->kind == PROGRAM_SYSCALL_EXIT ? "sys_exit"
                                                               : program->points.items[0].function;
    return keep_link(a, bpf_raw_tracepoint_open(name, fd));
}

/* These probes are at a function's entry, see only some registers, and keep no order with others.
 */
static bool suits_kprobe_multi(const struct program *program) {
    bool suits = provider_in(program->variant->provider, IN_KPROBES) && program->points.len > 1 &&
                 !program->is_shared &&
                 !(program->variant->uses & (USES_REGISTERS | USES_OVERRIDE | USES_KSTACK));
    vec_each (point, &program->points)
        suits &= !point->offset && !point->address && !point->target[0];
    return suits;
}

/* An event that a user has defined is no raw tracepoint, though it may share the name of one. */
static bool is_dynamic_event(struct attachments *a, const struct point *point) {
    struct error none;
    if (!a->dynamic_events.len) {
        tracefs_read("dynamic_events", &a->dynamic_events, &none);
        strbuf_putc(&a->dynamic_events, '\n');
    }
    char *name = xasprintf(":%s/%s", point->target, point->function);
    bool is_listed = strstr(a->dynamic_events.data, name) != NULL;
    free(name);
    return is_listed;
}

/* Tries a way that not every kernel has. If it fails, it leaves nothing behind. */
static bool attach_quickly(struct attachments *a, const struct program *program, int *fd) {
    bool (*link)(struct attachments *, const struct program *, int) = link_raw_tracepoint;
    struct program_type type = {BPF_PROG_TYPE_RAW_TRACEPOINT};
    if (provider_in(program->variant->provider, IN_USER_CODE)) {
        link = link_uprobes;
        type = (struct program_type){BPF_PROG_TYPE_KPROBE, ATTACH_UPROBE_MULTI};
    } else if (suits_kprobe_multi(program)) {
        link = link_kprobes;
        type = (struct program_type){BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI};
    } else if (!program->may_be_raw || is_dynamic_event(a, &program->points.items[0])) {
        return false;
    }
    size_t links = a->links.len;
    struct error ignored;
    if ((*fd = load_program(a->kernel, program, type, &ignored)) >= 0 && link(a, program, *fd))
        return true;
    while (a->links.len > links)
        close(a->links.items[--a->links.len]);
    close_if_open(*fd);
    return false;
}

static bool attach_point(struct attachments *a, const struct program *program, int fd,
                         struct point point, size_t cookie, struct error *err) {
    enum bpf_prog_type type = plain_program_type(&point, program->variant->uses).type;
    if (program->kind == PROGRAM_WATCH_SETTER)
        point.provider = PROVIDER_UPROBE;
    if (type != BPF_PROG_TYPE_TRACING && type != BPF_PROG_TYPE_RAW_TRACEPOINT)
        return attach_perf_point(a, fd, &point, cookie, process_of(a, program), &a->links, err);
    int link =
        point.provider == PROVIDER_ITER
            ? bpf_link_create(fd, 0, BPF_TRACE_ITER, NULL)
            : bpf_raw_tracepoint_open(type == BPF_PROG_TYPE_TRACING ? NULL : point.function, fd);
    const char *advice =
        type != BPF_PROG_TYPE_TRACING ? "it may have fewer arguments than the script reads"
        : errno == E2BIG
            ? "the kernel allows 38 programs on one function, those of other tools included"
            : "the kernel has to allow function tracing; a tracepoint needs none";
    return keep_link(a, link) || fail(err, errno, advice, "Cannot attach %s", point.name);
}

static struct program_type type_of(const struct program *program) {
    if (program->kind == PROGRAM_ATTACHED)
        return plain_program_type(&program->points.items[0], program->variant->uses);
    return (struct program_type){program->kind == PROGRAM_WATCH_SETTER
                                     ? BPF_PROG_TYPE_KPROBE
                                     : BPF_PROG_TYPE_RAW_TRACEPOINT};
}

static bool attach_program(struct attachments *a, const struct program *program, int *fd,
                           struct error *err) {
    const struct point *first = &program->points.items[0];
    if (a->kernel->object->settings.fast_paths && program->kind == PROGRAM_ATTACHED &&
        attach_quickly(a, program, fd))
        return true;
    if ((*fd = load_program(a->kernel, program, type_of(program), err)) < 0) {
        a->failed_at = a->kernel->refused_at;
        /* The kernel judges a function for fentry when it loads the program. */
        return provider_in(first->provider, IN_FUNCTION_HOOKS) && a->failed_at.source &&
               !a->kernel->was_too_complex && tolerate(a, first, err);
    }
    if (is_dispatcher(program))
        return link_raw_tracepoint(a, program, *fd) ||
               fail(err, errno, NULL, "cannot attach to the system calls");
    bool awaits_address = program->kind == PROGRAM_ATTACHED &&
                          provider_in(first->provider, IN_WATCHPOINTS) && first->function[0];
    for (size_t i = 0;
         program->kind != PROGRAM_DRIVEN && !awaits_address && i < program->points.len; i++)
        if (!attach_point(a, program, *fd, first[i], i, err) && !tolerate(a, &first[i], err))
            return false;
    return true;
}

/* Of these, the kernel runs the last one attached first. */
static bool is_attached_in_reverse(const struct program *program) {
    return provider_in(program->variant->provider,
                       IN(KPROBE) | IN_USER_CODE | IN_FUNCTION_HOOKS | IN(SOFTWARE));
}

/* Lockdown lets a raw tracepoint by, but nothing that a script could do there. */
static bool is_forbidden(const struct object *object) {
    bool traces_kernel = false;
    vec_each (program, &object->programs)
        traces_kernel |= provider_in(program->variant->provider, IN_KERNEL_CODE);
    return traces_kernel && kernel_is_locked_down();
}

static bool pauses_target(const struct object *object) {
    vec_each (action, &object->actions)
        if (action->kind == ACTION_WATCH && action->point->provider == PROVIDER_WATCHPOINT)
            return true;
    return false;
}

/* Loading a program that calls debugf makes the kernel turn on the event that carries its lines.
 * Newer kernels do so a moment later, and the first lines would vanish. */
static void await_trace_buffer(const struct object *object) {
    bool waits = false;
    vec_each (program, &object->programs)
        waits |= (program->variant->uses & USES_TRACE_BUFFER) != 0;
    struct strbuf state = {0};
    struct error none;
    for (int ms = 0; waits && ms < LONGEST_ENABLING_MS; ms++) {
        strbuf_truncate(&state, 0);
        if (!tracefs_read("events/bpf_trace/bpf_trace_printk/enable", &state, &none) ||
            strbuf_text(&state)[0] == '1')
            break;
        usleep(1000);
    }
    strbuf_free(&state);
}

bool attach_all(struct attachments *a, struct error *err) {
    if (pauses_target(a->kernel->object) &&
        !pauses_guard(&a->pauses, a->kernel->control, a->pid ? a->pid : a->child_pid, err))
        return false;
    const struct object *object = a->kernel->object;
    size_t count = object->programs.len;
    a->programs = memset(xcalloc(count, sizeof(int)), -1, count * sizeof(int));
    if (is_forbidden(object))
        return !blame_privilege(err);
    for (size_t step = 0; step < 2 * count; step++) {
        size_t i = step < count ? step : 2 * count - 1 - step;
        const struct program *program = &object->programs.items[i];
        if (is_attached_in_reverse(program) != (step >= count))
            continue;
        if (!attach_program(a, program, &a->programs[i], err))
            return false;
    }
    if (a->missing >= object->point_count)
        return false; /* with the last failure */
    *err = (struct error){0};
    await_trace_buffer(object);
    return true;
}

bool attach_watch(struct attachments *a, const struct point *point, uint64_t address,
                  struct error *err) {
    const struct object *object = a->kernel->object;
    struct point placed = *point;
    struct watch watch = {point, placed.address = address};
    vec_each (known, &a->watches)
        if (known->address == address && known->point == point)
            return true;
    size_t i = 0;
    while (object->programs.items[i].kind != PROGRAM_ATTACHED ||
           object->programs.items[i].points.items[0].name != point->name)
        i++;
    bool ok = attach_perf_point(a, a->programs[i], &placed, 0, a->pid ? a->pid : a->child_pid,
                                &watch.links, err);
    if (watch.links.len)
        vec_push(&a->watches, watch);
    return ok;
}

void detach_watch(struct attachments *a, uint64_t address) {
    for (size_t i = a->watches.len; i-- > 0;) {
        struct watch *watch = &a->watches.items[i];
        if (watch->address != address)
            continue;
        vec_each (link, &watch->links)
            close(*link);
        vec_free(&watch->links);
        *watch = a->watches.items[--a->watches.len];
    }
}

void detach_all(struct attachments *a) {
    vec_each (watch, &a->watches) {
        vec_each (link, &watch->links)
            vec_push(&a->links, *link);
        vec_free(&watch->links);
    }
    while (a->pauses.control && a->links.len) /* this waits for a probe that is about to stop it */
        close(a->links.items[--a->links.len]);
    pauses_close(&a->pauses);
    close_in_background(a->links.items, a->links.len);
    for (size_t i = 0; a->programs && i < a->kernel->object->programs.len; i++)
        close_if_open(a->programs[i]);
    free(a->programs);
    vec_free(&a->links);
    vec_free(&a->watches);
    strbuf_free(&a->dynamic_events);
    *a = (struct attachments){0};
}
