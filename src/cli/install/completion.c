/* Completion. Each shell has a few lines that hand us the command line; the tables do the rest. */
#include "cli/install/commands.h"

#include "base/embed.h"
#include "cli/commands.h"
#include "cli/install/candidates.h"
#include "cli/tools/toolbox.h"

#include <ctype.h>
#include <stdio.h>

EMBED_TEXT(bash_script, "src/cli/install/completion.bash");
EMBED_TEXT(zsh_script, "src/cli/install/completion.zsh");
EMBED_TEXT(fish_script, "src/cli/install/completion.fish");

/* Splits as a shell does. The last word is the one being typed, so it may be empty or unclosed. */
static string_vec split_line(struct arena *arena, const char *line) {
    string_vec words = {0};
    struct strbuf word = {0};
    bool in_word = false;
    for (char quote = 0; *line; line++) {
        bool separates = !quote && strchr(" \t\n", *line);
        if (separates && in_word) {
            vec_push_in(arena, &words, arena_strdup(arena, strbuf_text(&word)));
            strbuf_truncate(&word, 0);
        }
        if (!(in_word = !separates))
            continue;
        if (quote ? *line == quote : *line == '\'' || *line == '"') {
            quote = quote ? 0 : *line;
            continue;
        }
        line += *line == '\\' && line[1] && (!quote || (quote == '"' && strchr("\"$\\", line[1])));
        strbuf_putc(&word, *line == '\n' || *line == '\t' ? ' ' : *line);
    }
    vec_push_in(arena, &words, strbuf_take_in(arena, &word));
    return words;
}

/* What the finished words of a line have said. */
struct position {
    const struct command *command;
    const struct option_spec *wants_value;
    const char *script;  /* the operand that options may be meant for, or NULL */
    const char *program; /* the value of --exec, or NULL */
    size_t operands;
    bool after_dashes, lists_probes;
};

/* Returns the option in a word that takes a value, and sets *value to what is attached, or NULL. */
static const struct option_spec *option_with_value(struct position *at, const char *word,
                                                   const char **value) {
    const struct option_spec *options = at->command->options, *spec;
    if (starts_with(word, "--")) {
        size_t len = strcspn(word, "=");
        spec = option_find_long(options, word + 2, len - 2);
        *value = word[len] ? word + len + 1 : NULL;
        at->lists_probes |= spec && spec->id == 'l';
        return spec && spec->value ? spec : NULL;
    }
    while (*++word && (spec = option_find_short(options, (unsigned char)*word))) {
        at->lists_probes |= spec->id == 'l';
        *value = word[1] ? word + 1 : NULL;
        if (spec->value)
            return spec;
    }
    return NULL;
}

static bool takes_options(const struct position *at) {
    return !at->after_dashes && (!at->operands || at->command->options_follow_operands);
}

static void take_value(struct position *at, const struct option_spec *spec, const char *value) {
    if (spec->name && streq(spec->name, "exec"))
        at->program = value;
    at->wants_value = value || option_value_is_optional(spec) ? NULL : spec;
}

static void step_over(struct position *at, const char *word) {
    const char *value;
    if (at->wants_value) {
        take_value(at, at->wants_value, word);
    } else if (streq(word, "--") && !at->after_dashes) {
        at->after_dashes = true;
        at->operands = 0;
    } else if (word[0] == '-' && word[1] && takes_options(at)) {
        const struct option_spec *spec = option_with_value(at, word, &value);
        if (spec)
            take_value(at, spec, value);
    } else {
        if (at->command == &serve_command ||
            (at->command->options == trowel_command.options && !at->script))
            at->script = word;
        at->operands++;
    }
}

static void offer_all(struct candidates *c, const char *placeholders) {
    string_vec words = split_text(&c->arena, placeholders, " []|,.:=");
    vec_each (word, &words)
        candidates_for(c, *word);
}

static void offer_values(struct candidates *c, const struct option_spec *spec, const char *value) {
    const char *comma = strchr(spec->value, ',') ? strrchr(value, ',') : NULL;
    c->part = comma ? comma + 1 : value;
    offer_all(c, spec->completes ? spec->completes : spec->value);
}

static void offer_options(struct candidates *c, const struct position *at) {
    struct tool tool;
    if (at->script && tool_find(at->script, &tool))
        for (const char *name = tool.source; (name = strstr(name, "getopt(\""));) {
            name += strlen("getopt(\"");
            candidates_offer(c, arena_printf(&c->arena, "--%.*s", (int)strcspn(name, "\""), name),
                             NULL);
        }
    for (const struct option_spec *spec = at->command->options; spec && spec->id; spec++) {
        if (spec->help && spec->id < LONG_ONLY)
            candidates_offer(c, (char[]){'-', (char)spec->id, '\0'}, spec->help);
        if (spec->help && spec->name)
            candidates_offer(c, arena_printf(&c->arena, "--%s", spec->name), spec->help);
    }
    candidates_offer(c, "--help", "print the usage");
}

/* The placeholders of a usage that are neither an option's value nor after "--". */
static void offer_usage(struct candidates *c, const char *usage) {
    string_vec forms = split_text(&c->arena, usage, "\n");
    vec_each (form, &forms) {
        string_vec words = split_text(&c->arena, *form, " ");
        for (size_t i = 0; i < words.len; i++) {
            const char *word = words.items[i] + strspn(words.items[i], "[");
            if (streq(word, "--"))
                break;
            if (*word != '-')
                offer_all(c, word);
            else if (!ends_with(word, "]") && i + 1 < words.len && isupper(*words.items[i + 1]))
                i++;
        }
    }
}

static void offer_operands(struct candidates *c, const struct position *at) {
    const struct command *command = at->command;
    bool is_script = command->options == trowel_command.options;
    bool runs_command = !is_script && strstr(command->usage, "COMMAND [ARG");
    if (is_script && at->lists_probes)
        offer_all(c, strchr(c->word, '/') && !strchr(c->word, ':') ? "FILE" : "POINT");
    else if (is_script)
        offer_all(c, at->operands ? "FILE" : "FILE TOOL");
    else if (runs_command && command->run &&
             (at->after_dashes || !command->options_follow_operands))
        offer_all(c, at->operands ? "FILE" : "COMMAND");
    else if (command->completes)
        offer_all(c, command->completes);
    else if (command->run)
        offer_usage(c, command->usage);
}

static void complete(struct candidates *c, const string_vec *words) {
    struct position at = {command_for_program(path_base(words->items[0]))};
    size_t i = 1, last = words->len - 1;
    for (const struct command *sub;
         i < last && (sub = command_find(at.command->subcommands, words->items[i])); i++)
        at.command = sub;
    if (i == last && at.command->subcommands)
        candidates_offer_commands(c, at.command->subcommands);
    for (; i < last; i++)
        step_over(&at, words->items[i]);
    c->program = at.program;

    const char *value = NULL;
    bool is_option = !at.wants_value && c->word[0] == '-' && takes_options(&at);
    const struct option_spec *spec = is_option ? option_with_value(&at, c->word, &value) : NULL;
    if (at.wants_value)
        offer_values(c, at.wants_value, c->word);
    else if (spec && value)
        offer_values(c, spec, value);
    else if (is_option)
        offer_options(c, &at);
    else
        offer_operands(c, &at);
}

/* Prints what the shell is to add itself, the word as we understood it, and then the candidates. */
static void answer(const char *line) {
    struct candidates c = {0};
    string_vec words = split_line(&c.arena, line);
    c.word = c.part = vec_last(&words);
    if (words.len > 1)
        complete(&c, &words);
    printf("%s\n%s\n%s", c.left_to_shell ? c.left_to_shell : "nothing", c.word,
           strbuf_text(&c.lines));
    strbuf_free(&c.lines);
    arena_free(&c.arena);
}

static int run(struct arguments *args, struct error *err) {
    int id = option_next(args, err);
    if (id == OPTION_ERROR)
        return 1;
    if (id != OPTION_END) {
        answer(args->value);
        return 0;
    }
    const char *shell = args->operands.len == 1 ? args->operands.items[0] : "";
    const char *script = streq(shell, "bash")   ? bash_script
                         : streq(shell, "zsh")  ? zsh_script
                         : streq(shell, "fish") ? fish_script
                                                : NULL;
    if (!script)
        return !fail(err, 0, NULL, "%s needs one of bash, zsh and fish", args->invoked_as);
    fputs(script, stdout);
    return 0;
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print the script that lets a shell complete trowel's words.",
    .usage = "bash | zsh | fish",
    .details = "The packages install these. With the bare binary:\n"
               "  source <(trowel completion bash)\n"
               "  source <(trowel completion zsh)\n"
               "  trowel completion fish | source",
    .options = (const struct option_spec[]){{LONG_ONLY, "line", "TEXT"}, {0}},
    .run = run,
};
