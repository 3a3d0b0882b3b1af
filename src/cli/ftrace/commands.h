/* The subcommands of `trowel ftrace`, and what their option tables share. */
#pragma once

#include "cli/command.h"
#include "ftrace/request.h"

extern const struct command ftrace_record_command, ftrace_start_command, ftrace_stream_command,
    ftrace_latency_command, ftrace_report_command, ftrace_stop_command, ftrace_restart_command,
    ftrace_clear_command, ftrace_reset_command, ftrace_extract_command, ftrace_show_command,
    ftrace_list_command, ftrace_stat_command;

/* Reads a positive number of microseconds, which may have a fraction. */
bool parse_microseconds(const char *text, uint64_t *nanoseconds, struct error *err);
/* Takes the words after "--" as the command, and expects `count` operands before them. */
bool take_operands(const struct arguments *args, size_t count, const char *what,
                   struct trace_request *request, struct error *err);
