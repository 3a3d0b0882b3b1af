/* funcgraph, functrace, funcslower and funccount, with the flags of perf-tools. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/ftrace/commands.h"
#include "ftrace/funccount.h"
#include "ftrace/session.h"
#include "ftrace/stream.h"
#include "sys/clock.h"

enum { SUMMARY = LONG_ONLY, SLOWER, BUFFER_KB = 4096 };

// clang-format off
#define TARGET_OPTIONS                                                                             \
    {'d', NULL, "SECS", "trace this long"},                                                        \
    {'p', NULL, "PID", "trace only this process"},                                                 \
    {'L', NULL, "TID", "trace only this thread"}
#define GRAPH_OPTIONS                                                                              \
    {'H', NULL, NULL, "print column headings"},                                                    \
    {'P', NULL, NULL, "show the task"},                                                            \
    {'t', NULL, NULL, "show the time"},                                                            \
    {'a', NULL, NULL, "the same as -HPt"},                                                         \
    {'C', NULL, NULL, "measure only the time on a CPU"}
// clang-format on

struct tool {
    struct trace_request request;
    struct instance_request instance;
    struct function_view view;
    struct funccount_options counting;
    const char *target; /* for the banner, such as " for PID 42" */
};

static bool take_target(struct tool *tool, const struct arguments *args, int id,
                        struct error *err) {
    struct trace_request *request = &tool->request;
    int64_t pid;
    if (id == 'd')
        return option_seconds(args, &request->duration_ns, err);
    if (!option_number(args, 1, INT32_MAX, &pid, err))
        return false;
    tool->target = arena_printf(&request->arena, "%s for %s %ld", tool->target,
                                id == 'p' ? "PID" : "TID", pid);
    if (id == 'p')
        return request_add_process(request, (pid_t)pid, err);
    vec_push_in(&request->arena, &request->tasks, (pid_t)pid);
    return true;
}

static bool take_view_option(struct tool *tool, const struct arguments *args, int id,
                             struct error *err) {
    struct function_lines_options *lines = &tool->view.lines;
    tool->view.with_headings |= id == 'H' || id == 'a';
    tool->view.as_summary |= id == SUMMARY;
    lines->with_tasks |= id == 'P' || id == 'a';
    lines->with_times |= id == 't' || id == 'a';
    lines->without_durations |= id == 'D';
    lines->name_closing_braces |= id == 'T';
    if (id == 'C')
        vec_push_in(&tool->request.arena, &tool->instance.options, "nosleep-time");
    if (id == 'm')
        return option_number(args, 1, 1000, &tool->instance.graph_depth, err);
    return id != SLOWER || parse_microseconds(args->value, &lines->slower_than, err);
}

static bool take_count_option(struct tool *tool, const struct arguments *args, int id,
                              struct error *err) {
    tool->counting.with_times |= id == 'T';
    if (id == 'i')
        return option_seconds(args, &tool->counting.interval_ns, err);
    return id != 't' || option_number(args, 1, INT32_MAX, &tool->counting.top, err);
}

static bool parse(struct tool *tool, struct arguments *args, size_t operands, struct error *err) {
    *tool = (struct tool){.instance.buffer_kb = BUFFER_KB, .target = ""};
    bool counts = args->command == &funccount_command;
    for (int id; (id = option_next(args, err)) != OPTION_END;) {
        bool is_target = id == 'd' || id == 'p' || id == 'L';
        if (id == OPTION_ERROR || !(is_target ? take_target
                                    : counts  ? take_count_option
                                              : take_view_option)(tool, args, id, err))
            return false;
    }
    struct trace_request *request = &tool->request;
    if (!take_operands(args, operands,
                       operands == 1 ? "a function" : "a function and a number of microseconds",
                       request, err))
        return false;
    /* Beside -p or -L, a command is only a timer. */
    request->only_command = request->with_children = request->command && !request->tasks.len;
    return *args->operands.items[0] || fail(err, 0, NULL, "the function's name is empty");
}

static const char *banner(struct tool *tool, const char *pattern, const char *condition) {
    struct trace_request *request = &tool->request;
    struct arena *arena = &request->arena;
    const char *text = arena_printf(arena, "Tracing \"%s\"%s%s", pattern, condition, tool->target);
    if (request->only_command)
        text = arena_printf(arena, "%s for %s", text, request->command[0]);
    if (request->duration_ns)
        text = arena_printf(arena, "%s for %g seconds", text,
                            (double)request->duration_ns / NS_PER_SEC);
    if (tool->counting.top)
        text = arena_printf(arena, "%s. Top %ld only", text, tool->counting.top);
    return arena_printf(arena, "%s...%s", text,
                        request->duration_ns || request->command ? "" : " Ctrl-C to end.");
}

static int finish(struct tool *tool, bool ok) {
    arena_free(&tool->request.arena);
    return !ok;
}

static bool trace(struct tool *tool, const char *tracer, string_vec *list, const char *pattern,
                  const char *condition, struct error *err) {
    struct arena *arena = &tool->request.arena;
    tool->instance.tracer = tracer;
    tool->view.banner = banner(tool, pattern, condition);
    vec_push_in(arena, list, pattern);
    vec_push_in(arena, &tool->request.instances, tool->instance);
    return ftrace_show_functions(&tool->request, &tool->view, err);
}

static int run_funcgraph(struct arguments *args, struct error *err) {
    struct tool tool;
    bool ok = parse(&tool, args, 1, err);
    tool.view.lines.with_switches = true;
    return finish(&tool, ok && trace(&tool, "function_graph", &tool.instance.graph_roots,
                                     args->operands.items[0], "", err));
}

static int run_functrace(struct arguments *args, struct error *err) {
    struct tool tool;
    return finish(&tool,
                  parse(&tool, args, 1, err) && trace(&tool, "function", &tool.instance.functions,
                                                      args->operands.items[0], "", err));
}

static int run_funcslower(struct arguments *args, struct error *err) {
    struct tool tool;
    int64_t *threshold = &tool.instance.threshold_us;
    if (!parse(&tool, args, 2, err))
        return finish(&tool, false);
    const char *limit = args->operands.items[1];
    if (!parse_i64(limit, 10, threshold) || *threshold < 1 || *threshold > INT32_MAX)
        return finish(&tool, fail(err, 0, NULL,
                                  "'%s' is not a positive whole number of microseconds", limit));
    const char *condition = arena_printf(&tool.request.arena, " slower than %ld us", *threshold);
    return finish(&tool, trace(&tool, "function_graph", &tool.instance.functions,
                               args->operands.items[0], condition, err));
}

static int run_funccount(struct arguments *args, struct error *err) {
    struct tool tool;
    if (!parse(&tool, args, 1, err))
        return finish(&tool, false);
    tool.counting.pattern = args->operands.items[0];
    tool.counting.banner = banner(&tool, tool.counting.pattern, "");
    return finish(&tool, ftrace_count_functions(&tool.request, &tool.counting, err));
}

#define COMMAND_DETAILS "With a COMMAND, only it and its children are traced."

const struct command funcgraph_command = {
    .name = "funcgraph",
    .summary = "Show what a kernel function calls, and how long each call takes.",
    .usage = "[OPTION...] FUNCTION [-- COMMAND [ARG...]]",
    .details = COMMAND_DETAILS,
    .options =
        (const struct option_spec[]){
            TARGET_OPTIONS,
            GRAPH_OPTIONS,
            {'m', NULL, "DEPTH", "go no deeper than this"},
            {'D', NULL, NULL, "leave out the durations"},
            {'T', NULL, NULL, "name the function at each closing brace"},
            {SLOWER, "slower", "USECS", "keep only the calls that took this long"},
            {SUMMARY, "summary", NULL, "print calls, total, self and longest by function"},
            {0},
        },
    .options_follow_operands = true,
    .run = run_funcgraph,
};

const struct command functrace_command = {
    .name = "functrace",
    .summary = "Print each call of some kernel functions, with its caller.",
    .usage = "[OPTION...] GLOB [-- COMMAND [ARG...]]",
    .completes = "FUNCTION",
    .details = COMMAND_DETAILS,
    .options = (const struct option_spec[]){TARGET_OPTIONS,
                                            {'H', NULL, NULL, "print column headings"},
                                            {0}},
    .options_follow_operands = true,
    .run = run_functrace,
};

const struct command funcslower_command = {
    .name = "funcslower",
    .summary = "Print the calls of some kernel functions that are slower than a limit.",
    .usage = "[OPTION...] GLOB USECS [-- COMMAND [ARG...]]",
    .completes = "FUNCTION",
    .details = COMMAND_DETAILS,
    .options = (const struct option_spec[]){TARGET_OPTIONS, GRAPH_OPTIONS, {0}},
    .options_follow_operands = true,
    .run = run_funcslower,
};

const struct command funccount_command = {
    .name = "funccount",
    .summary = "Count the calls of some kernel functions.",
    .usage = "[OPTION...] GLOB [-- COMMAND [ARG...]]",
    .completes = "FUNCTION",
    .details = COMMAND_DETAILS,
    .options =
        (const struct option_spec[]){
            TARGET_OPTIONS,
            {'i', NULL, "SECS", "print the counts, and start again, this often"},
            {'t', NULL, "TOP", "print only the most frequent"},
            {'T', NULL, NULL, "print the time with each table"},
            {0},
        },
    .options_follow_operands = true,
    .run = run_funccount,
};
