#include "serve/access.h"

#include "base/text.h"
#include "sys/file.h"
#include "sys/path.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/stat.h>

enum { LONGEST_TOKEN = 1024, BACKLOG = 128 };

static bool set_host(struct access *access, char *host, uint16_t port) {
    size_t len = strlen(host);
    if (host[0] == '[' && host[len - 1] == ']') {
        host[len - 1] = '\0';
        access->address.v6 = (struct sockaddr_in6){AF_INET6, htons(port)};
        return inet_pton(AF_INET6, host + 1, &access->address.v6.sin6_addr) == 1;
    }
    access->address.v4 = (struct sockaddr_in){AF_INET, htons(port)};
    return !len || inet_pton(AF_INET, streq(host, "localhost") ? "127.0.0.1" : host,
                             &access->address.v4.sin_addr) == 1;
}

bool access_set_address(struct access *access, const char *text, struct error *err) {
    const char *colon = strrchr(text, ':');
    char *host = colon ? xstrndup(text, colon - text) : xstrdup("localhost");
    uint64_t port;
    bool ok = parse_u64(colon ? colon + 1 : text, 10, &port) && port <= UINT16_MAX &&
              set_host(access, host, port);
    free(host);
    return ok || fail(err, 0,
                      "give a numeric address and a port, such as " DEFAULT_LISTEN " or [::1]:9746",
                      "cannot listen on '%s'", text);
}

bool access_read_token(struct access *access, const char *path, struct arena *arena,
                       struct error *err) {
    struct strbuf text = {0};
    struct stat status;
    int fd = path_open_trusted(path, NULL, 0, err);
    if (fd < 0 && !err->cause && !err->advice[0])
        error_advise(err, "save the token in a file");
    if (fd < 0)
        return false;
    bool ok = read_all(fd, LONGEST_TOKEN, &text) && fstat(fd, &status) == 0;
    close_if_open(fd);
    const char *all = arena_copy(arena, strbuf_text(&text), text.len);
    bool has_nul = strlen(all) != text.len;
    strbuf_free(&text);
    if (!ok)
        return fail(err, errno, NULL, "cannot read a token from %s", path);
    string_vec words =
        split_text(arena, all + (starts_with(all, "\xef\xbb\xbf") ? 3 : 0), " \t\r\n");
    for (size_t i = 0; words.len == 1 && words.items[0][i]; i++)
        ok &= words.items[0][i] > ' ' && words.items[0][i] <= '~';
    if (words.len != 1 || has_nul || !ok)
        return fail(err, 0, "make one with: head -c 24 /dev/urandom | base64",
                    "%s must hold one word of ASCII, the token", path);
    if (status.st_mode & S_IROTH)
        notice("every user can read the token in %s; chmod 600 keeps it private", path);
    access->token = words.items[0];
    return true;
}

static bool is_loopback(const struct access *access) {
    return access->address.any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&access->address.v6.sin6_addr)
               : ntohl(access->address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static void describe(const struct access *access, char *url, size_t size) {
    char host[INET6_ADDRSTRLEN];
    if (access->address.any.sa_family == AF_INET6)
        snprintf(url, size, "http://[%s]:%u/",
                 inet_ntop(AF_INET6, &access->address.v6.sin6_addr, host, sizeof(host)),
                 ntohs(access->address.v6.sin6_port));
    else
        snprintf(url, size, "http://%s:%u/",
                 inet_ntop(AF_INET, &access->address.v4.sin_addr, host, sizeof(host)),
                 ntohs(access->address.v4.sin_port));
}

int access_listen(const struct access *access, char *url, size_t url_size, struct error *err) {
    struct access bound = *access;
    socklen_t size = sizeof(bound.address);
    describe(access, url, url_size);
    if (!is_loopback(access) && !access->token && !access->is_open) {
        fail(err, 0, "give --token-file FILE, or --no-auth if the network is trusted",
             "%s would show this machine's activity to anyone who can reach it", url);
        return -1;
    }
    int fd = socket(access->address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &access->address.any, size) != 0 || listen(fd, BACKLOG) != 0 ||
        getsockname(fd, &bound.address.any, &size) != 0) {
        fail(err, errno, "choose another address or port with --listen", "cannot listen on %s",
             url);
        close_if_open(fd);
        return -1;
    }
    describe(&bound, url, url_size);
    return fd;
}

/* How long this takes tells nothing about where a guess goes wrong. */
static bool is_same_secret(const char *guess, const char *secret) {
    size_t len = strlen(secret), guess_len = strlen(guess);
    volatile unsigned differences = len != guess_len;
    for (size_t i = 0; i < guess_len; i++)
        differences |= (unsigned char)(guess[i] ^ secret[i % len]);
    return !differences;
}

bool access_accepts_authorization(const struct access *access, const char *header) {
    const char scheme[] = "Bearer ";
    return !access->token || (header && strncasecmp(header, scheme, strlen(scheme)) == 0 &&
                              is_same_secret(header + strlen(scheme), access->token));
}

bool access_accepts_host(const struct access *access, const char *header) {
    if (access->token || access->is_open || !header || header[0] == '[')
        return true;
    char own[HOST_NAME_MAX + 1] = "", *name = xstrndup(header, strcspn(header, ":"));
    gethostname(own, sizeof(own) - 1);
    bool ok = strcasecmp(name, "localhost") == 0 || strcasecmp(name, own) == 0 ||
              inet_pton(AF_INET, name, &(struct in_addr){0}) == 1;
    free(name);
    return ok;
}
