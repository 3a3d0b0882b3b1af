#include "cli/perf/commands.h"

#include "probe/inspect.h"
#include "probe/lasting.h"
#include "sys/output.h"

enum {
    OPTION_FILTER = LONG_ONLY,
    OPTION_EXTERNS,
    OPTION_NO_INLINES,
    OPTION_DEMANGLE,
    OPTION_NO_DEMANGLE,
    OPTION_MAX_PROBES,
    OPTION_TARGET_NS,
};

static const struct option_spec options[] = {
    {'x', "exec", "FILE", "probe this program or library, not the kernel"},
    {'m', "module", "MODULE", "probe this kernel module"},
    {'a', "add", "PROBE", "add a probe"},
    {'d', "del", "GLOB", "delete the probes whose EVENT or GROUP:EVENT matches"},
    {'l', "list", "[=GLOB]", "list the probes that are in place"},
    {'F', "funcs", "[=GLOB]", "list the functions"},
    {'L', "line", "RANGE", "show source, and number the lines that can be probed"},
    {'V', "vars", "PLACE", "show the variables there"},
    {'D', "definition", "PROBE", "print a probe as the kernel takes it, and add nothing"},
    {'n', "dry-run", NULL, "say what would be added or deleted"},
    {'f', "force", NULL, "add a probe under a numbered name if its own is taken"},
    {'k', "vmlinux", "FILE", "the kernel with its DWARF"},
    {'s', "source", "FOLDER", "where the sources are"},
    {OPTION_FILTER, "filter", "GLOB", "which names -F and -V show"},
    {OPTION_EXTERNS, "externs", NULL, "with -V, also the globals of the source file"},
    {OPTION_NO_INLINES, "no-inlines", NULL, "leave out the inlined copies of a function"},
    {OPTION_NO_DEMANGLE, "no-demangle", NULL,
     "with -F, show C++ and Rust names as they are linked"},
    {OPTION_DEMANGLE, "demangle", NULL, NULL},
    {OPTION_MAX_PROBES, "max-probes", "N", "refuse a probe that has more sites"},
    {OPTION_TARGET_NS, "target-ns", "PID", "find files as this process does"},
    {'q', "quiet", NULL, "do not say what was done"},
    {'v', "verbose", NULL, "also print the definitions"},
    {0},
};

struct definition {
    const char *text, *file;
    bool is_module;
};

struct request {
    struct probe_finder finder;
    struct inspection target;
    struct adding how;
    int action; /* the letter of its option; deleting may go with adding */
    VEC(struct definition) definitions;
    struct strbuf deletions;
    string_vec subjects; /* of -L or -V */
    bool is_target_used;
    int64_t max_sites;
};

static bool choose_action(struct request *r, int action, struct error *err) {
    bool adds_and_deletes =
        (r->action == 'a' || r->action == 'd') && (action == 'a' || action == 'd');
    if (r->action && r->action != action && !adds_and_deletes)
        return fail(err, 0, NULL, "-%c and -%c cannot both be given", r->action, action);
    r->action = r->action == 'a' ? 'a' : action;
    return true;
}

/* A probe belongs to the -x or -m before it. */
static void add_definition(struct request *r, const char *text) {
    vec_push_in(&r->finder.arena, &r->definitions,
                (struct definition){text, r->target.file, r->target.is_module});
    r->is_target_used = true;
}

/* A module may be given as its file, and is known to the kernel with _ for -. */
static const char *module_name(struct arena *arena, const char *given) {
    char *name = arena_copy(arena, path_base(given), strcspn(path_base(given), "."));
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static bool take_action(struct request *r, int id, const char *value, struct error *err) {
    if (id == 'a' || id == 'D')
        add_definition(r, value);
    else if (id == 'd')
        strbuf_printf(&r->deletions, "%s%s", r->deletions.len ? "|" : "", value);
    else if (id == 'L' || id == 'V')
        vec_push_in(&r->finder.arena, &r->subjects, value);
    else if (value)
        r->target.filter = value;
    return choose_action(r, id, err);
}

static bool take_option(struct request *r, int id, struct arguments *args, struct error *err) {
    int64_t pid = 0;
    switch (id) {
    case 'x':
    case 'm':
        r->target.file = id == 'm' ? module_name(&r->finder.arena, args->value) : args->value;
        r->target.is_module = id == 'm';
        r->is_target_used = false;
        return true;
    case 'n':
    case 'f':
        *(id == 'n' ? &r->how.is_dry : &r->how.forces) = true;
        return true;
    case 'q':
    case 'v':
        *(id == 'q' ? &r->how.is_quiet : &r->how.is_verbose) = true;
        return true;
    case 'k':
    case 's':
        *(id == 'k' ? &r->finder.vmlinux : &r->finder.source_root) = args->value;
        return true;
    case OPTION_FILTER:
        r->target.filter = args->value;
        return true;
    case OPTION_EXTERNS:
    case OPTION_NO_INLINES:
        *(id == OPTION_EXTERNS ? &r->target.with_globals : &r->finder.without_inlined) = true;
        return true;
    case OPTION_DEMANGLE:
    case OPTION_NO_DEMANGLE:
        r->target.keeps_mangled = id == OPTION_NO_DEMANGLE;
        return true;
    case OPTION_MAX_PROBES:
        return option_number(args, 1, INT32_MAX, &r->max_sites, err);
    case OPTION_TARGET_NS:
        if (option_number(args, 1, INT32_MAX, &pid, err))
            vec_push(&r->finder.pids, (int)pid);
        return pid > 0 && pid <= INT32_MAX;
    default:
        return id != OPTION_ERROR && take_action(r, id, args->value, err);
    }
}

/* The words that are left are one probe, perhaps after its file; or the glob of -l or -F. */
static bool take_operands(struct request *r, string_vec words, struct error *err) {
    if (words.len > 1 && words.items[0][0] == '/' && !r->target.file &&
        !strpbrk(words.items[0], ":;")) {
        r->target.file = *words.items++;
        words.len--;
    }
    const char *text = NULL;
    vec_each (word, &words)
        text = text ? arena_printf(&r->finder.arena, "%s %s", text, *word) : *word;
    bool is_filter = r->action == 'l' || r->action == 'F';
    if (text && (r->action == 'L' || r->action == 'V' || (is_filter && r->target.filter)))
        return fail(err, 0, NULL, "-%c does not take '%s' as well", r->action, text);
    if (text && !take_action(r, is_filter || r->action == 'D' ? r->action : 'a', text, err))
        return false;
    for (size_t i = 0; !r->is_target_used && i < r->definitions.len; i++)
        if (!r->definitions.items[i].file)
            r->definitions.items[i] = (struct definition){r->definitions.items[i].text,
                                                          r->target.file, r->target.is_module};
    return true;
}

static bool plan(struct request *r, probe_event_vec *events, struct error *err) {
    struct arena *arena = &r->finder.arena;
    vec_each (each, &r->definitions) {
        struct probe_request *request = arena_new(arena, struct probe_request);
        size_t first = events->len, sites = 0;
        if (!probe_request_parse(arena, each->text, each->file, each->is_module, request, err) ||
            !probe_plan(&r->finder, request, events, err))
            return false;
        for (size_t i = first; i < events->len; i++)
            sites += events->items[i].sites.len;
        if (r->max_sites && sites > (size_t)r->max_sites)
            return fail(err, 0, NULL, "%s has %zu sites, more than --max-probes allows",
                        request->text, sites);
    }
    return true;
}

static bool act(struct request *r, struct strbuf *out, struct error *err) {
    struct arena *arena = &r->finder.arena;
    probe_event_vec events = {0};
    bool ok = true;
    r->finder.with_usual_fields = true;
    r->finder.is_offline = r->action != 'a' && r->action != 'd';
    if (r->action == 'l')
        return probes_list(&r->finder, r->target.filter ? r->target.filter : "*", out, err);
    if (r->action == 'F')
        return inspect_functions(&r->finder, &r->target, out, err);
    vec_each (subject, &r->subjects)
        ok = ok && (r->action == 'L' ? inspect_lines : inspect_variables)(&r->finder, &r->target,
                                                                          *subject, out, err);
    if (!ok || !plan(r, &events, err))
        return false;
    if (r->action == 'D') {
        probes_show_definitions(arena, &events, out);
        return true;
    }
    return (!r->deletions.len || probes_delete(arena, r->deletions.data, r->how, err)) &&
           (!events.len || probes_add(arena, &events, r->how, err));
}

static int run(struct arguments *args, struct error *err) {
    struct request r = {0};
    struct output out = output_stdout();
    bool ok = true;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;)
        ok = take_option(&r, id, args, err);
    ok = ok && take_operands(&r, args->operands, err);
    if (ok && !r.action)
        command_help(args->command, args->invoked_as);
    ok = ok && r.action && act(&r, &out.buf, err);
    strbuf_free(&r.deletions);
    probe_finder_free(&r.finder);
    return !(output_close(&out, err) && ok);
}

const struct command perf_probe_command = {
    .name = "probe",
    .summary = "Add, list and delete probes that last, and show what can be probed.",
    .usage = "[-x FILE] [-n | -D] [NAME=]PLACE [ARGUMENT...]\n"
             "-d GLOB | -l [GLOB]\n"
             "[-x FILE] -F [GLOB] | -L FUNCTION | -V PLACE",
    .details =
        "A PLACE is FUNCTION, FUNCTION%return, FUNCTION+OFFSET, FUNCTION:LINE, SOURCE:LINE\n"
        "or sdt_PROVIDER:NAME. An ARGUMENT is [NAME=]VALUE[:TYPE], where VALUE is a variable\n"
        "such as order->item, $retval, $arg1, $params, $vars or a register such as %di.\n"
        "For one run, give the probe to -e: trowel stat -e uprobe:libc:malloc ls\n",
    .options = options,
    .options_follow_operands = true,
    .run = run,
};
