/* usage: run-bench [PATTERN...] */
#include "harness/bench.h"

#include "base/vec.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <libgen.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct benchmark {
    const char *name, *file;
    void (*run)(void);
};

static VEC(struct benchmark) benchmarks;
static char root_dir[PATH_MAX];

void bench_register(const char *name, const char *file, void (*run)(void)) {
    vec_push(&benchmarks, (struct benchmark){name, file, run});
}

const char *project_path(const char *relative) {
    return xasprintf("%s/%s", root_dir, relative);
}

const char *trowel_path(void) {
    return project_path("build/trowel");
}

const char *peer_path(const char *name) {
    return xasprintf("%s/%s", getenv("TROWEL_PEERS"), name);
}

size_t count_in_file(const char *path, const char *part) {
    struct strbuf text = {0};
    read_file_at(AT_FDCWD, path, &text);
    size_t count = 0;
    for (const char *at = text.data;
         at && (at = memmem(at, text.data + text.len - at, part, strlen(part))); at++)
        count++;
    strbuf_free(&text);
    return count;
}

double megabytes(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? (double)info.st_size / (1 << 20) : NAN;
}

double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct cost measure(const char *const *argv) {
    int out = open("stdout.txt", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    int err = open("stderr.txt", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    pid_t pid;
    int status = -1;
    struct rusage usage = {0};
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    if (posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ) == 0)
        wait4(pid, &status, 0, &usage);
    double seconds = (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_SEC;
    posix_spawn_file_actions_destroy(&actions);
    close_if_open(out);
    close_if_open(err);
    return (struct cost){seconds, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
                         (double)usage.ru_maxrss / 1024, status == 0};
}

void race(struct entrant *entrants, size_t count, int rounds) {
    for (int round = 0; round < rounds; round++) {
        for (struct entrant *e = entrants; e < entrants + count; e++) {
            usleep(300 * 1000); /* lets the kernel finish detaching what the last one used */
            struct cost cost = measure(e->argv);
            if (round == 0)
                e->best = cost;
            e->best.seconds = MIN(e->best.seconds, cost.seconds);
            e->best.cpu_seconds = MIN(e->best.cpu_seconds, cost.cpu_seconds);
            e->best.peak_mb = MIN(e->best.peak_mb, cost.peak_mb);
            e->best.ok &= cost.ok;
            e->figure = e->best.ok ? e->best.seconds * 1000 : NAN;
        }
    }
}

void report_row(const char *title, const char *unit, const struct entrant *entrants, size_t count,
                double goal) {
    double ours = NAN, peer = NAN;
    printf("%s\n", title);
    for (const struct entrant *e = entrants; e < entrants + count; e++) {
        if (isnan(e->figure))
            printf("    %-24s %12s\n", e->name, "failed");
        else
            printf("    %-24s %12.2f %s\n", e->name, e->figure, unit);
        if (e->role == OURS)
            ours = e->figure;
        else if (e->role == PEER)
            peer = fmin(peer, e->figure);
    }
    if (!isnan(peer / ours))
        printf("    %-24s %12.2f x (goal %g: %s)\n", "better by", peer / ours, goal,
               peer / ours >= goal ? "met" : "MISSED");
    fflush(stdout);
}

static bool is_selected(const struct benchmark *benchmark, char **patterns) {
    bool matches = !*patterns;
    for (; *patterns; patterns++)
        matches |= strstr(benchmark->name, *patterns) || strstr(benchmark->file, *patterns);
    return matches;
}

/* Each benchmark has a process of its own: a child's peak memory starts from its parent's. */
static bool run_benchmark(const struct benchmark *benchmark) {
    char folder[] = "/tmp/trowel-bench-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0 ||
        symlink(project_path("build/workloads"), "workloads") != 0)
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        benchmark->run();
        exit(0);
    }
    int status = -1;
    waitpid(pid, &status, 0);
    measure(ARGV("rm", "-rf", "--one-file-system", folder));
    return status == 0;
}

/* In the private namespace that `./dev bench` makes. ply knows only the place under debugfs. */
static void mount_tracefs(void) {
    mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);
    mount("tmpfs", "/sys/kernel/debug", "tmpfs", 0, NULL);
    mkdir("/sys/kernel/debug/tracing", 0700);
    mount("tracefs", "/sys/kernel/debug/tracing", "tracefs", 0, NULL);
}

int main(int argc, char **argv) {
    char self[PATH_MAX];
    if (argc < 1 || !getenv("TROWEL_PEERS") || !realpath("/proc/self/exe", self)) {
        fputs("run the benchmarks with ./dev bench\n", stderr);
        return 2;
    }
    strcpy(root_dir, dirname(dirname(self)));
    mount_tracefs();
    bool ok = true;
    vec_each (benchmark, &benchmarks)
        if (is_selected(benchmark, argv + 1))
            ok &= run_benchmark(benchmark);
    return !ok;
}
