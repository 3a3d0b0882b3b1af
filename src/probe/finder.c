#include "probe/finder.h"

#include "arch/frames.h"
#include "sym/kallsyms.h"
#include "sym/kernel.h"
#include "sym/needed.h"
#include "sys/file.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/utsname.h>

void probe_finder_free(struct probe_finder *finder) {
    hashmap_each (entry, &finder->files) {
        struct probed_file *file = entry->value;
        elf_close(file->elf);
        close(file->fd);
    }
    hashmap_free(&finder->files);
    kernel_btf_free(finder->btf);
    vec_free(&finder->pids);
    arena_free(&finder->arena);
    *finder = (struct probe_finder){0};
}

static bool is_in_library_folder(const char *path) {
    static const char folders[][12] = {"/lib64/", "/usr/lib64/", "/lib/", "/usr/lib/"};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (starts_with(path, folders[i]) && path + strlen(folders[i]) == path_base(path))
            return strstr(path, ".so");
    return false;
}

bool find_named_file(const char *name, pid_t pid, struct user_file *out, struct error *err) {
    struct error why;
    if (user_file_find(name, pid, out, &why))
        return true;
    if (!is_in_library_folder(name) ||
        !user_file_find(path_base(name), pid, out, &(struct error){0})) {
        *err = why;
        return false;
    }
    notice("there is no %s here; taking %s", name, out->name);
    return true;
}

static const char *real_path_of(struct arena *arena, const char *path, const struct stat *wanted) {
    struct stat info;
    char *real = realpath(path, NULL);
    bool is_same = real && stat(real, &info) == 0 && info.st_dev == wanted->st_dev &&
                   info.st_ino == wanted->st_ino;
    const char *copy = is_same ? arena_strdup(arena, real) : NULL;
    free(real);
    return copy;
}

static bool check_usable(const struct elf_file *elf, struct error *err) {
    if (elf_has_lost_sections(elf))
        return fail(err, 0, NULL, "%s is a damaged ELF file: its sections are missing",
                    elf_path(elf));
    return elf_machine(elf) == arch_frames.machine ||
           (elf_machine(elf) == EM_386 && arch_frames.machine == EM_X86_64) ||
           fail(err, 0, NULL, "%s is built for another kind of CPU", elf_path(elf));
}

/* The kernel is given the descriptor's path, so that nobody can swap the file in between. */
struct probed_file *finder_open(struct probe_finder *finder, const struct user_file *file,
                                struct error *err) {
    struct stat info;
    int fd = open_at(AT_FDCWD, file->path, O_PATH);
    if (fd < 0 || fstat(fd, &info) != 0) {
        fail(err, errno, NULL, "cannot open %s", file->name);
        close_if_open(fd);
        return NULL;
    }
    uint64_t key[] = {info.st_dev, info.st_ino, file->member_offset};
    struct probed_file *known = hashmap_get(&finder->files, key, sizeof(key));
    struct user_file held = *file;
    held.path = arena_printf(&finder->arena, "/proc/self/fd/%d", fd);
    struct elf_file *elf = known ? NULL : elf_open_user_file(&held, err);
    if (elf && !check_usable(elf, err)) {
        elf_close(elf);
        elf = NULL;
    }
    if (!elf) {
        close(fd);
        return known;
    }
    struct probed_file *opened = arena_new(&finder->arena, struct probed_file);
    *opened = (struct probed_file){arena_strdup(&finder->arena, file->name), held.path,
                                   real_path_of(&finder->arena, file->path, &info), elf, fd};
    return hashmap_entry(&finder->files, key, sizeof(key))->value = opened;
}

void finder_add_file(struct probe_finder *finder, probed_file_vec *files,
                     struct probed_file *file) {
    vec_each (each, files)
        if (*each == file)
            return;
    vec_push_in(&finder->arena, files, file);
}

static bool find_files(const struct probe_finder *finder, const char *name, pid_t pid,
                       user_file_vec *found, struct error *err) {
    struct user_file file;
    if (!name && !pid && !finder->command)
        return fail(err, 0, "name the file, or give a command or -p", "the probe names no file");
    if (!pid && finder->command && (!name || streq(name, "*"))) {
        user_files_needed(finder->command[0], found);
        while (!name && found->len > 1)
            user_file_close(&found->items[--found->len]);
        return found->len ||
               fail(err, ENOENT, "check the name and PATH", "cannot run %s", finder->command[0]);
    }
    if (name && strchr(name, '*'))
        return user_files_match(name, pid, found, err);
    if (!find_named_file(name ? name : "", pid, &file, err))
        return false;
    vec_push(found, file);
    return true;
}

bool finder_files(struct probe_finder *finder, const char *name, probed_file_vec *files,
                  struct error *err) {
    user_file_vec found = {0};
    struct error why = {0};
    /* A name may mean another file to each process. */
    for (size_t i = 0; i < MAX(finder->pids.len, 1); i++)
        find_files(finder, name, finder->pids.len ? finder->pids.items[i] : 0, &found, &why);
    vec_each (each, &found) {
        struct probed_file *file = finder_open(finder, each, &why);
        if (file)
            finder_add_file(finder, files, file);
    }
    user_files_close(&found);
    if (!files->len && why.what[0])
        *err = why;
    else if (!files->len)
        fail(err, 0, NULL, "no file matches %s", name);
    return files->len;
}

static struct probed_file *open_kernel(struct probe_finder *finder, const char *path,
                                       struct error *err) {
    struct build_id running = kernel_build_id();
    struct probed_file *file =
        finder_open(finder, &(struct user_file){(char *)path, (char *)path}, err);
    if (file && !(finder->is_offline && finder->vmlinux) &&
        !build_id_equal(&running, elf_build_id(file->elf))) {
        fail(err, 0, "-D shows the definition without placing it", "%s is not the running kernel",
             path);
        return NULL;
    }
    if (file)
        file->is_kernel = true;
    return file;
}

struct probed_file *finder_kernel(struct probe_finder *finder, struct error *err) {
    static const char places[][40] = {"/usr/lib/debug/boot/vmlinux-%s",
                                      "/usr/lib/debug/lib/modules/%s/vmlinux",
                                      "/lib/modules/%s/build/vmlinux", "/boot/vmlinux-%s"};
    if (finder->vmlinux && !finder->kernel)
        return finder->kernel = open_kernel(finder, finder->vmlinux, err);
    struct utsname system;
    uname(&system);
    for (size_t i = 0; i < ARRAY_LEN(places) && !finder->kernel; i++)
        finder->kernel = open_kernel(
            finder, arena_printf(&finder->arena, places[i], system.release), &(struct error){0});
    if (!finder->kernel)
        fail(err, 0, "install the kernel's debug package, or name its vmlinux with `probe -k`",
             "that needs the DWARF of Linux %s, which is not here", system.release);
    return finder->kernel;
}

struct kernel_btf *finder_btf(struct probe_finder *finder) {
    if (!finder->btf)
        finder->btf = kernel_btf_new(NULL);
    return finder->btf;
}

static void add_if_function(struct probe_finder *finder, const struct kallsyms_line *line) {
    struct arena *arena = &finder->arena;
    if (!strchr("tTwW", line->type) || starts_with(line->name, "__pfx_"))
        return;
    const char *module =
        line->module_len ? arena_copy(arena, line->module, line->module_len) : NULL;
    if (!module || !(streq(module, "bpf") || starts_with(module, "__builtin")))
        vec_push_in(
            arena, &finder->symbols,
            (struct kernel_function){arena_copy(arena, line->name, line->name_len), module});
}

const kernel_function_vec *finder_kernel_symbols(struct probe_finder *finder) {
    struct strbuf text = {0};
    struct kallsyms_line line;
    if (!finder->symbols.len && read_file_at(AT_FDCWD, "/proc/kallsyms", &text))
        for (const char *at = text.data, *end; (end = strchr(at, '\n')); at = end + 1)
            if (kallsyms_parse(at, end, &line))
                add_if_function(finder, &line);
    strbuf_free(&text);
    return &finder->symbols;
}

const kernel_function_vec *finder_traceable(struct probe_finder *finder) {
    if (!finder->traceable.len)
        kernel_functions_load(&finder->arena, NULL, &finder->traceable, &(struct error){0});
    return finder->traceable.len ? &finder->traceable : finder_kernel_symbols(finder);
}
