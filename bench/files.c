/* `trowel files` beside fatrace, on a tmpfs of the benchmark's own. */
#include "base/alloc.h"
#include "harness/bench.h"
#include "sys/file.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* Each file is created, opened, written, closed, renamed and deleted. */
enum { FILES = 50000, EVENTS_PER_FILE = 6, ROUNDS = 3, SETTLE_US = 300000 };

static off_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* Returns the CPU seconds that a watcher uses from start to end, or NAN. It writes `events`. */
static double watch_churn(const char *const *watcher) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "events",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0644);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addchdir_np(&actions, "watched");
    pid_t pid;
    int failure = posix_spawnp(&pid, watcher[0], &actions, NULL, (char *const *)watcher, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return NAN;
    usleep(SETTLE_US);
    char *churn = xasprintf("cd watched && exec ../workloads/file_churn %d", FILES);
    bool ok = measure(ARGV("sh", "-c", churn)).ok;
    free(churn);
    for (off_t size = -1; size != size_of("events"); usleep(SETTLE_US))
        size = size_of("events");
    kill(pid, SIGINT);
    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) != pid || status != 0 || !ok)
        return NAN;
    return seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
}

BENCH(files_churn) {
    if (unshare(CLONE_NEWNS) != 0 || mkdir("watched", 0755) != 0 ||
        mount("bench", "watched", "tmpfs", 0, NULL) != 0)
        exit(1);
    char self[16];
    snprintf(self, sizeof(self), "%d", getpid());
    struct entrant per_line[] = {
        {"trowel", OURS, ARGV(trowel_path(), "files", "-c", "--tree", self), .figure = NAN},
        {"fatrace (Debian)", PEER, ARGV("fatrace", "-c"), .figure = NAN},
        {"fatrace (current)", PEER, ARGV(peer_path("fatrace"), "-c"), .figure = NAN},
    };
    struct entrant per_operation[ARRAY_LEN(per_line)];
    memcpy(per_operation, per_line, sizeof(per_line));
    size_t fewest_deletions = FILES;
    bool lost_none = true;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < ARRAY_LEN(per_line); i++) {
            double microseconds = watch_churn(per_line[i].argv) * 1e6;
            double lines = (double)count_in_file("events", "\n");
            per_line[i].figure = fmin(per_line[i].figure, microseconds / lines);
            per_operation[i].figure =
                fmin(per_operation[i].figure, microseconds / (FILES * EVENTS_PER_FILE));
            if (per_line[i].role != OURS)
                continue;
            fewest_deletions = MIN(fewest_deletions, count_in_file("events", "): D "));
            lost_none &= !isnan(microseconds) && fewest_deletions == FILES &&
                         count_in_file("events", "): + ") == FILES &&
                         count_in_file("events", "): <> ") == FILES;
        }
    }
    /* The best round must not hide one in which events were lost. */
    if (!lost_none)
        per_line[0].figure = per_operation[0].figure = NAN;
    report_row("files: CPU per event shown, 50,000 files", "us", per_line, ARRAY_LEN(per_line), 8);
    /* The kernel merges and drops more for a slow reader, which so gets off lightly here. */
    report_row("files: CPU per operation made", "us", per_operation, ARRAY_LEN(per_line), 8);
    printf("    trowel showed %zu of %d deletions in its worst round\n", fewest_deletions, FILES);
    umount("watched");
}
