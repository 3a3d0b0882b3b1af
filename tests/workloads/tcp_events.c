/* tcp_events talk|lose|refuse|resolve ADDRESS: TCP on port 4242 of a loopback address, for the
 * tests of the toolbox. The client sends 10 KB. */
#include <linux/filter.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define must(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

enum { BACKLOG = 5 };

static char data[10 * 1024];

static int listen_on(const struct addrinfo *place) {
    int fd = socket(place->ai_family, SOCK_STREAM, 0), on = 1;
    must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0);
    must(bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0);
    return fd;
}

/* The server drops all that comes, until the client has sent something again. */
static void send_through_loss(int client, int server) {
    struct sock_fprog drop_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0)};
    struct tcp_info info = {0};
    socklen_t size = sizeof(info);
    must(setsockopt(server, SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof(drop_all)) == 0);
    must(write(client, data, sizeof(data)) == sizeof(data));
    for (; !info.tcpi_total_retrans; usleep(10000))
        must(getsockopt(client, IPPROTO_TCP, TCP_INFO, &info, &size) == 0);
    must(setsockopt(server, SOL_SOCKET, SO_DETACH_FILTER, &size, sizeof(size)) == 0);
}

int main(int argc, char **argv) {
    struct addrinfo *place;
    must(argc == 3 && getaddrinfo(argv[2], "4242", NULL, &place) == 0);
    if (strcmp(argv[1], "resolve") == 0)
        return 0;
    int client = socket(place->ai_family, SOCK_STREAM, 0);
    if (strcmp(argv[1], "refuse") == 0)
        return connect(client, place->ai_addr, place->ai_addrlen) == 0;

    int listener = listen_on(place);
    must(connect(client, place->ai_addr, place->ai_addrlen) == 0);
    int server = accept(listener, NULL, NULL);
    if (strcmp(argv[1], "lose") == 0)
        send_through_loss(client, server);
    else
        must(write(client, data, sizeof(data)) == sizeof(data));
    must(recv(server, data, sizeof(data), MSG_WAITALL) == sizeof(data));
    close(client);
    must(read(server, data, 1) == 0);
    close(server);
    return 0;
}
