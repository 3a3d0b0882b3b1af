#include "serve/backlog.h"

#include <limits.h>
#include <poll.h>
#include <unistd.h>

static size_t unwritten(const struct backlog *backlog) {
    return backlog->text.len - backlog->written;
}

/* O_NONBLOCK would reach all who share the descriptor. A pipe with any room takes PIPE_BUF. */
static void write_some(struct backlog *backlog) {
    struct output *out = backlog->out;
    while (unwritten(backlog) && !out->failure &&
           poll(&(struct pollfd){out->fd, POLLOUT}, 1, backlog->wait_ms) > 0) {
        ssize_t size = write(out->fd, backlog->text.data + backlog->written,
                             MIN(unwritten(backlog), PIPE_BUF));
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            out->failure = errno;
        backlog->written += MAX(size, 0);
    }
    if (backlog->written > unwritten(backlog)) {
        memmove(backlog->text.data, backlog->text.data + backlog->written, unwritten(backlog));
        strbuf_truncate(&backlog->text, unwritten(backlog));
        backlog->written = 0;
    }
    if (!unwritten(backlog) || out->failure)
        return;
    backlog->wait_ms = 0;
    if (backlog->writable)
        event_add(backlog->writable, NULL);
}

static void on_writable(int fd, short what, void *context) {
    (void)fd, (void)what;
    write_some(context);
}

static void drop(struct backlog *backlog, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        backlog->dropped_lines += text[i] == '\n' || i + 1 == size;
}

static void take_text(void *receiver, const char *text, size_t size) {
    struct backlog *backlog = receiver;
    if (!size)
        return;
    if (unwritten(backlog) < LARGEST_BACKLOG)
        strbuf_add(&backlog->text, text, size);
    else
        drop(backlog, text, size);
    write_some(backlog);
}

void backlog_open(struct backlog *backlog, struct output *out, struct event_base *base) {
    *backlog = (struct backlog){
        .out = out, .writable = event_new(base, out->fd, EV_WRITE, on_writable, backlog)};
    out->divert = take_text;
    out->receiver = backlog;
}

void backlog_start_waiting(struct backlog *backlog) {
    if (backlog->writable)
        event_free(backlog->writable);
    backlog->writable = NULL;
    backlog->wait_ms = LAST_WAIT_MS;
    if (backlog->out)
        write_some(backlog);
}

void backlog_close(struct backlog *backlog) {
    if (!backlog->out)
        return;
    if (output_flush(backlog->out) && unwritten(backlog))
        drop(backlog, backlog->text.data + backlog->written, unwritten(backlog));
    if (backlog->dropped_lines)
        notice("%lu lines were dropped, because %s was not being read", backlog->dropped_lines,
               backlog->out->name);
    backlog->out->divert = NULL;
    strbuf_free(&backlog->text);
}
