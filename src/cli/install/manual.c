/* Manual pages, from the tables that also give --help. */
#include "cli/install/commands.h"

#include "base/version.h"
#include "cli/commands.h"
#include "cli/tools/toolbox.h"
#include "sys/output.h"

/* Appends text in which nothing is markup. */
static void put_roff(struct strbuf *out, const char *text, size_t len) {
    if (len && (!out->len || out->data[out->len - 1] == '\n') && *text == '.')
        strbuf_puts(out, "\\&");
    for (const char *c = text; c < text + len; c++) {
        const char *special = *c == '\\'   ? "\\e"
                              : *c == '-'  ? "\\-"
                              : *c == '\'' ? "\\(aq"
                              : *c == '`'  ? "\\(ga"
                              : *c == '^'  ? "\\(ha"
                              : *c == '~'  ? "\\(ti"
                                           : NULL;
        strbuf_add(out, special ? special : c, special ? strlen(special) : 1);
    }
}

static void put_text(struct strbuf *out, const char *before, const char *text, const char *after) {
    strbuf_puts(out, before);
    put_roff(out, text, strlen(text));
    strbuf_puts(out, after);
}

/* Lines flow into paragraphs, but for indented ones, which keep their layout. */
static void put_paragraphs(struct strbuf *out, const char *text) {
    bool is_verbatim = false, needs_break = true;
    while (*text) {
        size_t len = strcspn(text, "\n");
        if (len && is_verbatim && *text != ' ')
            strbuf_puts(out, ".fi\n");
        if (len && (needs_break || is_verbatim != (*text == ' ')))
            strbuf_puts(out, *text == ' ' && !is_verbatim ? ".PP\n.nf\n" : ".PP\n");
        is_verbatim = len ? *text == ' ' : is_verbatim;
        needs_break = !len;
        put_roff(out, text, len);
        strbuf_puts(out, len ? "\n" : "");
        text += len + (text[len] == '\n');
    }
    strbuf_puts(out, is_verbatim ? ".fi\n" : "");
}

/* "trowel ftrace record" has the page "trowel-ftrace-record". */
static char *page_name(struct arena *arena, const char *invoked_as) {
    char *name = arena_strdup(arena, invoked_as);
    for (char *space = name; (space = strchr(space, ' '));)
        *space = '-';
    return name;
}

struct page {
    struct arena *arena;
    const char *invoked_as;
    struct strbuf *out;
};

static void put_head(const struct page *p, const char *summary, const char *usage) {
    const char *name = page_name(p->arena, p->invoked_as);
    put_text(p->out, ".TH ", name, " 1 \"\" \"trowel " TROWEL_VERSION "\" \"trowel manual\"\n");
    put_text(p->out, ".nh\n.ad l\n.SH NAME\n", name, " \\- ");
    put_roff(p->out, summary, strlen(summary) - ends_with(summary, "."));
    strbuf_puts(p->out, "\n.SH SYNOPSIS\n");
    string_vec forms = split_text(p->arena, usage, "\n");
    for (size_t i = 0; i < MAX(forms.len, 1); i++) {
        put_text(p->out, i ? ".br\n\\fB" : "\\fB", p->invoked_as, "\\fR");
        put_text(p->out, forms.len ? " " : "", forms.len ? forms.items[i] : "", "\n");
    }
    put_text(p->out, ".SH DESCRIPTION\n", summary, "\n");
}

static void put_entry(const struct page *p, const char *name, const char *summary) {
    put_text(p->out, ".TP\n\\fB", name, "\\fR\n");
    put_text(p->out, "", summary, "\n");
}

static void put_foot(const struct page *p) {
    strbuf_puts(p->out, ".SH SEE ALSO\n");
    const char *space = strrchr(p->invoked_as, ' ');
    const char *parent = space ? arena_copy(p->arena, p->invoked_as, space - p->invoked_as) : NULL;
    if (parent)
        put_text(p->out, "\\fB", page_name(p->arena, parent), "\\fR(1)\n");
    else
        put_text(p->out, "",
                 "Each command and tool has a page, such as trowel-record(1) or "
                 "trowel-opensnoop(1).\nThe script language and the rest of the "
                 "manual are in share/doc/trowel, below /usr or /usr/local.",
                 "\n");
}

static void put_command(const struct page *p, const struct command *command) {
    put_head(p, command->summary, command->usage);
    if (command->details)
        put_paragraphs(p->out, command->details);
    strbuf_puts(p->out, command->subcommands ? ".SH COMMANDS\n" : "");
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        put_entry(p, (*sub)->name, (*sub)->summary);
    strbuf_puts(p->out, ".SH OPTIONS\n");
    struct strbuf term = {0};
    for (const struct option_spec *spec = command->options; spec && spec->id; spec++) {
        strbuf_truncate(&term, 0);
        option_term(spec, &term);
        if (spec->help)
            put_entry(p, term.data, spec->help);
    }
    strbuf_free(&term);
    put_entry(p, "--help", "print a summary of this page");
    if (command == &trowel_command) {
        strbuf_puts(p->out, ".SH TOOLS\n");
        for (struct tool tool = {0}; tool_next(&tool);)
            put_entry(p, tool.name, tool.purpose);
    }
    put_foot(p);
}

static void put_tool(const struct page *p, const struct tool *tool) {
    put_head(p, tool->purpose, "[OPTION...]");
    put_paragraphs(p->out, tool->help);
    put_paragraphs(p->out, arena_printf(p->arena, TOOL_HELP_ENDING, tool->name));
    put_foot(p);
}

/* Files */

/* Writes the page of a tool or, if that is NULL, of a command. */
static bool write_page(struct page p, const char *folder, const struct command *command,
                       const struct tool *tool, struct error *err) {
    struct output out = output_stdout();
    const char *name = page_name(p.arena, p.invoked_as);
    if (folder && !output_open(&out, arena_printf(p.arena, "%s/%s.1", folder, name), OUTPUT_REPLACE,
                               0644, err))
        return false;
    p.out = &out.buf;
    if (tool)
        put_tool(&p, tool);
    else
        put_command(&p, command);
    return output_close(&out, err);
}

static struct page page_below(struct page p, const char *word) {
    return (struct page){p.arena, arena_printf(p.arena, "%s %s", p.invoked_as, word)};
}

static bool write_tree(struct page p, const char *folder, const struct command *command,
                       struct error *err) {
    bool ok = write_page(p, folder, command, NULL, err);
    for (const struct command *const *sub = command->subcommands; ok && sub && *sub; sub++)
        ok = write_tree(page_below(p, (*sub)->name), folder, *sub, err);
    for (struct tool tool = {0}; ok && command == &trowel_command && tool_next(&tool);)
        ok = write_page(page_below(p, tool.name), folder, NULL, &tool, err);
    return ok;
}

static bool write_named(struct page p, const char *folder, const string_vec *words,
                        struct error *err) {
    const struct command *command = &trowel_command;
    struct tool tool;
    if (words->len == 1 && tool_find(words->items[0], &tool))
        return write_page(page_below(p, tool.name), folder, NULL, &tool, err);
    vec_each (word, words) {
        if (!(command = command_find(command->subcommands, *word)))
            return fail(err, 0, "--help lists the commands", "'%s' is not a command of %s", *word,
                        p.invoked_as);
        p = page_below(p, *word);
    }
    return folder ? write_tree(p, folder, command, err) : write_page(p, NULL, command, NULL, err);
}

static int run(struct arguments *args, struct error *err) {
    const char *folder = NULL;
    for (int id; (id = option_next(args, err)) != OPTION_END; folder = args->value)
        if (id == OPTION_ERROR)
            return 1;
    struct arena arena = {0};
    bool ok = write_named((struct page){&arena, trowel_command.name}, folder, &args->operands, err);
    arena_free(&arena);
    return !ok;
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Write the manual page of a command or tool.",
    .usage = "[COMMAND... | TOOL]\n-o DIR",
    .details = "Example:\n  trowel manual ftrace record | man -l -",
    .options =
        (const struct option_spec[]){{'o', "output", "DIR", "write every page into a folder"}, {0}},
    .completes = "SUBCOMMAND TOOL",
    .options_follow_operands = true,
    .run = run,
};
