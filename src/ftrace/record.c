#include "ftrace/record.h"

#include "ftrace/session.h"
#include "sys/clock.h"

#include <unistd.h>

/* Readers wake when this much of a buffer is full. The kernel's 50 leaves less for a burst. */
#define WAKE_AT_PERCENT "10"

static bool prepare_instances(const struct session *session, struct error *err) {
    vec_each (instance, &session->instances) {
        if (instance_has(instance, "buffer_percent") &&
            !instance_set(instance, "buffer_percent", WAKE_AT_PERCENT, err))
            return false;
        /* Programs write their marks to the top instance; newer kernels can pass them on. */
        if (!instance->request->name && instance->is_ours &&
            instance_has(instance, "options/copy_trace_marker") &&
            !instance_set(instance, "options/copy_trace_marker", "1", err))
            return false;
    }
    return true;
}

static bool start_readers(const struct session *session, struct recording *recording,
                          struct error *err) {
    size_t count;
    struct spool *spools = recording_spools(recording, &count);
    for (struct spool *spool = spools; spool < spools + count; spool++)
        if (!spool_start(spool, err) ||
            (spool->thread_id && !session_hide_thread(session, spool->thread_id, err)))
            return false;
    return session_hide_thread(session, getpid(), err);
}

static bool trace(struct session *session, struct recording *recording, bool quiet,
                  struct error *err) {
    if (!start_readers(session, recording, err) ||
        !loop_watch(session->loop, recording_failure_fd(recording), NULL, NULL, err) ||
        !loop_every(session->loop, NS_PER_SEC / 4, recording_note_task_names, recording, err) ||
        !session_switch(session, true, err))
        return false;
    if (!quiet && !session->request->command)
        notice("recording; press Ctrl-C to stop");
    bool ok = session_release(session, err);
    if (ok)
        loop_run(session->loop);
    return session_switch(session, false, err) && ok;
}

bool ftrace_record(struct trace_request *request, const struct recording_options *options,
                   struct error *err) {
    struct session session;
    struct recording *recording = NULL;
    bool ok = session_open(&session, request, err) &&
              (recording = recording_new(options, &session.instances, err)) &&
              session_set_up(&session, false, err) && prepare_instances(&session, err) &&
              recording_create(recording, session.journal, err) &&
              trace(&session, recording, options->quiet, err);
    ok &= recording_finish(recording, ok ? err : &(struct error){0});
    return session_close(&session, err) && ok;
}

bool ftrace_extract(const instance_vec *instances, struct journal *journal,
                    const struct recording_options *options, struct error *err) {
    vec_each (instance, instances)
        if (!journal_will_restore(journal, instance_path(instance, "tracing_on"), err))
            return false;
    struct recording *recording = recording_new(options, instances, err);
    bool ok = recording && recording_create(recording, journal, err);
    /* Only now: the function tracer empties its buffer when tracing comes on again. */
    vec_each (instance, instances)
        ok = ok && instance_write(instance, "tracing_on", "0", err);
    return recording_finish(recording, ok ? err : &(struct error){0}) && ok;
}

bool ftrace_start(struct trace_request *request, struct error *err) {
    if (request->instances.len > 1) /* each needs a journal of its own, for `reset -B` */
        return fail(err, 0, "run it once for each", "start takes one instance at a time");
    struct session session;
    bool ok = session_open(&session, request, err) && session_set_up(&session, true, err) &&
              session_switch(&session, true, err) && session_release(&session, err) &&
              journal_keep(session.journal, kept_journal_name(&session.instances.items[0]), err);
    if (ok && request->command)
        loop_run(session.loop);
    return session_close(&session, err) && ok;
}
