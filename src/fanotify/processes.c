#include "fanotify/processes.h"

#include "sys/file.h"

#include <glob.h>
#include <stdio.h>

/* With the witness, what is forgotten can be asked for again. */
enum { MAX_CACHED = 1024, MAX_REMEMBERED = 16384 };

struct entry {
    struct file_process process;
    uint64_t batch; /* in which it was last looked up */
    bool was_skipped;
};

static bool read_process_file(pid_t pid, const char *name, struct strbuf *out) {
    char path[48];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return read_file_at(AT_FDCWD, path, out) && out->len;
}

/* In `status`, the kernel puts a backslash before a backslash, and writes a newline as \n. */
static void take_name(const char *text, char name[16]) {
    memset(name, 0, 16);
    for (size_t i = 0; i < 15 && *text && *text != '\n'; i++, text++) {
        bool escaped = *text == '\\' && text[1];
        text += escaped;
        name[i] = escaped && *text == 'n' ? '\n' : *text;
    }
}

static bool read_status(struct file_process *process) {
    struct strbuf status = {0};
    const char *parent = NULL, *user = NULL;
    struct file_process found = *process;
    bool ok = read_process_file(process->pid, "status", &status) &&
              (parent = strstr(status.data, "\nPPid:")) && (user = strstr(parent, "\nUid:")) &&
              sscanf(parent, " PPid: %d", &found.parent) == 1 &&
              sscanf(user, " Uid: %*u %u %*u %*u Gid: %*u %u", &found.uid, &found.gid) == 2;
    if (ok) {
        take_name(status.data + strlen("Name:\t"), found.comm);
        *process = found;
    }
    strbuf_free(&status);
    return ok;
}

static void read_exe(const struct file_processes *all, struct file_process *process) {
    char link[48], path[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/%d/exe", process->pid);
    ssize_t length = readlink(link, path, sizeof(path));
    char *exe = length > 0     ? xstrndup(path, length)
                : all->witness ? witness_exe(all->witness, process->pid)
                               : NULL;
    if (exe) {
        free(process->exe);
        process->exe = exe;
    }
}

/* A process is followed before its children are listed, so that none slips between. */
static void follow_tree(struct witness *witness, pid_t pid) {
    struct file_process process = {pid};
    if (!read_status(&process))
        return;
    witness_follow(witness, pid, process.parent);
    char pattern[48];
    snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/children", pid);
    glob_t lists = {0};
    struct strbuf children = {0};
    glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++)
        read_file_at(AT_FDCWD, lists.gl_pathv[i], &children);
    globfree(&lists);
    char *next = children.data;
    for (pid_t child; next && (child = (pid_t)strtol(next, &next, 10)) > 0;)
        follow_tree(witness, child);
    strbuf_free(&children);
}

void file_processes_open(struct file_processes *all, pid_t tree, bool with_exe) {
    struct error why;
    *all = (struct file_processes){witness_open(tree, with_exe, &why), tree, with_exe, .batch = 1};
    if (!all->witness)
        notice("short-lived processes may go unnamed: %s%s%s", why.what, why.cause ? ": " : "",
               why.cause ? strerror(why.cause) : "");
    else if (tree)
        follow_tree(all->witness, tree);
    if (all->witness && tree && access("/proc/thread-self/children", F_OK) != 0)
        notice("children that process %d has already are left out: this kernel lacks "
               "CONFIG_PROC_CHILDREN",
               tree);
}

static void forget_all(struct file_processes *all) {
    hashmap_each (slot, &all->by_pid) {
        free(((struct entry *)slot->value)->process.exe);
        free(slot->value);
    }
    hashmap_free(&all->by_pid);
}

void file_processes_close(struct file_processes *all) {
    forget_all(all);
    witness_close(all->witness);
}

void file_processes_expire(struct file_processes *all) {
    all->batch++;
    if (all->by_pid.len > (all->witness ? MAX_CACHED : MAX_REMEMBERED))
        forget_all(all);
}

/* A process moves from `running` to `ended` before it leaves /proc, hence the order. Returns false
 * for one that is skipped. */
static bool ask_witness(struct file_processes *all, struct file_process *process,
                        bool even_outside) {
    pid_t forked_by = 0;
    bool running = witness_running(all->witness, process->pid, &forked_by);
    bool ended = !running && witness_ended(all->witness, process);
    process->in_tree = !all->tree || running || ended;
    if (!process->in_tree && !even_outside)
        return false;
    process->known |= ended || read_status(process) || witness_ended(all->witness, process);
    if (running)
        process->parent = forked_by;
    return true;
}

/* Without the witness, what was last seen of an ended process has to do. */
static void ask_proc(struct file_processes *all, struct file_process *process) {
    process->known |= read_status(process);
    if (!all->tree || process->pid == all->tree)
        process->in_tree = true;
    else if (process->parent && !process->in_tree)
        process->in_tree = file_processes_get(all, process->parent, true)->in_tree;
}

const struct file_process *file_processes_get(struct file_processes *all, pid_t pid,
                                              bool even_outside) {
    struct entry *entry = hashmap_get_u64(&all->by_pid, pid);
    if (!entry) {
        entry = xmalloc(sizeof(*entry));
        *entry = (struct entry){{pid, .comm = "unknown"}};
        hashmap_put_u64(&all->by_pid, pid, entry);
    }
    if (entry->batch == all->batch && !(entry->was_skipped && even_outside))
        return &entry->process;
    entry->batch = all->batch;
    if (all->witness)
        entry->was_skipped = !ask_witness(all, &entry->process, even_outside);
    else
        ask_proc(all, &entry->process);
    if (all->with_exe && !entry->was_skipped)
        read_exe(all, &entry->process);
    return &entry->process;
}
