/* record, start and stream, which choose what to trace by the same flags. */
#include "ftrace/record.h"
#include "base/text.h"
#include "cli/ftrace/commands.h"
#include "ftrace/stream.h"
#include "ftrace/tracers.h"

enum { FUNC_STACK = LONG_ONLY, MAX_GRAPH_DEPTH, TOP };

// clang-format off
#define SELECTION_OPTIONS                                                                          \
    {'e', NULL, "EVENT", "trace SYSTEM, EVENT or SYSTEM:EVENT; globs and 'all' work",              \
     "TRACEPOINT"},                                                                                \
    {'f', NULL, "FILTER", "keep only those of the last -e for which this holds"},                  \
    {'R', NULL, "TRIGGER", "give the events of the last -e a trigger"},                            \
    {'v', NULL, NULL, "make the -e options that follow leave events out"},                         \
    {'i', NULL, NULL, "ignore events that this kernel lacks"},                                     \
    {'p', NULL, "TRACER", "run a tracer, such as function or function_graph"},                     \
    {'l', NULL, "FUNCTION", "trace only these functions"},                                         \
    {'n', NULL, "FUNCTION", "leave these functions out"},                                          \
    {'g', NULL, "FUNCTION", "graph only what these functions call"},                               \
    {MAX_GRAPH_DEPTH, "max-graph-depth", "N", "graph no deeper than this"},                        \
    {'F', NULL, NULL, "trace only the command"},                                                   \
    {'P', NULL, "PID[,PID]", "trace only these tasks"},                                            \
    {'c', NULL, NULL, "with -F or -P, trace the tasks that they start too"},                       \
    {'T', NULL, NULL, "record the kernel stack of each event"},                                    \
    {FUNC_STACK, "func-stack", NULL, "record the kernel stack of each function given with -l"},    \
    {'O', NULL, "OPTION", "set an ftrace option, or clear it with noOPTION"},                      \
    {'b', NULL, "KB", "the size of each CPU's buffer"},                                            \
    {'C', NULL, "CLOCK", "the clock of the timestamps"},                                           \
    {'M', NULL, "MASK", "trace only the CPUs in this hexadecimal mask"},                           \
    {'B', NULL, "NAME", "apply the options that follow to this instance"},                         \
    {'q', "quiet", NULL, "print only losses and errors"}
// clang-format on

#define TOP_OPTION                                                                                 \
    { TOP, "top", NULL, "use the top instance, where trace_marker and trace_printk write" }

static const struct option_spec record_options[] = {
    SELECTION_OPTIONS,
    TOP_OPTION,
    {'o', NULL, "FILE", "write FILE instead of trace.dat"},
    {'m', NULL, "KB", "keep only this much of each CPU's newest events"},
    {0},
};
static const struct option_spec stream_options[] = {SELECTION_OPTIONS, TOP_OPTION, {0}};
static const struct option_spec start_options[] = {SELECTION_OPTIONS, {0}};

struct selection {
    struct trace_request request;
    struct recording_options recording;
    bool excluding;
};

static bool add_to_last_event(struct selection *selection, const struct arguments *args, int id,
                              struct error *err) {
    struct arena *arena = &selection->request.arena;
    struct instance_request *instance = &vec_last(&selection->request.instances);
    if (!instance->events.len)
        return fail(err, 0, NULL, "%s must follow the -e that it belongs to", args->spelling);
    struct event_request *event = &vec_last(&instance->events);
    if (id == 'R')
        vec_push_in(arena, &event->triggers, args->value);
    else if (event->filter)
        event->filter = arena_printf(arena, "(%s) && (%s)", event->filter, args->value);
    else
        event->filter = args->value;
    return true;
}

static bool add_tasks(struct trace_request *request, const char *list, struct error *err) {
    string_vec words = split_text(&request->arena, list, ", \n");
    vec_each (word, &words) {
        int64_t pid;
        if (!parse_i64(*word, 10, &pid) || pid < 0 || pid > INT32_MAX)
            return fail(err, 0, NULL, "-P needs the id of a process, not '%s'", *word);
        vec_push_in(&request->arena, &request->tasks, (pid_t)pid);
    }
    return words.len || fail(err, 0, NULL, "-P needs the id of a process");
}

static bool take_instance_option(struct selection *selection, const struct arguments *args, int id,
                                 struct error *err) {
    struct arena *arena = &selection->request.arena;
    struct instance_request *instance = &vec_last(&selection->request.instances);
    switch (id) {
    case 'e':
        vec_push_in(arena, &instance->events,
                    (struct event_request){args->value, .excluded = selection->excluding});
        return true;
    case 'l':
    case 'n':
    case 'g':
        vec_push_in(arena,
                    id == 'l'   ? &instance->functions
                    : id == 'n' ? &instance->excluded_functions
                                : &instance->graph_roots,
                    args->value);
        return true;
    case 'O':
    case 'T':
    case FUNC_STACK:
        vec_push_in(arena, &instance->options,
                    id == 'O'   ? args->value
                    : id == 'T' ? "stacktrace"
                                : "func_stack_trace");
        return true;
    case 'p':
    case 'C':
    case 'M':
        *(id == 'p'   ? &instance->tracer
          : id == 'C' ? &instance->clock
                      : &instance->cpu_mask) = args->value;
        return true;
    case MAX_GRAPH_DEPTH:
        return option_number(args, 0, 1000, &instance->graph_depth, err);
    case 'b':
        return option_number(args, 1, INT32_MAX, &instance->buffer_kb, err);
    default:
        return add_to_last_event(selection, args, id, err);
    }
}

static bool take_option(struct selection *selection, const struct arguments *args, int id,
                        struct error *err) {
    struct trace_request *request = &selection->request;
    if (id == OPTION_ERROR)
        return false;
    if (args->value && !args->value[strspn(args->value, " \t\n")])
        return fail(err, 0, NULL, "%s needs a value that is not empty", args->spelling);
    switch (id) {
    case 'B':
        selection->excluding = false;
        vec_push_in(&request->arena, &request->instances, (struct instance_request){args->value});
        return true;
    case TOP:
        request->instances.items[0].name = "";
        return true;
    case 'P':
        return add_tasks(request, args->value, err);
    case 'o':
        selection->recording.path = args->value;
        return true;
    case 'm':
        return option_number(args, 1, INT32_MAX, &selection->recording.max_kb, err);
    case 'v':
    case 'i':
    case 'F':
    case 'c':
    case 'q':
        selection->excluding |= id == 'v';
        request->ignore_missing_events |= id == 'i';
        request->only_command |= id == 'F';
        request->with_children |= id == 'c';
        selection->recording.quiet |= id == 'q';
        return true;
    default:
        return take_instance_option(selection, args, id, err);
    }
}

static bool wants_function_stacks(const struct instance_request *instance) {
    vec_each (option, &instance->options)
        if (streq(*option, "func_stack_trace"))
            return true;
    return false;
}

/* Fills in what is implied, and refuses options that would have no effect. */
static bool complete_instance(struct instance_request *instance,
                              const struct instance_request *first, struct error *err) {
    bool wants_graph = instance->graph_roots.len || instance->graph_depth;
    if (!instance->tracer && wants_graph)
        instance->tracer = "function_graph";
    if (!instance->tracer && (instance->functions.len || instance->excluded_functions.len))
        instance->tracer = "function";
    instance->buffer_kb = instance->buffer_kb ? instance->buffer_kb : first->buffer_kb;
    instance->clock = instance->clock ? instance->clock : first->clock;
    if (wants_graph && !streq(instance->tracer, "function_graph"))
        return fail(err, 0, NULL, "-g and --max-graph-depth need -p function_graph, not -p %s",
                    instance->tracer);
    if (wants_function_stacks(instance) &&
        (!instance->functions.len || !streq(instance->tracer, "function")))
        return fail(err, 0, "a stack for every function can bring the machine to a halt",
                    "--func-stack needs -p function and -l");
    return true;
}

static bool complete(struct trace_request *request, struct error *err) {
    struct instance_request *first = &request->instances.items[0];
    vec_each (instance, &request->instances)
        if (!complete_instance(instance, first, err))
            return false;
    if (!first->tracer && !first->events.len && request->instances.len > 1) {
        if (first->options.len || first->cpu_mask)
            return fail(err, 0, NULL, "-O, -T and -M must follow the -B that they belong to");
        request->instances.items++;
        request->instances.len--;
    }
    vec_each (instance, &request->instances)
        if (!instance->tracer && !instance->events.len)
            return fail(err, 0, "give events with -e, or a tracer with -p", "nothing to trace%s%s",
                        instance->name && *instance->name ? " in " : "",
                        instance->name ? instance->name : "");
    if (request->only_command && !request->command)
        return fail(err, 0, "-P follows a process that already runs", "-F needs a command");
    if (request->with_children && !request->only_command && !request->tasks.len)
        return fail(err, 0, NULL, "-c needs -F or -P");
    return true;
}

static bool parse(struct selection *selection, struct arguments *args, struct error *err) {
    struct trace_request *request = &selection->request;
    *selection = (struct selection){{.owner = args->invoked_as}, {"trace.dat"}};
    vec_push_in(&request->arena, &request->instances, (struct instance_request){0});
    for (int id; (id = option_next(args, err)) != OPTION_END;)
        if (!take_option(selection, args, id, err))
            return false;
    request->command = args->operands.len ? args->operands.items : NULL;
    return complete(request, err);
}

static int finish(struct selection *selection, bool ok) {
    arena_free(&selection->request.arena);
    return !ok;
}

static int run_record(struct arguments *args, struct error *err) {
    struct selection selection;
    return finish(&selection, parse(&selection, args, err) &&
                                  ftrace_record(&selection.request, &selection.recording, err));
}

static int run_stream(struct arguments *args, struct error *err) {
    struct selection selection;
    bool ok = parse(&selection, args, err);
    vec_each (instance, &selection.request.instances)
        if (ok && (tracer_traits(instance->tracer) & KEEPS_WORST))
            ok = fail(err, 0, "use `trowel ftrace latency`",
                      "%s keeps only its worst case, which cannot be streamed", instance->tracer);
    return finish(&selection,
                  ok && ftrace_stream(&selection.request, selection.recording.quiet, err));
}

static int run_start(struct arguments *args, struct error *err) {
    struct selection selection;
    bool ok = parse(&selection, args, err);
    if (ok && !selection.request.instances.items[0].name)
        selection.request.instances.items[0].name = "";
    return finish(&selection, ok && ftrace_start(&selection.request, err));
}

#define TRACES_EVERYTHING                                                                          \
    "Without -F or -P the whole system is traced, and COMMAND is only a timer."

const struct command ftrace_record_command = {
    .name = "record",
    .summary = "Record events and functions into trace.dat.",
    .usage = "[OPTION...] [COMMAND [ARG...]]",
    .details = TRACES_EVERYTHING,
    .options = record_options,
    .run = run_record,
};

const struct command ftrace_stream_command = {
    .name = "stream",
    .summary = "Print events and functions as they happen.",
    .usage = "[OPTION...] [COMMAND [ARG...]]",
    .details = TRACES_EVERYTHING,
    .options = stream_options,
    .run = run_stream,
};

const struct command ftrace_start_command = {
    .name = "start",
    .summary = "Start tracing into the kernel's buffer, and leave it on.",
    .usage = "[OPTION...] [COMMAND [ARG...]]",
    .details = "`show` and `extract` read the buffer. `reset` undoes all of it.",
    .options = start_options,
    .run = run_start,
};
