#include "sym/procfs.h"

#include "base/text.h"
#include "sys/file.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

bool proc_read_file(pid_t pid, const char *name, struct strbuf *out) {
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return read_file_at(AT_FDCWD, path, out);
}

/* Reads a number and steps over the separator after it. */
static uint64_t take_number(char **text, int base) {
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* A first thread that has exited shows no memory, though the others run on. */
static bool read_maps(pid_t pid, struct strbuf *text) {
    if (!proc_read_file(pid, "maps", text))
        return false;
    int_vec tids = {0};
    if (!text->len)
        proc_list_threads(pid, &tids);
    vec_each (tid, &tids)
        if (!text->len && *tid != pid && !proc_read_file(*tid, "maps", text))
            strbuf_truncate(text, 0);
    vec_free(&tids);
    return true;
}

bool proc_read_mappings(pid_t pid, struct arena *arena, proc_mapping_vec *mappings) {
    struct strbuf text = {0};
    bool ok = read_maps(pid, &text);
    char *rest = ok ? text.data : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct proc_mapping mapping = {.start = take_number(&line, 16)};
        mapping.end = take_number(&line, 16);
        if (strnlen(line, 5) < 5)
            continue;
        mapping.is_executable = line[2] == 'x';
        line += 5;
        mapping.offset = take_number(&line, 16);
        mapping.major = take_number(&line, 16);
        mapping.minor = take_number(&line, 16);
        mapping.inode = take_number(&line, 10);
        mapping.path = arena_strdup(arena, line + strspn(line, " "));
        vec_push_in(arena, mappings, mapping);
    }
    strbuf_free(&text);
    return ok;
}

static bool list_numbers(const char *path, int_vec *numbers) {
    DIR *folder = open_listing(AT_FDCWD, path);
    if (!folder)
        return false;
    uint64_t number;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (parse_u64(entry->d_name, 10, &number))
            vec_push(numbers, (int)number);
    closedir(folder);
    return true;
}

void proc_list_processes(int_vec *pids) {
    list_numbers("/proc", pids);
}

bool proc_list_threads(pid_t pid, int_vec *tids) {
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    return list_numbers(path, tids);
}

bool proc_read_name(pid_t tid, struct strbuf *name) {
    strbuf_truncate(name, 0);
    if (!proc_read_file(tid, "comm", name) || !name->len)
        return false;
    strbuf_truncate(name, name->len - 1);
    return true;
}

/* The state follows the name, which is in parentheses and may hold any. */
bool proc_thread_lives(pid_t tid) {
    struct strbuf text = {0};
    const char *name_end =
        proc_read_file(tid, "stat", &text) ? strrchr(strbuf_text(&text), ')') : NULL;
    bool lives = name_end && !starts_with(name_end, ") Z") && !starts_with(name_end, ") X");
    strbuf_free(&text);
    return lives;
}

int64_t proc_status_number(pid_t pid, const char *label) {
    struct strbuf text = {0};
    int64_t number = -1;
    char *rest = proc_read_file(pid, "status", &text) ? text.data : NULL;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (starts_with(line, label) && strchr(line, '\t'))
            number = strtoll(strrchr(line, '\t'), NULL, 10);
    strbuf_free(&text);
    return number;
}

bool proc_has_other_root(pid_t pid) {
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/root", pid);
    struct statx ours, theirs;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &theirs) != 0 ||
        statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) != 0)
        return false;
    return ours.stx_mnt_id != theirs.stx_mnt_id || ours.stx_ino != theirs.stx_ino;
}

int proc_open_path(pid_t pid, const char *path) {
    char root_path[64];
    snprintf(root_path, sizeof(root_path), "/proc/%d/root", pid);
    int root = open_at(AT_FDCWD, root_path, O_PATH | O_DIRECTORY);
    if (root < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    close_if_open(root);
    return fd;
}

int proc_reopen(int path_fd) {
    if (path_fd < 0)
        return -1;
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
    int fd = open_regular_at(AT_FDCWD, path, O_RDONLY);
    close_if_open(path_fd);
    return fd;
}

size_t proc_path_length(const char *path) {
    return strlen(path) - (ends_with(path, " (deleted)") ? strlen(" (deleted)") : 0);
}
