#include "ftrace/report.h"
#include "base/text.h"
#include "cli/ftrace/commands.h"

enum {
    CPU = LONG_ONLY,
    CPUS,
    TS_DIFF,
    ALIGN_TS,
    RAW_TS,
    STAT,
    EVENTS,
    UNAME,
    SUMMARY,
    SLOWER,
};

static const struct option_spec options[] = {
    {'i', "input", "FILE", "read FILE instead of trace.dat"},
    {'F', "filter", "FILTER", "show only these events: 'EVENT[,EVENT][: CONDITION]'"},
    {'v', NULL, NULL, "make the filters that follow leave events out"},
    {CPU, "cpu", "LIST", "show only these CPUs, such as 0,2-3"},
    {'I', NULL, NULL, "leave out events in hard interrupts"},
    {'S', NULL, NULL, "leave out events in soft interrupts"},
    {SUMMARY, "summary", NULL, "add a graph up by function: calls, total, self and longest"},
    {SLOWER, "slower", "USECS", "keep only the calls of a graph that took this long"},
    {'l', NULL, NULL, "use the narrow layout of the latency tracers"},
    {'t', NULL, NULL, "show times to the nanosecond"},
    {TS_DIFF, "ts-diff", NULL, "show the time since the event before"},
    {ALIGN_TS, "align-ts", NULL, "count time from the first event"},
    {RAW_TS, "raw-ts", NULL, "show times as plain numbers"},
    {'w', NULL, NULL, "show how long each task waited to run"},
    {'R', NULL, NULL, "show the bare fields of every event"},
    {'r', NULL, "REGEX", "show the bare fields of these events"},
    {'N', NULL, NULL, "print every event by the kernel's own format"},
    {'n', NULL, "REGEX", "print these events by the kernel's own format"},
    {'O', NULL, "OPTION", "parent, offset, indent=0, fgraph:tailprint or fgraph:depth"},
    {STAT, "stat", NULL, "show each CPU's buffer statistics"},
    {CPUS, "cpus", NULL, "list the CPUs that have events"},
    {'E', NULL, NULL, "list the events that the file describes"},
    {EVENTS, "events", NULL, "show their formats"},
    {'f', NULL, NULL, "list the kernel's symbols"},
    {UNAME, "uname", NULL, "show where the file was recorded"},
    {0},
};

struct request {
    struct report_options report;
    bool excluding;
    struct strbuf raw_events, unstyled_events; /* alternatives of a regular expression */
};

bool parse_microseconds(const char *text, uint64_t *nanoseconds, struct error *err) {
    char *end;
    double microseconds = strtod(text, &end);
    if (end == text || *end || !(microseconds >= 0.001 && microseconds < 1e15))
        return fail(err, 0, NULL, "'%s' is not a positive number of microseconds", text);
    *nanoseconds = (uint64_t)(microseconds * 1000);
    return true;
}

/* [PLUGIN:]NAME[=VALUE] */
static bool set_style(struct event_lines_options *lines, const char *text, struct error *err) {
    const char *name = strchr(text, ':') ? strchr(text, ':') + 1 : text;
    bool on = !ends_with(name, "=0") && !ends_with(name, "=false");
    const struct {
        const char *name;
        bool *flag, value;
    } styles[] = {
        {"parent", &lines->with_parents, on},    {"offset", &lines->with_offsets, on},
        {"indent", &lines->without_indent, !on}, {"tailprint", &lines->name_closing_braces, on},
        {"depth", &lines->with_depths, on},
    };
    for (size_t i = 0; i < ARRAY_LEN(styles); i++) {
        if (starts_with(name, styles[i].name) && strcspn(name, "=") == strlen(styles[i].name)) {
            *styles[i].flag = styles[i].value;
            lines->with_parents |= lines->with_offsets;
            return true;
        }
    }
    return fail(err, 0, "there are parent, offset, indent, fgraph:tailprint and fgraph:depth",
                "unknown option -O %s", text);
}

static bool set_path(struct request *request, const char *path, struct error *err) {
    if (request->report.path)
        return fail(err, 0, "report each by itself", "cannot merge %s with %s", path,
                    request->report.path);
    request->report.path = path;
    return true;
}

static bool add_cpus(int_vec *cpus, const char *text, struct error *err) {
    char *list = xstrdup(text);
    for (char *colon; (colon = strchr(list, ':'));)
        *colon = ',';
    bool ok = cpus_parse(list, cpus, err);
    free(list);
    return ok;
}

static bool add_pattern(struct strbuf *patterns, const char *pattern) {
    strbuf_printf(patterns, "%s^(%s)$", patterns->len ? "|" : "", pattern);
    return true;
}

static void set_flag(struct report_options *report, int id) {
    enum { HARD_INTERRUPT = 0x08, SOFT_INTERRUPT = 0x10 };
    report->hidden_flags |= id == 'I' ? HARD_INTERRUPT : id == 'S' ? SOFT_INTERRUPT : 0;
    report->lines.latency_layout |= id == 'l';
    report->lines.nine_decimals |= id == 't';
    report->lines.wakeup_latency |= id == 'w';
    report->lines.time_differences |= id == TS_DIFF;
    report->lines.from_zero |= id == ALIGN_TS;
    report->lines.raw_times |= id == RAW_TS;
    static const int views[] = {
        [REPORT_SUMMARY] = SUMMARY, [REPORT_STATS] = STAT,      [REPORT_CPUS] = CPUS,
        [REPORT_FORMATS] = EVENTS,  [REPORT_EVENT_NAMES] = 'E', [REPORT_FUNCTIONS] = 'f',
        [REPORT_UNAME] = UNAME};
    for (size_t view = 0; view < ARRAY_LEN(views); view++)
        if (views[view] == id)
            report->what = view;
}

static bool take_option(struct request *request, int id, const char *value, struct error *err) {
    struct report_options *report = &request->report;
    switch (id) {
    case OPTION_ERROR:
        return false;
    case 'i':
        return set_path(request, value, err);
    case 'F':
        vec_push(&report->filters, (struct report_filter){value, request->excluding});
        return true;
    case 'v':
        request->excluding = true;
        return true;
    case CPU:
        return add_cpus(&report->cpus, value, err);
    case SLOWER:
        return parse_microseconds(value, &report->lines.slower_than, err);
    case 'O':
        return set_style(&report->lines, value, err);
    case 'R':
    case 'r':
        report->lines.raw_flags |= id == 'R';
        return add_pattern(&request->raw_events, value ? value : ".*");
    case 'N':
    case 'n':
        return add_pattern(&request->unstyled_events, value ? value : ".*");
    default:
        set_flag(report, id);
        return true;
    }
}

static bool compile(const struct strbuf *patterns, regex_t *storage, const regex_t **out,
                    struct error *err) {
    if (!patterns->len)
        return true;
    if (regcomp(storage, patterns->data, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return fail(err, 0, NULL, "'%s' is not a regular expression", patterns->data);
    *out = storage;
    return true;
}

static int run(struct arguments *args, struct error *err) {
    struct request request = {0};
    struct event_lines_options *lines = &request.report.lines;
    regex_t raw, unstyled;
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&request, id, args->value, err);
    vec_each (path, &args->operands)
        ok = ok && set_path(&request, *path, err);
    if (!request.report.path)
        request.report.path = "trace.dat";
    ok = ok && compile(&request.raw_events, &raw, &lines->raw_events, err) &&
         compile(&request.unstyled_events, &unstyled, &lines->unstyled_events, err);
    int status = ok ? ftrace_report(&request.report, err) : 1;
    if (lines->raw_events)
        regfree(&raw);
    if (lines->unstyled_events)
        regfree(&unstyled);
    strbuf_free(&request.raw_events);
    strbuf_free(&request.unstyled_events);
    vec_free(&request.report.filters);
    vec_free(&request.report.cpus);
    return status;
}

const struct command ftrace_report_command = {
    .name = "report",
    .summary = "Print a trace.dat, merged by time.",
    .usage = "[OPTION...] [FILE]",
    .options = options,
    .options_follow_operands = true,
    .run = run,
};
