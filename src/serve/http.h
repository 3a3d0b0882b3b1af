/* libevent's HTTP server, with our limits and our check of who is asking. */
#pragma once

#include "base/strbuf.h"
#include "base/vec.h"
#include "serve/access.h"

#include <event2/event.h>
#include <event2/http.h>

enum { MOST_CONNECTIONS = 64, LARGEST_REQUEST = 8192, IDLE_SECONDS = 30 };

typedef void request_handler(void *context, struct evhttp_request *request, const char *path);

struct connection {
    struct bufferevent *stream;
    uint64_t last_request; /* its number; 0 before the first that was accepted */
};

struct http_server {
    const struct access *access;
    request_handler *handle; /* gets the requests that are GET or HEAD, and allowed */
    void *context;
    uint64_t requests, evictions;

    /* The rest is private. */
    struct evhttp *http;
    struct event *pause; /* after a failed accept */
    bool has_failed_to_accept;
    VEC(struct connection) connections; /* the oldest first */
};

/* Takes over a listening socket. The first three members must be set. */
bool http_open(struct http_server *server, struct event_base *base, int listener,
               struct error *err);
/* Accepts one that was never opened. */
void http_close(struct http_server *server);

/* Takes over `body`. */
void http_reply(struct evhttp_request *request, int status, const char *type, struct strbuf *body);
void http_refuse(struct evhttp_request *request, int status, const char *fmt, ...) PRINTF_LIKE(3);
