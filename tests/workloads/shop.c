/* usage: shop [wait] COUNT. Passes its probes and functions with known arguments.
 * With `wait` it does nothing until SIGUSR2, and prints its semaphore at each SIGUSR1. */
#define _SDT_HAS_SEMAPHORES 1
#ifdef __aarch64__ /* where gcc would name a variable by a label that is in no symbol table */
#define STAP_SDT_ARG_CONSTRAINT nr
#endif
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#if defined(__clang__)
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore,
    shop_refund_semaphore, shop_close_semaphore, shop_shelf_semaphore;

struct customer {
    const char *name;
    unsigned age : 7, is_member : 1;
};

struct order {
    int id;
    char item[8];
    short sizes[3];
    struct customer *customer;
};

int takings = 250;

static inline __attribute__((always_inline)) long tax(long price) {
    USE(price);
    return price / 5;
}

static inline long discount(long price) {
    return price / 2;
}

KEPT long sell(struct order *order, int count, const char *till) {
    long price = (long)order->id * count;
    USE(till);
    USE(price); /* the line that a test probes */
    return price + tax(price);
}

KEPT const char *receipt(long price, long a, long b, long c, long d, long e, long seventh) {
    long unused = getpid();
    (void)unused;
    USE(a + b + c + d + e + seventh);
    return tax(price) > 1000 || discount(0) ? "large" : "small";
}

KEPT void refund(short small, long large, const long *shelves, long at) {
    takings++;
    DTRACE_PROBE1(shop, refund, small);
    DTRACE_PROBE1(shop, refund, large);
    DTRACE_PROBE2(shop, shelf, at, shelves[at]);
}

static void await_signal(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGUSR2);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    for (int number = 0, asked = 0; number != SIGUSR2; sigwait(&wanted, &number)) {
        printf("look %d: semaphore %d\n", asked++, shop_sale_semaphore);
        fflush(stdout);
    }
}

int main(int argc, char **argv) {
    struct customer customer = {"Ada", 36, 1};
    struct order order = {7, "spade", {-1, 2, 3}, &customer};
    const long shelves[] = {10, 20, 30};
    if (argc > 2 && strcmp(argv[1], "wait") == 0)
        await_signal();
    for (long i = 0; i < atol(argv[argc - 1]); i++) {
        if (shop_sale_semaphore)
            DTRACE_PROBE2(shop, sale, -i, &order.item[0]);
        sell(&order, (int)i + 1, "north");
    }
    if (shop_sale_semaphore)
        DTRACE_PROBE2(shop, sale, -77, (const char *)"last");
    receipt(10, 1, 2, 3, 4, 5, -6);
    refund(-3, -5000000000, shelves, 1);
    DTRACE_PROBE1(shop, close, takings);
    return 0;
}
