#include "tracefs/journal.h"

#include "sys/file.h"
#include "sys/guardian.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"
#include "tracefs/undo.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define FOLDER "/run/trowel"

enum { MAX_JOURNAL_SIZE = 64 << 20, OWNER_SIZE = 100, LOCK_TRIES = 6000, LOCK_PAUSE_US = 10000 };

/* A journal in use is locked by its owner and guardian, so one that can be locked is abandoned. */
struct journal {
    int root, fd;
    int folder; /* -1 if we may not write there; its lock orders the runs */
    char name[48];
    bool locked, kept;
    pid_t guardian;
};

/* flock(2), whose header our own sys/file.h hides. */
static int set_lock(int fd, int operation) {
    return (int)syscall(SYS_flock, fd, operation);
}

/* What a journal says is done as root, so its folder must be ours alone. */
static int open_folder(void) {
    struct stat info;
    int fd = open(FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, &info) == 0 && info.st_uid == geteuid() && !(info.st_mode & 022)))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

static bool lock(struct journal *journal) {
    for (int tries = 0; journal->folder >= 0 && !journal->locked && tries < LOCK_TRIES; tries++)
        if (!(journal->locked = set_lock(journal->folder, LOCK_EX | LOCK_NB) == 0))
            usleep(LOCK_PAUSE_US);
    return journal->locked || journal->folder < 0;
}

void journal_unlock(struct journal *journal) {
    if (journal->locked)
        set_lock(journal->folder, LOCK_UN);
    journal->locked = false;
}

/* `owner` has room for OWNER_SIZE bytes. */
static bool parse_owner(const char *text, int *pid, char *owner) {
    return sscanf(text, JOURNAL_FIRST_LINE "owner %d %99[^\n]", pid, owner) == 2;
}

static bool read_journal(int fd, const char *name, struct strbuf *text, struct error *err) {
    if (lseek(fd, 0, SEEK_SET) != 0 || !read_all(fd, MAX_JOURNAL_SIZE, text))
        return fail(err, errno, NULL, "cannot read " FOLDER "/%s", name);
    return undo_is_readable(strbuf_text(text), text->len) ||
           fail(err, 0,
                "run the release that wrote it, or remove the file and undo it with `trowel ftrace "
                "reset`",
                "the journal " FOLDER "/%s is damaged, or of a later release", name);
}

static bool undo_text(const struct journal *journal, int fd, const char *name, const char *text,
                      struct error *err) {
    bool ok = undo_steps(journal->root, text, err);
    if (ok && ftruncate(fd, 0) == 0) /* a guardian that is being replaced must find nothing */
        unlinkat(journal->folder, name, 0);
    return ok;
}

static bool undo_file(const struct journal *journal, int fd, const char *name, struct error *err) {
    struct strbuf text = {0};
    bool ok =
        read_journal(fd, name, &text, err) && undo_text(journal, fd, name, strbuf_text(&text), err);
    strbuf_free(&text);
    return ok;
}

/* This may be long after the run, and undo what was set by hand since; so it is said. */
static void undo_one_abandoned(const struct journal *journal, int fd, const char *name) {
    struct strbuf text = {0};
    struct error err;
    char owner[OWNER_SIZE];
    int pid;
    if (!read_journal(fd, name, &text, &err) ||
        !undo_text(journal, fd, name, strbuf_text(&text), &err))
        error_print(&err);
    else if (parse_owner(strbuf_text(&text), &pid, owner))
        notice("`%s` (pid %d) did not clean up; the settings that it changed in tracefs are put "
               "back, and the buffers that it used are emptied",
               owner, pid);
    strbuf_free(&text);
}

static void undo_abandoned(const struct journal *journal) {
    DIR *folder = journal->folder < 0 ? NULL : opendir(FOLDER);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!ends_with(entry->d_name, ".journal"))
            continue;
        int fd = open_regular_at(journal->folder, entry->d_name, O_RDWR | O_NOFOLLOW);
        if (fd >= 0 && set_lock(fd, LOCK_EX | LOCK_NB) == 0)
            undo_one_abandoned(journal, fd, entry->d_name);
        close_if_open(fd);
    }
    if (folder)
        closedir(folder);
}

static bool add_step(struct journal *journal, const char *verb, const char *path, const char *value,
                     struct error *err) {
    struct strbuf line = {0};
    if (streq(verb, "owner"))
        strbuf_puts(&line, JOURNAL_FIRST_LINE);
    undo_add_step(&line, verb, path, value);
    bool ok = write_all(journal->fd, line.data, line.len) ||
              fail(err, errno, NULL, "cannot write the journal in " FOLDER);
    strbuf_free(&line);
    return ok;
}

static bool create_file(struct journal *journal, struct error *err) {
    /* A bare root may have no /run, and a sick machine one that cannot be written. If a
     * user with CAP_DAC_OVERRIDE made the folder, root could not trust it. */
    bool has_no_place =
        geteuid() == 0 && mkdir(FOLDER, 0700) != 0 && (errno == ENOENT || errno == EROFS);
    journal->folder = open_folder();
    if (journal->folder < 0 && geteuid() == 0 && !has_no_place)
        return fail(err, errno, "it must be a folder that only root can write to",
                    "cannot keep a journal in " FOLDER);
    if (!lock(journal))
        return fail(err, 0, "if that run is suspended, resume or end it",
                    "another trowel has been setting up tracefs for a minute");
    undo_abandoned(journal);
    /* An ordinary user with access to tracefs has the guardian, but no journal for later runs. */
    journal->fd = journal->folder < 0 ? memfd_create("journal", MFD_CLOEXEC)
                                      : openat(journal->folder, ".",
                                               O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    int n = 0;
    do
        snprintf(journal->name, sizeof(journal->name), "%d-%d.journal", getpid(), n++);
    while (faccessat(journal->folder, journal->name, F_OK, 0) == 0);
    return (journal->fd >= 0 && set_lock(journal->fd, LOCK_EX) == 0) ||
           fail(err, errno, NULL, "cannot create a journal in " FOLDER);
}

/* The file gets its name only once there is a guardian to remove it. */
static bool publish_file(const struct journal *journal, struct error *err) {
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", journal->fd);
    return journal->folder < 0 ||
           linkat(AT_FDCWD, path, journal->folder, journal->name, AT_SYMLINK_FOLLOW) == 0 ||
           fail(err, errno, NULL, "cannot create a journal in " FOLDER);
}

struct journal *journal_open(const char *owner, struct error *err) {
    struct journal *journal = xcalloc(1, sizeof(*journal));
    *journal = (struct journal){tracefs_root(err), -1, -1};
    char pid[16];
    snprintf(pid, sizeof(pid), "%d", getpid());
    if (journal->root >= 0 && create_file(journal, err) &&
        add_step(journal, "owner", pid, owner, err) && journal_guard(journal, NULL, NULL, err) &&
        publish_file(journal, err))
        return journal;
    journal_close(journal, err);
    return NULL;
}

bool journal_will_write(struct journal *journal, const char *path, const char *value,
                        struct error *err) {
    return add_step(journal, "write", path, value, err);
}

bool journal_will_restore(struct journal *journal, const char *path, struct error *err) {
    struct strbuf value = {0};
    bool ok = setting_read(journal->root, path, &value)
                  ? journal_will_write(journal, path, value.data, err)
                  : tracefs_fail(err, errno, "cannot read %s in tracefs", path);
    strbuf_free(&value);
    return ok;
}

bool journal_will_append(struct journal *journal, const char *path, const char *value,
                         struct error *err) {
    return add_step(journal, "append", path, value, err);
}

bool journal_will_remove_instance(struct journal *journal, const char *path, struct error *err) {
    return add_step(journal, "rmdir", path, "", err);
}

struct rites {
    struct journal *journal;
    void (*first)(void *context);
    void *context;
};

static void undo_after_death(void *context) {
    const struct rites *rites = context;
    struct journal *journal = rites->journal;
    if (rites->first)
        rites->first(rites->context);
    journal->locked = false; /* if the owner held the lock, we share it and get it at once */
    lock(journal);
    /* The owner may have died just after it had the journal kept. */
    if (journal->folder < 0 || faccessat(journal->folder, journal->name, F_OK, 0) == 0)
        undo_file(journal, journal->fd, journal->name, &(struct error){0});
    journal_unlock(journal);
}

bool journal_guard(struct journal *journal, void (*last_rites)(void *context), void *context,
                   struct error *err) {
    struct rites rites = {journal, last_rites, context};
    pid_t guardian =
        guardian_start((struct guardian_task){"ftrace-guardian", undo_after_death, &rites});
    if (guardian < 0)
        return fail(err, errno, NULL, "cannot start the process that guards tracefs");
    guardian_dismiss(journal->guardian);
    journal->guardian = guardian;
    return true;
}

bool journal_close(struct journal *journal, struct error *err) {
    if (!journal)
        return true;
    struct error later;
    bool ok = true;
    if (journal->fd >= 0 && !journal->kept) {
        lock(journal);
        ok = undo_file(journal, journal->fd, journal->name, err->what[0] ? &later : err);
    }
    guardian_dismiss(journal->guardian);
    close_if_open(journal->fd);
    journal_unlock(journal);
    close_if_open(journal->folder);
    free(journal);
    return ok;
}

bool journal_forget(struct journal *journal, struct error *err) {
    return ftruncate(journal->fd, 0) == 0 ||
           fail(err, errno, NULL, "cannot empty the journal in " FOLDER);
}

bool journal_keep(struct journal *journal, const char *name, struct error *err) {
    char *kept = xasprintf("%s.kept", name);
    journal->kept = renameat(journal->folder, journal->name, journal->folder, kept) == 0;
    free(kept);
    if (journal->folder < 0)
        return fail(err, 0, NULL,
                    "tracing that outlives the command needs root, and a /run to write in");
    return journal->kept || fail(err, errno, NULL, "cannot keep the journal in " FOLDER);
}

bool journal_undo_kept(struct journal *journal, const char *name, struct error *err) {
    char *kept = xasprintf("%s.kept", name);
    int fd = open_regular_at(journal->folder, kept, O_RDWR | O_NOFOLLOW);
    bool ok = fd < 0 || undo_file(journal, fd, kept, err);
    close_if_open(fd);
    free(kept);
    return ok;
}

static bool holds(int folder, const char *name, const char *path, struct journal_holder *out) {
    struct strbuf text = {0};
    char *wanted = xasprintf("\t%s\t", path), command[OWNER_SIZE];
    int pid, fd = open_regular_at(folder, name, O_RDONLY | O_NOFOLLOW);
    out->is_kept = ends_with(name, ".kept");
    bool found = fd >= 0 && read_all(fd, MAX_JOURNAL_SIZE, &text) && strstr(text.data, wanted) &&
                 parse_owner(text.data, &pid, command) && (out->is_kept || pid != getpid());
    if (found)
        snprintf(out->owner, sizeof(out->owner), out->is_kept ? "`%s`" : "`%s` (pid %d)", command,
                 pid);
    close_if_open(fd);
    free(wanted);
    strbuf_free(&text);
    return found;
}

bool journal_find_holder(const char *path, struct journal_holder *out) {
    int fd = open_folder();
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        close_if_open(fd);
        return false;
    }
    bool found = false;
    for (struct dirent *entry; !found && (entry = readdir(folder));)
        found = (ends_with(entry->d_name, ".journal") || ends_with(entry->d_name, ".kept")) &&
                holds(fd, entry->d_name, path, out);
    closedir(folder);
    return found;
}
