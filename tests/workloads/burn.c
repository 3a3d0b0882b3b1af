/* Spends CPU time in known places, for the profiler. usage: burn WAY MILLISECONDS [WAY MS]... */
// flags: -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin -pthread
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* A weak function is neither inlined nor cloned. */
#define WHOLE __attribute__((weak))

static volatile unsigned long sink;
static long budget;

static long used_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_MS(ms) for (long end = used_ms() + (ms); used_ms() < end;)

static inline __attribute__((always_inline)) void mix(int i) {
    sink = sink * 31 + i; /* the hot line */
}

WHOLE void leaf(void) {
    for (int i = 0; i < 50000; i++)
        mix(i);
}

WHOLE void spin(long ms) {
    FOR_MS (ms)
        leaf();
}

WHOLE void three(void) {
    spin(30);
}

WHOLE void one(void) {
    spin(10);
}

WHOLE void split(void) {
    for (long done = 0; done < budget; done += 40) {
        three();
        one();
    }
}

WHOLE void *worker(void *unused) {
    prctl(PR_SET_NAME, "worker");
    spin(budget);
    return unused;
}

WHOLE void in_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
}

WHOLE void leaderless(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_exit(NULL);
}

WHOLE void handler(int number) {
    spin(budget + number - SIGUSR1);
}

WHOLE void in_signal(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
}

WHOLE void in_dlopen(void) {
    static unsigned char block[1 << 18];
    unsigned long (*adler32)(unsigned long, const unsigned char *, unsigned) =
        dlsym(dlopen("libz.so.1", RTLD_NOW), "adler32");
    FOR_MS (budget)
        sink = adler32(1, block, sizeof(block));
}

WHOLE void in_vdso(void) {
    struct timespec now;
    FOR_MS (budget)
        for (int i = 0; i < 5000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

WHOLE void in_plt(void) {
    FOR_MS (budget)
        for (int i = 0; i < 50000; i++)
            sink = labs(i);
}

/* Code made at run time, with a frame pointer, that calls its second argument. */
WHOLE void in_jit(void) {
#ifdef __x86_64__
    const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#else
    const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    __builtin___clear_cache(page, page + sizeof(code));
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx jitted; code\n", (unsigned long)page, sizeof(code));
    fclose(map);
    ((void (*)(long, void (*)(long)))page)(budget, spin);
    usleep(200000);
    unlink(path);
}

WHOLE void descend(int depth) {
    volatile char room[1024];
    void (*volatile again)(int) = descend; /* or it would be inlined into itself */
    room[0] = (char)depth;
    if (depth)
        again(depth - 1);
    else
        spin(budget);
    sink += room[0];
}

/* Some 48 KB of stack. */
WHOLE void deep(void) {
    descend(46);
}

void rust(void) __asm__("_ZN4shop5stock5count17h0123456789abcdefE");
WHOLE void rust(void) {
    spin(budget);
}

void cpp(void) __asm__("_ZN4shop4Cart3addEi");
WHOLE void cpp(void) {
    rust();
}

WHOLE void oddly_named(void) {
    prctl(PR_SET_NAME, "<a>;\n\033[1m\xff\"&");
    spin(budget);
}

WHOLE void long_nap(void) {
    usleep(budget * 750);
}

WHOLE void short_nap(void) {
    usleep(budget * 250);
}

WHOLE void naps(void) {
    long_nap();
    short_nap();
}

/* Says that it is running, and waits for a signal. */
WHOLE void ready(void) {
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR2);
    sigprocmask(SIG_BLOCK, &go, NULL);
    puts("ready");
    fflush(stdout);
    if (budget)
        sigwaitinfo(&go, NULL);
}

/* Prints the percentage of its time that went to short interruptions, such as samples. */
WHOLE void gaps(void) {
    long lost = 0, ran = 0;
    struct timespec last, now;
    for (clock_gettime(CLOCK_MONOTONIC, &last); ran < budget * 1000000; last = now) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        long step = (now.tv_sec - last.tv_sec) * 1000000000 + now.tv_nsec - last.tv_nsec;
        if (step < 200000) /* anything longer is another process's turn */
            *(step > 1000 ? &lost : &ran) += step;
    }
    printf("%.3f\n", 100.0 * (double)lost / (double)(lost + ran));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"split", split},  {"thread", in_thread},     {"signal", in_signal}, {"dlopen", in_dlopen},
        {"vdso", in_vdso}, {"plt", in_plt},           {"jit", in_jit},       {"deep", deep},
        {"mangled", cpp},  {"odd", oddly_named},      {"naps", naps},        {"ready", ready},
        {"gaps", gaps},    {"leaderless", leaderless}};
    for (int arg = 1; arg + 1 < argc; arg += 2) {
        budget = atol(argv[arg + 1]);
        for (size_t i = 0; i < sizeof(ways) / sizeof(ways[0]); i++)
            if (strcmp(argv[arg], ways[i].name) == 0)
                ways[i].run();
    }
    return 0;
}
