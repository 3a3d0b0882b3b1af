/* The commands that set trowel up on a machine. */
#pragma once

#include "cli/command.h"

extern const struct command doctor_command, completion_command, manual_command, links_command;
