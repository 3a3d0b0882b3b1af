#include "sym/user_file.h"

#include "arch/frames.h"
#include "base/cursor.h"
#include "base/hashmap.h"
#include "base/text.h"
#include "sym/procfs.h"
#include "sym/zip.h"
#include "sys/file.h"

#include <dirent.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
enum { MAX_CACHE_SIZE = 64 << 20, CACHE_HEADER_SIZE = 48, CACHE_ABI_MASK = 0xff00 };

static char *root_of(pid_t pid) {
    return pid && proc_has_other_root(pid) ? xasprintf("/proc/%d/root", pid) : NULL;
}

/* A descriptor keeps the file within reach after the process has gone. */
static bool hold(int fd, const char *name, pid_t pid, struct user_file *out) {
    if (fd >= 0)
        *out = (struct user_file){xstrndup(name, proc_path_length(name)),
                                  xasprintf("/proc/self/fd/%d", fd), root_of(pid), .fd = fd};
    return fd >= 0;
}

static bool open_path(const char *path, pid_t pid, struct user_file *out) {
    if (pid && path[0] == '/' && proc_has_other_root(pid))
        return hold(proc_open_path(pid, path), path, pid, out);
    if (access(path, F_OK) != 0)
        return false;
    *out = (struct user_file){xstrdup(path), xstrdup(path), .fd = -1};
    return true;
}

static bool open_mapping(const struct proc_mapping *mapping, pid_t pid, struct user_file *out) {
    if (!mapping->path[proc_path_length(mapping->path)])
        return open_path(mapping->path, pid, out);
    char link[96];
    snprintf(link, sizeof(link), "/proc/%d/map_files/%lx-%lx", pid, mapping->start, mapping->end);
    return hold(open_at(AT_FDCWD, link, O_PATH), mapping->path, pid, out);
}

/* libc means libc.so.6 and libc-2.31.so, but not libcap.so or libc-client.so. */
static bool names_library(const char *name, const char *file) {
    if (!starts_with(file, name))
        return false;
    const char *rest = file + strlen(name);
    if (!*rest || starts_with(rest, ".so") || (*rest == '.' && strstr(name, ".so")))
        return true;
    return *rest == '-' && rest[1] >= '0' && rest[1] <= '9' && strstr(rest, ".so");
}

static bool find_mapped(const char *name, pid_t pid, struct user_file *out) {
    struct arena arena = {0};
    proc_mapping_vec mappings = {0};
    proc_read_mappings(pid, &arena, &mappings);
    bool found = false;
    vec_each (mapping, &mappings) {
        if (found || !mapping->is_executable || mapping->path[0] != '/')
            continue;
        const char *path = arena_copy(&arena, mapping->path, proc_path_length(mapping->path));
        if (strchr(name, '/') ? streq(name, path) : names_library(name, path_base(path)))
            found = open_mapping(mapping, pid, out);
    }
    arena_free(&arena);
    return found;
}

static const char *cache_string(struct cursor cache, uint32_t offset) {
    cursor_seek(&cache, offset);
    return cursor_string(&cache);
}

/* The cache lists newer versions first. Entries without an ABI are 32-bit libraries. */
static bool search_cache(struct cursor cache, const char *name, pid_t pid, struct user_file *out) {
    cursor_seek(&cache, strlen(CACHE_MAGIC));
    uint32_t count = cursor_u32(&cache);
    cursor_seek(&cache, CACHE_HEADER_SIZE);
    for (uint32_t i = 0; i < count && !cache.overrun; i++) {
        uint32_t flags = cursor_u32(&cache), key = cursor_u32(&cache), path = cursor_u32(&cache);
        cursor_take(&cache, 12);
        if (flags & CACHE_ABI_MASK && names_library(name, cache_string(cache, key)) &&
            open_path(cache_string(cache, path), pid, out))
            return true;
    }
    return false;
}

static bool find_in_linker_cache(const char *name, pid_t pid, struct user_file *out) {
    const char *path = "/etc/ld.so.cache";
    int fd =
        pid ? proc_reopen(proc_open_path(pid, path)) : open_regular_at(AT_FDCWD, path, O_RDONLY);
    struct strbuf file = {0};
    const char *start = NULL; /* an older form of the table may come first */
    if (fd >= 0 && read_all(fd, MAX_CACHE_SIZE, &file))
        start = memmem(file.data, file.len, CACHE_MAGIC, strlen(CACHE_MAGIC));
    struct cursor cache = {(const uint8_t *)start, start ? file.data + file.len - start : 0};
    bool found = start && search_cache(cache, name, pid, out);
    close_if_open(fd);
    strbuf_free(&file);
    return found;
}

/* Many containers have no cache, and the loader then looks in these. */
static bool find_in_library_folders(const char *name, pid_t pid, struct user_file *out) {
    struct arena arena = {0};
    const char *cpu = arch_frames.name;
    const char *list = arena_printf(
        &arena, "/lib/%s-linux-gnu:/usr/lib/%s-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib", cpu,
        cpu);
    string_vec folders = split_text(&arena, list, ":");
    bool found = false;
    for (size_t i = 0; i < folders.len && !found; i++) {
        int at = proc_open_path(pid ? pid : getpid(), folders.items[i]);
        DIR *folder = at < 0 ? NULL : opendir(arena_printf(&arena, "/proc/self/fd/%d", at));
        /* A name that ends in .so is for the linker, and may be a text. */
        for (const struct dirent *entry; !found && folder && (entry = readdir(folder));)
            found =
                names_library(name, entry->d_name) &&
                (streq(name, entry->d_name) || strstr(entry->d_name, ".so.")) &&
                open_path(arena_printf(&arena, "%s/%s", folders.items[i], entry->d_name), pid, out);
        if (folder)
            closedir(folder);
        close_if_open(at);
    }
    arena_free(&arena);
    return found;
}

static bool find_library(const char *name, pid_t pid, struct user_file *out) {
    return find_in_linker_cache(name, pid, out) || find_in_library_folders(name, pid, out);
}

static string_vec program_folders(struct arena *arena) {
    const char *search = getenv("PATH");
    return split_text(arena, search ? search : "/usr/bin:/bin", ":");
}

static bool find_in_path(const char *name, pid_t pid, struct user_file *out) {
    struct arena arena = {0};
    string_vec folders = program_folders(&arena);
    bool found = false;
    for (size_t i = 0; i < folders.len && !found; i++) {
        if (!open_path(arena_printf(&arena, "%s/%s", folders.items[i], name), pid, out))
            continue;
        struct stat info;
        found = stat(out->path, &info) == 0 && S_ISREG(info.st_mode) && info.st_mode & 0111;
        if (!found)
            user_file_close(out);
    }
    arena_free(&arena);
    return found;
}

static bool find_program_of(pid_t pid, struct user_file *out, struct error *err) {
    char link[64], name[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/%d/exe", pid);
    if (readlink(link, name, sizeof(name) - 1) < 0 ||
        !hold(open_at(AT_FDCWD, link, O_PATH), name, pid, out))
        return fail(err, errno,
                    errno == EACCES ? "another user's process needs root or CAP_SYS_PTRACE" : NULL,
                    "cannot find the program of process %d", pid);
    return true;
}

static bool find_member(const char *name, const char *separator, pid_t pid, struct user_file *out,
                        struct error *err) {
    char *archive = xstrndup(name, separator - name);
    bool ok = open_path(archive, pid, out) || fail(err, errno, NULL, "cannot find %s", archive);
    if (ok && zip_find_member(out->path, archive, separator + 2, &out->member_offset,
                              &out->member_size, err)) {
        free(out->name);
        out->name = xstrdup(name);
    } else {
        user_file_close(out);
        ok = false;
    }
    free(archive);
    return ok;
}

bool user_file_find(const char *name, pid_t pid, struct user_file *out, struct error *err) {
    *out = (struct user_file){.fd = -1};
    if (!*name && pid)
        return find_program_of(pid, out, err);
    if (pid && find_mapped(name, pid, out))
        return true;
    if (strchr(name, '/')) {
        if (open_path(name, pid, out))
            return true;
        const char *separator = strstr(name, "!/");
        return separator ? find_member(name, separator, pid, out, err)
                         : fail(err, errno, NULL, "cannot find %s", name);
    }
    bool is_library = starts_with(name, "lib") || strstr(name, ".so");
    if ((is_library && find_library(name, pid, out)) || find_in_path(name, pid, out) ||
        open_path(name, 0, out))
        return true;
    return fail(err, 0, "give its path", "cannot find %s in PATH%s", name,
                is_library ? " or among the installed libraries" : "");
}

static bool is_new(struct hashmap *seen, uint64_t device, uint64_t inode) {
    uint64_t key[] = {device, inode};
    return hashmap_entry(seen, key, sizeof(key))->number++ == 0;
}

static bool add_mapped(pid_t pid, struct hashmap *seen, user_file_vec *files) {
    struct arena arena = {0};
    proc_mapping_vec mappings = {0};
    bool ok = proc_read_mappings(pid, &arena, &mappings);
    struct user_file file;
    vec_each (mapping, &mappings)
        if (mapping->is_executable && mapping->path[0] == '/' &&
            is_new(seen, (uint64_t)mapping->major << 32 | mapping->minor, mapping->inode) &&
            open_mapping(mapping, pid, &file))
            vec_push(files, file);
    arena_free(&arena);
    return ok;
}

bool user_files_mapped(pid_t pid, user_file_vec *files, struct error *err) {
    struct hashmap seen = {0};
    int_vec pids = {0};
    bool ok = true;
    if (!pid)
        proc_list_processes(&pids);
    else if (!add_mapped(pid, &seen, files))
        ok = fail(err, errno, NULL, "cannot read the mappings of process %d", pid);
    vec_each (each, &pids)
        if (*each != getpid())
            add_mapped(*each, &seen, files);
    vec_free(&pids);
    hashmap_free(&seen);
    return ok;
}

static void add_matches(const char *pattern, pid_t pid, struct hashmap *seen,
                        user_file_vec *files) {
    char *root = pattern[0] == '/' ? root_of(pid) : NULL;
    char *whole = xasprintf("%s%s", root ? root : "", pattern);
    glob_t matches = {0};
    glob(whole, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        struct user_file file;
        struct stat info;
        if (!open_path(matches.gl_pathv[i] + (root ? strlen(root) : 0), pid, &file))
            continue;
        if (stat(file.path, &info) == 0 && S_ISREG(info.st_mode) &&
            is_new(seen, info.st_dev, info.st_ino))
            vec_push(files, file);
        else
            user_file_close(&file);
    }
    globfree(&matches);
    free(whole);
    free(root);
}

bool user_files_match(const char *pattern, pid_t pid, user_file_vec *files, struct error *err) {
    if (streq(pattern, "*"))
        return user_files_mapped(pid, files, err);
    if (!strchr(pattern, '*')) {
        struct user_file file;
        if (!user_file_find(pattern, pid, &file, err))
            return false;
        vec_push(files, file);
        return true;
    }
    struct arena arena = {0};
    struct hashmap seen = {.arena = &arena};
    if (strchr(pattern, '/')) {
        add_matches(pattern, pid, &seen, files);
    } else {
        string_vec folders = program_folders(&arena);
        vec_each (folder, &folders)
            add_matches(arena_printf(&arena, "%s/%s", *folder, pattern), pid, &seen, files);
    }
    arena_free(&arena);
    return true;
}

void user_file_close(struct user_file *file) {
    if (file->path)
        close_if_open(file->fd);
    free(file->name);
    free(file->path);
    free(file->root);
    *file = (struct user_file){.fd = -1};
}

void user_files_close(user_file_vec *files) {
    vec_each (file, files)
        user_file_close(file);
    vec_free(files);
}
