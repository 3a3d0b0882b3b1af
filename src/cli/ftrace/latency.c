#include "ftrace/latency.h"
#include "base/text.h"
#include "cli/ftrace/commands.h"
#include "ftrace/tracers.h"

#define TRACER_NAMES                                                                               \
    "irqsoff preemptoff preemptirqsoff wakeup wakeup_rt wakeup_dl hwlat osnoise timerlat"

static bool check_tracer(struct arena *arena, const char *name, struct error *err) {
    if (tracer_traits(name) & (KEEPS_WORST | TAKES_SAMPLES))
        return true;
    struct suggestion near = {.wanted = name};
    string_vec names = split_text(arena, TRACER_NAMES, " ");
    vec_each (known, &names)
        suggestion_offer(&near, *known);
    return fail(err, 0, suggestion_advice(&near, "they are: " TRACER_NAMES),
                "'%s' is not a latency tracer", name);
}

static int run(struct arguments *args, struct error *err) {
    struct trace_request request = {0};
    struct instance_request instance = {0};
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;) {
        if (id == 'O')
            vec_push_in(&request.arena, &instance.options, args->value);
        else if (id == 'b')
            ok = option_number(args, 1, INT32_MAX, &instance.buffer_kb, err);
        else
            ok = id == 'd' && option_seconds(args, &request.duration_ns, err);
    }
    ok = ok && take_operands(args, 1, "a tracer", &request, err) &&
         check_tracer(&request.arena, args->operands.items[0], err);
    if (ok) {
        instance.tracer = args->operands.items[0];
        vec_push_in(&request.arena, &request.instances, instance);
        ok = ftrace_latency(&request, err);
    }
    arena_free(&request.arena);
    return !ok;
}

const struct command ftrace_latency_command = {
    .name = "latency",
    .summary = "Measure a latency, and print the worst case with its trace.",
    .usage = "TRACER [-d SECS] [-- COMMAND [ARG...]]",
    .details = "The whole system is measured, until Ctrl-C or the end of SECS or COMMAND.\n"
               "Tracers: " TRACER_NAMES,
    .options =
        (const struct option_spec[]){
            {'d', "duration", "SECS", "measure this long"},
            {'O', NULL, "OPTION", "set an ftrace option; nofunction-trace disturbs less"},
            {'b', NULL, "KB", "the size of each CPU's buffer"},
            {0},
        },
    .options_follow_operands = true,
    .run = run,
};
