/* The subcommands of `trowel ftrace`, and what their option tables share. */
#pragma once

#include "cli/command.h"

extern const struct command ftrace_report_command;

/* Reads a positive number of microseconds. */
bool parse_microseconds(const char *text, uint64_t *nanoseconds, struct error *err);
