/* One server answers scrapes and, on SIGUSR1, prints the same map. Both are timed from the request
 * to the last byte. */
#include "harness/bench.h"

#include "sym/procfs.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <arpa/inet.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#define SCRIPT                                                                                     \
    "BEGIN { for ($i : 0..10000) { @calls[comm, $i] = sum((uint64)($i * 7919 % 10007)); } @last "  \
    "= 1; }"
enum { ROUNDS = 200, SCRAPES = 10000, WARM_UP = 100 };

struct server {
    pid_t pid;
    int output, connection; /* Prometheus keeps its connection open */
    struct sockaddr_in address;
};

static char received[4 << 20];

/* Reads until what has come ends in a line with `last`. */
static void read_until(int fd, const char *last) {
    size_t size = 0;
    do {
        ssize_t got = read(fd, received + size, sizeof(received) - 1 - size);
        if (got <= 0)
            exit(1);
        received[size += got] = '\0';
    } while (received[size - 1] != '\n' || !strstr(received + size - MIN(size, 64), last));
}

static int connect_to(const struct server *server) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, &server->address, sizeof(server->address)) != 0)
        exit(1);
    return fd;
}

static struct server start_server(void) {
    int ends[2];
    posix_spawn_file_actions_t actions;
    struct server server = {.address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    if (pipe2(ends, O_CLOEXEC) != 0)
        exit(1);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn(&server.pid, trowel_path(), &actions, NULL,
                (char *const *)ARGV("trowel", "serve", "--listen", "0", "-e", SCRIPT), environ);
    close(ends[1]);
    read_until(server.output = ends[0], "serving");
    server.address.sin_port = htons(strtoul(strrchr(received, ':') + 1, NULL, 10));
    server.connection = connect_to(&server);
    return server;
}

static void scrape(const struct server *server) {
    static const char request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";
    if (!write_all(server->connection, request, strlen(request)))
        exit(1);
    read_until(server->connection, "\ntrowel_http_evictions_total");
}

static void print(const struct server *server) {
    kill(server->pid, SIGUSR1);
    read_until(server->output, "@last");
}

static void keep_best(struct entrant *entrant, void (*ask)(const struct server *),
                      const struct server *server) {
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    ask(server);
    entrant->figure =
        fmin(entrant->figure, (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_MS);
}

BENCH(serve_scrape) {
    struct server server = start_server();
    struct entrant ways[] = {{"scraping", OURS, .figure = NAN}, {"printing", PEER, .figure = NAN}};
    for (int round = 0; round < ROUNDS; round++) {
        keep_best(&ways[1], print, &server);
        keep_best(&ways[0], scrape, &server);
    }
    if (!strstr(received, "i=\"9999\"}"))
        ways[0].figure = NAN;
    report_row("10,000 series", "ms", ways, ARRAY_LEN(ways), 1);
    for (int done = 1; done <= SCRAPES; done++) {
        close(server.connection);
        server.connection = connect_to(&server);
        scrape(&server);
        if (done == WARM_UP || done % (SCRAPES / 2) == 0)
            printf("    after %d scrapes: %ld KB\n", done,
                   proc_status_number(server.pid, "VmRSS:"));
    }
    kill(server.pid, SIGTERM);
    waitpid(server.pid, NULL, 0);
    close(server.connection);
    close(server.output);
}
