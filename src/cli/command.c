#include "cli/command.h"

#include "base/strbuf.h"
#include "base/text.h"

#include <signal.h>
#include <stdio.h>

enum { HELP_COLUMN = 28 };

static void print_row(const char *term, const char *text) {
    if (strlen(term) > HELP_COLUMN - 4)
        printf("  %s\n%*s%s\n", term, HELP_COLUMN, "", text);
    else
        printf("  %-*s%s\n", HELP_COLUMN - 2, term, text);
}

void option_term(const struct option_spec *spec, struct strbuf *out) {
    if (spec->id < LONG_ONLY)
        strbuf_printf(out, "-%c%s", spec->id, spec->name ? ", " : "");
    if (spec->name)
        strbuf_printf(out, "--%s", spec->name);
    if (spec->value)
        strbuf_printf(out, "%s%s", option_value_is_optional(spec) ? "" : " ", spec->value);
}

static void print_option(const struct option_spec *spec) {
    struct strbuf term = {0};
    strbuf_puts(&term, spec->id < LONG_ONLY ? "" : "    ");
    option_term(spec, &term);
    print_row(term.data, spec->help);
    strbuf_free(&term);
}

void command_help(const struct command *command, const char *invoked_as) {
    const char *lead = "usage:";
    for (const char *form = command->usage; *form; lead = "") {
        size_t len = strcspn(form, "\n");
        printf("%-6s %s %.*s\n", lead, invoked_as, (int)len, form);
        form += len + (form[len] == '\n');
    }
    printf("\n%s\n", command->summary);
    if (command->subcommands)
        puts("\nCommands:");
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        print_row((*sub)->name, (*sub)->summary);
    if (command->options)
        puts("\nOptions:");
    for (const struct option_spec *spec = command->options; spec && spec->id; spec++)
        if (spec->help)
            print_option(spec);
    if (command->details)
        printf("\n%s\n", command->details);
}

const struct command *command_find(const struct command *const *commands, const char *name) {
    for (; commands && *commands; commands++)
        if (streq((*commands)->name, name))
            return *commands;
    return NULL;
}

/* What a command that is only a group of subcommands does when none is named. */
static int run_group(const struct command *group, const char *invoked_as, const char *word,
                     struct error *err) {
    if (!word || streq(word, "-h") || streq(word, "--help") || streq(word, "help")) {
        command_help(group, invoked_as);
        return word ? 0 : 1;
    }
    struct suggestion near = {.wanted = word};
    for (const struct command *const *sub = group->subcommands; sub && *sub; sub++)
        suggestion_offer(&near, (*sub)->name);
    fail(err, 0, suggestion_advice(&near, "--help lists the commands"),
         "'%s' is not a command of %s", word, invoked_as);
    return 1;
}

int command_run(const struct command *command, const char *invoked_as, char **words,
                struct error *err) {
    const struct command *sub = *words ? command_find(command->subcommands, *words) : NULL;
    if (sub) {
        char *longer = xasprintf("%s %s", invoked_as, sub->name);
        int status = command_run(sub, longer, words + 1, err);
        free(longer);
        return status;
    }
    if (!command->run)
        return run_group(command, invoked_as, *words, err);
    struct arguments args = {.command = command, .invoked_as = invoked_as, .next = words};
    int status = command->run(&args, err);
    vec_free(&args.operands);
    return status;
}

int command_conclude(int status, struct error *err) {
    if ((fflush(stdout) != 0 || ferror(stdout)) && !err->what[0]) {
        fail(err, errno, NULL, "cannot write to standard output");
        status = status ? status : 1;
    }
    if (err->cause == EPIPE) /* the reader has had enough, as `head` does: that needs no message */
        return 128 + SIGPIPE;
    if (err->cause == EMFILE && !err->advice[0])
        error_advise(err, "raise `ulimit -n`");
    if (err->what[0])
        error_print(err);
    return status;
}
