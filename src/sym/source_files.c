#include "sym/source_files.h"

#include "sym/elf_private.h"
#include "sys/file.h"

#include <sys/stat.h>

enum { MAX_SOURCE_SIZE = 64 << 20 };

/* Whoever made a program chose the paths in it, and must not have us show a secret. */
static bool may_show(const struct stat *source, const struct stat *program) {
    return source->st_mode & S_IROTH || source->st_uid == program->st_uid ||
           program->st_uid == geteuid();
}

static void split_lines(struct arena *arena, char *text, size_t size, string_vec *lines) {
    for (char *end = text + size, *next; text < end; text = next + 1) {
        next = memchr(text, '\n', end - text);
        next = next ? next : end;
        next[next > text && next[-1] == '\r' ? -1 : 0] = '\0';
        vec_push_in(arena, lines, text);
    }
}

bool source_file_read(struct arena *arena, struct elf_file *elf, const char *path,
                      string_vec *lines, struct error *err) {
    struct stat source = {0}, program = {0};
    fstat(elf->fd, &program);
    int fd = open_regular_at(AT_FDCWD, path, O_RDONLY);
    bool ok = fd >= 0 && fstat(fd, &source) == 0;
    if (!ok || !source.st_size || source.st_size > MAX_SOURCE_SIZE) {
        ok = fail(err,
                  !ok              ? errno
                  : source.st_size ? EFBIG
                                   : ENODATA,
                  NULL, "cannot read %s", path);
    } else if (!may_show(&source, &program)) {
        ok = fail(err, 0, "if you trust the program, name a copy of it that you own",
                  "%s is private, and %s belongs to another user", path, elf->path);
    } else {
        char *text = arena_alloc(arena, source.st_size + 1);
        ssize_t got = read(fd, text, source.st_size);
        split_lines(arena, text, MAX(got, 0), lines);
        if (source.st_mtime > program.st_mtime)
            notice("%s is newer than %s, so its lines may be the wrong ones", path, elf->path);
    }
    close_if_open(fd);
    return ok;
}

const char *source_line(struct source_files *files, struct elf_file *elf,
                        const struct source_frame *frame) {
    if (!frame->file)
        return NULL;
    bool is_relative = frame->file[0] != '/' && frame->folder;
    char *path =
        xasprintf("%s%s%s", is_relative ? frame->folder : "", is_relative ? "/" : "", frame->file);
    struct arena *arena = files->by_path.arena = &files->arena;
    string_vec *lines = hashmap_get_str(&files->by_path, path);
    if (!lines) {
        hashmap_put_str(&files->by_path, path, lines = arena_new(arena, string_vec));
        const char *places[] = {files->symfs ? arena_printf(arena, "%s/%s", files->symfs, path)
                                             : NULL,
                                path, frame->file};
        for (size_t i = 0; i < ARRAY_LEN(places); i++)
            if (places[i] && source_file_read(arena, elf, places[i], lines, &(struct error){0}))
                break;
    }
    free(path);
    return frame->line > 0 && (size_t)frame->line <= lines->len ? lines->items[frame->line - 1]
                                                                : NULL;
}

void source_files_free(struct source_files *files) {
    arena_free(&files->arena);
    files->by_path = (struct hashmap){0};
}
