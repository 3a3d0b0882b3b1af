/* One run of ftrace, from checking the request to putting everything back. */
#pragma once

#include "ftrace/instance.h"
#include "sys/child.h"
#include "sys/loop.h"

struct session {
    struct trace_request *request;
    struct loop *loop;
    struct journal *journal;
    instance_vec instances;
    struct child child;
};

/* Checks the request and forks the command, but changes nothing. Close it even if this fails. Do
 * slow work before the next step: under a function tracer it would be slower still. */
bool session_open(struct session *session, struct trace_request *request, struct error *err);
/* Sets tracefs up, with tracing off. With `replace`, first undoes an earlier `ftrace start` there.
 */
bool session_set_up(struct session *session, bool replace, struct error *err);
/* Keeps one of our own threads out of a trace of the whole system. */
bool session_hide_thread(const struct session *session, pid_t thread, struct error *err);
/* Switches tracing on or off. */
bool session_switch(const struct session *session, bool on, struct error *err);
/* Lets the command run. The loop will stop at its end, or at the end of the duration. */
bool session_release(struct session *session, struct error *err);
/* Undoes everything. No ring buffer may be open. *err keeps an earlier failure. */
bool session_close(struct session *session, struct error *err);

/* The name under which `ftrace start` keeps the journal of an instance. */
const char *kept_journal_name(const struct instance *instance);
/* Adds every thread of a process to request->tasks. */
bool request_add_process(struct trace_request *request, pid_t pid, struct error *err);
/* Fails if our task ids are not the kernel's own, which are the ones that its filters take. */
bool check_pid_namespace(struct error *err);
