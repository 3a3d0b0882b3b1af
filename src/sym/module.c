#include "sym/module.h"

#include "sym/elf_private.h"
#include "sym/jit_map.h"
#include "sym/procfs.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

struct module *module_new(const struct module_id *id, enum module_kind kind,
                          struct recorded_files *files) {
    struct module *module = xmalloc(sizeof(*module));
    *module = (struct module){*id, kind, .files = files};
    module->id.path = xstrdup(id->path);
    if (kind == MODULE_JIT)
        module->jit = jit_map_new(module->id.path);
    return module;
}

void module_free(struct module *module) {
    if (module->unwind_table)
        module->free_unwind_table(module->unwind_table);
    elf_close(module->holder ? NULL : module->elf);
    jit_map_free(module->jit);
    symtab_free(&module->recorded);
    free((char *)module->id.path);
    free(module);
}

static bool is_other_build(const struct module *module, const struct elf_file *elf) {
    return module->id.build_id.size && !build_id_equal(&module->id.build_id, elf_build_id(elf));
}

/* Takes the file at `fd` if it is the right one. A build id decides; an inode only on this boot's
 * own processes, as a recording may have been copied together with its programs. */
static bool adopt(struct module *module, int fd, const char *root, bool check_inode) {
    struct error ignored;
    struct elf_file *elf = fd < 0 ? NULL : elf_open_fd(fd, module->id.path, root, &ignored);
    if (!elf)
        return false;
    struct stat info = {0};
    fstat(fd, &info);
    module->is_mismatched = module->id.build_id.size
                                ? is_other_build(module, elf)
                                : check_inode && module->id.inode != info.st_ino;
    if (module->is_mismatched)
        elf_close(elf);
    else
        module->elf = elf;
    return module->elf;
}

void module_capture(struct module *module, pid_t pid, uint64_t start, uint64_t end) {
    if (module->kind == MODULE_JIT)
        jit_map_capture(module->jit, pid);
    if (module->kind != MODULE_FILE || module->elf || module->id.path[0] != '/')
        return;
    char link[96], root_path[64];
    snprintf(link, sizeof(link), "/proc/%d/map_files/%lx-%lx", pid, start, end);
    snprintf(root_path, sizeof(root_path), "/proc/%d/root", pid);
    const char *root = proc_has_other_root(pid) ? root_path : NULL, *path = module->id.path;
    /* The first needs privilege, and all but the last need the process to be alive. */
    bool found = adopt(module, open_regular_at(AT_FDCWD, link, O_RDONLY), root, false) ||
                 (root && adopt(module, proc_reopen(proc_open_path(pid, path)), root, true)) ||
                 adopt(module, open_regular_at(AT_FDCWD, path, O_RDONLY), NULL, true);
    snprintf(link, sizeof(link), "/proc/%d/exe", pid);
    if (found || adopt(module, open_regular_at(AT_FDCWD, link, O_RDONLY), root, true))
        elf_keep_symbols(module->elf);
    module->sought_elf = true;
}

/* Every 64-bit process of this boot has the same vDSO as we have. */
static void open_vdso(struct module *module) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return;
    size_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
    struct error ignored;
    module->elf = elf_open_image(memcpy(xmalloc(size), header, size), size, "[vdso]", &ignored);
    if (module->elf && is_other_build(module, module->elf)) {
        elf_close(module->elf);
        module->elf = NULL;
    }
}

/* perf keeps a copy of each file that its recordings need. */
static int open_cached_copy(const struct build_id *id) {
    const char *home = getenv("HOME");
    if (!home || !id->size)
        return -1;
    char hex[BUILD_ID_TEXT];
    build_id_text(id, hex);
    char *path = xasprintf("%s/.debug/.build-id/%.2s/%s/elf", home, hex, hex + 2);
    int fd = open_regular_at(AT_FDCWD, path, O_RDONLY);
    free(path);
    return fd;
}

/* As adopt, but the file belongs to a module that all its names share. */
static bool adopt_shared(struct module *module, int fd, const char *root) {
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0) {
        close_if_open(fd);
        return false;
    }
    uint64_t key[] = {info.st_dev, info.st_ino};
    struct hashmap_entry *entry = hashmap_entry(&module->files->by_inode, key, sizeof(key));
    struct module *holder = entry->value;
    if (holder) {
        close(fd);
    } else {
        holder = entry->value = module_new(&(struct module_id){module->id.path}, MODULE_FILE, NULL);
        holder->sought_elf = true;
        adopt(holder, fd, root, false);
    }
    if (!holder->elf)
        return false;
    module->is_mismatched = is_other_build(module, holder->elf);
    if (module->is_mismatched)
        return false;
    module->holder = holder;
    module->elf = holder->elf;
    return true;
}

static void open_recorded_file(struct module *module) {
    if (module->id.path[0] != '/')
        return;
    const char *symfs = module->files->symfs;
    char *path = xasprintf("%s%s", symfs ? symfs : "", module->id.path);
    if (!adopt_shared(module, open_regular_at(AT_FDCWD, path, O_RDONLY), symfs))
        adopt_shared(module, open_cached_copy(&module->id.build_id), NULL);
    free(path);
}

struct elf_file *module_elf(struct module *module) {
    if (!module->sought_elf && module->kind == MODULE_VDSO)
        open_vdso(module);
    else if (!module->sought_elf && module->kind == MODULE_FILE)
        open_recorded_file(module);
    module->sought_elf = true;
    return module->elf;
}

bool module_address(struct module *module, uint64_t place, uint64_t *address) {
    return module_elf(module) && elf_offset_to_address(module->elf, place, address);
}

static struct module_symbol look_up(struct symtab *table, uint64_t key, uint64_t place) {
    struct symbol *symbol = symtab_find(table, key);
    if (!symbol)
        return (struct module_symbol){0};
    return (struct module_symbol){symtab_readable(table, symbol), symbol->name,
                                  place - (key - symbol->start), symbol->size};
}

struct module_symbol module_symbol_at(struct module *module, uint64_t place) {
    struct module_symbol found = look_up(&module->recorded, place, place);
    uint64_t address;
    if (!found.name && module->kind == MODULE_JIT)
        return look_up(jit_map_symbols(module->jit, place), place, place);
    if (!found.name && module_address(module, place, &address))
        return look_up(elf_symtab(module->elf), address, place);
    return found;
}
