#include "tracefs/undo.h"

#include "base/text.h"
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
static bool undo_step(int root, char *line, struct error *err) {
    const char *verb = strsep(&line, "\t"), *path = strsep(&line, "\t");
    if (!line || path[0] == '/' || starts_with(path, "../") || strstr(path, "/../"))
        return true;
    for (char *at = line; (at = strchr(at, NEWLINE_IN_VALUE));)
        *at = '\n';
    for (int tries = 0; !try_step(root, verb, path, line) && errno == EBUSY; tries++) {
        if (tries == BUSY_TRIES)
            return fail(err, 0, "end that program; the next `trowel ftrace stat` then cleans up",
                        "cannot put back %s in tracefs: another program has it in use", path);
        usleep(BUSY_PAUSE_US);
    }
    return true;
}

bool undo_steps(int root, const char *text, struct error *err) {
    if (!strchr(text, '\n'))
        return true;
    if (!starts_with(text, JOURNAL_FIRST_LINE))
        return fail(err, 0, "run the release of trowel that wrote it",
                    "a journal of changes to tracefs has an unknown version");
    struct arena arena = {0};
    /* A line without its newline was cut short, and so its change was not made. */
    string_vec lines =
        split_text(&arena, arena_copy(&arena, text, strrchr(text, '\n') - text), "\n");
    bool ok = true;
    while (ok && lines.len)
        ok = undo_step(root, (char *)lines.items[--lines.len], err);
    arena_free(&arena);
    return ok;
}
