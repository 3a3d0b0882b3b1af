#include "sys/child.h"

#include "base/text.h"
#include "sys/file.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

char *find_program(const char *name) {
    if (strchr(name, '/'))
        return access(name, F_OK) == 0 ? xstrdup(name) : NULL;
    const char *search = getenv("PATH");
    struct arena arena = {0};
    string_vec folders = split_text(&arena, search ? search : "/usr/bin:/bin", ":");
    char *found = NULL;
    for (size_t i = 0; i < folders.len && !found; i++) {
        char *path = arena_printf(&arena, "%s/%s", folders.items[i], name);
        struct stat info;
        if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0)
            found = xstrdup(path);
    }
    arena_free(&arena);
    return found;
}

bool process_exists(pid_t pid) {
    return getpgid(pid) >= 0 || errno != ESRCH;
}

int process_open(pid_t pid) {
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static _Noreturn void wait_then_exec(int gate, const char *path, const char *const *argv) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    /* The end of this wait is traced, so it is a call that few people look at. The parent shuts
     * its side down to say go; if it dies, the socket hangs up altogether. */
    struct pollfd go = {gate, POLLRDHUP};
    if (ppoll(&go, 1, NULL, NULL) == 1 && !(go.revents & POLLHUP)) {
        execvp(path, (char *const *)argv);
        int cause = errno;
        write_all(gate, &cause, sizeof(cause));
    }
    _exit(127);
}

bool child_prepare(struct child *child, const char *const *argv, struct error *err) {
    *child = (struct child){.pidfd = -1, .gate = -1, .path = find_program(argv[0])};
    if (!child->path)
        return fail(err, ENOENT, "check the name and PATH", "cannot run %s", argv[0]);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(err, errno, NULL, "cannot run %s", argv[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        wait_then_exec(ends[1], child->path, argv);
    }
    close_if_open(ends[1]);
    if (pid < 0) {
        close_if_open(ends[0]);
        return fail(err, errno, NULL, "cannot run %s", argv[0]);
    }
    child->pid = pid;
    child->gate = ends[0];
    child->pidfd = process_open(pid);
    return child->pidfd >= 0 || fail(err, errno, NULL, "cannot watch %s", argv[0]);
}

bool child_release(struct child *child, struct error *err) {
    int cause = 0;
    if (shutdown(child->gate, SHUT_WR) != 0 || read(child->gate, &cause, sizeof(cause)) < 0)
        cause = errno;
    close(child->gate);
    child->gate = -1;
    return !cause || fail(err, cause, NULL, "cannot run %s", child->path);
}

bool child_reap(struct child *child, bool block) {
    if (!child->reaped)
        child->reaped =
            wait4(child->pid, &child->wait_status, block ? 0 : WNOHANG, &child->usage) > 0;
    return child->reaped;
}

int child_exit_status(const struct child *child) {
    int status = child->wait_status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_close(struct child *child) {
    if (child->pid) {
        if (!child_reap(child, false))
            kill(child->pid, SIGTERM);
        close_if_open(child->gate);
        close_if_open(child->pidfd);
    }
    free(child->path);
    *child = (struct child){0};
}
