/* The scripts of tools/, which the build puts into the binary. */
#pragma once

#include "base/text.h"

/* All of it is static text. */
struct tool {
    const char *name;    /* without .bt */
    const char *purpose; /* the first line of its opening comment, with no newline */
    const char *help;    /* the rest of that comment, ending in a newline */
    const char *source;
};

/* Steps to the next tool in order of name, or returns false. Start from {0}. */
bool tool_next(struct tool *tool);
/* Takes NAME or NAME.bt. */
bool tool_find(const char *name, struct tool *out);
/* Offers the name of every tool. */
void tool_offer_names(struct suggestion *near);
/* What is true of every tool; a format that takes its name. */
#define TOOL_HELP_ENDING                                                                           \
    "It runs until Ctrl-C, or for as long as the command of -c. The options for scripts,\n"        \
    "such as -f json and -o FILE, work too. `trowel tools %s` prints its source.\n"
/* Prints the answer to --help on stdout. */
void tool_print_help(const struct tool *tool);
