/* bpftrace's command line: finds the script, and takes it as far as was asked. */
#include "cli/script/request.h"

#include "base/version.h"
#include "cli/commands.h"
#include "cli/tools/toolbox.h"
#include "lang/reformat.h"
#include "script/list.h"
#include "sys/file.h"

#include <stdio.h>

struct job {
    struct arguments *args;
    struct script_request request;
    struct arena arena;
    struct child child;
    struct machine machine;
    struct output out;
    struct error *err;
};

static void add_to_page(void *page, const char *text, size_t size) {
    script_page_add_text(page, text, size);
}

/* A run that fails half way still leaves what it had printed. */
static int run_into_page(struct job *job, struct compilation *c, const struct source *source) {
    struct run_options options = job->request.run;
    if (isatty(job->out.fd)) {
        fail(job->err, 0, "add -o NAME.html", "a web page is of no use on a terminal");
        return STATUS_BAD_SCRIPT;
    }
    options.page = script_page_new(job->request.program ? "trowel" : path_base(source->name));
    script_page_start_section(options.page, "", source->text, source->size);
    struct output text = {.fd = -1, .divert = add_to_page, .receiver = options.page};
    int status = run_script(c, &job->machine, &options, &text, job->err);
    output_close(&text, job->err);
    if (job->err->what[0])
        script_page_add_loss(options.page, error_text(&job->arena, job->err));
    script_page_append(options.page, &job->out.buf);
    if (script_page_is_cut(options.page))
        notice("the page is too small for all of the output, and says what it leaves out");
    script_page_free(options.page);
    return status;
}

static int compile_and_run(struct job *job, struct compilation *c, const struct source *source) {
    const struct script_request *r = &job->request;
    if (!compile_parse(c, source))
        return STATUS_BAD_SCRIPT;
    if (r->task == TASK_REFORMAT)
        return reformat_script(source, &job->out.buf, job->err) ? 0 : STATUS_BAD_SCRIPT;
    if (!compile_expand(c))
        return STATUS_BAD_SCRIPT;
    if (r->task == TASK_LIST) {
        list_variants(&job->machine, &c->variants, r->run.verbose, &job->out);
        return 0;
    }
    if (!compile_check(c) || !check_named_options(r, c))
        return STATUS_BAD_SCRIPT;
    if (r->task == TASK_RUN && r->wants_page)
        return run_into_page(job, c, source);
    if (r->task == TASK_RUN)
        return run_script(c, &job->machine, &r->run, &job->out, job->err);
    bool ok = compile_lower(c, false);
    strbuf_add(&job->out.buf, c->dump.data, c->dump.len);
    return ok ? 0 : STATUS_BAD_SCRIPT;
}

/* After -l an operand is a pattern, unless it is a script's name. */
static bool lists_pattern(const struct script_request *r) {
    bool is_script = r->path && !strpbrk(r->path, ":*") &&
                     (streq(r->path, "-") || ends_with(r->path, ".bt") ||
                      (strchr(r->path, '/') && access(r->path, R_OK) == 0));
    return r->task == TASK_LIST && !r->program && !is_script;
}

static int do_task(struct job *job) {
    struct script_request *r = &job->request;
    if (r->task == TASK_INFO) {
        describe_kernel(&job->machine, &job->out);
        return 0;
    }
    if (lists_pattern(r)) {
        job->machine.options.is_listing = true;
        return !list_matching(&job->machine, r->path ? r->path : "*", r->run.verbose, &job->out,
                              job->err);
    }
    struct source source;
    if (!find_source(r, job->args->command, &job->machine, &source, job->err))
        return STATUS_BAD_SCRIPT;
    struct compilation compilation;
    compilation_start(&compilation, &job->arena, &job->machine.host, &r->compile);
    compilation.dumps = r->dumps;
    int status = compile_and_run(job, &compilation, &source);
    flush_messages(&compilation);
    compilation_free(&compilation);
    return status;
}

static int run_job(struct job *job) {
    const struct script_request *r = &job->request;
    if (!prepare_target(&job->request, &job->child, &job->arena, job->err) ||
        (r->output_path && !output_open(&job->out, r->output_path, OUTPUT_REPLACE, 0666, job->err)))
        return STATUS_BAD_SCRIPT;
    machine_open(&job->machine, &job->arena,
                 (struct machine_options){r->compile.pid, job->child.path, r->traceable_functions,
                                          r->compile.unsafe});
    int status = do_task(job);
    machine_close(&job->machine);
    struct error write_error;
    if (output_close(&job->out, &write_error))
        return status;
    *job->err = write_error;
    return status ? status : STATUS_BAD_SCRIPT;
}

static int answer(struct job *job) {
    const struct script_request *r = &job->request;
    const char *name = job->args->invoked_as;
    struct tool tool;
    if (r->task == TASK_VERSION)
        return puts(streq(name, "bpftrace") ? "bpftrace v" BPFTRACE_RELEASE
                                            : "trowel " TROWEL_VERSION
                                              " (bpftrace v" BPFTRACE_RELEASE ")") < 0;
    if (r->wants_tool_help && tool_find(r->path, &tool)) {
        tool_print_help(&tool);
        return 0;
    }
    if (r->program || r->path || r->task == TASK_LIST || r->task == TASK_INFO)
        return run_job(job);
    command_help(job->args->command, name);
    return STATUS_BAD_SCRIPT;
}

int run_script_command(struct arguments *args, struct error *err) {
    struct job job = {args, .out = output_stdout(), .err = err};
    int status =
        read_script_request(args, &job.arena, &job.request, err) ? answer(&job) : STATUS_BAD_SCRIPT;
    if (status)
        name_lost_target(&job.request, err);
    child_close(&job.child);
    arena_free(&job.arena);
    return status;
}

const struct command bpftrace_command = {
    .name = "bpftrace",
    .summary = "Run a bpftrace script.",
    .usage = SCRIPT_USAGE,
    .details = SCRIPT_EXAMPLES,
    .options = script_options,
    .options_follow_operands = true,
    .run = run_script_command,
};
