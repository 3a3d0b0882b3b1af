// flags: -pthread -fomit-frame-pointer -Wno-missing-field-initializers
/* usage: calls SCENE. Makes system calls with known arguments. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* A copy of some bytes in a page that nothing has touched yet. */
static void *untouched(const void *bytes, size_t size) {
    int fd = memfd_create("page", 0);
    syscall(SYS_pwrite64, fd, bytes, size, 0);
    void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return page;
}

static void files(void) {
    char text[64], long_path[5000] = "";
    dup2(open("made \"\033[2J\n", O_WRONLY | O_CREAT | O_EXCL, 0640), 40);
    syscall(SYS_write, 40, "0123456789012345678901234567890123456789", 40);
    syscall(SYS_lseek, 40, -3L, SEEK_END);
    dup2(open(".", O_DIRECTORY), 41);
    syscall(SYS_symlinkat, "target", 41, "link");
    syscall(SYS_readlinkat, 41, "link", text, sizeof(text));
    syscall(SYS_renameat2, 41, "made \"\033[2J\n", AT_FDCWD, "moved", RENAME_NOREPLACE | 0x100);
    close(40);
    close(40);
    dup2(eventfd(0, 0), 40);
    poll((struct pollfd[]){{40, POLLIN}, {41, POLLOUT | POLLPRI}}, 2, 0);
    close(40);
    open(untouched("/not/in/memory", 15), O_RDONLY);
    syscall(SYS_openat, AT_FDCWD, 8L, O_RDONLY, 0);
    open(memset(long_path, 'x', sizeof(long_path) - 1), O_RDONLY);
    syscall(999, 1L, 2L, 3L, 4L, 5L, 6L);
}

static void buffers(void) {
    char text[] = "never sent";
    int pair[2];
    socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
    dup2(pair[0], 40);
    writev(40, (struct iovec[]){{"head", 4}, {"tail", 4}}, 2);
    recv(pair[1], text, 2, MSG_TRUNC);
    dup2(open("gone", O_WRONLY | O_CREAT, 0600), 41);
    unlink("gone");
    fcntl(41, F_SETFL, O_NONBLOCK | O_APPEND);
    fcntl(41, F_GETLK, &(struct flock){0});
    syscall(SYS_pselect6, 0, NULL, NULL, NULL, &(struct timespec){0}, (long[2]){0});
    signal(SIGPIPE, SIG_IGN);
    syscall(-1);
}

static void sockets(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(server, &address, size) || listen(server, 1) || getsockname(server, &address, &size) ||
        connect(socket(AF_INET, SOCK_STREAM, 0), &address, size))
        exit(1);
    printf("port %d\n", ntohs(address.sin_port));
    accept4(server, &address, &size, SOCK_NONBLOCK);
    struct sockaddr_un local = {AF_UNIX, "no.socket"};
    int datagrams = socket(AF_UNIX, SOCK_DGRAM, 0);
    sendmsg(datagrams, &(struct msghdr){&local, sizeof(local)}, MSG_DONTWAIT);
    struct sockaddr_in6 six = {AF_INET6, htons(7), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    sendto(-1, "ping", 4, 0, &six, sizeof(six));
}

static void signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pid_t child = fork();
    if (!child)
        pause();
    kill(child, SIGTERM);
    waitpid(child, &(int){0}, 0);
}

static void *exec_from_thread(void *unused) {
    char *argv[] = {untouched("getppid", 8), "3", NULL};
    execv(untouched("workloads/getppid", 18), argv);
    return unused;
}

static void thread_execs(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, exec_from_thread, NULL);
    pthread_join(thread, NULL);
}

static void denied(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
    syscall(SYS_chdir, "/denied");
}

__attribute__((noinline)) static void inner(void) {
    getppid();
    __asm__ volatile("");
}

__attribute__((noinline)) static void outer(void) {
    inner();
    __asm__ volatile("");
}

static void old_abi(void) {
#ifdef __x86_64__
    long number = 64; /* getppid there, and semget here */
    __asm__ volatile("int $0x80" : "+a"(number) : : "memory");
#endif
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"files", files},       {"sockets", sockets}, {"signals", signals},
                  {"exec", thread_execs}, {"denied", denied},   {"nested", outer},
                  {"32", old_abi},        {"buffers", buffers}};
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
        if (argc == 2 && strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
