/* The programs that the engine runs itself: BEGIN, END, intervals, signals and iterators. */
#include "script/session.h"

#include "sys/clock.h"
#include "sys/file.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

enum { YIELDS_BETWEEN_LOOKS = 1024, OBJECTS_AT_ONCE = 16 };

static uint64_t drain(struct session *s, struct ring *ring) {
    int64_t taken = ring_drain(ring, act_on_record, s);
    if (taken < 0) {
        fail(s->err, errno, NULL, "cannot map the buffer for events");
        session_fail(s);
    }
    return MAX(taken, 0);
}

uint64_t drain_events(struct session *s) {
    uint64_t taken = drain(s, &s->events);
    pauses_end_lost(&s->attachments.pauses);
    report_losses(s);
    return taken;
}

static bool is_interrupted(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP));
}

/* Once, at the start: an event that came between a print and its clear would be lost. */
static void collect_inboxes(struct session *s, const struct variant *variant) {
    struct hashmap done = {0};
    vec_each (use, &variant->map_uses) {
        const struct map_layout *map = use->map->layout;
        if (map->inbox_count && !hashmap_entry(&done, &map, sizeof(map))->number++ &&
            !store_collect(&s->kernel, map, s->err))
            session_fail(s);
    }
    hashmap_free(&done);
}

void drive(struct session *s, size_t number, uint64_t repeats) {
    const struct program *program = &s->object->programs.items[number];
    uint64_t context[2] = {0, repeats};
    drain_events(s);
    collect_inboxes(s, program->variant);
    ++*global_word(&s->kernel, program->hits);
    s->kernel.is_collected = true;
    for (uint64_t yields = 1; !s->has_failed && !s->out->failure; yields++) {
        LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = context, .ctx_size_in = sizeof(context));
        if (bpf_prog_test_run_opts(s->attachments.programs[number], &run) != 0) {
            fail(s->err, errno, NULL, "cannot run %s", program->points.items[0].name);
            session_fail(s);
        }
        drain(s, &s->own_records);
        if (!(context[0] = run.retval) || (yields % YIELDS_BETWEEN_LOOKS == 0 && is_interrupted()))
            break;
    }
    s->kernel.is_collected = false;
}

bool drive_all(struct session *s, enum provider provider) {
    bool any = false;
    for (size_t i = 0; i < s->object->programs.len; i++) {
        if (s->object->programs.items[i].variant->provider == provider) {
            drive(s, i, 0);
            any = true;
        }
    }
    return any;
}

/* Of those due at one moment, the first in the script. */
static struct timer *next_timer(const struct session *s) {
    struct timer *next = s->timers.items;
    vec_each (timer, &s->timers)
        next = timer->due < next->due ? timer : next;
    return next;
}

static void arm_timer(struct session *s) {
    uint64_t due = next_timer(s)->due;
    struct itimerspec when = {.it_value = {(time_t)(due / NS_PER_SEC), (long)(due % NS_PER_SEC)}};
    timerfd_settime(s->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

/* Ticks that are late are made up for, one to a turn of the loop, unless we were away for long. */
static void run_timer(void *session) {
    struct session *s = session;
    struct timer *timer = next_timer(s);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (timer->due <= now && control_of(s)->is_on) {
        uint64_t late = now - timer->due;
        timer->due += timer->period + (late > NS_PER_SEC ? late - late % timer->period : 0);
        drive(s, timer->program, 0);
    }
    arm_timer(s);
}

void start_timers(struct session *s) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    vec_each (program, &s->object->programs) {
        const struct point *point = &program->points.items[0];
        if (program->kind != PROGRAM_DRIVEN || point->provider != PROVIDER_INTERVAL)
            continue;
        uint64_t period = point->is_frequency ? NS_PER_SEC / point->period : point->period;
        vec_push(&s->timers,
                 (struct timer){program - s->object->programs.items, period, now + period});
    }
    if (!s->timers.len)
        return;
    s->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (loop_watch(s->loop, s->timer_fd, run_timer, s, s->err))
        arm_timer(s);
    else
        session_fail(s);
}

static void pin_iterator(struct session *s, const char *pin, int link) {
    char *path = pin[0] == '/' ? xstrdup(pin) : xasprintf("/sys/fs/bpf/%s", pin);
    if (bpf_obj_pin(link, path) == 0) {
        strbuf_printf(&s->out->buf, "Program pinned to %s\n", path);
    } else {
        fail(s->err, errno, "it must be a new name on a mounted bpf file system",
             "cannot pin the iterator to %s", path);
        session_fail(s);
    }
    free(path);
}

/* The program writes a byte for each object, and the kernel walks until it has what we ask for. */
void walk_iterator(struct session *s) {
    const char *pin = s->object->programs.items[0].points.items[0].pin;
    if (pin) {
        pin_iterator(s, pin, s->attachments.links.items[0]);
        return;
    }
    char pace[OBJECTS_AT_ONCE];
    int fd = bpf_iter_create(s->attachments.links.items[0]);
    ssize_t got = fd < 0 ? -1 : 1;
    while (got > 0 && !control_of(s)->exit_requested && loop_step(s->loop, 0)) {
        got = read(fd, pace, sizeof(pace));
        drain_events(s);
    }
    if (got < 0) {
        fail(s->err, errno, NULL, "cannot run the iterator");
        session_fail(s);
    }
    close_if_open(fd);
}
