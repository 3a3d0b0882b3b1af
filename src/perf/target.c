#include "perf/target.h"

#include "base/text.h"
#include "sym/procfs.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <poll.h>
#include <pwd.h>

#define THREAD_CHECK_NS (100 * NS_PER_MS)

void target_free(struct target *target) {
    vec_free(&target->pids);
    vec_free(&target->tids);
    vec_free(&target->cpus);
}

bool target_names_tasks(const struct target *target) {
    return target->pids.len || target->tids.len || target->user;
}

bool target_is_system_wide(const struct target *target) {
    return !target_names_tasks(target) &&
           (target->everything || target->cpus.len || !target->command);
}

static void add_thread(struct run *run, pid_t pid, pid_t tid) {
    vec_each (thread, &run->threads)
        if (thread->tid == tid)
            return;
    vec_push(&run->threads, (struct thread_id){pid, tid});
}

static bool add_process(struct run *run, pid_t pid) {
    int_vec tids = {0};
    bool found = proc_list_threads(pid, &tids);
    vec_each (tid, &tids)
        add_thread(run, pid, *tid);
    vec_free(&tids);
    return found;
}

static bool add_user(struct run *run, const char *name, struct error *err) {
    uint64_t uid;
    if (!parse_u64(name, 10, &uid)) {
        const struct passwd *entry = getpwnam(name);
        if (!entry)
            return fail(err, 0, NULL, "there is no user '%s'", name);
        uid = entry->pw_uid;
    }
    int_vec pids = {0};
    proc_list_processes(&pids);
    vec_each (pid, &pids)
        if (*pid != getpid() && proc_status_number(*pid, "Uid:") == (int64_t)uid)
            add_process(run, *pid);
    vec_free(&pids);
    return run->threads.len || fail(err, 0, NULL, "%s is running no process", name);
}

static bool find_threads(struct run *run, struct error *err) {
    const struct target *target = run->target;
    vec_each (each, &target->pids) {
        pid_t pid = (pid_t)proc_status_number(*each, "Tgid:");
        int fd = pid > 0 && add_process(run, pid) ? process_open(pid) : -1;
        if (fd < 0 && (errno == EMFILE || errno == ENFILE))
            return fail(err, errno, NULL, "cannot watch process %d", *each);
        if (fd < 0)
            return fail(err, 0, NULL, "there is no process %d", *each);
        vec_push(&run->pidfds, fd);
    }
    vec_each (tid, &target->tids) {
        pid_t pid = (pid_t)proc_status_number(*tid, "Tgid:");
        if (pid <= 0)
            return fail(err, 0, NULL, "there is no thread %d", *tid);
        add_thread(run, pid, *tid);
    }
    return !target->user || add_user(run, target->user, err);
}

bool run_prepare(struct run *run, const struct target *target, struct error *err) {
    *run = (struct run){target, .is_system_wide = target_is_system_wide(target)};
    run->starts_on_exec = !run->is_system_wide && !target_names_tasks(target);
    if (!(run->loop = loop_open(err)) || !find_threads(run, err) ||
        (target->command && !child_prepare(&run->child, target->command, err)))
        return false;
    if (run->is_system_wide)
        add_thread(run, -1, -1);
    else if (run->starts_on_exec)
        add_thread(run, run->child.pid, run->child.pid);
    return true;
}

static void stop_if_all_ended(void *context) {
    struct run *run = context;
    bool any_left = false;
    vec_each (fd, &run->pidfds) {
        if (poll(&(struct pollfd){*fd, POLLIN}, 1, 0) > 0)
            loop_unwatch(run->loop, *fd);
        else
            any_left = true;
    }
    vec_each (tid, &run->target->tids)
        any_left |= proc_thread_lives(*tid);
    if (!any_left)
        loop_stop(run->loop);
}

bool run_start(struct run *run, struct error *err) {
    const struct target *target = run->target;
    vec_each (fd, &run->pidfds)
        if (!loop_watch(run->loop, *fd, stop_if_all_ended, run, err))
            return false;
    if (target->tids.len && !loop_every(run->loop, THREAD_CHECK_NS, stop_if_all_ended, run, err))
        return false;
    if (target->duration_ns && !loop_every(run->loop, target->duration_ns, NULL, NULL, err))
        return false;
    return !target->command || (loop_watch(run->loop, run->child.pidfd, NULL, NULL, err) &&
                                child_release(&run->child, err));
}

int run_status(struct run *run) {
    if (loop_stop_signal(run->loop))
        return 128 + loop_stop_signal(run->loop);
    return run->child.pid && child_reap(&run->child, false) ? child_exit_status(&run->child) : 0;
}

void run_close(struct run *run) {
    child_close(&run->child);
    loop_close(run->loop);
    vec_each (fd, &run->pidfds)
        close(*fd);
    vec_free(&run->pidfds);
    vec_free(&run->threads);
    *run = (struct run){0};
}

static void describe_list(struct strbuf *out, const char *opening, const int_vec *numbers) {
    vec_each (number, numbers)
        strbuf_printf(out, "%s%d", number == numbers->items ? opening : ",", *number);
}

void target_describe(const struct target *target, struct strbuf *out) {
    if (target->pids.len) {
        describe_list(out, "process id '", &target->pids);
    } else if (target->tids.len) {
        describe_list(out, "thread id '", &target->tids);
    } else if (target->user) {
        strbuf_printf(out, "user '%s", target->user);
    } else if (target->cpus.len) {
        describe_list(out, "'CPU(s) ", &target->cpus);
    } else if (target_is_system_wide(target)) {
        strbuf_puts(out, "'system wide");
    } else {
        for (const char *const *word = target->command; *word; word++)
            strbuf_printf(out, "%c%s", word == target->command ? '\'' : ' ', *word);
    }
    strbuf_putc(out, '\'');
}
