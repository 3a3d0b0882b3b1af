#include "cli/commands.h"
#include "cli/tools/toolbox.h"

#include <stdio.h>

static void list_tools(void) {
    int width = 0;
    for (struct tool tool = {0}; tool_next(&tool);)
        width = MAX(width, (int)strlen(tool.name));
    for (struct tool tool = {0}; tool_next(&tool);)
        printf("%-*s  %s\n", width, tool.name, tool.purpose);
}

static bool print_source(const char *name, struct error *err) {
    struct tool tool;
    if (tool_find(name, &tool)) {
        fputs(tool.source, stdout);
        return true;
    }
    struct suggestion near = {.wanted = name};
    tool_offer_names(&near);
    return fail(err, 0, suggestion_advice(&near, "`trowel tools` lists them"),
                "there is no tool called '%s'", name);
}

static int run_tools(struct arguments *args, struct error *err) {
    if (option_next(args, err) == OPTION_ERROR)
        return 1;
    if (args->operands.len > 1) {
        fail(err, 0, "to run a tool, leave out the word `tools`", "%s takes one name at most",
             args->invoked_as);
        return 1;
    }
    if (args->operands.len)
        return print_source(args->operands.items[0], err) ? 0 : 1;
    list_tools();
    return 0;
}

const struct command tools_command = {
    .name = "tools",
    .summary = "List the built-in tools, or print the source of one.",
    .usage = "[TOOL]",
    .details = "`trowel TOOL` runs a tool, and `trowel TOOL --help` explains it.",
    .run = run_tools,
};
