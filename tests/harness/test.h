/* The test harness. Each test runs in its own process, in an empty folder of its own that holds a
 * link `workloads` to the built tests/workloads. `trowel` is first in PATH. A failed expectation
 * ends the test. Nothing that a test allocates needs freeing. */
#pragma once

#include "base/strbuf.h"

#include <sys/types.h>

/* `places` is a list, each between spaces, of "here" and the guest's kernels. With "last" among
 * them the test runs after all others, for what cannot be undone. */
void test_register(const char *name, const char *file, const char *places,
                   void (*run)(const void *data), const void *data);

#define TEST_IN(places, name)                                                                      \
    static void test_##name(void);                                                                 \
    static void start_##name(const void *data) {                                                   \
        (void)data;                                                                                \
        test_##name();                                                                             \
    }                                                                                              \
    __attribute__((constructor)) static void register_##name(void) {                               \
        test_register(#name, __FILE__, " " places " ", start_##name, NULL);                        \
    }                                                                                              \
    static void test_##name(void)

/* Runs on this machine, so it may trace only what it starts. */
#define TEST(name) TEST_IN("here", name)
/* Runs in the guest, where it may trace everything. */
#define GUEST_TEST(name) TEST_IN("6.1 6.12", name)
#define TEST_EVERYWHERE(name) TEST_IN("here 6.1 6.12", name)

/* "here", the name of the guest's kernel, or a place that CI leaves out: "long" and "soak" on this
 * machine, and "long-guest". */
const char *test_place(void);
bool test_is_in_guest(void);
/* The absolute path of a file, given from the project's root. */
const char *project_path(const char *relative);
/* The path of a peer's current release, such as "perf". Debian's own is in PATH. */
const char *peer_path(const char *name);
/* The path of a public recording; skips the test if they are not there. */
const char *public_data_path(const char *name);
/* Links ./NAME to trowel and returns that path. */
const char *trowel_called(const char *name);

/* Prints a figure at once, even if the test passes. */
void test_note(const char *fmt, ...) PRINTF_LIKE(1);
_Noreturn void skip(const char *reason);
_Noreturn void test_fail(const char *file, int line, const char *fmt, ...) PRINTF_LIKE(3);

/* Running programs. A failure shows the last command and its output. */

struct result {
    int status; /* the exit code, or 128 plus the signal */
    char *out, *err;
};

struct job {
    pid_t pid;
    char *command, *out_path, *err_path;
};

struct job job_start(const char *const *argv);
/* Waits until stdout or stderr holds `text`. */
void job_await(const struct job *job, const char *text);
/* Sends `signal_number` unless it is 0, and waits for the end. */
struct result job_finish(const struct job *job, int signal_number);
struct result run_program(const char *const *argv);
/* Runs a command line under `bash -o pipefail`. */
struct result shell(const char *fmt, ...) PRINTF_LIKE(1);
/* From here on, what this process mounts or unmounts is seen by it and its children alone. */
bool make_mounts_private(void);
/* Goes on as process 1 of a new pid namespace. For a test of what searches all running programs,
 * which would otherwise find those of the machine and of the tests beside it. */
void hide_other_processes(void);
/* Describes the last program that was run, for a failure's report. */
void print_last_run(void);

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define START(...) job_start(ARGV(__VA_ARGS__))
#define RUN(...) run_program(ARGV(__VA_ARGS__))
#define TROWEL(...) RUN("trowel", __VA_ARGS__)
/* Runs a shell command that must succeed. */
#define MUST(...) expect_int(shell(__VA_ARGS__).status, 0)
/* Goes before a command, to run it as an ordinary user. */
#define AS_NOBODY "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"

/* Files and text. Patterns are POSIX extended; ^ and $ match at each line. */

void save_file(const char *path, const char *text);
char *load_file(const char *path);
size_t count_matches(const char *text, const char *pattern);
/* The first parenthesised group of the first match; fails the test if there is none. */
char *capture(const char *text, const char *pattern);
int64_t capture_number(const char *text, const char *pattern);
bool has_line(const char *text, const char *line);

/* Expectations. */

#define expect_that(condition, ...)                                                                \
    ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))
#define expect(condition) expect_that(condition, "expected %s", #condition)
#define expect_int(actual, wanted) expect_range(actual, wanted, wanted)
#define expect_range(actual, least, most)                                                          \
    check_range(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(least), (int64_t)(most))
#define expect_status(result, wanted) expect_int((result)->status, wanted)
#define expect_text(actual, wanted) check_text(__FILE__, __LINE__, actual, wanted)
#define expect_empty(actual) expect_text(actual, "")
#define expect_line(text, line) expect_that(has_line(text, line), "no line \"%s\"", line)
#define expect_contains(text, part) expect_that(strstr(text, part), "no \"%s\"", part)
#define expect_lacks(text, part) expect_that(!strstr(text, part), "unwanted \"%s\"", part)
#define expect_match(text, pattern)                                                                \
    expect_that(count_matches(text, pattern) > 0, "nothing matches /%s/", pattern)

/* Of every program that the test has run so far. The sanitizers' own memory would hide it. */
void expect_peak_memory_below(int megabytes);

void check_range(const char *file, int line, const char *what, int64_t actual, int64_t least,
                 int64_t most);
void check_text(const char *file, int line, const char *actual, const char *wanted);

/* Waits for a condition, for long enough that only a fault makes it fail. */
#define await_that(condition)                                                                      \
    for (int tries = 0; !(condition); usleep(2000))                                                \
    expect_that(tries++ < 30000, "it never came true that %s", #condition)
