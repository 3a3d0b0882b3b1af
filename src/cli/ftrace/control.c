/* The subcommands that act on tracing that is already there, or only look. */
#include "cli/ftrace/commands.h"
#include "ftrace/inspect.h"

// clang-format off
#define INSTANCE_OPTIONS                                                                           \
    {'B', NULL, "NAME", "act on this instance instead of the top one"},                            \
    {'a', NULL, NULL, "act on every instance but the top one"},                                    \
    {'t', NULL, NULL, "act on the top instance as well"}
// clang-format on

static const struct option_spec instance_options[] = {INSTANCE_OPTIONS, {0}};
static const struct option_spec reset_options[] = {
    INSTANCE_OPTIONS,
    {'d', NULL, NULL, "remove the instances too"},
    {0},
};
static const struct option_spec extract_options[] = {
    INSTANCE_OPTIONS,
    {'o', NULL, "FILE", "write FILE instead of trace.dat"},
    {'s', NULL, NULL, "take the snapshot buffer"},
    {'q', "quiet", NULL, "print only losses and errors"},
    {0},
};

static bool has_no_operands(const struct arguments *args, struct error *err) {
    return !args->operands.len || fail(err, 0, NULL, "%s takes only options, not '%s'",
                                       args->invoked_as, args->operands.items[0]);
}

static void choose(struct arena *arena, struct instance_choice *choice, int id, const char *value) {
    if (id == 'B')
        vec_push_in(arena, &choice->names, value);
    choice->all |= id == 'a';
    choice->top |= id == 't';
}

static int run_action(struct arguments *args, enum control_action action, struct error *err) {
    struct control_request request = {
        .action = action, .owner = args->invoked_as, .recording.path = "trace.dat"};
    int id;
    while ((id = option_next(args, err)) > 0) {
        choose(&request.arena, &request.choice, id, args->value);
        if (id == 'o')
            request.recording.path = args->value;
        request.recording.from_snapshot |= id == 's';
        request.recording.quiet |= id == 'q';
        request.remove |= id == 'd';
    }
    bool ok = id == OPTION_END && has_no_operands(args, err);
    if (ok && request.remove && !request.choice.all && !request.choice.names.len)
        ok = fail(err, 0, NULL, "-d needs -B or -a: the top instance cannot be removed");
    ok = ok && ftrace_control(&request, err);
    arena_free(&request.arena);
    return !ok;
}

#define ACTION_COMMAND(word, action, table, text)                                                  \
    static int run_##word(struct arguments *args, struct error *err) {                             \
        return run_action(args, action, err);                                                      \
    }                                                                                              \
    const struct command ftrace_##word##_command = {.name = #word,                                 \
                                                    .summary = (text),                             \
                                                    .usage = "[OPTION...]",                        \
                                                    .options = (table),                            \
                                                    .run = run_##word}

ACTION_COMMAND(stop, CONTROL_STOP, instance_options, "Stop writing to the buffer, and keep it.");
ACTION_COMMAND(restart, CONTROL_RESTART, instance_options, "Write to the buffer again.");
ACTION_COMMAND(clear, CONTROL_CLEAR, instance_options, "Empty the buffer.");
ACTION_COMMAND(reset, CONTROL_RESET, reset_options, "Undo `start`, or tracing set up by hand.");
ACTION_COMMAND(extract, CONTROL_EXTRACT, extract_options, "Move the buffer into trace.dat.");

static int run_show(struct arguments *args, struct error *err) {
    struct show_options options = {"", -1};
    int64_t cpu = -1;
    for (int id; (id = option_next(args, err)) != OPTION_END;) {
        if (id == OPTION_ERROR || (id == 'c' && !option_number(args, 0, INT16_MAX, &cpu, err)))
            return 1;
        options.instance = id == 'B' ? args->value : options.instance;
        options.consume |= id == 'p';
        options.snapshot |= id == 's';
    }
    options.cpu = (int)cpu;
    if (options.consume && options.snapshot)
        return !fail(err, 0, NULL, "-p and -s cannot be combined");
    return !(has_no_operands(args, err) && ftrace_show(&options, err));
}

const struct command ftrace_show_command = {
    .name = "show",
    .summary = "Print the kernel's buffer, and keep it.",
    .usage = "[OPTION...]",
    .options =
        (const struct option_spec[]){
            {'p', NULL, NULL, "consume the events, and wait for more"},
            {'s', NULL, NULL, "print the snapshot buffer"},
            {'c', NULL, "CPU", "print only this CPU"},
            {'B', NULL, "NAME", "print this instance"},
            {0},
        },
    .run = run_show,
};

/* The pattern of -e and -f is optional: it is attached, or else the next word if that is no flag.
 */
static const char *take_pattern(struct arguments *args) {
    if (args->value || !*args->next || **args->next == '-')
        return args->value;
    return *args->next++;
}

static int run_list(struct arguments *args, struct error *err) {
    static const char letters[] = "estofCB"; /* in the order of enum list_part */
    struct list_options options = {0};
    for (int id; (id = option_next(args, err)) != OPTION_END;) {
        if (id == OPTION_ERROR)
            return 1;
        if (id == 'e' || id == 'f')
            *(id == 'e' ? &options.event_pattern : &options.function_pattern) = take_pattern(args);
        const char *letter = strchr(letters, id == 'p' ? 't' : id == 'F' ? 'e' : id);
        options.parts |= letter ? 1U << (letter - letters) : 0;
        options.with_formats |= id == 'F';
    }
    return !(has_no_operands(args, err) && ftrace_list(&options, err));
}

const struct command ftrace_list_command = {
    .name = "list",
    .summary = "List events, tracers, functions and options.",
    .usage = "[OPTION...]",
    .options =
        (const struct option_spec[]){
            {'e', NULL, "[=REGEX]", "events; the pattern may also be the next word"},
            {'F', NULL, NULL, "the formats of those events"},
            {'s', NULL, NULL, "event systems"},
            {'t', NULL, NULL, "tracers"},
            {'p'},
            {'f', NULL, "[=REGEX]", "functions that can be traced"},
            {'o', NULL, NULL, "options"},
            {'C', NULL, NULL, "clocks"},
            {'B', NULL, NULL, "instances"},
            {0},
        },
    .run = run_list,
};

static int run_stat(struct arguments *args, struct error *err) {
    struct arena arena = {0};
    struct instance_choice choice = {0};
    bool with_options = false;
    int id;
    while ((id = option_next(args, err)) > 0) {
        choose(&arena, &choice, id, args->value);
        with_options |= id == 'o';
    }
    bool ok =
        id == OPTION_END && has_no_operands(args, err) && ftrace_stat(&choice, with_options, err);
    arena_free(&arena);
    return !ok;
}

const struct command ftrace_stat_command = {
    .name = "stat",
    .summary = "Say what is being traced, and by whom.",
    .usage = "[OPTION...]",
    .options =
        (const struct option_spec[]){
            {'B', NULL, "NAME", "only this instance"},
            {'t', NULL, NULL, "only the top instance, or that as well"},
            {'o', NULL, NULL, "show the options too"},
            {0},
        },
    .run = run_stat,
};
