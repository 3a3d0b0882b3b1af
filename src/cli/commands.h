/* Every command, and the program names that select one. Each is defined in a folder of cli/. */
#pragma once

#include "cli/command.h"

/* The toolbox */
extern const struct command tools_command;

/* ftrace */
extern const struct command ftrace_command, trace_cmd_command, funcgraph_command, functrace_command,
    funccount_command, funcslower_command;

extern const struct command trowel_command;
/* What the binary does when it is called by a peer's name. Ends at NULL. */
extern const struct command *const peer_commands[];
/* The command that a program name stands for: `trowel` itself, unless it is a peer's name. */
const struct command *command_for_program(const char *name);

/* File access */
extern const struct command files_command, fatrace_command;

/* Scripts */
extern const struct command bpftrace_command, serve_command;
