// flags: -pthread
/* usage: lookups COUNT. Three threads, one after another, each look up -1, -2 and so on, in a probe
 * whose first argument has an index. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/sdt.h>

static long count;

__attribute__((noinline)) void look_up(const int *table, long at) {
    DTRACE_PROBE2(lookups, found, table[at], at);
}

static void *look_up_all(void *table) {
    for (long at = 0; at < count; at++)
        look_up(table, at);
    return NULL;
}

int main(int argc, char **argv) {
    count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    int *table = calloc(count, sizeof(int));
    for (int at = 0; at < count; at++)
        table[at] = -1 - at;
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, look_up_all, table);
        pthread_join(thread, NULL);
    }
    free(table);
    return 0;
}
