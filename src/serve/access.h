/* Where the server listens, and whom it answers. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <netinet/in.h>

#define DEFAULT_LISTEN "127.0.0.1:9746"

struct access {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    const char *token; /* or NULL */
    bool is_open;      /* to anyone who can reach it, as the user has asked */
};

/* Takes HOST:PORT, [HOST]:PORT, :PORT for every address, or PORT for loopback. */
bool access_set_address(struct access *access, const char *text, struct error *err);
bool access_read_token(struct access *access, const char *path, struct arena *arena,
                       struct error *err);
/* Returns a listening socket, or -1. `url`, of at least 80 bytes, says where it is. */
int access_listen(const struct access *access, char *url, size_t url_size, struct error *err);

/* These take the value of a header, or NULL. */

bool access_accepts_authorization(const struct access *access, const char *header);
/* A web page can make its own name lead to 127.0.0.1, and so read from a browser on this machine.
 */
bool access_accepts_host(const struct access *access, const char *header);
