#include "script/machine.h"

#include "base/text.h"
#include "script/load.h"
#include "sys/cpus.h"
#include "sys/privilege.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

/* The kernel gives its first PID namespace this inode. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

struct point *add_match(struct machine *m, const struct point *pattern, const char *target,
                        const char *function, point_vec *out) {
    struct point point = *pattern;
    point.target = target;
    point.function = function;
    point_set_name(m->arena, &point);
    vec_push_in(m->arena, out, point);
    return &vec_last(out);
}

static bool list_counters(struct machine *m, const struct point *pattern, point_vec *out,
                          struct error *err) {
    size_t before = out->len;
    for (const struct counter_event *event = counter_events; event->name[0]; event++) {
        if (event->provider != pattern->provider || !wildcard_match(pattern->function, event->name))
            continue;
        struct point *point = add_match(m, pattern, "", event->name, out);
        point->name = arena_printf(m->arena, "%s:", point->name);
    }
    m->nothing_matched = true;
    return out->len > before ||
           fail(err, 0, NULL, "No %s event matches %s", pattern->provider_name, pattern->function);
}

static bool expand(struct host *host, const struct point *pattern, point_vec *out,
                   struct error *err) {
    struct machine *m = (struct machine *)host;
    enum provider provider = pattern->provider;
    m->nothing_matched = false;
    if (provider_in(provider, IN_KPROBES))
        return expand_kernel_function(m, pattern, out, err);
    if (provider_in(provider, IN_FUNCTION_HOOKS | IN(RAWTRACEPOINT) | IN(ITER)))
        return expand_btf_point(m, pattern, out, err);
    if (provider == PROVIDER_TRACEPOINT)
        return expand_tracepoint(m, pattern, out, err);
    if (provider_in(provider, IN_USER_CODE) ||
        (provider_in(provider, IN_WATCHPOINTS) && pattern->function[0]))
        return expand_user_point(m, pattern, out, err);
    if (m->options.is_listing && provider_in(provider, IN(SOFTWARE) | IN(HARDWARE)))
        return list_counters(m, pattern, out, err);
    vec_push_in(m->arena, out, *pattern);
    return true;
}

static bool describe(struct host *host, struct point *point, struct error *err) {
    struct machine *m = (struct machine *)host;
    if (point->is_described)
        return true;
    point->is_described = true;
    return point->provider == PROVIDER_UPROBE ? describe_user_point(m, point, err)
                                              : describe_kernel_point(m, point, err);
}

static bool kernel_address(struct host *host, const char *name, uint64_t *out, struct error *err) {
    *out = kernel_address_of(((struct machine *)host)->kernel, name);
    const char *advice =
        has_capability(CAP_SYSLOG)
            ? "see /proc/kallsyms; variables are there only with CONFIG_KALLSYMS_ALL"
            : "the kernel shows addresses only with CAP_SYSLOG";
    return *out || fail(err, 0, advice, "Failed to resolve kernel symbol: %s", name);
}

/* In cgroup v2 a folder's inode number is its id. */
static bool cgroup_id(struct host *host, const char *path, uint64_t *out, struct error *err) {
    (void)host;
    struct stat info;
    struct statfs system;
    if (stat(path, &info) != 0 || statfs(path, &system) != 0)
        return fail(err, errno, NULL, "Cannot find the cgroup %s", path);
    *out = info.st_ino;
    return system.f_type == CGROUP2_SUPER_MAGIC ||
           fail(err, 0, "give a folder below /sys/fs/cgroup", "%s is not a cgroup v2 folder", path);
}

static bool may_call(struct host *host, const struct point *point, const struct btf_symbol *kfunc) {
    return kernel_allows_kfunc((struct machine *)host, point, kfunc);
}

void machine_open(struct machine *m, struct arena *arena, struct machine_options options) {
    const char *btf_file = getenv("BPFTRACE_BTF");
    *m = (struct machine){
        {import_files, expand, describe, kernel_address, find_user_symbol, find_user_type,
         cgroup_id, may_call, kernel_btf_new(btf_file), btf_file != NULL, cpus_possible(),
         getpagesize()},
        arena,
        options,
        kernel_symbols_new(),
        .elves = {.arena = arena},
        .imported = {.arena = arena},
    };
    struct stat info;
    if (stat("/proc/self/ns/pid", &info) == 0 && info.st_ino != FIRST_PID_NAMESPACE) {
        m->host.pid_namespace_device = (uint64_t)major(info.st_dev) << 20 | minor(info.st_dev);
        m->host.pid_namespace_inode = info.st_ino;
    }
}

void machine_close(struct machine *m) {
    hashmap_each (entry, &m->elves)
        elf_close(entry->value);
    user_files_close(&m->files);
    kernel_symbols_free(m->kernel);
    kernel_btf_free(m->host.btf);
}
