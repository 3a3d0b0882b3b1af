#include "ftrace/tracers.h"

#include "base/text.h"
#include "sys/file.h"
#include "tracefs/tracefs.h"

static const struct tracer {
    char name[16], kernel_option[56];
    unsigned traits;
} tracers[] = {
    {"function", "CONFIG_FUNCTION_TRACER", TRACES_FUNCTIONS},
    {"function_graph", "CONFIG_FUNCTION_GRAPH_TRACER", TRACES_FUNCTIONS | DRAWS_GRAPH},
    {"irqsoff", "CONFIG_IRQSOFF_TRACER", KEEPS_WORST | NEEDS_TOP_ON},
    {"preemptoff", "CONFIG_PREEMPT_TRACER", KEEPS_WORST | NEEDS_TOP_ON},
    {"preemptirqsoff", "CONFIG_IRQSOFF_TRACER and CONFIG_PREEMPT_TRACER",
     KEEPS_WORST | NEEDS_TOP_ON},
    {"wakeup", "CONFIG_SCHED_TRACER", KEEPS_WORST},
    {"wakeup_rt", "CONFIG_SCHED_TRACER", KEEPS_WORST},
    {"wakeup_dl", "CONFIG_SCHED_TRACER", KEEPS_WORST},
    {"hwlat", "CONFIG_HWLAT_TRACER", TAKES_SAMPLES},
    {"osnoise", "CONFIG_OSNOISE_TRACER", TAKES_SAMPLES},
    {"timerlat", "CONFIG_TIMERLAT_TRACER", TAKES_SAMPLES},
    {"blk", "CONFIG_BLK_DEV_IO_TRACE"},
    {"mmiotrace", "CONFIG_MMIOTRACE"},
    {"branch", "CONFIG_BRANCH_TRACER"},
};

static const struct tracer *find(const char *name) {
    for (size_t i = 0; name && i < ARRAY_LEN(tracers); i++)
        if (streq(tracers[i].name, name))
            return &tracers[i];
    return NULL;
}

unsigned tracer_traits(const char *name) {
    const struct tracer *tracer = find(name);
    return tracer ? tracer->traits : 0;
}

bool tracer_is_offered(const struct instance *instance, const char *name) {
    string_vec names =
        split_text(instance->arena, instance_get(instance, "available_tracers"), " ");
    vec_each (offered, &names)
        if (streq(*offered, name))
            return true;
    return false;
}

bool check_ftrace_enabled(struct error *err) {
    int64_t enabled;
    if (read_number_at(AT_FDCWD, "/proc/sys/kernel/ftrace_enabled", &enabled) && !enabled)
        return fail(err, 0, "switch it on with `sysctl kernel.ftrace_enabled=1`",
                    "function tracing is switched off: kernel.ftrace_enabled is 0");
    return true;
}

bool tracer_check(const struct instance *top, const char *name, struct error *err) {
    const struct tracer *tracer = find(name);
    if (tracer_is_offered(top, name))
        return !(tracer_traits(name) & TRACES_FUNCTIONS) || check_ftrace_enabled(err);
    struct strbuf offered = {0};
    if (tracefs_read("available_tracers", &offered, err)) {
        struct suggestion near = {.wanted = name};
        for (size_t i = 0; !tracer && i < ARRAY_LEN(tracers); i++)
            suggestion_offer(&near, tracers[i].name);
        if (tracer)
            fail(err, 0, NULL, "this kernel has no %s tracer: it was built without %s", name,
                 tracer->kernel_option);
        else
            fail(err, 0, suggestion_advice(&near, NULL), "there is no tracer called '%s'", name);
        if (!near.count)
            error_advise(err, "this kernel has: %s", instance_get(top, "available_tracers"));
    }
    strbuf_free(&offered);
    return false;
}

const struct instance *tracer_find_other(const struct instance *instance, unsigned traits) {
    instance_vec all = {0};
    struct error err;
    instance_list(instance->arena, &all, &err);
    vec_each (other, &all)
        if (!streq(other->name, instance->name) &&
            (tracer_traits(instance_get(other, "current_tracer")) & traits))
            return other;
    return NULL;
}

bool tracer_start(const struct instance *instance, const char *name, struct error *err) {
    if (instance_set_lasting(instance, "current_tracer", name, err))
        return true;
    if (err->cause != EBUSY)
        return false;
    const struct instance *other = tracer_find_other(instance, tracer_traits(name));
    if (other)
        instance_blame(other, "the kernel runs one such tracer at a time", err);
    else
        error_advise(err, "another program is reading %s", instance_title(instance));
    return false;
}
