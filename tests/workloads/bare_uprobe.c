/* The floor for the benchmarks: places one uprobe on itself, with no BPF, and sees it fire. */
// flags: -Wno-missing-field-initializers
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const char file_start[] __asm__("__executable_start");

__attribute__((noinline)) static void probed(void) {
    __asm__ volatile("");
}

int main(void) {
    struct perf_event_attr event = {.size = sizeof(event),
                                    .uprobe_path = (uintptr_t) "/proc/self/exe",
                                    .probe_offset = (uintptr_t)probed - (uintptr_t)file_start};
    FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (!type || fscanf(type, "%u", &event.type) != 1)
        return 1;
    int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    probed();
    uint64_t hits = 0;
    if (read(fd, &hits, sizeof(hits)) != sizeof(hits))
        return 1;
    if (fork() == 0) /* the last close waits for the kernel, so it is left to another process */
        usleep(10000);
    return hits != 1;
}
