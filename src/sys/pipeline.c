#include "sys/pipeline.h"

#include "sys/clock.h"
#include "sys/file.h"

#include <stdio.h>

/* Named pipes can form a ring. */
enum { MAX_STAGES = 16 };

enum verdict { UNCHECKED, OUTSIDE, INSIDE };

void pipeline_open(struct pipeline *pipeline, int output) {
    *pipeline = (struct pipeline){0};
    fstat(output, &pipeline->output);
}

void pipeline_close(struct pipeline *pipeline) {
    hashmap_free(&pipeline->verdicts);
}

void pipeline_expire(struct pipeline *pipeline) {
    if (!pipeline->verdicts.len || clock_ns(CLOCK_MONOTONIC) < pipeline->expiry_ns)
        return;
    hashmap_free(&pipeline->verdicts);
    pipeline->expiry_ns = clock_ns(CLOCK_MONOTONIC) + NS_PER_SEC;
}

/* Asks only what the kernel has at hand: the descriptor may be on a server that hangs. */
static bool pipe_of(pid_t pid, int fd, struct stat *pipe) {
    char path[48];
    struct statx found;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &found) == 0 &&
           S_ISFIFO(found.stx_mode) && stat(path, pipe) == 0;
}

static bool is_same_pipe(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Replaces a pipe with the one that its writer reads, if that is a child of `parent`. */
static bool go_upstream(pid_t parent, struct stat *pipe) {
    char path[64];
    struct strbuf children = {0};
    snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent, parent);
    read_file_at(AT_FDCWD, path, &children);
    bool found = false;
    char *next = children.data;
    for (pid_t child; !found && next && (child = (pid_t)strtol(next, &next, 10)) > 0;) {
        struct stat written;
        found = pipe_of(child, STDOUT_FILENO, &written) && is_same_pipe(&written, pipe) &&
                pipe_of(child, STDIN_FILENO, pipe);
    }
    strbuf_free(&children);
    return found;
}

static bool reads_output(const struct pipeline *pipeline, pid_t pid, pid_t parent) {
    struct stat input;
    if (!pipe_of(pid, STDIN_FILENO, &input))
        return false;
    for (int stage = 1; !is_same_pipe(&input, &pipeline->output); stage++)
        if (stage == MAX_STAGES || !go_upstream(parent, &input))
            return false;
    return true;
}

bool pipeline_holds(struct pipeline *pipeline, pid_t pid, pid_t parent) {
    if (!S_ISFIFO(pipeline->output.st_mode))
        return false;
    struct hashmap_entry *entry = hashmap_entry(&pipeline->verdicts, &pid, sizeof(pid));
    if (entry->number == UNCHECKED)
        entry->number = reads_output(pipeline, pid, parent) ? INSIDE : OUTSIDE;
    return entry->number == INSIDE;
}
