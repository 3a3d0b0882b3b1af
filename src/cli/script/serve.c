#include "cli/script/request.h"

#include "cli/commands.h"
#include "serve/serve.h"

enum { LISTEN = LONG_ONLY, TOKEN_FILE, NO_AUTH, MAX_SERIES, PARAMETER, STATS, UNSAFE };
enum { USUAL_MOST_SERIES = 200000 };

static const struct option_spec options[] = {
    {LISTEN, "listen", "ADDR",
     "HOST:PORT, or :PORT for every address (default " DEFAULT_LISTEN ")"},
    {TOKEN_FILE, "token-file", "FILE", "answer only requests that bear the token in this file"},
    {NO_AUTH, "no-auth", NULL, "answer anyone, even on an address that is not loopback"},
    {MAX_SERIES, "max-series", "N", "leave out, and count, the series past N (default 200000)"},
    {'e', NULL, "PROGRAM", "run this program too"},
    {PARAMETER, "arg", "VALUE", "the next of $1, $2 and so on, for the script before it"},
    {'p', "pid", "PID", "trace and profile only this process, and stop when it ends"},
    {'c', "cmd", "COMMAND",
     "run a command, profile only that, and stop when it ends; cpid is its pid"},
    {'I', NULL, "DIR", "look for headers in this folder too"},
    {STATS, "stats", NULL, "have the kernel time the probes, and offer that too"},
    {UNSAFE, "unsafe", NULL, "allow system(), signal(), override() and unchecked addresses"},
    {0},
};

/* One script, from its name to its checked tree. */
struct entry {
    struct script_request request;
    struct source source;
    struct machine machine;
    struct compilation compilation;
    bool is_started;
};

struct job {
    struct arguments *args;
    struct arena arena;
    VEC(struct entry *) entries;
    struct script_request common;
    struct serve_options serving;
    struct child child;
};

/* Its text is needed at once, to know which of the options that follow are its own. */
static bool add_entry(struct job *job, const char *program, const char *path, struct error *err) {
    struct entry *entry = arena_new(&job->arena, struct entry);
    entry->request = (struct script_request){.program = program, .path = path};
    machine_open(&entry->machine, &job->arena, (struct machine_options){0});
    vec_push_in(&job->arena, &job->entries, entry);
    return find_source(&entry->request, job->args->command, &entry->machine, &entry->source, err);
}

static bool take_option(struct job *job, int id, struct error *err) {
    const struct arguments *args = job->args;
    int64_t number = 0;
    switch (id) {
    case LISTEN:
        return access_set_address(&job->serving.access, args->value, err);
    case TOKEN_FILE:
        return access_read_token(&job->serving.access, args->value, &job->arena, err);
    case 'e':
        return add_entry(job, args->value, NULL, err);
    case PARAMETER:
        if (!job->entries.len)
            return fail(err, 0, NULL, "--arg goes after the script that it is for");
        vec_push_in(&job->arena, &vec_last(&job->entries)->request.compile.positional, args->value);
        return true;
    case MAX_SERIES:
        return option_number(args, 1, INT32_MAX, &number, err) &&
               (job->serving.most_series = number);
    case 'p':
        return option_number(args, 1, INT32_MAX, &number, err) &&
               (job->common.compile.pid = (int)number);
    case 'c':
        return (job->common.command = args->value);
    case 'I':
        vec_push_in(&job->arena, &job->common.compile.include_directories, args->value);
        return true;
    default:
        job->serving.access.is_open |= id == NO_AUTH;
        job->common.run.stats |= id == STATS;
        job->common.compile.unsafe |= id == UNSAFE;
        return id != OPTION_ERROR;
    }
}

static bool read_arguments(struct job *job, struct error *err) {
    struct arguments *args = job->args;
    for (bool ok = true; ok;) {
        struct entry *last = job->entries.len ? vec_last(&job->entries) : NULL;
        if (!*args->next)
            return true;
        bool is_option = **args->next == '-' || starts_with_long_dash(*args->next);
        if (!is_option || streq(*args->next, "-"))
            ok = add_entry(job, NULL, *args->next++, err);
        else if (streq(*args->next, "--"))
            args->next++;
        else if (!last || !take_named_option(args, last->source.text, &job->arena,
                                             &last->request.compile.named))
            ok = take_option(job, option_next(args, err), err);
    }
    return false;
}

static bool is_taken(const struct job *job, const char *name) {
    vec_each (script, &job->serving.scripts)
        if (streq(script->name, name))
            return true;
    return false;
}

static const char *name_of(struct job *job, const struct entry *entry) {
    const char *file = entry->request.program || streq(entry->request.path, "-")
                           ? "script"
                           : path_base(entry->source.name);
    const char *base =
                   arena_copy(&job->arena, file, strlen(file) - (ends_with(file, ".bt") ? 3 : 0)),
               *name = base;
    for (int number = 2; is_taken(job, name); number++)
        name = arena_printf(&job->arena, "%s_%d", base, number);
    return name;
}

static bool compile_entry(struct job *job, struct entry *entry) {
    struct script_request *r = &entry->request;
    struct compile_options compile = job->common.compile;
    compile.named = r->compile.named;
    compile.positional = r->compile.positional;
    r->compile = compile;
    r->run.quiet = true;
    r->run.stats = job->common.run.stats;
    machine_close(&entry->machine);
    machine_open(&entry->machine, &job->arena,
                 (struct machine_options){compile.pid, job->child.path, NULL, compile.unsafe});
    struct compilation *c = &entry->compilation;
    compilation_start(c, &job->arena, &entry->machine.host, &r->compile);
    entry->is_started = true;
    bool ok = compile_parse(c, &entry->source) && compile_expand(c) && compile_check(c) &&
              check_named_options(r, c);
    flush_messages(c);
    vec_push_in(
        &job->arena, &job->serving.scripts,
        (struct served_script){name_of(job, entry), entry->source, c, &entry->machine, &r->run});
    return ok;
}

static bool prepare(struct job *job, struct error *err) {
    struct script_request *common = &job->common;
    if (!access_set_address(&job->serving.access, DEFAULT_LISTEN, err) ||
        !read_arguments(job, err) || !prepare_target(common, &job->child, &job->arena, err))
        return false;
    if (job->serving.access.token && job->serving.access.is_open)
        return fail(err, 0, NULL, "--token-file and --no-auth cannot both be given");
    job->serving.child = common->run.child;
    job->serving.pid = common->run.child ? job->child.pid : common->compile.pid;
    common->compile.counts_hits = common->run.stats;
    vec_each (entry, &job->entries)
        if (!compile_entry(job, *entry))
            return false;
    return true;
}

static int run(struct arguments *args, struct error *err) {
    struct job job = {args, .common.compile = {.environment = environ, .exports = true},
                      .serving.most_series = USUAL_MOST_SERIES};
    int status = prepare(&job, err) ? serve_run(&job.serving, &job.arena, err) : STATUS_BAD_SCRIPT;
    vec_each (entry, &job.entries) {
        if ((*entry)->is_started)
            compilation_free(&(*entry)->compilation);
        machine_close(&(*entry)->machine);
    }
    if (status)
        name_lost_target(&job.common, err);
    child_close(&job.child);
    arena_free(&job.arena);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run scripts, and offer their maps to Prometheus and CPU profiles to pprof.",
    .usage = "[OPTION...] [SCRIPT|TOOL [--NAME=VALUE...]]...",
    .details = "The routes are /metrics, /debug/pprof/profile?seconds=N, and / with charts.\n"
               "An address that is not loopback needs --token-file or --no-auth.",
    .options = options,
    .options_follow_operands = true,
    .run = run,
};
