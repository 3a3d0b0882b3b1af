/* The profiler's commands. */
#pragma once

#include "cli/command.h"

extern const struct command flame_command;
