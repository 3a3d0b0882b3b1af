/* A build is the folder PATH/BUILD-ID/, with the copy `elf` in it. The link .build-id/BU/ILD-ID
 * leads there. HOME may be another user's, so no link is followed below the cache's own folder. */
#include "probe/cache.h"

#include "base/text.h"
#include "sys/file.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define LINKS ".build-id"
#define LINK_START "../.."

static int open_cache(bool create) {
    const char *home = getenv("HOME");
    char *path = xasprintf("%s/.debug", home ? home : "");
    struct stat info;
    if (home && create)
        mkdir(path, 0755);
    /* A link of the user's own, as to a larger disk, is followed. */
    bool is_own = lstat(path, &info) == 0 && info.st_uid == geteuid();
    errno = ENOENT;
    int fd = home ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_own ? 0 : O_NOFOLLOW)) : -1;
    free(path);
    return fd;
}

static int open_folder(int top, const char *path, bool create) {
    char *copy = xstrdup(path), *rest = copy;
    int fd = openat(top, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (const char *name; fd >= 0 && (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        if (create)
            mkdirat(fd, name, 0755);
        errno = EINVAL;
        int inner = streq(name, "..")
                        ? -1
                        : openat(fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        close_if_open(fd);
        fd = inner;
    }
    free(copy);
    return fd;
}

static string_vec list_folder(struct arena *arena, int top, const char *path) {
    string_vec names = {0};
    int fd = open_folder(top, path, false);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            vec_push_in(arena, &names, arena_strdup(arena, entry->d_name));
    if (folder)
        closedir(folder);
    else
        close_if_open(fd);
    return names;
}

static void add_entry(struct arena *arena, int top, const char *start, const char *rest,
                      cached_file_vec *files) {
    char target[PATH_MAX] = "";
    const char *id = arena_printf(arena, "%s%s", start, rest);
    if (strlen(start) != 2 || id[strspn(id, "0123456789abcdef")] ||
        readlinkat(top, arena_printf(arena, LINKS "/%s/%s", start, rest), target,
                   sizeof(target) - 1) < 0 ||
        !starts_with(target, LINK_START "/") || !streq(path_base(target), id))
        return;
    *strrchr(target, '/') = '\0';
    const char *path = target + strlen(LINK_START);
    /* perf keeps [kernel.kallsyms] and [vdso] here too. */
    vec_push_in(arena, files,
                (struct cached_file){id, arena_strdup(arena, path + starts_with(path, "/["))});
}

static int compare_files(const void *left, const void *right) {
    const struct cached_file *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->build_id, b->build_id);
}

cached_file_vec cache_list(struct arena *arena) {
    cached_file_vec files = {0};
    int top = open_cache(false);
    string_vec starts = list_folder(arena, top, LINKS);
    vec_each (start, &starts) {
        string_vec rests = list_folder(arena, top, arena_printf(arena, LINKS "/%s", *start));
        vec_each (rest, &rests)
            add_entry(arena, top, *start, *rest, &files);
    }
    close_if_open(top);
    vec_sort(&files, compare_files);
    return files;
}

/* The copy gets its name when it is whole, and is no more readable than the original. */
static bool copy_into(int folder, int from) {
    char name[32];
    struct stat info;
    snprintf(name, sizeof(name), "elf.%d", getpid());
    unlinkat(folder, name, 0);
    int to = fstat(from, &info) != 0 ? -1
                                     : openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                              info.st_mode & 0004 ? 0644 : 0600);
    ssize_t sent = to < 0 ? -1 : 1;
    for (off_t offset = 0; sent > 0;)
        sent = sendfile(to, from, &offset, 1 << 30);
    bool ok = sent == 0 && renameat(folder, name, folder, "elf") == 0;
    int cause = errno;
    unlinkat(folder, name, 0);
    close_if_open(to);
    errno = cause;
    return ok;
}

static void remove_empty_folders(int top, char *path) {
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        int parent = open_folder(top, path, false);
        bool removed = unlinkat(parent, slash + 1, AT_REMOVEDIR) == 0;
        close_if_open(parent);
        if (!removed)
            return;
    }
}

static bool fail_in_cache(const char *verb, const struct cached_file *file, struct error *err) {
    if (!getenv("HOME"))
        return fail(err, 0, "the cache is $HOME/.debug", "cannot %s %s: HOME is not set", verb,
                    file->path);
    return fail(err, errno,
                errno == ENOTDIR || errno == ELOOP ? "links in the cache are not followed" : NULL,
                "cannot %s %s in %s/.debug", verb, file->path, getenv("HOME"));
}

bool cache_add(const struct cached_file *file, int fd, struct error *err) {
    struct arena arena = {0};
    char *path = arena_printf(&arena, "%s/%s", file->path, file->build_id);
    cached_file_vec all = cache_list(&arena);
    int top = open_cache(true), folder = top < 0 ? -1 : open_folder(top, path, true);
    int links = folder < 0
                    ? -1
                    : open_folder(top, arena_printf(&arena, LINKS "/%.2s", file->build_id), true);
    bool ok = links >= 0 && copy_into(folder, fd);
    vec_each (other, &all) /* a build has one link, and so one path */
        if (ok && streq(other->build_id, file->build_id) && !streq(other->path, file->path))
            cache_remove(other, &(struct error){0});
    if (ok) {
        close(links);
        links = open_folder(top, arena_printf(&arena, LINKS "/%.2s", file->build_id), true);
        unlinkat(links, file->build_id + 2, 0);
        ok = symlinkat(arena_printf(&arena, LINK_START "%s", path), links, file->build_id + 2) == 0;
    }
    if (!ok) {
        fail_in_cache("keep", file, err);
        remove_empty_folders(top, path);
    }
    close_if_open(links);
    close_if_open(folder);
    close_if_open(top);
    arena_free(&arena);
    return ok;
}

bool cache_remove(const struct cached_file *file, struct error *err) {
    struct arena arena = {0};
    char *path = arena_printf(&arena, "/%s/%s", file->path + (*file->path == '/'), file->build_id);
    char *links_path = arena_printf(&arena, LINKS "/%.2s", file->build_id);
    int top = open_cache(false), folder = open_folder(top, path, false);
    int links = open_folder(top, links_path, false);
    bool ok = unlinkat(links, file->build_id + 2, 0) == 0 || fail_in_cache("remove", file, err);
    string_vec names = list_folder(&arena, folder, "");
    for (size_t i = 0; ok && i < names.len; i++)
        ok = unlinkat(folder, names.items[i], 0) == 0 || fail_in_cache("remove", file, err);
    remove_empty_folders(top, path);
    remove_empty_folders(top, links_path);
    close_if_open(links);
    close_if_open(folder);
    close_if_open(top);
    arena_free(&arena);
    return ok;
}
