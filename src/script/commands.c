/* cat() and system(): the two actions that take a name or a command from a script. */
#include "script/session.h"

#include "base/escape.h"
#include "sys/file.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static struct view_style raw_style(const struct session *s) {
    struct view_style style = s->style;
    style.raw_strings = true;
    return style;
}

/* A file may hold anything. Into a pipe it goes byte for byte, but a terminal is kept safe. */
static void emit_contents(struct session *s, const struct strbuf *contents) {
    if (s->options->format == FORMAT_TEXT && !s->style.raw_strings && isatty(s->out->fd))
        escape_lines(&s->out->buf, strbuf_text(contents), contents->len);
    else
        emit_text(s, "cat", strbuf_text(contents), contents->len);
}

void run_cat(struct session *s, struct argument_reader reader) {
    struct strbuf path = {0}, contents = {0}, complaint = {0};
    struct view_style style = raw_style(s);
    uint64_t limit = s->settings->max_cat_bytes;
    format_record(&path, reader, &style);
    int fd = open(strbuf_text(&path), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    bool is_whole = fd >= 0 && read_all(fd, limit, &contents);
    int cause = errno;
    strbuf_truncate(&contents, limit);
    if (fd >= 0)
        emit_contents(s, &contents);
    if (!is_whole && cause != EAGAIN && (cause != EFBIG || !s->compile_options->no_warnings)) {
        strbuf_puts(&complaint, cause == EFBIG ? "WARNING: cat() cut '"
                                : fd < 0       ? "ERROR: failed to open file '"
                                               : "ERROR: failed to read file '");
        escape_text(&complaint, strbuf_text(&path), path.len);
        strbuf_printf(&complaint, "' (%s)\n",
                      cause == EFBIG ? "it is longer than max_cat_bytes" : strerror(cause));
        emit_diagnostic(s, &complaint);
    }
    close_if_open(fd);
    strbuf_free(&path);
    strbuf_free(&contents);
    strbuf_free(&complaint);
}

/* The quote that is open at the end of a shell command, or 0. */
static char open_quote(const struct strbuf *command) {
    char quote = 0;
    for (const char *c = strbuf_text(command); *c; c++) {
        if (*c == '\\' && quote != '\'' && c[1])
            c++;
        else if (quote ? *c == quote : *c == '\'' || *c == '"')
            quote = quote ? 0 : *c;
    }
    return quote;
}

static bool is_traced_text(const struct datum *value) {
    for (size_t i = 0; value->kind > DATUM_BYTES && i < value->size; i++)
        if (is_traced_text(&value->items[i]))
            return true;
    return value->kind == DATUM_BYTES || (value->kind == DATUM_TEXT && value->origin != TEXT_OWN);
}

/* Traced text never becomes part of the command. It goes to the shell as an argument, and the
 * command only refers to that. Returns the shell's argv. */
static string_vec shell_arguments(struct session *s, struct argument_reader reader) {
    struct arena *arena = &s->decoder.arena;
    struct view_style style = raw_style(s);
    struct strbuf command = {0};
    string_vec argv = {0};
    for (int i = 0; i < 4; i++)
        vec_push_in(arena, &argv, i == 1 ? "-c" : "sh");
    vec_each (piece, &reader.action->format) {
        strbuf_add(&command, piece->text, piece->text_size);
        if (!piece->letter)
            break;
        size_t start = command.len;
        struct datum value = next_argument(&reader);
        format_conversion(s, &command, piece, &value, &style);
        if (!is_traced_text(&value) && (piece->letter != 'c' || piece->is_literal))
            continue;
        vec_push_in(arena, &argv, arena_strdup(arena, strbuf_text(&command) + start));
        strbuf_truncate(&command, start);
        char quote = open_quote(&command);
        strbuf_printf(&command,
                      quote == '"' ? "${%zu}"
                      : quote      ? "'\"${%zu}\"'"
                                   : "\"${%zu}\"",
                      argv.len - 4);
    }
    argv.items[2] = arena_strdup(arena, strbuf_text(&command));
    vec_push_in(arena, &argv, NULL);
    strbuf_free(&command);
    return argv;
}

/* Returns an errno value, or 0. */
static int spawn_shell(const string_vec *argv, int output, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int cause =
        posix_spawn(pid, "/bin/sh", &actions, &attributes, (char *const *)argv->items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

void run_system(struct session *s, struct argument_reader reader) {
    string_vec argv = shell_arguments(s, reader);
    struct strbuf printed = {0};
    int ends[2] = {-1, -1};
    pid_t pid = 0;
    output_flush(s->out);
    int cause = pipe2(ends, O_CLOEXEC) == 0 ? spawn_shell(&argv, ends[1], &pid) : errno;
    close_if_open(ends[1]);
    if (cause) {
        notice("system() cannot run /bin/sh: %s", strerror(cause));
    } else {
        read_all(ends[0], SIZE_MAX, &printed);
        waitpid(pid, NULL, 0);
        emit_text(s, "syscall", strbuf_text(&printed), printed.len);
    }
    close_if_open(ends[0]);
    strbuf_free(&printed);
}
