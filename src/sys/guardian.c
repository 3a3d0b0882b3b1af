#include "sys/guardian.h"

#include "sys/child.h"
#include "sys/closer.h"
#include "sys/file.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Out of reach of the terminal, of signals to our group or name, and of the pipes that we write. */
static void detach(const char *name) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, name);
    close(STDIN_FILENO); /* there may be no other descriptor to spare */
    int null = open("/dev/null", O_RDWR);
    if (null < 0) /* a bare root has no /dev, and any descriptor that is of no use will do */
        null = open("/", O_PATH);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

pid_t guardian_start(struct guardian_task task) {
    int owner = process_open(getpid());
    pid_t guardian = owner < 0 ? -1 : fork();
    if (guardian == 0) {
        detach(task.name);
        if (task.only_fd > 0)
            close_all_but(&task.only_fd, 1, owner);
        while (poll(&(struct pollfd){owner, POLLIN}, 1, -1) != 1)
            continue;
        task.act(task.context);
        _exit(0);
    }
    close_if_open(owner);
    return guardian;
}

void guardian_dismiss(pid_t guardian) {
    if (guardian > 0 && kill(guardian, SIGKILL) == 0)
        waitpid(guardian, NULL, 0);
}
