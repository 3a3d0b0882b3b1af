/* Causes page faults at known instructions. usage: faults STORES LOADS [IN_KERNEL] */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile char *fresh_page(void) {
    return mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline __attribute__((always_inline)) void mark(volatile char *page) {
    *page = 0x5a; /* the store\ */
}

__attribute__((weak)) void stores(int count) {
    for (int i = 0; i < count; i++) {
        volatile char *page = fresh_page();
        if (i % 4)
            mark(page);
        else
            *page = 0x33; /* every fourth */
    }
}

__attribute__((weak)) void loads(int count) {
    while (count--)
        (void)*fresh_page();
}

__attribute__((weak)) void in_kernel(int count) {
    int zeros = open("/dev/zero", O_RDONLY);
    while (count-- && read(zeros, (void *)fresh_page(), 64) > 0)
        continue;
}

int main(int argc, char **argv) {
    stores(argc > 1 ? atoi(argv[1]) : 0);
    loads(argc > 2 ? atoi(argv[2]) : 0);
    in_kernel(argc > 3 ? atoi(argv[3]) : 0);
    return 0;
}
