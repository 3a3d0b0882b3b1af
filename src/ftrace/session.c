#include "ftrace/session.h"

#include "ftrace/event_setup.h"
#include "ftrace/setup.h"
#include "ftrace/tracers.h"
#include "sym/procfs.h"
#include "sys/file.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

#include <sys/stat.h>

const char *kept_journal_name(const struct instance *instance) {
    return arena_printf(instance->arena, "start-%s", instance->name);
}

bool request_add_process(struct trace_request *request, pid_t pid, struct error *err) {
    int_vec threads = {0};
    bool ok = proc_list_threads(pid, &threads) ||
              fail(err, errno == ENOENT ? 0 : errno, NULL, "there is no process %d", pid);
    vec_each (thread, &threads)
        vec_push_in(&request->arena, &request->tasks, *thread);
    vec_free(&threads);
    return ok;
}

bool check_pid_namespace(struct error *err) {
    static const ino_t first_namespace = 0xeffffffc; /* PROC_PID_INIT_INO */
    struct stat info;
    if (stat("/proc/self/ns/pid", &info) == 0 && info.st_ino != first_namespace)
        return fail(err, 0, "run it on the host, or share the host's pid namespace",
                    "ftrace cannot follow a task from inside a pid namespace");
    return true;
}

static bool follows_tasks(const struct trace_request *request) {
    return request->tasks.len || request->only_command;
}

/* Of several, some may well have ended since they were listed. */
static bool check_tasks(const struct trace_request *request, struct error *err) {
    size_t absent = 0;
    vec_each (task, &request->tasks) {
        if (process_exists(*task))
            continue;
        if (++absent == request->tasks.len)
            return fail(err, 0, NULL, "there is no process %d", *task);
        notice("there is no process %d", *task);
    }
    return !follows_tasks(request) || check_pid_namespace(err);
}

static bool plan_instance(struct session *session, const struct instance_request *wanted,
                          struct error *err) {
    struct arena *arena = &session->request->arena;
    struct instance top, instance;
    if (!instance_named(arena, "", &top, err) ||
        (wanted->tracer && !tracer_check(&top, wanted->tracer, err)))
        return false;
    const char *name = wanted->name ? wanted->name : arena_printf(arena, "trowel-%d", getpid());
    if (!instance_named(arena, name, &instance, err))
        return false;
    instance.request = wanted;
    if (!events_choose(&instance, session->request->ignore_missing_events, err))
        return false;
    vec_push_in(arena, &session->instances, instance);
    return true;
}

static const char *task_list(const struct session *session) {
    struct trace_request *request = session->request;
    struct strbuf list = {0};
    if (request->only_command)
        strbuf_printf(&list, "%d", session->child.pid);
    vec_each (task, &request->tasks)
        strbuf_printf(&list, "%s%d", list.len ? " " : "", *task);
    return strbuf_take_in(&request->arena, &list);
}

bool session_set_up(struct session *session, bool replace, struct error *err) {
    session->journal = journal_open(session->request->owner, err);
    if (!session->journal)
        return false;
    const char *tasks = task_list(session);
    vec_each (instance, &session->instances) {
        instance->journal = session->journal;
        if (replace && !(setup_check_functions(instance->request, err) &&
                         journal_undo_kept(session->journal, kept_journal_name(instance), err)))
            return false;
        if (!setup_acquire(instance, err) ||
            !setup_apply(instance, tasks, session->request->with_children, err))
            return false;
    }
    journal_unlock(session->journal);
    return true;
}

bool session_open(struct session *session, struct trace_request *request, struct error *err) {
    *session = (struct session){request};
    vec_each (wanted, &request->instances)
        if (!plan_instance(session, wanted, err))
            return false;
    if (!check_tasks(request, err) ||
        (request->command && !child_prepare(&session->child, request->command, err)))
        return false;
    raise_descriptor_limit();
    return (session->loop = loop_open(err));
}

static bool hide_from(const struct instance *instance, const char *file, pid_t thread,
                      struct error *err) {
    const char *path = instance_path(instance, file);
    if (!instance_has(instance, file))
        return true;
    return (instance->is_ours || journal_will_restore(instance->journal, path, err)) &&
           (setting_append(instance->root, path, arena_printf(instance->arena, "%d", thread)) ||
            tracefs_fail(err, errno, "cannot write %s", file));
}

bool session_hide_thread(const struct session *session, pid_t thread, struct error *err) {
    struct error in_namespace;
    if (follows_tasks(session->request) || !check_pid_namespace(&in_namespace))
        return true;
    vec_each (instance, &session->instances) {
        unsigned traits = tracer_traits(instance->request->tracer);
        if (traits & (KEEPS_WORST | TAKES_SAMPLES)) /* we may be the cause of a latency */
            continue;
        if ((instance->events.len && !hide_from(instance, "set_event_notrace_pid", thread, err)) ||
            (traits && !hide_from(instance, "set_ftrace_notrace_pid", thread, err)))
            return false;
    }
    return true;
}

bool session_switch(const struct session *session, bool on, struct error *err) {
    bool ok = true;
    vec_each (instance, &session->instances) {
        ok = ok && instance_write(instance, "tracing_on", on ? "1" : "0", err);
        /* The tracer has measured since it was set, and a maximum from then has no trace. */
        if (on && (tracer_traits(instance->request->tracer) & KEEPS_WORST))
            ok = ok && instance_write(instance, "tracing_max_latency", "0", err);
    }
    return ok;
}

bool session_release(struct session *session, struct error *err) {
    uint64_t duration = session->request->duration_ns;
    if (duration && !loop_every(session->loop, duration, NULL, NULL, err))
        return false;
    return !session->child.pid ||
           (loop_watch(session->loop, session->child.pidfd, NULL, NULL, err) &&
            child_release(&session->child, err));
}

bool session_close(struct session *session, struct error *err) {
    child_close(&session->child);
    bool ok = journal_close(session->journal, err);
    loop_close(session->loop);
    return ok;
}
