/* usage: traced MODE [ARG]. Causes a known series of events for the script engine's tests. */
// flags: -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls -pthread
// flags: -Wno-missing-field-initializers
#define _SDT_HAS_SEMAPHORES 1
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__clang__)
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

__attribute__((section(".probes"))) volatile unsigned short demo_guarded_semaphore,
    demo_step_semaphore;

struct order {
    int id;
    char item[8];
    const char *note;
};

volatile int shared_counter = 41;
volatile long watched;

KEPT long add(long a, long b) {
    return a + b;
}

KEPT long eight(long a, long b, long c, long d, long e, long f, long g, long h) {
    return a + b + c + d + e + f + g + h;
}

KEPT int place(struct order *order, short amount) {
    return order->id + amount; /* the line that a test probes */
}

KEPT long outer(long n) {
    return add(n, 1) + 1;
}

KEPT void watch_this(volatile long *address) {
    (void)address;
}

KEPT void fill(char *buffer) {
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

static void calls(long count) {
    struct order order = {7, "spade", "by Friday"};
    for (long i = 0; i < count; i++)
        outer(i);
    eight(1, 2, 3, 4, 5, 6, 7, 8);
    place(&order, -3);
}

static void static_probes(long count) {
    long table[] = {10, 20, 30};
    __asm__ volatile("" : : "r"(table) : "memory");
    for (long i = 0; i < count; i++)
        DTRACE_PROBE2(demo, step, (short)-i, table[i % 3]);
    DTRACE_PROBE2(demo, step, -7, shared_counter);
    if (demo_guarded_semaphore)
        DTRACE_PROBE1(demo, guarded, "on");
}

static void *call_getppid(void *count) {
    for (long i = 0; i < *(long *)count; i++)
        getppid();
    return NULL;
}

static void *call_add(void *count) {
    for (long i = 0; i < *(long *)count; i++)
        add(i, 0);
    return NULL;
}

static void in_threads(int thread_count, void *(*work)(void *), long count) {
    pthread_t threads[8];
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, &count);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

static void connect_to_self(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (void *)&address, size) || listen(server, 1) ||
        getsockname(server, (void *)&address, &size) || connect(client, (void *)&address, size) ||
        write(client, "ping", 4) != 4)
        exit(1);
}

/* Number 20 is getpid to a 32-bit caller, and writev to a 64-bit one. */
static void call_as_32_bit(void) {
#if defined(__x86_64__)
    long result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(20L) : "memory", "r8", "r9", "r10", "r11");
#endif
    syscall(SYS_writev, 1, NULL, 0);
}

static void touch_pages(long count) {
    char *pages =
        mmap(NULL, count * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * 4096, MADV_NOHUGEPAGE);
    add(0, 0);
    for (long i = 0; i < count; i++)
        ((volatile char *)pages)[i * 4096] = 1;
    outer(0);
}

static void await_signal(void) {
    sigset_t go;
    int number;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR2);
    sigprocmask(SIG_BLOCK, &go, NULL);
    puts("waiting");
    fflush(stdout);
    sigwait(&go, &number);
}

static void run(const char *mode, const char *text, long count) {
    char buffer[8] = "before";
    if (strcmp(mode, "calls") == 0)
        calls(count);
    if (strcmp(mode, "usdt") == 0)
        static_probes(count);
    if (strcmp(mode, "threads") == 0)
        in_threads(4, call_getppid, count);
    if (strcmp(mode, "call-threads") == 0)
        in_threads(8, call_add, count);
    for (long i = 0; strcmp(mode, "many-threads") == 0 && i < count; i++)
        in_threads(1, call_getppid, 1);
    for (long i = 0; strcmp(mode, "seek") == 0 && i < count; i++)
        lseek(-1, i, SEEK_SET);
    if (strcmp(mode, "open") == 0)
        printf("%d\n", open(text, O_RDONLY) >= 0);
    if (strcmp(mode, "open-quietly") == 0) /* so that no line of ours lands among a script's */
        open(text, O_RDONLY);
    if (strcmp(mode, "connect") == 0)
        connect_to_self();
    if (strcmp(mode, "32-bit") == 0)
        call_as_32_bit();
    if (strcmp(mode, "faults") == 0)
        touch_pages(count);
    if (strcmp(mode, "watch") == 0)
        for (watch_this(&watched); watched < count;)
            watched++;
    if (strcmp(mode, "fill") == 0) {
        fill(buffer);
        puts(buffer);
    }
}

/* With `wait` first, it does nothing until SIGUSR2. */
int main(int argc, char **argv) {
    int first = argc > 1 && strcmp(argv[1], "wait") == 0 ? 2 : 1;
    if (first == 2)
        await_signal();
    const char *argument = argc > first + 1 ? argv[first + 1] : "0";
    run(argc > first ? argv[first] : "", argument, atol(argument));
    return 0;
}
