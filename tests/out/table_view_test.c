#include "base/alloc.h"
#include "harness/test.h"
#include "out/terminal/table_view.h"
#include "out/tmux.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct loop *loop;
static struct table_view *shown;
static bool zoomed;
static int fills;

static void add(struct table_view *view, int count, const char *name, bool has_children) {
    struct view_cell cells[] = {{xasprintf("%d", count), count}, {name}};
    table_view_add(view, &(struct view_row){count, NULL, has_children, cells});
}

static void fill(void *context, struct table_view *view, const struct view_row *parent) {
    (void)context;
    if (parent) {
        add(view, 1, "callee", true);
        add(view, 2, xasprintf("under %s", parent->cells[1].text), false);
        return;
    }
    table_view_title(view, "fill %d%s", ++fills, zoomed ? " zoomed" : "");
    for (int i = 1; i <= 100 && !zoomed; i++)
        add(view, i, xasprintf("row%03d", i), true);
    add(view, 500, "\033[2Jé日本\n\xff", false);
    add(view, 400, "start-of-a-very-long-name-that-does-not-fit-the-terminal-at-all-end", false);
}

static void zoom(void *context, const struct view_row *selected) {
    (void)context;
    zoomed = true;
    notice("zoom on %s", selected->cells[1].text);
}

static _Noreturn void show_on(const char *terminal) {
    static const struct view_column columns[] = {{"Count", 7, true}, {"Name"}, {0}};
    static const struct view_key keys[] = {{'z', "zoom", zoom}, {0}};
    int fd = open(terminal, O_RDWR | O_NOCTTY);
    for (int i = 0; i < 3; i++)
        dup2(fd, i);
    setenv("TERM", "screen", 1);
    setenv("LC_ALL", "C.UTF-8", 1);
    struct error err;
    loop = loop_open(&err);
    struct view_spec spec = {columns, keys, .tree_column = 1, .refresh_ns = 50000000, fill};
    shown = table_view_open(loop, &spec, &err);
    loop_run(loop);
    table_view_close(shown);
    _exit(0);
}

TEST(table_view_sorts_searches_scrolls_opens_and_resizes) {
    tmux_start(60, 12, "tty");
    char *terminal = capture(tmux_await("^status 0"), "^(/dev/pts/[0-9]+)");
    pid_t pid = fork();
    if (pid == 0)
        show_on(terminal);
    char *screen = tmux_await("^1/102 .*z zoom");
    expect_line(screen, "  Countv   Name");
    expect_line(screen, "    500    \\x1b[2Jé日本\\n\\xff");
    expect_match(screen, "^    400    start-of.*~\n    100  \\+ row100$");
    tmux_await("^fill [0-9]{2}");

    tmux_keys("] ]");
    tmux_await("~.*at-all-end$");
    tmux_keys("Down Down Enter Down Down Right");
    tmux_await("- row100\n +2      under row100\n +1    - callee\n +2        under callee");
    tmux_keys("Left Left Left End");
    tmux_await("row001\n102/102");
    tmux_keys("r");
    tmux_await("Count\\^.*\n +1  \\+ row001");
    tmux_keys("'>' / ROW05x BSpace Enter Space");
    tmux_await("Name\\^\n +50  \\+ row050(.*\n)*1/10  PAUSED  matching 'ROW05'");
    tmux_keys("Escape");
    tmux_await("^1/102");
    tmux_keys("?");
    tmux_await("^z +zoom");

    tmux_keys("x");
    tmux_resize(100, 20);
    shell("until [ \"$(stty -F %s size)\" = '20 100' ]; do sleep 0.02; done; kill -WINCH %d",
          terminal, pid);
    tmux_await("^(.*\n){19}1/102");
    tmux_keys("Down z");
    tmux_await("zoomed(.*\n)*trowel: zoom on row001");
    tmux_keys("q");
    int status;
    expect(waitpid(pid, &status, 0) == pid && status == 0);
    tmux_await("^status 0\ntrowel: zoom on row001");
}
