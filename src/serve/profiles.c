#include "serve/profiles.h"

#include "base/text.h"
#include "lang/compiler.h"
#include "out/flame/flame.h"
#include "perf/profiles.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <event2/bufferevent.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { RESULT_FD = 3, READ_SIZE = 64 << 10, SYSTEM_HZ = 99, PROCESS_HZ = 999 };
enum { CLIENT_CHECK_US = 250000 };

/* Writes the profile, or else what went wrong. */
static _Noreturn void take_profile(pid_t pid, uint64_t seconds) {
    struct target target = {.everything = !pid, .duration_ns = seconds * NS_PER_SEC};
    struct sampling sampling = {.usual_frequency = pid ? PROCESS_HZ : SYSTEM_HZ,
                                .stacks = STACKS_UNWOUND,
                                .without_idle = true};
    struct event_list events = {0};
    struct profile profile = {.title = "CPU time"};
    struct strbuf result = {0};
    struct error err = {0};
    int status;
    if (pid)
        vec_push(&target.pids, pid);
    bool ok = profile_sample(&target, &events, &sampling, &(struct profile_options){0}, &profile,
                             &status, &err);
    if (ok)
        pprof_append(&profile, &result);
    else
        strbuf_printf(&result, "%s\n%s", error_text(&events.arena, &err), err.advice);
    _exit(!(write_all(RESULT_FD, result.data, result.len) && ok));
}

/* Returns the descriptor that the result comes from, or -1. */
static int spawn(struct profile_job *job, pid_t target, uint64_t seconds) {
    int ends[2];
    pid_t server = getpid();
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        /* It must not keep the probes or the port once the server is gone. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != server ||
            dup2(ends[1], RESULT_FD) < 0)
            _exit(1);
        closefrom(RESULT_FD + 1);
        divert_messages(NULL, NULL);
        take_profile(target, seconds);
    }
    close_if_open(ends[1]);
    job->pid = MAX(pid, 0);
    if (pid < 0)
        close_if_open(ends[0]);
    return pid < 0 ? -1 : ends[0];
}

static void finish(struct profile_job *job) {
    int status = -1;
    waitpid(job->pid, &status, 0);
    int fd = event_get_fd(job->reader);
    event_free(job->reader);
    close(fd);
    if (status == 0)
        http_reply(job->request, HTTP_OK, "application/octet-stream", &job->result);
    else
        http_refuse(job->request, HTTP_INTERNAL, "%s",
                    WIFEXITED(status) ? strbuf_text(&job->result) : "the profile was cut short");
    strbuf_free(&job->result);
    *job = (struct profile_job){0};
}

static void cancel(struct profile_job *job) {
    kill(job->pid, SIGKILL);
    finish(job);
}

/* libevent notices a client's going only while it is reading. */
static bool is_abandoned(const struct profile_job *job) {
    struct evhttp_connection *connection = evhttp_request_get_connection(job->request);
    if (!connection)
        return true;
    int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(connection));
    return poll(&(struct pollfd){fd, POLLRDHUP}, 1, 0) > 0;
}

static void on_result(int fd, short what, void *context) {
    struct profile_job *job = context;
    if (!(what & EV_READ)) {
        if (is_abandoned(job))
            cancel(job);
        return;
    }
    ssize_t got = read(fd, strbuf_reserve(&job->result, READ_SIZE), READ_SIZE);
    strbuf_advance(&job->result, MAX(got, 0));
    if (got <= 0)
        finish(job);
}

/* As in Go's own server, anything but a positive whole number means the usual time. libevent's
 * parser would refuse the whole query for one field without a value. */
static uint64_t read_seconds(struct evhttp_request *request) {
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    char *fields = xstrdup(query ? query : ""), *field;
    for (char *rest = fields; (field = strsep(&rest, "&")) && !starts_with(field, "seconds=");)
        continue;
    char *text = field ? evhttp_uridecode(field + strlen("seconds="), true, NULL) : NULL;
    uint64_t seconds = text && !text[strspn(text, "0123456789")] ? strtoull(text, NULL, 10) : 0;
    free(text);
    free(fields);
    return seconds ? seconds : USUAL_PROFILE_SECONDS;
}

void profiles_start(struct profiles *profiles, struct evhttp_request *request) {
    uint64_t seconds = read_seconds(request);
    struct profile_job *job = profiles->jobs;
    while (job < profiles->jobs + MOST_PROFILES && job->pid)
        job++;
    if (seconds > MOST_PROFILE_SECONDS) {
        http_refuse(request, HTTP_BADREQUEST, "seconds must be at most %d", MOST_PROFILE_SECONDS);
        return;
    }
    if (job == profiles->jobs + MOST_PROFILES) {
        http_refuse(request, HTTP_SERVUNAVAIL,
                    "%d profiles are being taken already; try again later", MOST_PROFILES);
        return;
    }
    int fd = spawn(job, profiles->target, seconds);
    if (fd < 0) {
        http_refuse(request, HTTP_INTERNAL, "cannot start a profile: %s", strerror(errno));
        return;
    }
    /* The client is not idle while it waits for us. */
    evhttp_connection_set_timeout(evhttp_request_get_connection(request),
                                  (int)seconds + 2 * IDLE_SECONDS);
    job->request = request;
    job->reader = event_new(profiles->base, fd, EV_READ | EV_PERSIST, on_result, job);
    event_add(job->reader, &(struct timeval){.tv_usec = CLIENT_CHECK_US});
}

void profiles_close(struct profiles *profiles) {
    for (struct profile_job *job = profiles->jobs; job < profiles->jobs + MOST_PROFILES; job++) {
        if (job->pid)
            cancel(job);
    }
}
