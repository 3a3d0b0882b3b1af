#include "cli/tools/toolbox.h"

#include "base/embed.h"

#include <stdio.h>

/* Written by `pack`, and found on the include path. An empty name ends it. */
EMBED_TEXT(packed_tools, "toolbox.packed");

static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

bool tool_next(struct tool *tool) {
    const char *name = tool->source ? after(tool->source) : packed_tools;
    if (!*name)
        return false;
    tool->name = name;
    tool->purpose = after(name);
    tool->help = after(tool->purpose);
    tool->source = after(tool->help);
    return true;
}

bool tool_find(const char *name, struct tool *out) {
    size_t len = strlen(name) - (ends_with(name, ".bt") ? strlen(".bt") : 0);
    for (struct tool tool = {0}; tool_next(&tool);) {
        if (strncmp(tool.name, name, len) == 0 && !tool.name[len]) {
            *out = tool;
            return true;
        }
    }
    return false;
}

void tool_offer_names(struct suggestion *near) {
    for (struct tool tool = {0}; tool_next(&tool);)
        suggestion_offer(near, tool.name);
}

void tool_print_help(const struct tool *tool) {
    printf("usage: trowel %s [OPTION...]\n\n%s\n\n%s\n", tool->name, tool->purpose, tool->help);
    printf(TOOL_HELP_ENDING, tool->name);
}
