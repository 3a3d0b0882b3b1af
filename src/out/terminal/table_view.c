/* Takes the terminal, ties a view to the event loop, and gives the terminal back. */
#include "base/embed.h"
#include "out/terminal/view_state.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

/* In the form that ncurses takes from the environment. */
EMBED_TEXT(xterm_description, "xterm.terminfo");

enum { ESCAPE_DELAY_MS = 50 };

bool table_view_possible(void) {
    const char *terminal = getenv("TERM");
    return terminal && *terminal && !streq(terminal, "dumb") && isatty(STDOUT_FILENO) &&
           tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static void set_text(struct strbuf *text, const char *fmt, va_list args) {
    strbuf_truncate(text, 0);
    strbuf_vprintf(text, fmt, args);
}

void table_view_title(struct table_view *view, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    set_text(&view->title, fmt, args);
    va_end(args);
}

void table_view_message(struct table_view *view, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    set_text(&view->message, fmt, args);
    va_end(args);
}

/* A notice would be drawn over and lost, so stderr goes to memory while the view is up. */
static void hold_stderr(struct table_view *view) {
    if (!isatty(STDERR_FILENO))
        return;
    view->real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    view->held_stderr = view->real_stderr < 0 ? -1 : memfd_create("stderr", MFD_CLOEXEC);
    if (view->held_stderr >= 0)
        dup2(view->held_stderr, STDERR_FILENO);
}

static void show_latest_notice(struct table_view *view) {
    char text[512];
    ssize_t got;
    while ((got = pread(view->held_stderr, text, sizeof(text), (off_t)view->stderr_shown)) > 0) {
        const char *end = memchr(text, '\n', got);
        int length = (int)(end ? end - text : got);
        table_view_message(view, "%.*s", length, text);
        view->stderr_shown += length + (end != NULL);
    }
}

static void release_stderr(struct table_view *view) {
    struct strbuf text = {0};
    if (view->held_stderr >= 0 && dup2(view->real_stderr, STDERR_FILENO) >= 0 &&
        lseek(view->held_stderr, 0, SEEK_SET) == 0 && read_all(view->held_stderr, INT_MAX, &text))
        write_all(STDERR_FILENO, text.data, text.len);
    strbuf_free(&text);
    close_if_open(view->held_stderr);
    close_if_open(view->real_stderr);
}

static void draw(struct table_view *view) {
    show_latest_notice(view);
    view_draw(view);
}

void table_view_refresh(struct table_view *view) {
    view_fill(view);
    draw(view);
}

static void on_timer(void *context) {
    struct table_view *view = context;
    uint64_t ticks;
    if (read(view->timer, &ticks, sizeof(ticks)) > 0 && !view->paused)
        table_view_refresh(view);
}

static void on_input(void *context) {
    struct table_view *view = context;
    for (int key; (key = getch()) != ERR;)
        view_press(view, key);
    struct pollfd input = {STDIN_FILENO};
    if (poll(&input, 1, 0) > 0) /* the terminal has hung up */
        loop_stop(view->loop);
    draw(view);
}

static void on_resize(void *context) {
    struct winsize size;
    if (!context || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
        return;
    resizeterm(size.ws_row, size.ws_col);
    clearok(curscr, true);
    draw(context);
}

void table_view_switch(struct table_view *view, const struct view_spec *spec) {
    view->spec = *spec;
    for (view->column_count = 0; spec->columns[view->column_count].title;)
        view->column_count++;
    view->lines.len = view->selected = view->top = view->shift = 0;
    view->follows_row = view->reversed = false;
    strbuf_truncate(&view->search, 0);
    hashmap_free(&view->open_paths);
    struct timespec period = {spec->refresh_ns / NS_PER_SEC, spec->refresh_ns % NS_PER_SEC};
    timerfd_settime(view->timer, 0, &(struct itimerspec){period, period}, NULL);
}

/* A bare root or a small container has no descriptions, so we carry xterm's. */
static SCREEN *open_as_xterm(void) {
    const char *setting = getenv("TERMINFO");
    char *before = setting ? xstrdup(setting) : NULL;
    setenv("TERMINFO", xterm_description, true);
    SCREEN *screen = newterm("xterm", stdout, stdin);
    if (before)
        setenv("TERMINFO", before, true);
    else
        unsetenv("TERMINFO");
    free(before);
    return screen;
}

static bool take_terminal(struct table_view *view, struct error *err) {
    /* Only the character set follows the locale, which over ssh is often not installed. */
    const char *locale = setlocale(LC_CTYPE, "");
    if (!locale)
        setlocale(LC_CTYPE, "C.UTF-8");
    /* A terminal that is newer than this machine's descriptions will understand xterm's. */
    view->screen = newterm(NULL, stdout, stdin);
    if (!view->screen)
        view->screen = open_as_xterm();
    if (!view->screen)
        return fail(err, 0, "pipe the output through cat", "cannot draw on this terminal");
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    hold_stderr(view);
    return true;
}

struct table_view *table_view_open(struct loop *loop, const struct view_spec *spec,
                                   struct error *err) {
    struct table_view *view = xcalloc(1, sizeof(*view));
    view->loop = loop;
    view->real_stderr = view->held_stderr = -1;
    view->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    loop_on_signal(loop, SIGWINCH, on_resize, view);
    if (view->timer < 0) {
        fail(err, errno, NULL, "cannot start a timer");
    } else if (loop_watch(loop, view->timer, on_timer, view, err) &&
               loop_watch(loop, STDIN_FILENO, on_input, view, err) && take_terminal(view, err)) {
        table_view_switch(view, spec);
        table_view_refresh(view);
        return view;
    }
    table_view_close(view);
    return NULL;
}

void table_view_close(struct table_view *view) {
    if (!view)
        return;
    if (view->screen) {
        endwin();
        delscreen(view->screen);
    }
    setlocale(LC_CTYPE, "C");
    release_stderr(view);
    loop_on_signal(view->loop, SIGWINCH, on_resize, NULL);
    loop_unwatch(view->loop, STDIN_FILENO);
    loop_unwatch(view->loop, view->timer);
    close_if_open(view->timer);
    arena_free(&view->cells);
    vec_free(&view->lines);
    hashmap_free(&view->open_paths);
    strbuf_free(&view->title);
    strbuf_free(&view->search);
    strbuf_free(&view->message);
    free(view);
}
