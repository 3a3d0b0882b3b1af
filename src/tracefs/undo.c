#include "tracefs/undo.h"

#include "sys/file.h"
#include "tracefs/settings.h"

enum { BUSY_TRIES = 150, BUSY_PAUSE_US = 20000, NEWLINE_IN_VALUE = '\r' };

void undo_add_step(struct strbuf *text, const char *verb, const char *path, const char *value) {
    strbuf_printf(text, "%s\t%s\t", verb, path);
    for (; *value; value++)
        strbuf_putc(text, *value == '\n' ? NEWLINE_IN_VALUE : *value);
    strbuf_putc(text, '\n');
}

static bool remove_instance(int root, const char *path) {
    if (unlinkat(root, path, AT_REMOVEDIR) == 0)
        return true;
    int cause = errno;
    if (cause == EBUSY) { /* someone has a file of it open: at least it shall trace no more */
        char *events = xasprintf("%s/set_event", path);
        setting_write(root, events, "");
        free(events);
    }
    errno = cause;
    return false;
}

static bool try_step(int root, const char *verb, const char *path, const char *value) {
    if (streq(verb, "write"))
        return setting_write(root, path, value);
    if (streq(verb, "append"))
        return setting_append(root, path, value);
    return !streq(verb, "rmdir") || remove_instance(root, path);
}

/* Any failure but EBUSY means that the change was never made, or that its object is gone. */
static bool carry_out(int root, const struct undo_step *step, struct error *err) {
    for (int tries = 0; !try_step(root, step->verb, step->path, step->value) && errno == EBUSY;
         tries++) {
        if (tries == BUSY_TRIES)
            return fail(err, 0, "end that program; the next `trowel ftrace stat` then cleans up",
                        "cannot put back %s in tracefs: another program has it in use", step->path);
        usleep(BUSY_PAUSE_US);
    }
    return true;
}

static bool leaves_tracefs(const char *path) {
    return path[0] == '/' || streq(path, "..") || starts_with(path, "../") ||
           strstr(path, "/../") || ends_with(path, "/..");
}

bool undo_is_readable(const char *text, size_t size) {
    return strlen(text) == size &&
           (starts_with(text, JOURNAL_FIRST_LINE) || starts_with(JOURNAL_FIRST_LINE, text));
}

void undo_parse(struct arena *arena, const char *text, undo_step_vec *steps) {
    if (!strchr(text, '\n'))
        return;
    /* A line without its newline was cut short, and so its change was not made. */
    char *rest = arena_copy(arena, text, strrchr(text, '\n') - text);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *verb = strsep(&line, "\t"), *path = strsep(&line, "\t");
        if (!line || leaves_tracefs(path))
            continue;
        for (char *at = line; (at = strchr(at, NEWLINE_IN_VALUE));)
            *at = '\n';
        vec_push_in(arena, steps, (struct undo_step){verb, path, line});
    }
}

bool undo_steps(int root, const char *text, struct error *err) {
    struct arena arena = {0};
    undo_step_vec steps = {0};
    undo_parse(&arena, text, &steps);
    bool ok = true;
    while (ok && steps.len)
        ok = carry_out(root, &steps.items[--steps.len], err);
    arena_free(&arena);
    return ok;
}
