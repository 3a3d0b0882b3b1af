#include "sym/needed.h"

#include "base/hashmap.h"
#include "base/text.h"
#include "sym/elf.h"
#include "sys/child.h"
#include "sys/file.h"

#include <elf.h>

enum { MAX_FILES = 1024, MAX_SCRIPT_DEPTH = 4 };

struct search {
    struct arena arena;
    struct hashmap seen; /* the libraries' names */
    const char *program_rpath;
    user_file_vec *files;
};

static bool add_file(struct search *s, const char *name) {
    struct user_file file;
    bool found = user_file_find(name, 0, &file, &(struct error){0});
    if (found)
        vec_push(s->files, file);
    return found;
}

static bool add_from_folders(struct search *s, const char *folders, const char *name) {
    string_vec each = split_text(&s->arena, folders ? folders : "", ":");
    vec_each (folder, &each)
        if (add_file(s, arena_printf(&s->arena, "%s/%s", *folder, name)))
            return true;
    return false;
}

static void add_library(struct search *s, const char *name, const char *rpath,
                        const char *runpath) {
    if (!*name || s->seen.len >= MAX_FILES || hashmap_entry(&s->seen, name, strlen(name))->number++)
        return;
    if (strchr(name, '/') || !((!runpath && (add_from_folders(s, rpath, name) ||
                                             add_from_folders(s, s->program_rpath, name))) ||
                               add_from_folders(s, getenv("LD_LIBRARY_PATH"), name) ||
                               add_from_folders(s, runpath, name)))
        add_file(s, name);
}

static const char *with_origin(struct search *s, const char *folders, const char *path) {
    char *real = realpath(path, NULL);
    struct strbuf text = {0};
    while (real && *folders) {
        size_t len = starts_with(folders, "$ORIGIN")     ? 7
                     : starts_with(folders, "${ORIGIN}") ? 9
                                                         : 0;
        if (len)
            strbuf_add(&text, real, path_base(real) - real);
        else
            strbuf_putc(&text, *folders);
        folders += MAX(len, 1);
    }
    const char *result = strbuf_take_in(&s->arena, &text);
    free(real);
    return result;
}

static void add_needs_of(struct search *s, struct elf_file *elf, bool is_program) {
    struct elf_section entries, strings;
    if (!elf_is_64_bit(elf) || !elf_section(elf, ".dynamic", &entries) ||
        !elf_section(elf, ".dynstr", &strings))
        return;
    string_vec names = {0};
    const char *rpath = NULL, *runpath = NULL;
    for (uint64_t tag; (tag = cursor_u64(&entries.bytes)) != DT_NULL;) {
        struct cursor text = strings.bytes;
        cursor_seek(&text, cursor_u64(&entries.bytes));
        if (tag == DT_NEEDED)
            vec_push_in(&s->arena, &names, cursor_string(&text));
        else if (tag == DT_RPATH || tag == DT_RUNPATH)
            *(tag == DT_RPATH ? &rpath : &runpath) =
                with_origin(s, cursor_string(&text), elf_path(elf));
    }
    if (is_program)
        s->program_rpath = rpath;
    vec_each (name, &names)
        add_library(s, *name, rpath, runpath);
}

/* The program that a script's first line names, or NULL. */
static const char *interpreter_of(struct arena *arena, const char *path) {
    char line[256] = "";
    int fd = open_regular_at(AT_FDCWD, path, O_RDONLY);
    bool is_script = fd >= 0 && read(fd, line, sizeof(line) - 1) > 2 && starts_with(line, "#!");
    close_if_open(fd);
    line[strcspn(line, "\n")] = '\0';
    string_vec words = split_text(arena, is_script ? line + 2 : "", " \t\r");
    vec_each (word, &words)
        if (!streq(path_base(*word), "env") && **word != '-' && !strchr(*word, '='))
            return *word;
    return NULL;
}

static void add_program(struct search *s, const char *command, int depth) {
    char *path = find_program(command);
    const char *interpreter = path ? interpreter_of(&s->arena, path) : NULL;
    if (interpreter && depth < MAX_SCRIPT_DEPTH)
        add_program(s, interpreter, depth + 1);
    else if (path)
        add_file(s, path);
    free(path);
}

void user_files_needed(const char *command, user_file_vec *files) {
    struct search s = {.files = files};
    size_t first = files->len;
    add_program(&s, command, 0);
    const char *preload = files->len > first ? getenv("LD_PRELOAD") : NULL;
    string_vec preloaded = split_text(&s.arena, preload ? preload : "", ": ");
    vec_each (name, &preloaded)
        add_library(&s, *name, NULL, NULL);
    for (size_t i = first; i < files->len; i++) {
        struct elf_file *elf = elf_open_user_file(&files->items[i], &(struct error){0});
        if (elf)
            add_needs_of(&s, elf, i == first);
        elf_close(elf);
    }
    hashmap_free(&s.seen);
    arena_free(&s.arena);
}
