/* A program for the symboliser to read: static probes, parameters, an inlined call. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

struct request {
    int id;
    unsigned urgent : 1, retries : 3;
    char name[2][8];
    struct request *next;
};

volatile long total;
unsigned short shop_sale_semaphore __attribute__((section(".probes")));

static inline void add_up(long amount) {
    total += amount; /* the inlined line */
}

__attribute__((weak)) long serve(struct request *request, double weight, short b, long c, long d,
                                 long e, long f, long seventh) {
    add_up(request->id + seventh);
    STAP_PROBE3(shop, sale, b, -7, total);
    return (long)weight + c + d + e + f;
}

int main(int argc, char **argv) {
    struct request request = {.id = argc};
    printf("%s %ld\n", argv[0], serve(&request, 1, 2, 3, 4, 5, 6, 7));
    return 0;
}
