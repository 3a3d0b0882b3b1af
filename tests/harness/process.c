#include "harness/test.h"

#include "sys/file.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

enum { SANITIZER_STATUS = 99, SHOWN_BYTES = 3000 };

static struct job last_job;

/* Output goes to memory, so a program never blocks on it and no file system sees it. */
static char *capture_file(int *fd) {
    *fd = memfd_create("output", MFD_CLOEXEC);
    expect(*fd >= 0 && fcntl(*fd, F_SETFL, O_APPEND) == 0);
    return xasprintf("/proc/self/fd/%d", *fd);
}

struct job job_start(const char *const *argv) {
    struct strbuf command = {0};
    for (const char *const *word = argv; *word; word++)
        strbuf_printf(&command, strpbrk(*word, " *$;") ? " '%s'" : " %s", *word);
    int out, err;
    struct job job = {0, strbuf_take(&command), capture_file(&out), capture_file(&err)};
    job.pid = fork();
    expect(job.pid >= 0 && argv[0]);
    if (job.pid == 0) {
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        execvp(argv[0], (char *const *)argv);
        perror(argv[0]);
        _exit(127);
    }
    return last_job = job;
}

void job_await(const struct job *job, const char *text) {
    last_job = *job;
    for (;; usleep(5000)) {
        siginfo_t info = {0};
        waitid(P_PID, job->pid, &info, WEXITED | WNOHANG | WNOWAIT);
        char *out = load_file(job->out_path), *err = load_file(job->err_path);
        bool seen = strstr(out, text) || strstr(err, text);
        free(out);
        free(err);
        if (seen)
            return;
        expect_that(!info.si_pid, "the program ended without printing \"%s\"", text);
    }
}

struct result job_finish(const struct job *job, int signal_number) {
    last_job = *job;
    if (signal_number)
        kill(job->pid, signal_number);
    int status;
    expect(waitpid(job->pid, &status, 0) == job->pid);
    status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    struct result result = {status, load_file(job->out_path), load_file(job->err_path)};
    expect_that(status != SANITIZER_STATUS && !strstr(result.err, "Sanitizer"),
                "a sanitizer found a fault");
    return result;
}

struct result run_program(const char *const *argv) {
    struct job job = job_start(argv);
    return job_finish(&job, 0);
}

struct result shell(const char *fmt, ...) {
    struct strbuf line = {0};
    va_list args;
    va_start(args, fmt);
    strbuf_vprintf(&line, fmt, args);
    va_end(args);
    struct result result = RUN("bash", "-o", "pipefail", "-c", strbuf_text(&line));
    strbuf_free(&line);
    return result;
}

bool make_mounts_private(void) {
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

void hide_other_processes(void) {
    expect(make_mounts_private() && unshare(CLONE_NEWPID) == 0);
    int status;
    pid_t test = fork();
    if (test == 0) {
        expect(mount("proc", "/proc", "proc", 0, NULL) == 0);
        return;
    }
    expect(test > 0 && waitpid(test, &status, 0) == test);
    expect_that(WIFEXITED(status), "killed by signal %d", WTERMSIG(status));
    _exit(WEXITSTATUS(status));
}

void print_last_run(void) {
    if (!last_job.command)
        return;
    struct strbuf out = {0}, err = {0};
    read_file_at(AT_FDCWD, last_job.out_path, &out);
    read_file_at(AT_FDCWD, last_job.err_path, &err);
    printf("$%.*s\n--- stdout\n%.*s--- stderr\n%.*s", SHOWN_BYTES, last_job.command, SHOWN_BYTES,
           strbuf_text(&out), SHOWN_BYTES, strbuf_text(&err));
    strbuf_free(&out);
    strbuf_free(&err);
}
