/* Reads scripts, and the files that they import. */
#include "script/machine.h"

#include "base/encoding.h"
#include "sys/file.h"
#include "sys/path.h"

#include <dirent.h>
#include <sys/stat.h>

static bool read_source(struct machine *m, int fd, const char *name, struct source *out,
                        struct error *err) {
    struct strbuf text = {0};
    bool ok = read_all(fd, MAX_SCRIPT_SIZE, &text);
    if (ok && !memchr(text.data, '\n', text.len)) /* its lines may end as on an old Mac */
        for (char *at = text.data; (at = strchr(at, '\r'));)
            *at = '\n';
    if (ok)
        *out = (struct source){name, arena_copy(m->arena, text.data, text.len), text.len};
    else
        fail(err, errno, errno == EFBIG ? "a script has 16 MB at most" : NULL, "cannot read %s",
             name);
    strbuf_free(&text);
    return ok && check_encoding(out->text, name, err);
}

static bool is_new_file(struct machine *m, const struct stat *info) {
    uint64_t identity[] = {info->st_dev, info->st_ino};
    return hashmap_entry(&m->imported, identity, sizeof(identity))->number++ == 0;
}

static const char *folder_of(struct machine *m, const char *path) {
    return strchr(path, '/') ? arena_copy(m->arena, path, path_base(path) - path) : "./";
}

/* The other user who decides what a script says: its owner, or else its folder's. */
static uid_t author_of(struct machine *m, const char *path, const struct stat *script) {
    struct stat folder;
    return is_foreign(script) || stat(folder_of(m, path), &folder) != 0 ? script->st_uid
                                                                        : folder.st_uid;
}

bool read_script(struct machine *m, const char *path, struct source *out, struct error *err) {
    if (streq(path, "-"))
        return read_source(m, STDIN_FILENO, "stdin", out, err);
    int fd = path_open_input(path, "read", err);
    if (fd < 0)
        return false;
    struct stat info = {0};
    if (fstat(fd, &info) == 0)
        is_new_file(m, &info);
    bool ok = read_source(m, fd, path, out, err);
    out->author = author_of(m, path, &info);
    close_if_open(fd);
    return ok;
}

/* Anyone could have put the file there, and it would run with our privilege. */
static bool check_folder(const char *folder, struct error *err) {
    struct stat info;
    if (stat(folder, &info) != 0)
        return fail(err, errno, NULL, "Cannot import from %s", folder);
    return !(info.st_mode & S_IWOTH) ||
           fail(err, 0, "move the files to a folder that only you can write",
                "Will not import from %s, which is world-writable", folder);
}

static bool import_file(struct machine *m, const char *path, uid_t author, source_vec *out,
                        struct error *err) {
    struct source source = {path};
    struct stat info;
    if (ends_with(path, ".bpf.c"))
        return fail(err, 0, "rewrite its functions as macros in a .bt file",
                    "Cannot import %s: trowel has no C compiler", path);
    if (!ends_with(path, ".bt") && !ends_with(path, ".h"))
        return fail(err, 0, "import a .bt file, a .h file or a folder", "Cannot import %s", path);
    if (stat(path, &info) != 0)
        return fail(err, errno, NULL, "Cannot import %s", path);
    if (!is_new_file(m, &info))
        return true;
    int fd = ends_with(path, ".bt") ? path_open_trusted(path, &author, 1, err) : -1;
    bool ok = !ends_with(path, ".bt") || (fd >= 0 && read_source(m, fd, path, &source, err));
    source.author = author;
    close_if_open(fd);
    vec_push_in(m->arena, out, source);
    return ok;
}

/* Headers go first, so that the scripts beside them see their definitions. */
static bool import_folder(struct machine *m, const char *folder, uid_t author, source_vec *out,
                          struct error *err) {
    static const char endings[][8] = {".h", ".bt", ".bpf.c"};
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return fail(err, errno, NULL, "Cannot import %s", folder);
    bool ok = check_folder(folder, err);
    for (size_t kind = 0; kind < ARRAY_LEN(endings); kind++)
        for (int i = 0; ok && i < count; i++)
            if (ends_with(entries[i]->d_name, endings[kind]))
                ok = import_file(m, arena_printf(m->arena, "%s/%s", folder, entries[i]->d_name),
                                 author, out, err);
    while (count)
        free(entries[--count]);
    free(entries);
    return ok;
}

bool import_files(struct host *host, const struct source *importer, const char *name,
                  source_vec *out, struct error *err) {
    struct machine *m = (struct machine *)host;
    const char *path = name[0] == '/' || !strchr(importer->name, '/')
                           ? name
                           : arena_printf(m->arena, "%s%s", folder_of(m, importer->name), name);
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (!exists && ends_with(name, ".h")) { /* it may be a system header, which needs no file */
        vec_push_in(m->arena, out, (struct source){name});
        return true;
    }
    if (exists && S_ISDIR(info.st_mode))
        return import_folder(m, path, importer->author, out, err);
    return (!exists || check_folder(folder_of(m, path), err)) &&
           import_file(m, path, importer->author, out, err);
}
