#include "sys/output.h"

#include "sys/file.h"
#include "sys/path.h"

#include <stdio.h>

struct output output_stdout(void) {
    return (struct output){.fd = STDOUT_FILENO, .name = "standard output"};
}

struct output output_stderr(void) {
    return (struct output){.fd = STDERR_FILENO, .name = "standard error"};
}

/* What another user has done to the place, or NULL. A file of theirs in a folder of theirs is as
 * they want it; in a folder like /tmp it may be there to catch what we write. */
static const char *planted(const struct path_end *end) {
    mode_t mode = end->info.st_mode;
    bool is_shared = end->folder_info.st_mode & S_IWOTH;
    if (end->is_foreign_link)
        return "it is a link that belongs to another user";
    if (end->is_misled)
        return "its folder is reached by a link that belongs to another user";
    if (is_foreign(&end->info) && S_ISFIFO(mode))
        return "it is a FIFO that belongs to another user";
    if (is_foreign(&end->info) && S_ISREG(mode) && is_shared)
        return "it belongs to another user, in a folder that anyone can write to";
    if (S_ISREG(mode) && end->info.st_nlink > 1 &&
        (is_shared ||
         (is_foreign(&end->folder_info) && end->info.st_uid != end->folder_info.st_uid)))
        return "it is a hard link, which another user may have made";
    return NULL;
}

/* An empty one just goes, so that the new file is ours and closed to others. */
static bool keep_old(struct path_end *end, const char *path, struct error *err) {
    if (!S_ISREG(end->info.st_mode) || end->is_linked || end->is_misled)
        return true;
    char *old = xasprintf("%s.old", end->name);
    bool is_gone = (end->info.st_size ? renameat(end->folder, end->name, end->folder, old)
                                      : unlinkat(end->folder, end->name, 0)) == 0;
    free(old);
    if (is_gone)
        end->info = (struct stat){0};
    return is_gone || !end->info.st_size ||
           fail(err, errno, NULL, "cannot rename %s to %s.old", path, path);
}

static bool find_place(const char *path, bool keeps_old, struct path_end *end, struct error *err) {
    if (!path_follow(path, end))
        return fail(err, errno, NULL, "cannot create %s", path);
    return (!keeps_old || keep_old(end, path, err)) &&
           (!planted(end) || fail(err, 0, "remove it, or choose another name",
                                  "will not write to %s: %s", path, planted(end)));
}

static bool is_mount_point(const struct path_end *end) {
    struct statx about;
    return statx(end->folder, end->name, AT_SYMLINK_NOFOLLOW, 0, &about) == 0 &&
           about.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* Only where a new file can stand in for the old one without anyone's noticing. */
static int open_unseen(const struct path_end *end, int mode) {
    const struct stat *old = &end->info;
    if ((old->st_mode && (!S_ISREG(old->st_mode) || old->st_nlink > 1 || old->st_uid != geteuid() ||
                          !(old->st_mode & S_IWUSR) || is_mount_point(end))) ||
        access("/proc/self/fd", X_OK) != 0)
        return -1;
    int fd = openat(end->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0 || !old->st_mode ||
        (fchown(fd, -1, old->st_gid) == 0 && fchmod(fd, old->st_mode & ALLPERMS) == 0))
        return fd;
    close(fd);
    return -1;
}

/* It has to be what was looked at, and so is truncated only once that is known. */
static int open_in_place(const struct path_end *end, enum output_creation how, int mode) {
    const struct stat *seen = &end->info;
    int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (how == OUTPUT_APPEND ? O_APPEND : 0);
    if (!seen->st_mode || how == OUTPUT_EXCLUSIVE)
        return openat(end->folder, end->name, flags | O_CREAT | O_EXCL, mode);
    if (!end->is_descriptor)
        flags |= O_NOFOLLOW | (S_ISREG(seen->st_mode) ? O_NONBLOCK : 0);
    int fd = openat(end->folder, end->name, flags);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return fd;
    errno = EEXIST;
    if ((end->is_descriptor || (info.st_ino == seen->st_ino && info.st_uid == seen->st_uid)) &&
        (how == OUTPUT_APPEND || !S_ISREG(info.st_mode) || ftruncate(fd, 0) == 0))
        return fd;
    close_if_open(fd);
    return -1;
}

bool output_open(struct output *out, const char *path, int how, int mode, struct error *err) {
    enum output_creation creation = how & ~OUTPUT_UNSEEN;
    struct path_end end;
    *out = (struct output){.fd = -1, .name = path};
    bool ok = find_place(path, creation == OUTPUT_KEEP_OLD, &end, err);
    if (ok && how & OUTPUT_UNSEEN && (out->fd = open_unseen(&end, mode)) >= 0) {
        *(out->destination = xmalloc(sizeof(end))) = end;
        return true;
    }
    if (ok && (out->fd = open_in_place(&end, creation, mode)) < 0)
        ok = fail(err, errno, errno == EEXIST ? "remove it, or choose another name" : NULL,
                  "cannot create %s", path);
    close_if_open(end.folder);
    return ok;
}

bool output_publish(struct output *out) {
    struct path_end *end = out->destination;
    if (!end)
        return !out->failure;
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", out->fd);
    if (!out->failure && end->info.st_mode)
        unlinkat(end->folder, end->name, 0);
    if (!out->failure && linkat(AT_FDCWD, path, end->folder, end->name, AT_SYMLINK_FOLLOW) != 0)
        out->failure = errno;
    close(end->folder);
    free(end);
    out->destination = NULL;
    return !out->failure;
}

bool output_check(const char *path, struct error *err) {
    struct path_end end;
    if (streq(path, "-"))
        return true;
    bool ok = find_place(path, false, &end, err) &&
              (faccessat(end.folder, end.info.st_mode ? end.name : ".", W_OK, AT_EACCESS) == 0 ||
               fail(err, errno, NULL, "cannot create %s", path)) &&
              (!S_ISDIR(end.info.st_mode) || fail(err, EISDIR, NULL, "cannot create %s", path));
    close_if_open(end.folder);
    return ok;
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
    output_publish(out);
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
