/* Writes to the file `cost.txt` the nanoseconds that getppid takes, as the best of many batches. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 100, CALLS = 10000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void) {
    double best = 1e18;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now();
        for (int call = 0; call < CALLS; call++)
            getppid();
        double each = (now() - start) / CALLS;
        best = each < best ? each : best;
    }
    FILE *file = fopen("cost.txt", "w");
    return !file || fprintf(file, "%f\n", best) < 0 || fclose(file) != 0;
}
