/* Tracing that is on, which slows a machine and which someone may have forgotten. */
#include "cli/install/checks.h"

#include "base/text.h"
#include "ftrace/instance.h"
#include "sys/file.h"

#include <bpf/bpf.h>

enum { MAX_NAMED = 3 };

/* Such as "a, b, c and 4 more". */
static const char *some_of(struct arena *arena, string_vec names) {
    const char *text = "";
    for (size_t i = 0; i < MIN(names.len, MAX_NAMED); i++)
        text = arena_printf(arena, "%s%s%.*s", text, i ? ", " : "",
                            (int)strcspn(names.items[i], " "), names.items[i]);
    return names.len > MAX_NAMED
               ? arena_printf(arena, "%s and %zu more", text, names.len - MAX_NAMED)
               : text;
}

static string_vec lines_of(const struct instance *instance, const char *file) {
    return split_text(instance->arena, instance_get(instance, file), "\n");
}

static void describe_instance(const struct instance *instance, struct strbuf *out) {
    static const struct {
        char file[24], label[24];
    } lists[] = {
        {"set_event", "events"},
        {"set_ftrace_filter", "the function filter"},
        {"set_graph_function", "the graph filter"},
    };
    const char *tracer = instance_get(instance, "current_tracer");
    if (*tracer && !streq(tracer, "nop"))
        strbuf_printf(out, "the %s tracer", tracer);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        string_vec names = lines_of(instance, lists[i].file);
        if (names.len)
            strbuf_printf(out, "%s%s %s", out->len ? "; " : "", lists[i].label,
                          some_of(instance->arena, names));
    }
    if (!out->len && *instance->name)
        strbuf_puts(out, "nothing on, but keeps its buffers");
}

static void check_instance(struct findings *f, const struct instance *instance) {
    struct strbuf what = {0};
    describe_instance(instance, &what);
    struct journal_holder holder;
    bool is_known = journal_find_holder(instance_path(instance, "tracing_on"), &holder);
    const char *fix =
        is_known && !holder.is_kept
            ? "wait for that run, or end it; `trowel ftrace stat` clears up after a dead one"
            : arena_printf(&f->arena, "if it is no longer wanted, `trowel ftrace reset%s%s%s`",
                           *instance->name ? " -B " : "", instance->name,
                           *instance->name ? " -d" : "");
    if (what.len)
        finding_add(f, VERDICT_NOTE, fix, "%s has %s%s%s", instance_title(instance), what.data,
                    is_known ? "; set up by " : "", is_known ? holder.owner : "");
    strbuf_free(&what);
}

static void check_switches(struct findings *f, const struct instance *top) {
    string_vec probes = lines_of(top, "dynamic_events");
    vec_each (probe, &probes)
        *probe = strchr(*probe, ':') ? strchr(*probe, ':') + 1 : *probe;
    if (probes.len)
        finding_add(f, VERDICT_NOTE, "if they are no longer wanted, `trowel probe -d GROUP:EVENT`",
                    "probes are defined: %s", some_of(&f->arena, probes));
    int64_t is_on = 0;
    if (read_number_at(AT_FDCWD, "/proc/sys/kernel/stack_tracer_enabled", &is_on) && is_on)
        finding_add(f, VERDICT_NOTE, "sysctl kernel.stack_tracer_enabled=0",
                    "the stack tracer is on, which slows every kernel function");
    if (streq(instance_get(top, "function_profile_enabled"), "1"))
        finding_add(f, VERDICT_NOTE, "echo 0 >/sys/kernel/tracing/function_profile_enabled",
                    "the function profiler is on");
}

/* Leaves out the programs of networking and security, which are part of a machine's work. */
static void check_programs(struct findings *f) {
    static const enum bpf_prog_type tracing[] = {
        BPF_PROG_TYPE_KPROBE,         BPF_PROG_TYPE_TRACEPOINT, BPF_PROG_TYPE_PERF_EVENT,
        BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_PROG_TYPE_TRACING,
    };
    string_vec names = {0};
    for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof(info);
        int fd = bpf_prog_get_fd_by_id(id);
        bool is_read = fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &size) == 0;
        close_if_open(fd);
        for (size_t i = 0; is_read && i < ARRAY_LEN(tracing); i++)
            if (info.type == tracing[i])
                vec_push_in(&f->arena, &names, arena_printf(&f->arena, "%.16s#%u", info.name, id));
    }
    if (names.len)
        finding_add(f, VERDICT_NOTE, "end their owners, which `bpftool prog` names",
                    "BPF tracing programs are loaded: %s", some_of(&f->arena, names));
}

void check_leftovers(struct findings *f) {
    struct error err;
    instance_vec instances = {0};
    if (!instance_list(&f->arena, &instances, &err) ||
        !*instance_get(instances.items, "tracing_on")) {
        finding_add(f, VERDICT_NOTE, "see `trowel doctor tracepoints`",
                    "unknown, as tracefs cannot be read");
    } else {
        vec_each (instance, &instances)
            check_instance(f, instance);
        check_switches(f, instances.items);
    }
    check_programs(f);
    if (!f->list.len)
        finding_add(f, VERDICT_OK, NULL, "no tracing was left on");
}
