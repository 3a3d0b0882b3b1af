#include "serve/http.h"

#include "sys/file.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { UNAUTHORIZED = 401, FORBIDDEN = 403, ACCEPT_PAUSE_US = 100000 };

static void free_body(const void *data, size_t size, void *unused) {
    (void)size, (void)unused;
    free((void *)data);
}

void http_reply(struct evhttp_request *request, int status, const char *type, struct strbuf *body) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    size_t size = evhttp_request_get_command(request) == EVHTTP_REQ_HEAD ? 0 : body->len;
    if (size)
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), strbuf_take(body), size,
                               free_body, NULL);
    strbuf_free(body);
    evhttp_send_reply(request, status, NULL, NULL);
}

void http_refuse(struct evhttp_request *request, int status, const char *fmt, ...) {
    struct strbuf text = {0};
    va_list args;
    va_start(args, fmt);
    strbuf_vprintf(&text, fmt, args);
    va_end(args);
    strbuf_putc(&text, '\n');
    /* With this header, `go tool pprof` shows the text. */
    evhttp_add_header(evhttp_request_get_output_headers(request), "X-Go-Pprof", "1");
    http_reply(request, status, "text/plain; charset=utf-8", &text);
}

/* Connections. libevent 2.1 neither limits them nor says when one ends, so we hold on to the stream
 * of each: one that it has let go of has no callbacks. */

static void forget(struct http_server *server, struct connection *connection) {
    bufferevent_decref(connection->stream);
    memmove(connection, connection + 1,
            (&vec_last(&server->connections) - connection) * sizeof(*connection));
    server->connections.len--;
}

static void forget_closed(struct http_server *server) {
    for (size_t i = server->connections.len; i-- > 0;) {
        void *owner = NULL;
        bufferevent_getcb(server->connections.items[i].stream, NULL, NULL, NULL, &owner);
        if (!owner)
            forget(server, &server->connections.items[i]);
    }
}

/* A newcomer is never kept waiting. Those that have asked for nothing go first. */
static void evict_idlest(struct http_server *server) {
    struct connection *idlest = server->connections.items;
    vec_each (connection, &server->connections)
        idlest = connection->last_request < idlest->last_request ? connection : idlest;
    shutdown(bufferevent_getfd(idlest->stream), SHUT_RDWR);
    forget(server, idlest);
    server->evictions++;
}

static struct bufferevent *on_connection(struct event_base *base, void *context) {
    struct http_server *server = context;
    forget_closed(server);
    if (server->connections.len >= MOST_CONNECTIONS)
        evict_idlest(server);
    struct bufferevent *stream = bufferevent_socket_new(base, -1, 0);
    if (!stream)
        return NULL;
    bufferevent_set_max_single_write(stream, SIZE_MAX / 2);
    /* Requests that are sent ahead wait in the kernel, not in our memory. */
    bufferevent_setwatermark(stream, EV_READ, 0, 2 * (size_t)LARGEST_REQUEST);
    bufferevent_incref(stream);
    vec_push(&server->connections, (struct connection){stream});
    return stream;
}

/* libevent gives the callback for a failed accept nothing of ours, and there is one server. */
static struct http_server *the_server;

static void resume_accepting(int fd, short what, void *listener) {
    (void)fd, (void)what;
    evconnlistener_enable(listener);
}

/* The client stays in the queue, as when descriptors have run out, so libevent would spin. */
static void on_accept_failure(struct evconnlistener *listener, void *unused) {
    (void)unused;
    if (!the_server->has_failed_to_accept)
        notice("cannot accept a connection, and will keep trying: %s", strerror(errno));
    the_server->has_failed_to_accept = true;
    evconnlistener_disable(listener);
    event_add(the_server->pause, &(struct timeval){.tv_usec = ACCEPT_PAUSE_US});
}

static bool start_accepting(struct http_server *server, struct event_base *base, int fd) {
    struct evhttp_bound_socket *bound =
        server->http ? evhttp_accept_socket_with_handle(server->http, fd) : NULL;
    if (!bound) {
        close_if_open(fd);
        return false;
    }
    struct evconnlistener *listener = evhttp_bound_socket_get_listener(bound);
    the_server = server;
    evconnlistener_set_error_cb(listener, on_accept_failure);
    return (server->pause = evtimer_new(base, resume_accepting, listener));
}

static void note_request(struct http_server *server, struct evhttp_request *request) {
    struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    server->requests++;
    vec_each (connection, &server->connections)
        if (connection->stream == stream)
            connection->last_request = server->requests;
}

static void on_request(struct evhttp_request *request, void *context) {
    struct http_server *server = context;
    struct evkeyvalq *in = evhttp_request_get_input_headers(request),
                     *out = evhttp_request_get_output_headers(request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!access_accepts_authorization(server->access, evhttp_find_header(in, "Authorization"))) {
        evhttp_add_header(out, "WWW-Authenticate", "Bearer");
        http_refuse(request, UNAUTHORIZED, "send the header Authorization: Bearer TOKEN");
    } else if (!access_accepts_host(server->access, evhttp_find_header(in, "Host"))) {
        http_refuse(request, FORBIDDEN,
                    "ask for localhost or an address; or give trowel --token-file or --no-auth");
    } else if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
        evhttp_add_header(out, "Allow", "GET, HEAD");
        http_refuse(request, HTTP_BADMETHOD, "nothing here can be changed");
    } else {
        note_request(server, request);
        server->handle(server->context, request, path ? path : "");
    }
}

bool http_open(struct http_server *server, struct event_base *base, int listener,
               struct error *err) {
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    server->http = evhttp_new(base);
    if (!start_accepting(server, base, listener))
        return fail(err, errno, NULL, "cannot start the HTTP server");
    evhttp_set_max_headers_size(server->http, LARGEST_REQUEST);
    evhttp_set_max_body_size(server->http, LARGEST_REQUEST);
    evhttp_set_timeout(server->http, IDLE_SECONDS);
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_bevcb(server->http, on_connection, server);
    evhttp_set_gencb(server->http, on_request, server);
    return true;
}

void http_close(struct http_server *server) {
    if (server->pause)
        event_free(server->pause);
    if (server->http)
        evhttp_free(server->http);
    vec_each (connection, &server->connections)
        bufferevent_decref(connection->stream);
    vec_free(&server->connections);
}
