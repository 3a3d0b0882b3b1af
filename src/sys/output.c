#include "sys/output.h"

#include "sys/file.h"

#include <stdio.h>
#include <sys/stat.h>

struct output output_stdout(void) {
    return (struct output){.fd = STDOUT_FILENO, .name = "standard output"};
}

struct output output_stderr(void) {
    return (struct output){.fd = STDERR_FILENO, .name = "standard error"};
}

static bool is_foreign(const struct stat *info) {
    return info->st_uid != 0 && info->st_uid != geteuid();
}

bool output_open(struct output *out, const char *path, enum output_creation how, int mode,
                 struct error *err) {
    static const int flags_for[] = {
        [OUTPUT_REPLACE] = O_TRUNC, [OUTPUT_APPEND] = O_APPEND, [OUTPUT_EXCLUSIVE] = O_EXCL};
    *out = (struct output){.fd = -1, .name = path};
    struct stat info;
    bool exists = lstat(path, &info) == 0;
    bool is_link = exists && S_ISLNK(info.st_mode);
    if (exists && is_foreign(&info) && (is_link || S_ISFIFO(info.st_mode)))
        return fail(err, 0, "remove it, or choose another name",
                    "will not write to %s: it is a %s that belongs to another user", path,
                    is_link ? "link" : "FIFO");

    /* O_NOFOLLOW covers a link that appears between the look and the open. */
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (is_link ? 0 : O_NOFOLLOW);
    out->fd = open(path, flags | flags_for[how], mode);
    if (out->fd < 0)
        return fail(err, errno, errno == EEXIST ? "remove it, or choose another name" : NULL,
                    "cannot create %s", path);
    return true;
}

bool output_keep_previous(const char *path, struct error *err) {
    struct stat info;
    if (streq(path, "-") || lstat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return true;
    char *old = xasprintf("%s.old", path);
    /* An empty one goes too, so that the new file is ours and closed to others. */
    bool ok = (info.st_size ? rename(path, old) : unlink(path)) == 0 || !info.st_size ||
              fail(err, errno, NULL, "cannot rename %s to %s", path, old);
    free(old);
    return ok;
}

bool output_check(const char *path, struct error *err) {
    struct output out;
    if (streq(path, "-") || access(path, W_OK) == 0)
        return true;
    bool is_new = faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) != 0;
    return output_open(&out, path, OUTPUT_APPEND, 0666, err) && output_close(&out, err) &&
           (!is_new || unlink(path) == 0);
}

bool output_flush(struct output *out) {
    if (out->divert)
        out->divert(out->receiver, strbuf_text(&out->buf), out->buf.len);
    else if (!out->failure && !write_all(out->fd, out->buf.data, out->buf.len))
        out->failure = errno;
    strbuf_truncate(&out->buf, 0);
    return !out->failure;
}

bool output_close(struct output *out, struct error *err) {
    output_flush(out);
    strbuf_free(&out->buf);
    if (out->fd > STDERR_FILENO && close(out->fd) != 0 && !out->failure)
        out->failure = errno;
    out->fd = -1;
    if (out->failure)
        return fail(err, out->failure,
                    out->failure == ENOSPC ? "free some space, or write to another disk" : NULL,
                    "cannot write to %s", out->name);
    return true;
}
