#include "cli/perf/commands.h"

#include "cli/perf/shared_options.h"
#include "format/tracedat/reader.h"
#include "ftrace/timeline.h"
#include "out/timeline/timeline.h"
#include "perf/timeline.h"
#include "sys/file.h"

#include <signal.h>
#include <sys/mman.h>

enum { OPTION_TITLE = OPTION_OWN, MAGIC_SIZE = 16 };

static const struct option_spec options[] = {
    {'o', "output", "FILE", "a .html page (timeline.html), or a .json file for Perfetto"},
    {'i', "input", "FILE", "draw a trace.dat or a perf.data"},
    {OPTION_TIME, "time", "FROM,UNTIL", "only what lies between two of a recording's times"},
    {'d', "duration", "SECS", "stop recording after this long"},
    TARGET_OPTIONS,
    SAMPLING_OPTIONS,
    {OPTION_SYMFS, "symfs", "DIR", "look for a recording's programs below this folder"},
    {OPTION_TITLE, "title", "TEXT", "the heading"},
    {0},
};

struct request {
    struct measuring measuring;
    struct reading_options reading;
    const char *path, *title;
    const char *recording_option; /* one that was given, if any */
    void (*write)(const struct timeline *timeline, struct output *out);
};

static bool take_option(struct request *r, int id, struct arguments *args, struct error *err) {
    if (id == 'i' && r->reading.path)
        return fail(err, 0, NULL, "a timeline shows one recording");
    if (id == 'i' || id == OPTION_TIME || id == OPTION_SYMFS)
        return take_reading_option(&r->reading, id, args, err);
    if (id == 'o' || id == OPTION_TITLE) {
        *(id == 'o' ? &r->path : &r->title) = args->value;
        return true;
    }
    r->recording_option = arena_strdup(&r->measuring.events.arena, args->spelling);
    return id == 'd' ? option_seconds(args, &r->measuring.target.duration_ns, err)
                     : take_sampling_option(&r->measuring, id, args, err);
}

static bool check(struct request *r, struct error *err) {
    const struct target *target = &r->measuring.target;
    const char *dot = strrchr(path_base(r->path), '.');
    if (dot && !strcasecmp(dot, ".json"))
        r->write = timeline_write_json;
    else if (dot && (!strcasecmp(dot, ".html") || !strcasecmp(dot, ".htm")))
        r->write = timeline_write_html;
    else
        return fail(err, 0, "end its name in .html or .json", "cannot tell what to write to %s",
                    r->path);
    if (r->reading.path && (r->recording_option || target->command))
        return fail(err, 0, NULL, "-i draws a file, and cannot be given with %s",
                    r->recording_option ? r->recording_option : "a command");
    if (!r->reading.path && (r->reading.times.count || r->reading.symfs))
        return fail(err, 0, NULL, "--time and --symfs are for a recording, which -i names");
    if (r->reading.times.count > 1 || r->reading.times.are_shares)
        return fail(err, 0, "give FROM,UNTIL in seconds, as the event list shows them",
                    "a timeline shows one stretch of time");
    if (!r->reading.path && target_is_system_wide(target) && !target->everything &&
        !target->cpus.len)
        return fail(err, 0, "give -- COMMAND, -p PID, -a -d SECONDS or -i FILE",
                    "timeline needs something to draw");
    return output_check(r->path, err);
}

static bool read_input(struct input *in, const struct request *r, struct timeline *timeline,
                       struct activity *activity, struct error *err) {
    size_t len;
    const char *start = input_peek(in, MAGIC_SIZE, &len);
    bool is_of_chosen_tasks = !r->reading.path && !target_is_system_wide(&r->measuring.target);
    if (tracedat_recognize(start, len))
        return timeline_read_tracedat(streq(in->path, "-") ? "/dev/stdin" : in->path, timeline,
                                      activity, err);
    if (is_perfdata(start, len))
        return timeline_read_perfdata(in, r->reading.symfs, is_of_chosen_tasks, timeline, activity,
                                      err);
    if (in->failure)
        return fail(err, in->failure, NULL, "cannot read %s", in->name);
    return fail(err, 0, "make one with `trowel ftrace record` or `trowel record`",
                len ? "%s is neither a trace.dat nor a perf.data" : "%s is empty", in->name);
}

static bool read_file(const char *path, const struct request *r, struct timeline *timeline,
                      struct error *err) {
    struct time_range range =
        r->reading.times.count ? r->reading.times.items[0] : (struct time_range){0, UINT64_MAX};
    struct input in;
    if (!input_open(&in, path, err))
        return false;
    struct activity *activity = activity_new(timeline, range.from, range.until);
    bool ok = read_input(&in, r, timeline, activity, err);
    activity_finish(activity);
    input_close(&in);
    return ok;
}

/* The recording stays in memory, and is read as any other is. */
static bool record(struct request *r, struct timeline *timeline, int *status, struct error *err) {
    struct measuring *m = &r->measuring;
    struct strbuf title = {0};
    target_describe(&m->target, &title);
    timeline->title = arena_printf(&timeline->arena, "Timeline of %s", strbuf_text(&title));
    strbuf_free(&title);
    int fd = memfd_create("recording", MFD_CLOEXEC);
    if (fd < 0)
        return fail(err, errno, NULL, "cannot make room for the recording");
    const char *path = arena_printf(&timeline->arena, "/proc/self/fd/%d", fd);
    *status = timeline_record(&m->target, &m->events, m->sampling, path, timeline, err);
    if (*status == 128 + SIGINT) /* Ctrl-C is the usual way to end this, and no failure */
        *status = 0;
    bool ok = !err->what[0] && read_file(path, r, timeline, err);
    close(fd);
    return ok;
}

static bool draw(const struct request *r, struct timeline *timeline, struct error *err) {
    struct output out;
    vec_each (note, &timeline->notes)
        notice("%s", *note);
    if (!timeline->events.len)
        return fail(err, 0, NULL, "there are no events to draw%s",
                    r->reading.times.count ? " between those times" : "");
    if (err->what[0])
        timeline_note(timeline, "%s", err->what);
    if (!output_open(&out, r->path, OUTPUT_REPLACE | OUTPUT_UNSEEN, 0666, err))
        return false;
    timeline->title = r->title ? r->title : timeline->title;
    r->write(timeline, &out);
    if (!output_close(&out, err))
        return false;
    notice("wrote %s (%zu event%s)", r->path, timeline->events.len,
           timeline->events.len == 1 ? "" : "s");
    return true;
}

static int make_timeline(struct request *r, struct timeline *timeline, struct error *err) {
    int status = 0;
    if (r->reading.path)
        timeline->title = r->reading.path;
    bool is_whole = r->reading.path ? read_file(r->reading.path, r, timeline, err)
                                    : record(r, timeline, &status, err);
    if ((!is_whole && !timeline->events.len) || !draw(r, timeline, err))
        return 1;
    return is_whole ? status : STATUS_DAMAGED;
}

static int run(struct arguments *args, struct error *err) {
    struct request r = {.path = "timeline.html"};
    struct timeline timeline;
    timeline_init(&timeline);
    bool ok = timeline_start_events(&r.measuring.events, err);
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&r, id, args, err);
    ok = ok && measuring_finish(&r.measuring, args, err) && check(&r, err);
    int status = ok ? make_timeline(&r, &timeline, err) : 1;
    timeline_free(&timeline);
    measuring_free(&r.measuring);
    return status;
}

const struct command timeline_command = {
    .name = "timeline",
    .summary = "Draw what ran where and when, from a command, a trace.dat or a perf.data.",
    .usage = "[OPTION...] -- COMMAND [ARG...]\n[OPTION...] -p PID | -a [-d SECONDS]\n[OPTION...] "
             "-i FILE",
    .details =
        "Samples, switches, wake-ups and interrupts are always recorded; -e adds other events.",
    .options = options,
    .run = run,
};
