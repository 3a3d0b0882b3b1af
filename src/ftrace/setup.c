#include "ftrace/setup.h"

#include "base/text.h"
#include "format/tracedat/stats.h"
#include "ftrace/event_setup.h"
#include "ftrace/tracers.h"
#include "sys/cpus.h"
#include "sys/file.h"
#include "tracefs/functions.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

#include <sys/stat.h>

static const char *number_text(const struct instance *instance, int64_t n) {
    return arena_printf(instance->arena, "%ld", n);
}

static uint64_t unread_events(const struct instance *instance) {
    struct strbuf stats = {0};
    instance_read_all_stats(instance, &stats);
    uint64_t count = stats_total(strbuf_text(&stats), "entries: ");
    strbuf_free(&stats);
    return count;
}

/* Leftovers of earlier tracing would narrow ours. They are put back afterwards. */
static bool set_aside_leftovers(const struct instance *instance, struct error *err) {
    static const char lists[][24] = {"set_ftrace_filter", "set_ftrace_notrace",
                                     "set_ftrace_pid",    "set_ftrace_notrace_pid",
                                     "set_event_pid",     "set_event_notrace_pid"};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        if (*instance_get(instance, lists[i]) && !instance_set(instance, lists[i], "", err))
            return false;
    return true;
}

static bool take_existing(const struct instance *instance, const char *need, struct error *err) {
    if (instance_is_in_use(instance)) {
        instance_blame(instance, need, err);
        return false;
    }
    uint64_t unread = unread_events(instance);
    if (unread) {
        fail(err, 0, NULL, "%s, but %s holds %lu events that nobody has read", need,
             instance_title(instance), unread);
        const char *flag = *instance->name ? " -B " : "";
        error_advise(err,
                     "`trowel ftrace extract%s%s` saves them, `trowel ftrace clear%s%s` drops them",
                     flag, instance->name, flag, instance->name);
        return false;
    }
    return instance_set_lasting(instance, "tracing_on", "0", err) &&
           journal_will_write(instance->journal, instance_path(instance, "trace"), "", err) &&
           instance_write(instance, "trace", "", err) && set_aside_leftovers(instance, err);
}

static bool create(struct instance *instance, const char *path, struct error *err) {
    instance->is_ours = true;
    return journal_will_remove_instance(instance->journal, path, err) &&
           (mkdirat(instance->root, path, 0750) == 0 ||
            tracefs_fail(err, errno, "cannot make an instance in tracefs"));
}

bool setup_acquire(struct instance *instance, struct error *err) {
    struct arena *arena = instance->arena;
    const char *tracer = instance->request->tracer;
    const char *path = arena_printf(arena, "instances/%s", instance->name);
    bool exists = instance_has(instance, "tracing_on");
    if (!exists && !create(instance, path, err))
        return false;
    if (!tracer || tracer_is_offered(instance, tracer))
        return exists ? take_existing(instance, "an idle instance is needed", err)
                      : instance_set_lasting(instance, "tracing_on", "0", err);
    const char *need = arena_printf(arena, "this kernel has %s only in the top instance", tracer);
    if (instance->request->name)
        return fail(err, 0, "leave out -B", "%s", need);
    unlinkat(instance->root, path, AT_REMOVEDIR);
    instance->name = instance->folder = "";
    instance->is_ours = false;
    return take_existing(instance, need, err);
}

static bool check_patterns(const string_vec *patterns, struct arena *arena,
                           kernel_function_vec *all, struct error *err) {
    vec_each (pattern, patterns) {
        char *name = arena_strdup(arena, *pattern + (**pattern == '!'));
        const char *module = strstr(name, ":mod:") ? strstr(name, ":mod:") + strlen(":mod:") : NULL;
        name[strcspn(name, ":")] = '\0';
        kernel_function_vec found = {0};
        if (!all->len && !kernel_functions_load(arena, NULL, all, err))
            return false;
        kernel_functions_match(arena, all, module, *name || !module ? name : "*", &found);
        if (!found.len) {
            kernel_functions_no_match(all, module ? *pattern : name, err);
            return false;
        }
    }
    return true;
}

bool setup_check_functions(const struct instance_request *request, struct error *err) {
    struct arena arena = {0};
    kernel_function_vec all = {0};
    bool ok = check_patterns(&request->functions, &arena, &all, err) &&
              check_patterns(&request->excluded_functions, &arena, &all, err) &&
              check_patterns(&request->graph_roots, &arena, &all, err);
    arena_free(&arena);
    return ok;
}

static bool is_function_command(const char *pattern) {
    return strchr(pattern, ':') && !strstr(pattern, ":mod:");
}

/* The kernel matches the patterns. Listing its functions is slow, so we do that only to explain. */
static bool add_functions(const struct instance *instance, const char *path,
                          const string_vec *patterns, struct error *err) {
    bool narrows = false;
    vec_each (pattern, patterns) {
        const char *removal = arena_printf(instance->arena, "!%s", *pattern);
        if (strstr(*pattern, ":mod:") && !setup_check_functions(instance->request, err))
            return false; /* the kernel would wait for such a module */
        if (is_function_command(*pattern) &&
            !journal_will_append(instance->journal, path, removal, err))
            return false;
        narrows |= !is_function_command(*pattern);
        if (setting_append(instance->root, path, *pattern))
            continue;
        int cause = errno;
        if (cause != EINVAL || setup_check_functions(instance->request, err))
            tracefs_explain(err, cause, "cannot add '%s' to %s", *pattern, path_base(path));
        return false;
    }
    return !narrows || !setting_is(instance->root, path, "") ||
           fail(err, 0, NULL, "'%s' leaves no function in %s", vec_last(patterns), path_base(path));
}

static bool set_functions(const struct instance *instance, const char *file,
                          const string_vec *patterns, struct error *err) {
    const char *path = instance_path(instance, file);
    return !patterns->len ||
           ((instance->is_ours || journal_will_write(instance->journal, path, "", err)) &&
            add_functions(instance, path, patterns, err));
}

/* The value that the request gives an option, or `otherwise`. */
static const char *option_value(const struct instance_request *request, const char *name,
                                const char *otherwise) {
    vec_each (option, &request->options) {
        if (streq(*option, name))
            otherwise = "1";
        else if (starts_with(*option, "no") && streq(*option + 2, name))
            otherwise = "0";
    }
    return otherwise;
}

/* A setting that all instances share is ours to change only while no other tracer heeds it. */
static bool check_unheeded(const struct instance *instance, const char *path, unsigned heeded_by,
                           struct error *err) {
    const struct instance *other = heeded_by ? tracer_find_other(instance, heeded_by) : NULL;
    if (other)
        instance_blame(
            other,
            arena_printf(instance->arena, "the kernel has one %s for all tracers", path_base(path)),
            err);
    return !other;
}

static bool claim_shared(const struct instance *instance, const char *path, const char *usual,
                         const char *wanted, unsigned heeded_by, struct error *err) {
    if (!(tracer_traits(instance->request->tracer) & heeded_by) ||
        faccessat(instance->root, path, F_OK, AT_EACCESS) != 0 ||
        (streq(wanted, usual) && setting_is(instance->root, path, usual)))
        return true;
    return check_unheeded(instance, path, heeded_by, err) &&
           journal_will_restore(instance->journal, path, err) &&
           (setting_write(instance->root, path, starts_with(path, "set_") ? "" : wanted) ||
            tracefs_fail(err, errno, "cannot set %s to '%s'", path, wanted));
}

/* Every instance has a file for each option, but those of the function tracers are shared. */
static unsigned tracers_sharing(const char *option) {
    if (starts_with(option, "funcgraph-") || streq(option, "graph-time") ||
        streq(option, "sleep-time"))
        return DRAWS_GRAPH;
    return streq(option, "func-no-repeats") || streq(option, "func_stack_trace") ? TRACES_FUNCTIONS
                                                                                 : 0;
}

static bool claim_option(const struct instance *instance, const char *name, const char *usual,
                         struct error *err) {
    return claim_shared(
        instance, instance_path(instance, arena_printf(instance->arena, "options/%s", name)), usual,
        option_value(instance->request, name, usual), tracers_sharing(name), err);
}

static bool set_shared(const struct instance *instance, struct error *err) {
    const struct instance_request *request = instance->request;
    const string_vec *roots = &request->graph_roots;
    bool is_function = request->tracer && streq(request->tracer, "function");
    return claim_shared(instance, "set_graph_function", "", roots->len ? vec_last(roots) : "",
                        DRAWS_GRAPH, err) &&
           add_functions(instance, "set_graph_function", roots, err) &&
           claim_shared(instance, "set_graph_notrace", "", "", DRAWS_GRAPH, err) &&
           claim_shared(instance, "max_graph_depth", "0",
                        number_text(instance, request->graph_depth), DRAWS_GRAPH, err) &&
           claim_shared(instance, "tracing_thresh", "0",
                        number_text(instance, request->threshold_us), DRAWS_GRAPH | KEEPS_WORST,
                        err) &&
           claim_option(instance, "sleep-time", "1", err) &&
           claim_option(instance, "funcgraph-irqs", "1", err) &&
           (!is_function || claim_option(instance, "func_stack_trace", "0", err));
}

static bool set_option(const struct instance *instance, const char *option, struct error *err) {
    struct arena *arena = instance->arena;
    const char *file = arena_printf(arena, "options/%s", option), *value = "1";
    if (!instance_has(instance, file) && starts_with(option, "no")) {
        file = arena_printf(arena, "options/%s", option + 2);
        value = "0";
    }
    if (*option && !strchr(option, '/') && instance_has(instance, file))
        return streq(instance_get(instance, file), value) ||
               (check_unheeded(instance, file, tracers_sharing(path_base(file)), err) &&
                instance_set_lasting(instance, file, value, err));
    struct suggestion near = {.wanted = option};
    string_vec known = split_text(arena, instance_get(instance, "trace_options"), "\n");
    vec_each (name, &known) {
        const char *bare = *name + (starts_with(*name, "no") ? 2 : 0);
        suggestion_offer(&near, arena_printf(arena, "%s%s", *value == '0' ? "no" : "", bare));
    }
    return fail(err, 0, suggestion_advice(&near, "`trowel ftrace list -o` lists them"),
                "ftrace has no option '%s' here", option);
}

/* Where the CPUs' buffers differ in size, buffer_size_kb holds only an X. */
static bool set_buffer_size(const struct instance *instance, struct error *err) {
    bool differ = !instance->is_ours && streq(instance_get(instance, "buffer_size_kb"), "X");
    for (int cpu = 0, count = differ ? cpus_possible() : 0; cpu < count; cpu++) {
        const char *file = arena_printf(instance->arena, "per_cpu/cpu%d/buffer_size_kb", cpu);
        if (instance_has(instance, file) &&
            !journal_will_restore(instance->journal, instance_path(instance, file), err))
            return false;
    }
    return (differ ? instance_write : instance_set)(
        instance, "buffer_size_kb", number_text(instance, instance->request->buffer_kb), err);
}

static bool set_buffer(const struct instance *instance, struct error *err) {
    const struct instance_request *request = instance->request;
    /* This makes the kernel allocate its buffers the usual way. If a tracer in a new instance came
     * first, older kernels would leave the top instance with a single page for good. */
    if (!instance_write(instance, "events/enable", "0", err))
        return false;
    if (request->buffer_kb && !set_buffer_size(instance, err))
        return false;
    if (request->cpu_mask && !instance_set(instance, "tracing_cpumask", request->cpu_mask, err))
        return false;
    if (!request->clock || instance_set(instance, "trace_clock", request->clock, err))
        return true;
    error_advise(err, "`trowel ftrace list -C` lists the clocks");
    return false;
}

static bool set_tasks(const struct instance *instance, const char *tasks, bool with_children,
                      struct error *err) {
    if (!*tasks)
        return true;
    if (instance->request->tracer && instance_has(instance, "set_ftrace_pid") &&
        ((with_children && !set_option(instance, "function-fork", err)) ||
         !instance_set(instance, "set_ftrace_pid", tasks, err)))
        return false;
    return !instance->events.len || ((!with_children || set_option(instance, "event-fork", err)) &&
                                     instance_set(instance, "set_event_pid", tasks, err));
}

static bool switch_top_on(const struct instance *instance, struct error *err) {
    struct instance top;
    if (!instance_named(instance->arena, "", &top, err))
        return false;
    if (!*instance->name || streq(instance_get(&top, "tracing_on"), "1"))
        return true;
    if (instance_is_in_use(&top)) {
        instance_blame(&top, "this tracer needs the top instance's tracing_on to be 1", err);
        return false;
    }
    top.journal = instance->journal;
    return instance_set_lasting(&top, "tracing_on", "1", err);
}

static bool set_tracer(const struct instance *instance, struct error *err) {
    const char *tracer = instance->request->tracer;
    unsigned traits = tracer_traits(tracer);
    if ((traits & NEEDS_TOP_ON) && !switch_top_on(instance, err))
        return false;
    if ((traits & (KEEPS_WORST | TAKES_SAMPLES)) && instance_has(instance, "tracing_max_latency") &&
        !instance_set(instance, "tracing_max_latency", "0", err))
        return false;
    return !tracer || tracer_start(instance, tracer, err);
}

bool setup_apply(const struct instance *instance, const char *tasks, bool with_children,
                 struct error *err) {
    const struct instance_request *request = instance->request;
    bool ok = set_buffer(instance, err) && set_shared(instance, err) &&
              set_functions(instance, "set_ftrace_filter", &request->functions, err) &&
              set_functions(instance, "set_ftrace_notrace", &request->excluded_functions, err) &&
              set_tasks(instance, tasks, with_children, err);
    vec_each (option, &request->options)
        ok = ok && set_option(instance, *option, err);
    /* The tracer comes after every filter, so that it is also undone before them. */
    return ok && events_enable(instance, err) && set_tracer(instance, err);
}
