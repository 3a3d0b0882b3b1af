#include "cli/perf/commands.h"

#include "cli/perf/flame_inputs.h"
#include "cli/perf/shared_options.h"
#include "out/flame/flame.h"
#include "perf/event_probes.h"
#include "perf/profiles.h"

enum { OPTION_TITLE = OPTION_OWN, OPTION_THREADS, OPTION_MERGE };

static const struct option_spec options[] = {
    {'o', "output", "FILE", "a .html (flame.html), .svg, .folded or .pb.gz file; - prints folded"},
    {'i', "input", "FILE", "draw a file; two are compared, and more are merged"},
    {OPTION_MERGE, "merge", NULL, "merge the files, also those after the options, by host"},
    {'d', "duration", "SECS", "stop sampling after this long"},
    TARGET_OPTIONS,
    SAMPLING_OPTIONS,
    {'g', NULL, NULL, NULL}, /* stacks are always taken */
    {OPTION_OFF_CPU, "off-cpu", NULL, "show where threads wait, weighted by time"},
    {OPTION_THREADS, "threads", NULL, "keep threads apart, as the page always can"},
    {OPTION_INLINE, "inline", NULL, "show inlined calls, from debug information"},
    {OPTION_SYMFS, "symfs", "DIR", "look for a recording's programs below this folder"},
    {OPTION_TITLE, "title", "TEXT", "the heading"},
    {0},
};

struct request {
    struct measuring measuring;
    struct profile_options wanted;
    string_vec inputs, filters;
    const char *path, *title;
    const char *sampling_option; /* one that was given, if any */
    bool merges;
    flame_writer *write;
};

static bool take_option(struct request *r, int id, struct arguments *args, struct error *err) {
    struct arena *arena = &r->measuring.events.arena;
    switch (id) {
    case 'o':
    case OPTION_TITLE:
    case OPTION_SYMFS:
        *(id == 'o' ? &r->path : id == OPTION_TITLE ? &r->title : &r->wanted.symfs) = args->value;
        return true;
    case 'i':
        vec_push_in(arena, &r->inputs, args->value);
        r->merges |= r->inputs.len > 2;
        return true;
    case OPTION_MERGE:
        r->merges = true;
        return true;
    case 'e': /* it may name an event of a recording, which this machine need not have */
        if (r->wanted.event)
            return fail(err, 0, NULL, "a flame graph shows one event");
        r->wanted.event = args->value;
        return true;
    case OPTION_FILTER:
        vec_push_in(arena, &r->filters, args->value);
        break;
    case OPTION_OFF_CPU:
    case OPTION_THREADS:
    case OPTION_INLINE:
        *(id == OPTION_OFF_CPU   ? &r->wanted.off_cpu
          : id == OPTION_THREADS ? &r->wanted.by_thread
                                 : &r->wanted.with_inlined) = true;
        return true;
    case 'd':
        if (!option_seconds(args, &r->measuring.target.duration_ns, err))
            return false;
        break;
    default:
        if (!take_sampling_option(&r->measuring, id, args, err))
            return false;
    }
    r->sampling_option = arena_strdup(arena, args->spelling);
    return true;
}

/* With --merge the operands are files, so that a shell's wildcard can name them. */
static bool take_operands(struct request *r, struct arguments *args, struct error *err) {
    if (!r->merges)
        return measuring_finish(&r->measuring, args, err);
    vec_each (operand, &args->operands) {
        if ((*operand)[0] == '-' && (*operand)[1])
            return fail(err, 0, "put the options before the files", "%s is not a file to merge",
                        *operand);
        vec_push_in(&r->measuring.events.arena, &r->inputs, *operand);
    }
    return r->inputs.len || fail(err, 0, NULL, "--merge needs files to merge");
}

static bool check(struct request *r, struct error *err) {
    const struct target *target = &r->measuring.target;
    r->write = streq(r->path, "-") ? flame_write_folded : flame_writer_for(r->path);
    r->wanted.by_thread |= r->write == flame_write_html && !r->merges;
    if (!r->write)
        return fail(err, 0, "end its name in .html, .svg, .folded or .pb.gz",
                    "cannot tell what to write to %s", r->path);
    if (r->inputs.len && (r->sampling_option || target->command))
        return fail(err, 0, NULL, "-i draws a file, and cannot be given with %s",
                    r->sampling_option ? r->sampling_option : "a command");
    if (r->wanted.off_cpu && r->wanted.event)
        return fail(err, 0, NULL, "--off-cpu and -e cannot both be given");
    if (r->inputs.len || !target_is_system_wide(target) || target->everything || target->cpus.len ||
        target->duration_ns)
        return true;
    return fail(err, 0, "give -- COMMAND, -p PID, -a -d SECONDS or -i FILE",
                "flame needs something to draw");
}

static bool sample(struct request *r, struct profile *profile, int *status, struct error *err) {
    struct measuring *m = &r->measuring;
    bool ok = !r->wanted.event || events_parse(&m->events, r->wanted.event, err);
    vec_each (filter, &r->filters)
        ok = ok && events_filter(&m->events, *filter, err);
    ok = ok && events_place_probes(&m->events, &m->target, false, err);
    if (ok && m->events.specs.len > 1)
        return fail(err, 0, NULL, "a flame graph shows one event");
    m->sampling.usual_frequency = target_is_system_wide(&m->target) ? 99 : 999;
    m->sampling.states = r->wanted.off_cpu ? OFF_CPU : ON_CPU;
    struct strbuf title = {0};
    strbuf_printf(&title, "%s of ",
                  r->wanted.off_cpu ? "Time off the CPU"
                  : r->wanted.event ? r->wanted.event
                                    : "CPU time");
    target_describe(&m->target, &title);
    profile->title = arena_strdup(&profile->arena, title.data);
    strbuf_free(&title);
    return ok && output_check(r->path, err) &&
           profile_sample(&m->target, &m->events, &m->sampling, &r->wanted, profile, status, err);
}

/* A damaged input still gives its intact part, and leaves its error in *err. */
static bool read_inputs(struct request *r, struct profile *profile, int *status,
                        struct error *err) {
    struct profile earlier = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < r->inputs.len; i++) {
        struct profile *into = i + 1 < r->inputs.len ? &earlier : profile;
        if (!flame_read(r->inputs.items[i], &r->wanted, into, err)) {
            ok = into->total > 0;
            *status = STATUS_DAMAGED;
        }
    }
    const char *name = streq(vec_last(&r->inputs), "-") ? "Flame graph" : vec_last(&r->inputs);
    profile->title = r->inputs.len == 1 ? name
                                        : arena_printf(&profile->arena, "%s, compared with %s",
                                                       name, r->inputs.items[0]);
    profile_compare(profile, &earlier);
    profile_free(&earlier);
    return ok;
}

static bool merge_inputs(struct request *r, struct profile *profile, int *status,
                         struct error *err) {
    bool ok = flame_merge(&r->inputs, &r->wanted, profile, err);
    *status = ok ? 0 : STATUS_DAMAGED;
    return ok || profile->total;
}

static bool draw(const struct request *r, struct profile *profile, struct error *err) {
    if (!profile->total && !profile->total_before)
        return fail(err, 0,
                    r->inputs.len
                        ? NULL
                        : "sample for longer, or more often with -F; --off-cpu shows waiting",
                    "there are no samples to draw");
    struct output out = output_stdout();
    if (!streq(r->path, "-") &&
        !output_open(&out, r->path, OUTPUT_REPLACE | OUTPUT_UNSEEN, 0666, err))
        return false;
    profile->title = r->title ? r->title : profile->title;
    r->write(profile, &out);
    if (!output_close(&out, err))
        return false;
    if (!streq(r->path, "-"))
        notice("wrote %s (%lu %s)", r->path, profile->total,
               profile->unit ? profile->unit : "samples");
    return true;
}

static int run(struct arguments *args, struct error *err) {
    struct request r = {.measuring.sampling = {.stacks = STACKS_UNWOUND, .without_idle = true},
                        .path = "flame.html"};
    struct profile profile = {0};
    int status = 0;
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&r, id, args, err);
    ok = ok && take_operands(&r, args, err) && check(&r, err) &&
         (r.merges       ? merge_inputs
          : r.inputs.len ? read_inputs
                         : sample)(&r, &profile, &status, err) &&
         draw(&r, &profile, err);
    profile_free(&profile);
    measuring_free(&r.measuring);
    return ok ? status : 1;
}

const struct command flame_command = {
    .name = "flame",
    .summary = "Draw a flame graph of a command, a process, the whole system or a file.",
    .usage = "[OPTION...] -- COMMAND [ARG...]\n[OPTION...] -p PID | -a [-d SECONDS]\n"
             "[OPTION...] -i FILE [-i FILE]\n[OPTION...] --merge [HOST=]FILE...",
    .details =
        "A file is a recording, folded stacks, or the output of a script whose maps hold stacks.",
    .options = options,
    .run = run,
};
