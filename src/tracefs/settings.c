#include "tracefs/settings.h"

#include "sys/file.h"

#include <errno.h>

static bool write_with(int root, const char *path, int flags, const char *value) {
    int fd = openat(root, path, O_WRONLY | O_CLOEXEC | flags);
    /* Without the newline, a list takes its last item only on close, and tells of no error. */
    char *line = xasprintf("%s\n", value);
    bool ok = fd >= 0 && (!*value || write_all(fd, line, strlen(line)));
    free(line);
    close_if_open(fd);
    return ok;
}

bool setting_write(int root, const char *path, const char *value) {
    return write_with(root, path, O_TRUNC, value);
}

bool setting_append(int root, const char *path, const char *value) {
    return write_with(root, path, O_APPEND, value);
}

/* Returns the part of a line that can be written back, or "". */
static const char *writable_part(const char *file, char *line) {
    static const char expanded[] = "(expanded: "; /* a buffer that is not allocated yet */
    char *mark;
    if (line[0] == '#' || streq(line, "no pid"))
        return "";
    if (streq(file, "filter"))
        return streq(line, "none") ? "0" : line;
    if (streq(file, "trace_clock") && (mark = strchr(line, '[')))
        return strtok(mark + 1, "]");
    if (streq(file, "buffer_size_kb") && (mark = strstr(line, expanded)))
        return strtok(mark + strlen(expanded), ")");
    if (starts_with(file, "set_ftrace_") || starts_with(file, "set_graph_")) {
        /* Commands such as "schedule:traceoff" survive the emptying of the list. */
        if (strchr(line, ':') && !strstr(line, ":mod:"))
            return "";
        line[strcspn(line, " ")] = '\0'; /* " [module]" */
    }
    return line;
}

bool setting_read(int root, const char *path, struct strbuf *out) {
    struct strbuf text = {0};
    /* A filter, which can fill a page and be followed by a complaint, is given in one read only. */
    strbuf_reserve(&text, 2 * (size_t)getpagesize());
    bool ok = read_file_at(root, path, &text);
    size_t start = out->len;
    strbuf_reserve(out, 0);
    for (char *rest = ok ? text.data : NULL, *line; (line = strsep(&rest, "\n"));) {
        const char *part = writable_part(path_base(path), line);
        if (part && *part)
            strbuf_printf(out, "%s%s", out->len > start ? "\n" : "", part);
    }
    strbuf_free(&text);
    return ok;
}

bool setting_is(int root, const char *path, const char *value) {
    struct strbuf text = {0};
    bool same = setting_read(root, path, &text) && streq(text.data, value);
    strbuf_free(&text);
    return same;
}
