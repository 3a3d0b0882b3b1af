/* One thread does everything but profiles. libevent's loop holds ours, on which the scripts run. */
#include "serve/serve.h"

#include "serve/backlog.h"
#include "serve/metrics.h"
#include "serve/overview.h"
#include "serve/profiles.h"
#include "sys/file.h"

#include <malloc.h>
#include <signal.h>

enum { KEPT_FREE_MEMORY = 8 << 20 };

struct server {
    struct serve_options *options;
    struct loop *loop;
    struct output out, messages;
    struct backlog backlog, message_backlog;
    struct event_base *base;
    struct event *turn;
    struct http_server http;
    struct profiles profiles;
    int target;          /* a pidfd, or -1 */
    size_t metrics_size; /* the last time */
};

static void route(void *context, struct evhttp_request *request, const char *path) {
    struct server *server = context;
    struct strbuf body = {0};
    if (streq(path, "/metrics")) {
        strbuf_reserve(&body, server->metrics_size + server->metrics_size / 8);
        metrics_write(server->options, &server->http,
                      server->backlog.dropped_lines + server->message_backlog.dropped_lines, &body);
        server->metrics_size = body.len;
        http_reply(request, HTTP_OK, PROMETHEUS_CONTENT_TYPE, &body);
    } else if (streq(path, "/debug/pprof/profile")) {
        profiles_start(&server->profiles, request);
    } else if (streq(path, "/")) {
        overview_write(&server->options->scripts, &body);
        http_reply(request, HTTP_OK, "text/html; charset=utf-8", &body);
    } else {
        http_refuse(request, HTTP_NOTFOUND, "there are only /, /metrics and /debug/pprof/profile");
    }
    if (!loop_step(server->loop, 0)) /* a map could not be read */
        event_base_loopbreak(server->base);
}

static void take_turn(int fd, short what, void *context) {
    (void)fd, (void)what;
    struct server *server = context;
    int wait_ms = 1000;
    loop_step(server->loop, 0);
    vec_each (script, &server->options->scripts) {
        int most = served_turn(script->session);
        wait_ms = most < 0 ? wait_ms : MIN(wait_ms, most);
    }
    if (!loop_step(server->loop, 0))
        event_base_loopbreak(server->base);
    event_add(server->turn, &(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000L});
}

static void on_user_signal(void *context) {
    struct server *server = context;
    vec_each (script, &server->options->scripts)
        served_signal(script->session);
}

static void take_complaint(int severity, const char *text) {
    (void)severity;
    notice("%s", text);
}

static bool open_server(struct server *server, int listener, struct error *err) {
    event_set_log_callback(take_complaint);
    if (!(server->profiles.base = server->base = event_base_new()) ||
        !(server->turn =
              event_new(server->base, loop_descriptor(server->loop), EV_READ, take_turn, server))) {
        close(listener);
        return fail(err, errno, NULL, "cannot wait for requests");
    }
    backlog_open(&server->backlog, &server->out, server->base);
    backlog_open(&server->message_backlog, &server->messages, server->base);
    divert_messages(server->messages.divert, server->messages.receiver);
    return http_open(&server->http, server->base, listener, err);
}

static bool watch_target(struct server *server, struct error *err) {
    pid_t pid = server->options->pid;
    if (pid && (server->target = process_open(pid)) < 0)
        return fail(err, errno, NULL, "cannot watch process %d", pid);
    return !pid || loop_watch(server->loop, server->target, NULL, NULL, err);
}

static int start(struct server *server, struct arena *arena, struct error *err) {
    struct serve_options *options = server->options;
    char url[80];
    int status = 0, listener = access_listen(&options->access, url, sizeof(url), err);
    if (listener < 0 || !open_server(server, listener, err) || !watch_target(server, err))
        return 1;
    vec_each (script, &options->scripts)
        if (!(script->session = served_open(script->compilation, script->machine, script->options,
                                            server->loop, &server->out, &status, err)))
            return status;
    metrics_name(&options->scripts, arena);
    loop_on_signal(server->loop, SIGUSR1, on_user_signal, server);
    vec_each (script, &options->scripts)
        served_begin(script->session);
    if (options->child && !child_release(options->child, err))
        return 1;
    notice("serving %s", url);
    return 0;
}

int serve_run(struct serve_options *options, struct arena *arena, struct error *err) {
    struct server server = {options,
                            loop_open(err),
                            output_stdout(),
                            output_stderr(),
                            .http = {&options->access, route, &server},
                            .profiles.target = options->pid,
                            .target = -1};
    /* Each scrape takes the same memory again, which is slow if the kernel has had it back. */
    mallopt(M_TRIM_THRESHOLD, KEPT_FREE_MEMORY);
    mallopt(M_MMAP_THRESHOLD, KEPT_FREE_MEMORY / 2);
    int status = server.loop ? start(&server, arena, err) : 1;
    if (status == 0) {
        event_active(server.turn, EV_TIMEOUT, 0);
        event_base_dispatch(server.base);
    }
    profiles_close(&server.profiles);
    http_close(&server.http);
    backlog_start_waiting(&server.backlog);
    backlog_start_waiting(&server.message_backlog);
    if (server.turn)
        event_free(server.turn);
    if (server.base)
        event_base_free(server.base);
    vec_each (script, &options->scripts) {
        int own = served_close(script->session);
        status = status ? status : own;
    }
    backlog_close(&server.backlog);
    backlog_close(&server.message_backlog);
    divert_messages(NULL, NULL);
    loop_close(server.loop);
    close_if_open(server.target);
    return output_close(&server.out, err) ? status : 1;
}
