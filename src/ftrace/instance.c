#include "ftrace/instance.h"

#include "base/text.h"
#include "sys/cpus.h"
#include "sys/file.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

#include <ctype.h>
#include <dirent.h>

bool instance_named(struct arena *arena, const char *name, struct instance *out,
                    struct error *err) {
    bool plain = name[0] != '.' && strlen(name) <= 200;
    for (const char *at = name; *at; at++)
        plain &= *at != '/' && !iscntrl((unsigned char)*at);
    if (!plain)
        return fail(err, 0, NULL, "'%s' cannot be the name of an instance", name);
    *out = (struct instance){arena, tracefs_root(err), name,
                             *name ? arena_printf(arena, "instances/%s/", name) : ""};
    return out->root >= 0 && (read_number_at(out->root, "tracing_on", &(int64_t){0}) ||
                              tracefs_fail(err, errno, "cannot use ftrace"));
}

bool instance_list(struct arena *arena, instance_vec *out, struct error *err) {
    struct instance instance;
    if (!instance_named(arena, "", &instance, err))
        return false;
    vec_push_in(arena, out, instance);
    DIR *folder = open_listing(instance.root, "instances");
    if (!folder)
        return tracefs_fail(err, errno, "cannot list the instances of tracefs");
    struct error odd_name;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (instance_named(arena, arena_strdup(arena, entry->d_name), &instance, &odd_name))
            vec_push_in(arena, out, instance);
    closedir(folder);
    return true;
}

bool instance_find(struct arena *arena, const char *name, struct instance *out, struct error *err) {
    instance_vec all = {0};
    if (!instance_named(arena, name, out, err))
        return false;
    if (instance_has(out, "tracing_on"))
        return true;
    if (!instance_list(arena, &all, err))
        return false;
    struct suggestion near = {.wanted = name};
    vec_each (other, &all)
        suggestion_offer(&near, other->name);
    return fail(err, 0, suggestion_advice(&near, "`trowel ftrace list -B` lists them"),
                "there is no instance called %s", name);
}

const char *instance_path(const struct instance *instance, const char *file) {
    return arena_printf(instance->arena, "%s%s", instance->folder, file);
}

bool instance_has(const struct instance *instance, const char *file) {
    return faccessat(instance->root, instance_path(instance, file), F_OK, AT_EACCESS) == 0;
}

const char *instance_get(const struct instance *instance, const char *file) {
    struct strbuf text = {0};
    setting_read(instance->root, instance_path(instance, file), &text);
    return strbuf_take_in(instance->arena, &text);
}

bool instance_write(const struct instance *instance, const char *file, const char *value,
                    struct error *err) {
    return setting_write(instance->root, instance_path(instance, file), value) ||
           tracefs_fail(err, errno, "cannot set %s to '%s'", file, value);
}

bool instance_set(const struct instance *instance, const char *file, const char *value,
                  struct error *err) {
    return (instance->is_ours ? instance_write : instance_set_lasting)(instance, file, value, err);
}

bool instance_set_lasting(const struct instance *instance, const char *file, const char *value,
                          struct error *err) {
    return journal_will_restore(instance->journal, instance_path(instance, file), err) &&
           instance_write(instance, file, value, err);
}

bool instance_read_stats(const struct instance *instance, int cpu, struct strbuf *out) {
    char *path = xasprintf("%sper_cpu/cpu%d/stats", instance->folder, cpu);
    bool ok = read_file_at(instance->root, path, out);
    free(path);
    return ok;
}

void instance_read_all_stats(const struct instance *instance, struct strbuf *out) {
    for (int cpu = 0, count = cpus_possible(); cpu < count; cpu++)
        instance_read_stats(instance, cpu, out);
}

uint32_t instance_page_size(const struct instance *instance) {
    int kb = atoi(instance_get(instance, "buffer_subbuf_size_kb"));
    return kb > 0 ? kb * 1024 : getpagesize();
}

bool instance_is_in_use(const struct instance *instance) {
    return !streq(instance_get(instance, "current_tracer"), "nop") ||
           *instance_get(instance, "set_event");
}

const char *instance_title(const struct instance *instance) {
    return *instance->name ? arena_printf(instance->arena, "instance %s", instance->name)
                           : "the top instance";
}

void instance_blame(const struct instance *instance, const char *need, struct error *err) {
    struct journal_holder holder;
    bool known = journal_find_holder(instance_path(instance, "tracing_on"), &holder);
    const char *tracer = instance_get(instance, "current_tracer");
    fail(err, 0, "wait for that run, or end it", "%s, but %s has %s on in %s", need,
         known ? holder.owner : "something other than trowel",
         streq(tracer, "nop") ? "events" : tracer, instance_title(instance));
    if (!known || holder.is_kept)
        error_advise(err, "if that is no longer wanted, `trowel ftrace reset%s%s` ends it",
                     *instance->name ? " -B " : "", instance->name);
}
