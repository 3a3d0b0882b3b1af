#include "cli/commands.h"
#include "cli/ftrace/commands.h"

static const struct command *const subcommands[] = {
    &ftrace_record_command,  &ftrace_report_command,
    &ftrace_stream_command,  &ftrace_latency_command,
    &ftrace_start_command,   &ftrace_stop_command,
    &ftrace_restart_command, &ftrace_show_command,
    &ftrace_extract_command, &ftrace_clear_command,
    &ftrace_reset_command,   &ftrace_list_command,
    &ftrace_stat_command,    NULL,
};

#define FTRACE_COMMAND(called)                                                                     \
    {                                                                                              \
        .name = (called),                                                                          \
        .summary = "Record and read the kernel's own tracer, as trace-cmd does.",                  \
        .usage = "COMMAND [ARG...]", .subcommands = subcommands,                                   \
    }

const struct command ftrace_command = FTRACE_COMMAND("ftrace");
const struct command trace_cmd_command = FTRACE_COMMAND("trace-cmd");

bool take_operands(const struct arguments *args, size_t count, const char *what,
                   struct trace_request *request, struct error *err) {
    if (args->before_dashes < count) {
        fail(err, 0, NULL, "%s needs %s", args->invoked_as, what);
        error_advise(err, "see `%s --help`", args->invoked_as);
        return false;
    }
    if (args->before_dashes > count)
        return fail(err, 0, "quote a pattern, and put -- before a command to run",
                    "unexpected word '%s'", args->operands.items[count]);
    request->owner = args->invoked_as;
    if (args->operands.len > count)
        request->command = args->operands.items + count;
    return true;
}
