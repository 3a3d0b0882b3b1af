/* usage: run-tests [--guest KERNEL] [--list] [PATTERN...] [-PATTERN...] */
#include "harness/test.h"

#include "base/vec.h"
#include "sys/child.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <ftw.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define TRACEFS_FOLDER "/sys/kernel/tracing"
enum { SKIPPED = 77, TIME_LIMIT_SECONDS = 240, LONG_TIME_LIMIT_SECONDS = 1200 };

struct test {
    const char *name, *file, *places;
    void (*run)(const void *data);
    const void *data;
};

static VEC(struct test) tests;
static const char *place = "here";
static int console; /* the runner's stdout, within a test */
static char build_dir[PATH_MAX], root_dir[PATH_MAX];

void test_register(const char *name, const char *file, const char *places,
                   void (*run)(const void *data), const void *data) {
    vec_push(&tests, (struct test){name, file, places, run, data});
}

const char *test_place(void) {
    return place;
}

bool test_is_in_guest(void) {
    return !streq(place, "here") && !streq(place, "long") && !streq(place, "soak");
}

/* Tests may register from files before main runs, so the folders are found on first use. */
static void find_folders(void) {
    char self[PATH_MAX];
    if (root_dir[0] || !realpath("/proc/self/exe", self))
        return;
    strcpy(build_dir, dirname(self));
    strcpy(root_dir, build_dir);
    for (char *slash; (slash = strrchr(root_dir, '/'));) {
        bool was_build = streq(slash, "/build");
        *slash = '\0';
        if (was_build)
            break;
    }
}

const char *project_path(const char *relative) {
    find_folders();
    return xasprintf("%s/%s", root_dir, relative);
}

const char *peer_path(const char *name) {
    const char *folder = getenv("TROWEL_PEERS");
    if (!folder)
        skip("TROWEL_PEERS is not set: use ./dev test");
    return xasprintf("%s/%s", folder, name);
}

const char *public_data_path(const char *name) {
    const char *folder = getenv("TROWEL_DATA");
    const char *path = xasprintf("%s/%s", folder ? folder : project_path("../shared/data"), name);
    if (access(path, R_OK) != 0)
        skip("the public recordings are absent: set TROWEL_DATA to their folder");
    return path;
}

const char *trowel_called(const char *name) {
    const char *path = xasprintf("./%s", name);
    expect(symlink(xasprintf("%s/trowel", build_dir), path) == 0 || errno == EEXIST);
    return path;
}

void test_note(const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    dprintf(console, "    ");
    vdprintf(console, fmt, args);
    dprintf(console, "\n");
    va_end(args);
}

void skip(const char *reason) {
    printf("%s", reason);
    fflush(stdout);
    _exit(SKIPPED);
}

void test_fail(const char *file, int line, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    printf("%s:%d: ", file, line);
    vprintf(fmt, args);
    va_end(args);
    putchar('\n');
    print_last_run();
    fflush(stdout);
    _exit(1);
}

static _Noreturn void run_in_child(const struct test *test, const char *folder, int log) {
    setsid();
    console = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    signal(SIGINT, SIG_DFL); /* a shell starts background jobs with it ignored */
    expect(chmod(folder, 0755) == 0 && chdir(folder) == 0);
    expect(symlink(streq(place, "arm64") ? xasprintf("%s/workloads", build_dir)
                                         : project_path("build/workloads"),
                   "workloads") == 0);
    setenv("PATH", xasprintf("%s:%s:/usr/sbin:/sbin", build_dir, getenv("PATH")), 1);
    setenv("ASAN_OPTIONS", "exitcode=99", 1);
    setenv("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1", 1);
    test->run(test->data);
    fflush(stdout);
    _exit(0);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    remove(path);
    return 0;
}

/* Returns the test's wait status, having ended all that it left running. */
static int supervise(pid_t pid, int log) {
    int status = 0, pidfd = process_open(pid);
    int seconds = starts_with(place, "long") || streq(place, "soak") ? LONG_TIME_LIMIT_SECONDS
                                                                     : TIME_LIMIT_SECONDS;
    if (poll(&(struct pollfd){pidfd, POLLIN}, 1, seconds * 1000) == 0)
        dprintf(log, "no result after %d s\n", seconds);
    kill(-pid, SIGKILL);
    waitpid(pid, &status, 0);
    close(pidfd);
    return status;
}

static bool report(const struct test *test, int status, int log, uint64_t elapsed_ns) {
    struct strbuf text = {0};
    lseek(log, 0, SEEK_SET);
    read_all(log, 1 << 20, &text);
    bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED;
    if (skipped) {
        printf("skip %s: %s\n", test->name, strbuf_text(&text));
    } else if (status == 0) {
        printf(elapsed_ns < NS_PER_SEC ? "ok %s\n" : "ok %s (%lu s)\n", test->name,
               elapsed_ns / NS_PER_SEC);
    } else {
        if (WIFSIGNALED(status))
            printf("FAIL %s (killed by signal %d)\n", test->name, WTERMSIG(status));
        else
            printf("FAIL %s\n", test->name);
        for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
            printf("    %s\n", line);
    }
    strbuf_free(&text);
    return skipped || status == 0;
}

static bool run_test(const struct test *test) {
    char folder[] = "/tmp/trowel-test-XXXXXX";
    int log = memfd_create("log", MFD_CLOEXEC);
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    fflush(stdout);
    pid_t pid = log >= 0 && mkdtemp(folder) ? fork() : -1;
    if (pid < 0) {
        perror("cannot start a test");
        exit(2);
    }
    if (pid == 0)
        run_in_child(test, folder, log);
    int status = supervise(pid, log);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    bool ok = report(test, status, log, clock_ns(CLOCK_MONOTONIC) - start);
    close(log);
    return ok;
}

static bool is_selected(const struct test *test, char **patterns) {
    char wanted_place[32];
    snprintf(wanted_place, sizeof(wanted_place), " %s ", place);
    bool matches = !*patterns;
    for (; *patterns; patterns++) {
        bool leaves_out = **patterns == '-';
        if (strstr(test->name, *patterns + leaves_out) ||
            strstr(test->file, *patterns + leaves_out))
            matches = !leaves_out;
    }
    /* That guest runs Linux 6.12, and stands in for an arm64 machine too. */
    bool suits_arm64 = strstr(test->places, " 6.12 ") || strstr(test->places, " here ");
    return matches &&
           (strstr(test->places, wanted_place) || (streq(place, "arm64") && suits_arm64));
}

/* perf mounts tracefs wherever it finds none, and leaves it there. */
static bool mount_own_tracefs(void) {
    if (!make_mounts_private())
        return false;
    return access(TRACEFS_FOLDER "/events", F_OK) == 0 ||
           mount("tracefs", TRACEFS_FOLDER, "tracefs", 0, NULL) == 0;
}

int main(int argc, char **argv) {
    char **words = argv + 1;
    if (argc > 2 && streq(*words, "--guest")) {
        place = words[1];
        words += 2;
    }
    bool list = *words && streq(*words, "--list"), ok = true;
    if (!list && test_is_in_guest() && access("/run/guest", F_OK) != 0) {
        fputs("these tests trace the whole system: run them with ./dev test\n", stderr);
        return 2;
    }
    if (!list && access("/run/guest", F_OK) != 0 && !mount_own_tracefs())
        perror("cannot mount tracefs in a private namespace");
    find_folders();
    for (int is_last = 0; is_last <= 1; is_last++) {
        vec_each (test, &tests) {
            if (!is_selected(test, words + list) ||
                (strstr(test->places, " last ") != NULL) != is_last)
                continue;
            if (list)
                puts(test->name);
            else
                ok &= run_test(test);
        }
    }
    if (!list)
        puts("done");
    fflush(stdout);
    _exit(!ok); /* the tests' tables are never freed, which a leak check at exit would report */
}
