/* Gets ready what a request names: the script, its options and its target. */
#include "cli/script/request.h"

#include "cli/tools/toolbox.h"
#include "lang/lexer.h"
#include "sym/procfs.h"
#include "sys/file.h"

static void explain_unknown_name(const struct command *command, const char *name,
                                 struct error *err) {
    struct suggestion near = {.wanted = name};
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        suggestion_offer(&near, (*sub)->name);
    tool_offer_names(&near);
    bool is_program = strchr(name, '{') != NULL;
    fail(err, 0,
         is_program
             ? "put -e before a program"
             : suggestion_advice(&near, "--help lists the commands, and `trowel tools` the tools"),
         "'%s' is not a file, a command or a tool", name);
}

bool find_source(struct script_request *r, const struct command *command, struct machine *machine,
                 struct source *source, struct error *err) {
    struct tool tool;
    if (r->program) {
        *source = (struct source){"stdin", r->program, strlen(r->program)};
    } else if (is_tool(r->path) && tool_find(r->path, &tool)) {
        *source = (struct source){arena_printf(machine->arena, "%s.bt", tool.name), tool.source,
                                  strlen(tool.source)};
        r->run.is_bundled = true;
    } else if (!read_script(machine, r->path, source, err)) {
        if (err->cause == ENOENT && (!strchr(r->path, '/') || strchr(r->path, '{')))
            explain_unknown_name(command, r->path, err);
        return false;
    }
    return true;
}

static bool is_declared(const struct checked_script *script, const char *name) {
    size_t length = strcspn(name, "=");
    vec_each (option, &script->options)
        if (strncmp(option->name, name, length) == 0 && !option->name[length])
            return true;
    return false;
}

/* An option whose dashes a word processor has replaced would pass for an operand. */
static bool check_dashes(const struct script_request *r, struct compilation *c) {
    vec_each (word, &r->compile.positional) {
        const char *hint, *name = *word;
        size_t size;
        if (!typographic_name(name))
            continue;
        const char *stray = describe_stray(c->compiler.arena, name, &hint, &size);
        name += size + strspn(name + size, "-");
        if (!is_declared(c->script, name))
            continue;
        span_report(&c->messages, (struct span){0}, SEVERITY_ERROR, r->compile.color, stray,
                    arena_printf(c->compiler.arena, "type --%s, with plain hyphens", name));
        return false;
    }
    return true;
}

bool check_named_options(const struct script_request *r, struct compilation *c) {
    if (!check_dashes(r, c))
        return false;
    struct strbuf unexpected = {0};
    vec_each (word, &r->compile.named)
        if (!is_declared(c->script, *word + 2))
            strbuf_printf(&unexpected, "%s%.*s",
                          unexpected.len ? ", " : "unexpected program command line options: ",
                          (int)strcspn(*word, "="), *word);
    bool ok = !unexpected.len && !r->wants_option_help;
    if (unexpected.len)
        span_report(&c->messages, (struct span){0}, SEVERITY_ERROR, r->compile.color,
                    unexpected.data, NULL);
    strbuf_free(&unexpected);
    if (ok)
        return true;
    strbuf_puts(&c->messages, c->script->options.len ? "HINT: expected program options:\n"
                                                     : "HINT: the program takes no options\n");
    vec_each (option, &c->script->options)
        strbuf_printf(&c->messages, "--%s%s%s\n", option->name, option->help ? ": " : "",
                      option->help ? option->help : "");
    return false;
}

void name_lost_target(const struct script_request *r, const struct error *err) {
    if (r->compile.pid && !err->what[0] && !proc_thread_lives(r->compile.pid) &&
        proc_status_number(r->compile.pid, "Threads:") <= 1 && !descriptors_ran_out())
        notice("process %d has ended", r->compile.pid);
}

bool prepare_target(struct script_request *r, struct child *child, struct arena *arena,
                    struct error *err) {
    if (r->command && r->compile.pid)
        return fail(err, 0, NULL, "-c and -p cannot be used together");
    if (r->compile.pid && !process_exists(r->compile.pid))
        return fail(err, 0, NULL, "there is no process %d", r->compile.pid);
    if (!r->command)
        return true;
    string_vec words = split_text(arena, r->command, " ");
    if (!words.len)
        return fail(err, 0, NULL, "-c needs a command");
    vec_push_in(arena, &words, NULL);
    r->run.child = child;
    /* What the command prints must not become part of a page. */
    int page = r->wants_page && !r->output_path ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
    if (page >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool ok = child_prepare(child, words.items, err);
    if (page >= 0)
        dup2(page, STDOUT_FILENO);
    close_if_open(page);
    r->compile.child_pid = child->pid;
    return ok;
}
