#include "format/tracedat/profile.h"

#include "format/tracedat/calls.h"
#include "format/tracedat/reader.h"
#include "format/tracedat/stats.h"

#include <stdio.h>

struct builder {
    const struct tracing_data *data;
    const struct profile_options *options;
    struct profile *profile;
    struct hashmap frames; /* by address, counting from 1 */
};

static uint32_t task_node(const struct builder *builder, int32_t pid) {
    const char *name = tracing_data_task_label(builder->data, pid);
    uint32_t frame = builder->options->by_thread
                         ? profile_thread(builder->profile, name, pid)
                         : profile_frame(builder->profile, name, strlen(name), FRAME_LABEL);
    return profile_child(builder->profile, PROFILE_ROOT, frame);
}

static uint32_t function_node(struct builder *builder, uint32_t caller, uint64_t address) {
    struct hashmap_entry *known = hashmap_entry(&builder->frames, &address, sizeof(address));
    if (!known->number) {
        const struct print_env *env = &builder->data->env;
        char number[24];
        struct address_name symbol = {number};
        snprintf(number, sizeof(number), "0x%lx", address);
        env->find_symbol(env->context, address, &symbol);
        known->number =
            1 + profile_frame(builder->profile, symbol.name, strlen(symbol.name), FRAME_KERNEL);
    }
    return profile_child(builder->profile, caller, known->number - 1);
}

static void add_call(struct builder *builder, const struct call *call) {
    uint32_t node = task_node(builder, call->pid);
    for (size_t i = 0; i < call->depth; i++)
        if (call->callers[i].function)
            node = function_node(builder, node, call->callers[i].function);
    profile_add(builder->profile, function_node(builder, node, call->function), call->self);
}

static void add_stack(struct builder *builder, const struct trace_event *event) {
    uint64_t frames[MAX_STACK_FRAMES];
    uint32_t node = task_node(builder, event->pid);
    for (size_t count = stack_frames(builder->data, event, frames); count; count--)
        node = function_node(builder, node, frames[count - 1]);
    profile_add(builder->profile, node, 1);
}

static void add_events(struct builder *builder, struct tracedat *file, struct merge *merge,
                       bool of_graph) {
    struct calls *calls = calls_new();
    struct call call;
    for (const struct trace_event *event; (event = merge_next(merge));) {
        if (of_graph && calls_complete(calls, event, &call))
            add_call(builder, &call);
        else if (!of_graph && event->type && streq(event->type->name, "kernel_stack"))
            add_stack(builder, event);
        if (builder->profile->nodes.len > most_call_paths(file->whole.size)) {
            tracedat_exceeds(file, CALL_PATHS_LIMIT);
            break;
        }
    }
    calls_free(calls);
}

/* Goes through the file once. Tells in *found whether it held anything of that kind. */
static bool add_file(const char *path, struct builder builder, bool of_graph, bool *found,
                     struct error *err) {
    struct tracedat *file = tracedat_open(path, err);
    if (!file)
        return false;
    struct merge *merge = tracedat_events(file);
    builder.data = file->data;
    add_events(&builder, file, merge, of_graph);
    *found = builder.frames.len;
    uint64_t lost = stats_lost_events(strbuf_text(&file->stats));
    if (lost && *found)
        notice("%lu events were lost while %s was recorded", lost, path);
    bool ok = tracedat_was_intact(file, merge, err);
    hashmap_free(&builder.frames);
    merge_free(merge);
    tracedat_close(file);
    return ok;
}

bool tracedat_read_profile(const char *path, const struct profile_options *options,
                           struct profile *profile, struct error *err) {
    if (options->event || options->off_cpu)
        return fail(err, 0, NULL, "%s is a trace.dat, which has no kinds of sample to choose from",
                    path);
    struct builder builder = {NULL, options, profile};
    bool found = false, ok = add_file(path, builder, true, &found, err);
    if (found)
        profile->unit = "ns";
    else
        ok = add_file(path, builder, false, &found, err);
    if (ok && !found)
        return fail(err, 0, "record with -p function_graph, or with -T for the stacks of events",
                    "%s holds neither a function graph nor stacks", path);
    return ok;
}
