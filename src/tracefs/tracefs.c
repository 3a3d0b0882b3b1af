#include "tracefs/tracefs.h"

#include "base/text.h"
#include "sys/file.h"
#include "sys/privilege.h"

#include <fnmatch.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

static int open_mounted(const char *path) {
    struct statfs info;
    int fd = open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    if (fd >= 0 && fstatfs(fd, &info) == 0 && info.f_type == TRACEFS_MAGIC)
        return fd;
    close_if_open(fd);
    return -1;
}

/* A mount that is attached nowhere: it ends with its last descriptor. */
static int mount_detached(void) {
    int context = fsopen("tracefs", FSOPEN_CLOEXEC), fd = -1;
    if (context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        fd = fsmount(context, FSMOUNT_CLOEXEC, 0);
    close_if_open(context);
    return fd;
}

int tracefs_root(struct error *err) {
    static int root = -1;
    if (root >= 0 || (root = open_mounted("/sys/kernel/tracing")) >= 0 ||
        (root = mount_detached()) >= 0)
        return root;
    int cause = errno;
    /* This comes last because looking there mounts it for good. */
    if ((root = open_mounted("/sys/kernel/debug/tracing")) >= 0)
        return root;
    if (cause == ENODEV)
        fail(err, 0, NULL, "this kernel has no tracefs: it was built without CONFIG_FTRACE");
    else if (cause == EPERM && !has_capability(CAP_SYS_ADMIN))
        fail(err, 0, NULL, "tracefs is not mounted, and mounting it needs root (CAP_SYS_ADMIN)");
    else
        tracefs_explain(err, cause, "cannot mount tracefs");
    return -1;
}

void tracefs_explain(struct error *err, int cause, const char *fmt, ...) {
    char action[sizeof(err->what)];
    va_list args;
    va_start(args, fmt);
    vsnprintf(action, sizeof(action), fmt, args);
    va_end(args);
    if ((cause == EPERM || cause == ENOENT) && kernel_is_locked_down())
        fail(err, 0, LOCKDOWN_ADVICE, "%s: the kernel is locked down", action);
    else if (cause == EACCES && !has_capability(CAP_DAC_OVERRIDE))
        fail(err, 0,
             "a group that was given tracefs can read it; changing it takes CAP_DAC_OVERRIDE",
             "%s: that needs root, or a group with access to tracefs", action);
    else
        fail(err, cause, NULL, "%s", action);
}

void tracefs_advise_on_access(const char *path, struct error *err) {
    int root = tracefs_root(&(struct error){0});
    char *part = xstrdup(path);
    struct stat info;
    for (size_t len = 0; root >= 0; len += 1 + strcspn(path + len + 1, "/")) {
        memcpy(part, path, len);
        part[len] = '\0';
        bool is_last = !path[len];
        if (fstatat(root, part, &info, AT_EMPTY_PATH) != 0)
            break;
        if (faccessat(root, len ? part : ".", is_last ? R_OK : X_OK, AT_EACCESS) != 0) {
            error_advise(err,
                         "/sys/kernel/tracing/%s has mode %04o and group %u; root can open it with "
                         "`chgrp GROUP` and `chmod g+%s`, or all of tracefs with `mount -o "
                         "remount,gid=GID,mode=750 /sys/kernel/tracing`",
                         part, info.st_mode & 07777, info.st_gid,
                         !is_last                ? "x"
                         : S_ISDIR(info.st_mode) ? "rx"
                                                 : "r");
            break;
        }
        if (is_last)
            break;
    }
    free(part);
}

bool tracefs_read(const char *path, struct strbuf *out, struct error *err) {
    int root = tracefs_root(err);
    return root >= 0 && (read_file_at(root, path, out) ||
                         tracefs_fail(err, errno, "cannot read %s in tracefs", path));
}

bool is_glob(const char *pattern) {
    return strpbrk(pattern, "*?[") != NULL;
}

bool glob_match(const char *pattern, const char *text) {
    /* fnmatch is several times slower, which shows over 60,000 function names. */
    return strpbrk(pattern, "?[") ? fnmatch(pattern, text, 0) == 0 : wildcard_match(pattern, text);
}
