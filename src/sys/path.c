#include "sys/path.h"

#include "base/text.h"
#include "sys/file.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

enum { MAX_LINKS = 40 };

struct walk {
    struct path_end *end;
    char *text;
    const char *rest;
    int links;
    uid_t planter; /* the owner of the foreign links so far, or 0 */
    const uid_t *authors;
    size_t author_count;
    uid_t intruder; /* who else owns something on the way that is in a shared folder, or 0 */
};

bool is_foreign(const struct stat *info) {
    const char *caller = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    uint64_t uid;
    return info->st_uid != 0 && info->st_uid != geteuid() &&
           !(caller && parse_u64(caller, 10, &uid) && uid == info->st_uid);
}

static bool enter(struct path_end *end, int folder) {
    close_if_open(end->folder);
    end->folder = folder;
    return folder >= 0;
}

static bool enter_named(struct path_end *end, int from, const char *name) {
    return enter(end, openat(from, name, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

static bool take_name(struct walk *w) {
    w->rest += strspn(w->rest, "/");
    size_t length = strcspn(w->rest, "/");
    snprintf(w->end->name, sizeof(w->end->name), "%.*s", (int)MAX(length, 1),
             length ? w->rest : ".");
    w->rest += length;
    errno = ENAMETOOLONG;
    return length <= NAME_MAX;
}

/* Puts what a link says before the rest of the path. */
static bool expand_link(struct walk *w, int link) {
    char target[PATH_MAX];
    errno = ELOOP;
    ssize_t length = w->links++ < MAX_LINKS ? readlinkat(link, "", target, sizeof(target)) : -1;
    if (length <= 0)
        return false;
    struct path_end *end = w->end;
    end->is_linked |= !*w->rest;
    if (is_foreign(&end->info)) {
        end->is_foreign_link |= !*w->rest;
        end->is_misled |= w->planter && w->planter != end->info.st_uid;
        w->planter = end->info.st_uid;
    }
    char *text = xasprintf("%.*s%s", (int)length, target, w->rest);
    free(w->text);
    w->rest = w->text = text;
    return *text != '/' || enter_named(end, AT_FDCWD, "/");
}

/* The links of /proc lead to things that may have no path. */
static bool is_in_proc(int folder) {
    struct statfs about;
    return fstatfs(folder, &about) == 0 && about.f_type == PROC_SUPER_MAGIC;
}

/* A group that can replace all of a folder's files is trusted with them; the sticky bit says that
 * its members do not trust each other. */
static bool is_shared(int folder) {
    struct stat info;
    return fstat(folder, &info) != 0 || info.st_mode & S_IWOTH ||
           (info.st_mode & S_IWGRP && info.st_mode & S_ISVTX);
}

static void note_intruder(struct walk *w) {
    const struct path_end *end = w->end;
    for (size_t i = 0; i < w->author_count; i++)
        if (w->authors[i] == end->info.st_uid)
            return;
    if (is_foreign(&end->info) && !streq(end->name, ".") && !streq(end->name, "..") &&
        is_shared(end->folder))
        w->intruder = end->info.st_uid;
}

static bool step(struct walk *w, bool *is_done) {
    struct path_end *end = w->end;
    end->info = (struct stat){0};
    if (!take_name(w))
        return false;
    *is_done = !*w->rest;
    int fd = openat(end->folder, end->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return *is_done && errno == ENOENT;
    bool ok = fstat(fd, &end->info) == 0, is_link = S_ISLNK(end->info.st_mode);
    note_intruder(w);
    if (ok && is_link && !is_in_proc(end->folder)) {
        ok = expand_link(w, fd);
        *is_done = false;
    } else if (ok && *is_done) {
        end->is_descriptor = is_link;
    } else if (ok) { /* O_DIRECTORY sets off an automount */
        ok = enter(end, openat(end->folder, end->name,
                               O_PATH | O_DIRECTORY | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW)));
    }
    close_if_open(fd);
    return ok;
}

static bool follow(struct walk *w) {
    struct path_end *end = w->end;
    *end = (struct path_end){.folder = -1};
    errno = ENOENT;
    bool ok = *w->rest && enter_named(end, AT_FDCWD, *w->rest == '/' ? "/" : ".");
    for (bool is_done = false; ok && !is_done;)
        ok = step(w, &is_done);
    free(w->text);
    if (!ok || fstat(end->folder, &end->folder_info) != 0)
        return enter(end, -1);
    end->is_misled |= w->planter && w->planter != end->folder_info.st_uid;
    return true;
}

bool path_follow(const char *path, struct path_end *end) {
    return follow(&(struct walk){end, .rest = path});
}

int path_open_input(const char *path, const char *verb, struct error *err) {
    struct path_end end;
    int fd = -1;
    bool is_planted = false;
    if (path_follow(path, &end)) {
        is_planted =
            end.is_foreign_link || end.is_misled || (!end.is_descriptor && is_foreign(&end.info));
        int flags = O_RDONLY | O_NOCTTY | O_CLOEXEC | (end.is_descriptor ? 0 : O_NOFOLLOW);
        bool may_wait = end.info.st_mode && !S_ISREG(end.info.st_mode) && !is_planted;
        fd = may_wait ? openat(end.folder, end.name, flags)
                      : open_regular_at(end.folder, end.name, flags);
        close_if_open(end.folder);
    }
    if (fd < 0 && errno == EINVAL && is_planted)
        fail(err, 0, "to read it all the same, give it as standard input",
             "will not read %s: another user has put a FIFO or a device there", path);
    else if (fd < 0)
        fail(err, errno, NULL, "cannot %s %s", verb, path);
    return fd;
}

int path_open_trusted(const char *path, const uid_t *authors, size_t author_count,
                      struct error *err) {
    struct path_end end;
    struct walk w = {&end, .rest = path, .authors = authors, .author_count = author_count};
    int fd = -1;
    if (follow(&w) && !w.intruder)
        fd = open_regular_at(end.folder, end.name, O_RDONLY | (end.is_descriptor ? 0 : O_NOFOLLOW));
    close_if_open(end.folder);
    if (w.intruder)
        fail(err, 0, "if you trust it, copy it to a folder that only you can write",
             "will not read %s: another user (uid %u) has put it, or the way to it, in a shared "
             "folder",
             path, w.intruder);
    else if (fd < 0 && errno == EINVAL)
        fail(err, 0, NULL, "cannot read %s: not a regular file", path);
    else if (fd < 0)
        fail(err, errno, NULL, "cannot read %s", path);
    return fd;
}

int path_open_folder(const char *path, struct error *err) {
    struct path_end end;
    char *inside = xasprintf("%s%s", path, *path ? "/." : "");
    if (!path_follow(inside, &end)) {
        fail(err, errno, NULL, "cannot open %s", path);
    } else if (end.is_misled) {
        fail(err, 0, "remove the link, or name the folder that it leads to",
             "will not write to %s: it is reached by a link that belongs to another user", path);
        enter(&end, -1);
    }
    free(inside);
    return end.folder;
}
