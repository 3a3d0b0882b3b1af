#include "cli/script/request.h"

#include "base/text.h"
#include "cli/tools/toolbox.h"
#include "sys/path.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    NO_WARNINGS = LONG_ONLY,
    INCLUDE,
    UNSAFE,
    DRY_RUN,
    PROBE_FILTER,
    TEST,
    BENCH,
    REFORMAT,
    MODE,
    TRACEABLE,
    DEBUGINFO,
    DWARF_PID,
    INFO,
    STATS,
    IDLE,
    NEEDS_LLVM,
};

#define FORMAT_NAMES "text json folded html"
#define BUFFERING_NAMES "line full none"
#define MODE_NAMES "test bench format codegen"

// clang-format off
const struct option_spec script_options[] = {
    {'e', NULL, "PROGRAM", "run this program, in place of a file"},
    {'l', "list", NULL, "list the probes that match a pattern, or those of a program"},
    {'v', "verbose", NULL, "with -l, show arguments; otherwise the verifier's log if it refuses"},
    {'c', "cmd", "COMMAND", "run a command, and stop when it ends; cpid is its pid"},
    {'p', "pid", "PID", "trace only this process, and stop when it ends"},
    {'o', "output", "FILE", "write the script's output to a file"},
    {'f', NULL, "FORMAT", "text, json, html for a page of charts, or folded for flame graphs", FORMAT_NAMES},
    {'B', NULL, "MODE", "buffer the output: line, full or none", BUFFERING_NAMES},
    {'q', "quiet", NULL, "leave out the banner"},
    {NO_WARNINGS, "no-warnings", NULL, "leave out warnings"},
    {'k', "warnings", NULL, "warn when a read or a look-up fails"},
    {'I', NULL, "DIR", "look for headers in this folder too"},
    {INCLUDE, "include", "FILE", "read a header first"},
    {UNSAFE, "unsafe", NULL, "allow system(), signal(), override() and unchecked addresses"},
    {STATS, "stats", NULL, "at the end, say what each probe and map cost"},
    {DRY_RUN, "dry-run", NULL, "load and attach, and then stop"},
    {PROBE_FILTER, "probe-filter", "REGEX", "keep only the probes whose name matches"},
    {TEST, "test", NULL, "run the test probes"},
    {BENCH, "bench", NULL, "time the bench probes"},
    {REFORMAT, "fmt", NULL, "print the script, laid out afresh"},
    {MODE, "mode", "MODE", "test, bench or format, as those three; codegen only compiles", MODE_NAMES},
    {TRACEABLE, "traceable-functions", "FILE", "take the kernel's functions from a file"},
    {DEBUGINFO, "debuginfo", "DIR[:DIR]", "look for debug files in these folders too"},
    {'d', NULL, NULL, "show the compiler's stages and stop; -d STAGE shows one and runs"},
    {INFO, "info", NULL, "say what this kernel offers"},
    {'V', "version", NULL, "print the version"},
    /* Every process's stacks can be unwound anyway. */
    {DWARF_PID, "dwarf-pid", "PID"},
    {IDLE, "usdt-file-activation"}, {IDLE, "no-feature", "LIST"}, {IDLE, "verify-llvm-ir"},
    {'b', "btf"},
    {NEEDS_LLVM, "emit-elf", "FILE"}, {NEEDS_LLVM, "emit-llvm", "FILE"}, {NEEDS_LLVM, "aot", "FILE"},
    {0},
};
// clang-format on

/* Returns the index of the option's value among `choices`, which are separated by spaces; or -1. */
static int choose(const struct arguments *args, const char *value, const char *choices,
                  struct arena *arena, struct error *err) {
    string_vec words = split_text(arena, choices, " ");
    for (size_t i = 0; i < words.len; i++)
        if (streq(words.items[i], value))
            return (int)i;
    fail(err, 0, arena_printf(arena, "choose from: %s", choices), "'%s' is not a value of %s",
         value, args->spelling);
    return -1;
}

/* Old releases have a bare -d, which also skips the run. Later ones name a stage. */
static void read_dump(struct arguments *args, struct arena *arena, struct script_request *r) {
    static const uint8_t stages[] = {DUMP_TREE, DUMP_TREE, DUMP_TYPES, DUMP_IR,   DUMP_IR,
                                     DUMP_IR,   DUMP_CODE, DUMP_CODE,  DUMP_CODE, UINT8_MAX};
    struct error none;
    int stage =
        *args->next && !*args->bundle
            ? choose(args, *args->next,
                     "parse ast types ir codegen codegen-opt dis libbpf verifier all", arena, &none)
            : -1;
    r->dumps |= stage < 0 ? DUMP_TYPES | DUMP_IR | DUMP_CODE : stages[stage];
    if (stage < 0)
        r->task = TASK_COMPILE;
    else
        args->next++;
}

static bool read_choice(int id, const struct arguments *args, struct arena *arena,
                        struct script_request *r, struct error *err) {
    int choice = choose(args, args->value,
                        id == 'f'   ? FORMAT_NAMES
                        : id == 'B' ? BUFFERING_NAMES
                                    : MODE_NAMES,
                        arena, err);
    if (id == 'f')
        r->wants_page = streq(args->value, "html");
    if (id == 'f')
        r->run.format = r->wants_page ? FORMAT_TEXT : MAX(choice, 0);
    else if (id == 'B')
        r->run.buffers_fully = choice == 1;
    else if (choice >= 2)
        r->task = choice == 2 ? TASK_REFORMAT : TASK_COMPILE;
    else
        r->compile.mode = choice ? MODE_BENCH : MODE_TEST;
    return choice >= 0;
}

static bool read_pid(const struct arguments *args, int *out, struct error *err) {
    int64_t pid;
    bool ok = option_number(args, 1, INT32_MAX, &pid, err);
    *out = (int)pid;
    return ok;
}

static bool read_option(int id, struct arguments *args, struct arena *arena,
                        struct script_request *r, struct error *err) {
    int unused;
    // clang-format off
    switch (id) {
    case 'e':          r->program = args->value; break;
    case 'l':          r->task = TASK_LIST; break;
    case 'v':          r->run.verbose = true; break;
    case 'c':          r->command = args->value; break;
    case 'p':          return read_pid(args, &r->compile.pid, err);
    case 'o':          r->output_path = args->value; break;
    case 'f':
    case 'B':
    case MODE:         return read_choice(id, args, arena, r, err);
    case 'q':          r->run.quiet = true; break;
    case NO_WARNINGS:  r->compile.no_warnings = true; break;
    case 'k':          r->compile.helper_warnings++; break;
    case 'I':          vec_push_in(arena, &r->compile.include_directories, args->value); break;
    case INCLUDE:      vec_push_in(arena, &r->compile.includes, args->value); break;
    case UNSAFE:       r->compile.unsafe = true; break;
    case STATS:        r->run.stats = r->compile.counts_hits = true; break;
    case DRY_RUN:      r->run.dry_run = true; break;
    case PROBE_FILTER: r->compile.probe_filter = args->value; break;
    case TEST:         r->compile.mode = MODE_TEST; break;
    case BENCH:        r->compile.mode = MODE_BENCH; break;
    case REFORMAT:     r->task = TASK_REFORMAT; break;
    case TRACEABLE:    r->traceable_functions = args->value; break;
    case DEBUGINFO:    elf_set_debug_folders(args->value); break;
    case DWARF_PID:    return read_pid(args, &unused, err);
    case 'd':          read_dump(args, arena, r); break;
    case INFO:         r->task = TASK_INFO; break;
    case 'V':          r->task = TASK_VERSION; break;
    case NEEDS_LLVM:   return fail(err, 0, "-d shows the code", "%s needs LLVM, which trowel does not use", args->spelling);
    default:           break;
    }
    // clang-format on
    return id != OPTION_ERROR;
}

/* Whether what follows an option's name in a call of getopt is a default that is no bool. */
static bool has_value(const char *rest) {
    rest += strspn(rest, ", ");
    return *rest != ')' && !starts_with(rest, "true") && !starts_with(rest, "false");
}

bool take_named_option(struct arguments *args, const char *source, struct arena *arena,
                       string_vec *named) {
    const char *word = *args->next;
    const char *call = starts_with(word, "--") ? arena_printf(arena, "getopt(\"%.*s\"",
                                                              (int)strcspn(word + 2, "="), word + 2)
                                               : NULL;
    const char *found = call ? strstr(source, call) : NULL;
    if (!found)
        return false;
    args->next++;
    if (!strchr(word, '=') && *args->next && has_value(found + strlen(call)))
        word = arena_printf(arena, "%s=%s", word, *args->next++);
    vec_push_in(arena, named, word);
    return true;
}

/* After a tool's name, the options that it asks getopt for need no `--`, and win over ours. */
static bool take_tool_option(struct arguments *args, struct arena *arena,
                             struct script_request *r) {
    struct tool tool;
    const char *word = *args->next;
    if (r->program || !args->operands.len || !word || (args->bundle && *args->bundle) ||
        !tool_find(args->operands.items[0], &tool) || !is_tool(args->operands.items[0]))
        return false;
    if (!streq(word, "--help") && !streq(word, "-h"))
        return take_named_option(args, tool.source, arena, &r->compile.named);
    args->next++;
    return r->wants_tool_help = true;
}

static void read_operands(const struct arguments *args, struct arena *arena,
                          struct script_request *r) {
    for (size_t i = 0; i < args->operands.len; i++) {
        const char *word = args->operands.items[i];
        if (i == 0 && !r->program)
            r->path = word;
        else if (i >= args->before_dashes && streq(word, "--help"))
            r->wants_option_help = true;
        else
            vec_push_in(arena,
                        i >= args->before_dashes && starts_with(word, "--")
                            ? &r->compile.named
                            : &r->compile.positional,
                        word);
    }
}

static bool wants_color(void) {
    const char *setting = getenv("BPFTRACE_COLOR");
    return setting && !streq(setting, "auto") ? streq(setting, "always") : isatty(STDERR_FILENO);
}

bool is_tool(const char *name) {
    struct tool tool;
    struct stat info;
    if (!tool_find(name, &tool))
        return false;
    struct stat link;
    return stat(name, &info) != 0 || S_ISDIR(info.st_mode) || is_foreign(&info) ||
           (lstat(name, &link) == 0 && is_foreign(&link));
}

bool read_script_request(struct arguments *args, struct arena *arena, struct script_request *r,
                         struct error *err) {
    *r = (struct script_request){.compile = {.environment = environ, .color = wants_color()}};
    for (;;) {
        const char *word = *args->next;
        if (word && word[0] != '-' && !(word[0] & 0x80) && !(args->bundle && *args->bundle)) {
            vec_push(&args->operands, *args->next++);
            continue;
        }
        if (take_tool_option(args, arena, r))
            continue;
        int id = option_next(args, err);
        if (id == OPTION_END)
            break;
        if (!read_option(id, args, arena, r, err))
            return false;
    }
    read_operands(args, arena, r);
    r->compile.color &= !r->wants_page;
    return true;
}
