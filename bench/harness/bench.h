/* The benchmark harness. Each benchmark runs in an empty folder that holds a link `workloads`,
 * with tracefs mounted in a private namespace. Every result is a ratio to the better peer. */
#pragma once

#include "base/util.h"

#include <sys/time.h>

void bench_register(const char *name, const char *file, void (*run)(void));

#define BENCH(name)                                                                                \
    static void bench_##name(void);                                                                \
    __attribute__((constructor)) static void register_##name(void) {                               \
        bench_register(#name, __FILE__, bench_##name);                                             \
    }                                                                                              \
    static void bench_##name(void)

const char *trowel_path(void);
/* The path of a peer's current release. Debian's own is in PATH. */
const char *peer_path(const char *name);
const char *project_path(const char *relative);

size_t count_in_file(const char *path, const char *part);
/* The size of a file, or NAN. */
double megabytes(const char *path);
double seconds_of(struct timeval time);

struct cost {
    double seconds, cpu_seconds, peak_mb;
    bool ok; /* it ended with status 0 */
};

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Runs a command once, with stdout in the file `stdout.txt` and stderr in `stderr.txt`. */
struct cost measure(const char *const *argv);

enum role {
    OURS,
    PEER,      /* the ratio is taken to the best of these */
    REFERENCE, /* only shown beside the others */
};

struct entrant {
    const char *name;
    enum role role;
    const char *const *argv;
    struct cost best; /* the least of each figure over the rounds */
    double figure;    /* what report_row shows; less is better, and NAN means that it failed */
};

/* Runs the entrants in turn, `rounds` times over, and fills in `best`. Sets `figure` to the
 * milliseconds taken. */
void race(struct entrant *entrants, size_t count, int rounds);
/* Prints each entrant's figure, the ratio, and whether that reaches `goal`. */
void report_row(const char *title, const char *unit, const struct entrant *entrants, size_t count,
                double goal);
