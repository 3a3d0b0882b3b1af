/* What a command line asks of the script engine. */
#pragma once

#include "cli/command.h"
#include "script/run.h"

/* The release of bpftrace whose language and output these are. */
#define BPFTRACE_RELEASE "0.27.0"

#define SCRIPT_USAGE                                                                               \
    "[OPTION...] -e PROGRAM [ARG...]\n"                                                            \
    "[OPTION...] FILE|TOOL|- [ARG...] [-- --NAME=VALUE...]\n"                                      \
    "-l [-v] [PATTERN]"
#define SCRIPT_EXAMPLES                                                                            \
    "Examples:\n"                                                                                  \
    "  trowel -l 'tracepoint:syscalls:sys_enter_open*'\n"                                          \
    "  trowel -e 'tracepoint:raw_syscalls:sys_enter { @[comm] = count(); }'\n"                     \
    "  trowel opensnoop"

enum script_task { TASK_RUN, TASK_LIST, TASK_REFORMAT, TASK_COMPILE, TASK_INFO, TASK_VERSION };

struct script_request {
    enum script_task task;
    const char *program;     /* of -e, or NULL */
    const char *path;        /* of the script, or a tool's name, or the pattern of -l; or NULL */
    const char *command;     /* of -c */
    const char *output_path; /* of -o */
    const char *traceable_functions;
    unsigned dumps;
    bool wants_option_help; /* `-- --help` */
    bool wants_tool_help;
    bool wants_page; /* -f html */
    struct compile_options compile;
    struct run_options run;
};

extern const struct option_spec script_options[];

/* The request points into `arena` and the arguments. */
bool read_script_request(struct arguments *args, struct arena *arena,
                         struct script_request *request, struct error *err);
/* Whether a name stands for a bundled tool, which it does unless there is such a file that
 * no other user has put there. */
bool is_tool(const char *name);
/* For a name that is none, the subcommands of `command` are suggested too. */
bool find_source(struct script_request *r, const struct command *command, struct machine *machine,
                 struct source *source, struct error *err);
/* Checks -p, or forks the command of -c: early, while we are small, and so that its pid is a
 * constant. */
bool prepare_target(struct script_request *r, struct child *child, struct arena *arena,
                    struct error *err);
/* Refuses the options that no getopt asks for, and answers `-- --help`. */
bool check_named_options(const struct script_request *r, struct compilation *c);
/* If the next word is an option that `source` asks getopt for, takes it with its value. */
bool take_named_option(struct arguments *args, const char *source, struct arena *arena,
                       string_vec *named);
int run_script_command(struct arguments *args, struct error *err);
/* Call after a failure: the end of the process of -p makes its files and threads look absent. */
void name_lost_target(const struct script_request *r, const struct error *err);
