#include "sys/loop.h"

#include "base/vec.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

struct watch {
    int fd; /* -1 in a free slot */
    bool is_timer;
    loop_handler *handler;
    void *context;
};

struct loop {
    int epoll, signal_fd;
    sigset_t signals;
    VEC(struct watch) watches;
    struct watch on_signal[NSIG];
    bool stopped;
    int stop_signal;
};

static void read_signals(void *context) {
    struct loop *loop = context;
    struct signalfd_siginfo info;
    while (read(loop->signal_fd, &info, sizeof(info)) == sizeof(info)) {
        const struct watch *watch = &loop->on_signal[info.ssi_signo];
        if (watch->handler) {
            watch->handler(watch->context);
        } else {
            loop->stop_signal = (int)info.ssi_signo;
            loop->stopped = true;
        }
    }
}

static void catch_signal(struct loop *loop, int number) {
    sigaddset(&loop->signals, number);
    sigprocmask(SIG_BLOCK, &loop->signals, NULL);
}

struct loop *loop_open(struct error *err) {
    struct loop *loop = xcalloc(1, sizeof(*loop));
    catch_signal(loop, SIGINT);
    catch_signal(loop, SIGTERM);
    struct sigaction hangup; /* under nohup a hang-up is to be ignored */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        catch_signal(loop, SIGHUP);
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    loop->signal_fd = signalfd(-1, &loop->signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (loop->epoll < 0 || loop->signal_fd < 0)
        fail(err, errno, NULL, "cannot wait for events");
    else if (loop_watch(loop, loop->signal_fd, read_signals, loop, err))
        return loop;
    loop_close(loop);
    return NULL;
}

void loop_close(struct loop *loop) {
    if (!loop)
        return;
    vec_each (watch, &loop->watches)
        if (watch->is_timer)
            close_if_open(watch->fd);
    vec_free(&loop->watches);
    close_if_open(loop->signal_fd);
    close_if_open(loop->epoll);
    free(loop);
}

static bool add_watch(struct loop *loop, struct watch watch, struct error *err) {
    size_t slot = 0;
    while (slot < loop->watches.len && loop->watches.items[slot].fd >= 0)
        slot++;
    struct epoll_event event = {EPOLLIN, {.u64 = (uint64_t)watch.fd << 32 | slot}};
    if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, watch.fd, &event) != 0)
        return fail(err, errno, NULL, "cannot wait for events");
    if (slot == loop->watches.len)
        vec_push(&loop->watches, watch);
    loop->watches.items[slot] = watch;
    return true;
}

bool loop_watch(struct loop *loop, int fd, loop_handler *handler, void *context,
                struct error *err) {
    return add_watch(loop, (struct watch){fd, false, handler, context}, err);
}

void loop_unwatch(struct loop *loop, int fd) {
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, fd, NULL);
    vec_each (watch, &loop->watches)
        if (watch->fd == fd)
            watch->fd = -1;
}

bool loop_every(struct loop *loop, uint64_t period_ns, loop_handler *handler, void *context,
                struct error *err) {
    period_ns = MAX(period_ns, 1); /* zero would switch the timer off */
    struct timespec period = {period_ns / NS_PER_SEC, period_ns % NS_PER_SEC};
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (fd < 0 || timerfd_settime(fd, 0, &(struct itimerspec){period, period}, NULL) != 0)
        fail(err, errno, NULL, "cannot start a timer");
    else if (add_watch(loop, (struct watch){fd, true, handler, context}, err))
        return true;
    close_if_open(fd);
    return false;
}

void loop_on_signal(struct loop *loop, int number, loop_handler *handler, void *context) {
    loop->on_signal[number] = (struct watch){.handler = handler, .context = context};
    catch_signal(loop, number);
    signalfd(loop->signal_fd, &loop->signals, 0);
}

static void dispatch(struct loop *loop, uint64_t tag) {
    struct watch watch = loop->watches.items[(uint32_t)tag];
    if (watch.fd != (int)(tag >> 32)) /* an earlier handler of this step removed it */
        return;
    uint64_t ticks;
    if (watch.is_timer && read(watch.fd, &ticks, sizeof(ticks)) < 0)
        return;
    if (watch.handler)
        watch.handler(watch.context);
    else
        loop_stop(loop);
}

bool loop_step(struct loop *loop, int timeout_ms) {
    struct epoll_event events[64];
    int count = loop->stopped ? 0 : epoll_wait(loop->epoll, events, ARRAY_LEN(events), timeout_ms);
    for (int i = 0; i < count; i++)
        dispatch(loop, events[i].data.u64);
    return !loop->stopped;
}

int loop_descriptor(const struct loop *loop) {
    return loop->epoll;
}

void loop_run(struct loop *loop) {
    while (loop_step(loop, -1))
        continue;
}

void loop_stop(struct loop *loop) {
    loop->stopped = true;
}

int loop_stop_signal(const struct loop *loop) {
    return loop->stop_signal;
}
