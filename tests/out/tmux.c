#include "out/tmux.h"

#include "harness/test.h"

#include <unistd.h>

#define TMUX "LC_ALL=C.UTF-8 SHELL=/bin/sh tmux -u -f /dev/null -S tmux.socket "

static void tmux(const char *arguments) {
    struct result r = shell(TMUX "%s", arguments);
    expect_status(&r, 0);
}

void tmux_start(int columns, int rows, const char *command) {
    /* The server detaches, so it is tied to our life by hand. */
    save_file("tmux.sh", xasprintf("(tail --pid=%d -s 0.1 -f /dev/null; kill ${TMUX_SERVER}) &\n"
                                   "trap : INT\n%s\necho status $?\nwait\n",
                                   getpid(), command));
    tmux(xasprintf("new-session -d -x %d -y %d 'TMUX_SERVER=$(echo $TMUX | cut -d, -f2) "
                   "exec sh tmux.sh' \\; set status off",
                   columns, rows));
    tmux_resize(columns, rows);
}

void tmux_keys(const char *keys) {
    tmux(xasprintf("send-keys %s", keys));
}

void tmux_resize(int columns, int rows) {
    tmux(xasprintf("resize-window -x %d -y %d", columns, rows));
}

char *tmux_await(const char *pattern) {
    for (int tries = 0;; tries++) {
        char *screen = shell(TMUX "capture-pane -p").out;
        if (count_matches(screen, pattern))
            return screen;
        expect_that(tries < 600, "the screen never matched /%s/", pattern);
        usleep(20000);
    }
}
