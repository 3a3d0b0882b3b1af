/* A target for every command, which shows in ./vitals whether it is still unharmed.
 * usage: patient steady|storm|churn */
// flags: -fomit-frame-pointer -fno-optimize-sibling-calls
#include "../faults/vitals.h"

#define _SDT_HAS_SEMAPHORES 1
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((section(".probes"))) volatile unsigned short patient_beat_semaphore;
static volatile long cell;
static long labour_us = 500;

static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((weak)) void labour(volatile long *address) {
    DTRACE_PROBE(patient, beat);
    ++*address;
    for (long end = now_us() + labour_us; now_us() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    getppid();
}

__attribute__((weak)) void daily_round(void) {
    labour(&cell);
    close(open(HOSTILE_NAME, O_WRONLY | O_CREAT, 0666));
}

/* Each child has a name, a file and a piece of generated code of its own. */
static void live_briefly(void) {
    char name[32];
    snprintf(name, sizeof(name), "child-%d", getpid());
    prctl(PR_SET_NAME, name);
    close(open(name, O_WRONLY | O_CREAT, 0666));
    unlink(name);
    labour(mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    _exit(0);
}

static void breed(int count, int execs) {
    for (int i = 0; i < count; i++) {
        if (fork() != 0)
            continue;
        if (execs)
            execl("/proc/self/exe", "patient", "child", NULL);
        live_briefly();
    }
    while (wait(NULL) > 0)
        continue;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "child") == 0)
        live_briefly();
    volatile struct vitals *vitals = mmap(NULL, sizeof(*vitals), PROT_READ | PROT_WRITE, MAP_SHARED,
                                          open("vitals", O_RDWR | O_CLOEXEC), 0);
    const volatile unsigned char *code = (const void *)labour;
    if (!vitals->steps)
        vitals->first_byte = *code;
    prctl(PR_SET_NAME, HOSTILE_NAME);
    for (;; usleep(*mode == 'c' ? 10000 : vitals->pause_us)) {
        if (vitals->wants_exec) {
            vitals->wants_exec = 0;
            execv("/proc/self/exe", argv);
        }
        for (; vitals->burst && !vitals->ends_burst; vitals->burst--)
            getsid(0);
        /* On a busy host an emulated timer comes late, and would miss every short labour. */
        if (strcmp(mode, "steady") == 0 && vitals->pause_us / 6 > labour_us)
            labour_us = vitals->pause_us / 6;
        daily_round();
        breed(strcmp(mode, "storm") == 0 ? 20 : strcmp(mode, "churn") == 0, *mode == 'c');
        vitals->is_probed = patient_beat_semaphore || *code != vitals->first_byte;
        vitals->steps++;
    }
}
