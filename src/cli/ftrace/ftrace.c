#include "cli/commands.h"
#include "cli/ftrace/commands.h"

static const struct command *const subcommands[] = {
    &ftrace_report_command,
    NULL,
};

#define FTRACE_COMMAND(called)                                                                     \
    {                                                                                              \
        .name = (called),                                                                          \
        .summary = "Record and read the kernel's own tracer, as trace-cmd does.",                  \
        .usage = "COMMAND [ARG...]", .subcommands = subcommands,                                   \
    }

const struct command ftrace_command = FTRACE_COMMAND("ftrace");
const struct command trace_cmd_command = FTRACE_COMMAND("trace-cmd");
