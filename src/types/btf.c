#include "types/btf.h"

#include "types/btf_file.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <unistd.h>

#define BTF_FOLDER "/sys/kernel/btf/"

struct module {
    struct btf_file file;
    bool tried, usable, preferred;
    int fd; /* of its BTF object in the kernel, or -1 */
};

struct kernel_btf {
    struct arena arena;
    const char *path; /* NULL for the running kernel */
    struct module vmlinux;
    struct error failure;         /* why vmlinux is not usable */
    VEC(struct module *) modules; /* the preferred ones first */
    bool listed;
};

struct kernel_btf *kernel_btf_new(const char *path) {
    struct kernel_btf *btf = xcalloc(1, sizeof(*btf));
    btf->path = path ? arena_strdup(&btf->arena, path) : NULL;
    btf->vmlinux.file = (struct btf_file){"vmlinux", NULL, btf, &btf->arena};
    return btf;
}

void kernel_btf_free(struct kernel_btf *btf) {
    if (!btf)
        return;
    vec_each (module, &btf->modules) {
        btf_file_close(&(*module)->file);
        if ((*module)->fd >= 0)
            close((*module)->fd);
    }
    btf_file_close(&btf->vmlinux.file);
    arena_free(&btf->arena);
    free(btf);
}

bool kernel_btf_exists(const struct kernel_btf *btf) {
    return access(btf->path ? btf->path : BTF_FOLDER "vmlinux", R_OK) == 0;
}

bool kernel_btf_was_opened(const struct kernel_btf *btf) {
    return btf->vmlinux.tried;
}

/* A module that was unloaded since it was listed is simply not usable. */
static bool open_module(struct kernel_btf *btf, struct module *module) {
    if (module->tried)
        return module->usable;
    module->tried = true;
    bool is_vmlinux = module == &btf->vmlinux;
    struct error ignored;
    const char *path =
        btf->path ? btf->path : arena_printf(&btf->arena, BTF_FOLDER "%s", module->file.module);
    module->usable =
        (is_vmlinux || open_module(btf, &btf->vmlinux)) &&
        btf_file_open(&module->file, path, !btf->path, is_vmlinux ? &btf->failure : &ignored);
    return module->usable;
}

bool kernel_btf_open(struct kernel_btf *btf, struct error *err) {
    if (open_module(btf, &btf->vmlinux))
        return true;
    *err = btf->failure;
    return false;
}

static int compare_modules(const void *a, const void *b) {
    const struct module *x = *(struct module *const *)a, *y = *(struct module *const *)b;
    return x->preferred != y->preferred ? y->preferred - x->preferred
                                        : strcmp(x->file.module, y->file.module);
}

/* The modules' BTF builds on the running kernel's, so a named file has none. */
static void list_modules(struct kernel_btf *btf) {
    DIR *folder = btf->listed || btf->path ? NULL : opendir(BTF_FOLDER);
    btf->listed = true;
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' || streq(entry->d_name, "vmlinux"))
            continue;
        struct module *module = arena_new(&btf->arena, struct module);
        module->file = (struct btf_file){arena_strdup(&btf->arena, entry->d_name),
                                         &btf->vmlinux.file, btf, &btf->arena};
        module->fd = -1;
        vec_push_in(&btf->arena, &btf->modules, module);
    }
    closedir(folder);
    vec_sort(&btf->modules, compare_modules);
}

/* The modules in the order of search, from vmlinux; NULL after the last. */
static struct module *module_at(struct kernel_btf *btf, size_t index) {
    if (index == 0)
        return &btf->vmlinux;
    list_modules(btf);
    return index <= btf->modules.len ? btf->modules.items[index - 1] : NULL;
}

static struct module *module_named(struct kernel_btf *btf, const char *name) {
    struct module *module;
    for (size_t i = 0; (module = module_at(btf, i)); i++)
        if (streq(module->file.module, name))
            break;
    return module;
}

bool kernel_btf_prefer_module(struct kernel_btf *btf, const char *module) {
    struct module *found = module_named(btf, module);
    if (!found)
        return false;
    found->preferred = true;
    vec_sort(&btf->modules, compare_modules);
    return true;
}

/* Opens the next module to search, which is any if `name` is NULL. *index starts at 0. */
static struct btf_file *next_file(struct kernel_btf *btf, const char *name, size_t *index) {
    for (struct module *module; (module = module_at(btf, (*index)++));)
        if ((!name || streq(module->file.module, name)) && open_module(btf, module))
            return &module->file;
    return NULL;
}

static bool find(struct kernel_btf *btf, const char *module, enum btf_names kind, const char *name,
                 struct btf_symbol *out) {
    struct btf_file *file;
    for (size_t index = 0; *name && (file = next_file(btf, module, &index));) {
        uint32_t id = btf_file_find(file, kind, name);
        if (id) {
            *out = (struct btf_symbol){btf_file_ctype(file, id), id, file->module};
            return true;
        }
    }
    return false;
}

const struct ctype *kernel_btf_type(struct kernel_btf *btf, enum btf_names kind, const char *name) {
    struct btf_symbol found;
    return find(btf, NULL, kind, name, &found) ? found.type : NULL;
}

bool kernel_btf_typedef(struct kernel_btf *btf, const char *module, const char *name,
                        struct btf_symbol *out) {
    return find(btf, module, BTF_TYPEDEFS, name, out);
}

const struct ctype *kernel_btf_enumerator(struct kernel_btf *btf, const char *name,
                                          int64_t *value) {
    const struct ctype *type = kernel_btf_type(btf, BTF_ENUMERATORS, name);
    size_t count = 0;
    const struct ctype_enumerator *enumerators = type ? ctype_enumerators(type, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (streq(enumerators[i].name, name)) {
            *value = enumerators[i].value;
            return type;
        }
    }
    return NULL;
}

bool kernel_btf_function(struct kernel_btf *btf, const char *module, const char *name,
                         struct btf_symbol *out) {
    return find(btf, module, BTF_FUNCTIONS, name, out) && out->type->kind == CTYPE_FUNCTION;
}

static bool is_object_of(int fd, const char *module) {
    char name[64] = "";
    struct bpf_btf_info info = {.name = (uintptr_t)name, .name_len = sizeof(name)};
    uint32_t size = sizeof(info);
    return bpf_obj_get_info_by_fd(fd, &info, &size) == 0 && info.kernel_btf && streq(name, module);
}

/* The kernel offers no way to a module's object but through the list of all. */
static int open_object(const char *module) {
    for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
        int fd = bpf_btf_get_fd_by_id(id);
        if (fd >= 0 && is_object_of(fd, module))
            return fd;
        if (fd >= 0)
            close(fd);
    }
    return -1;
}

int kernel_btf_module_fd(struct kernel_btf *btf, const char *module, struct error *err) {
    struct module *found = module_named(btf, module);
    errno = ENOENT;
    if (found && found->fd < 0)
        found->fd = open_object(module);
    if (found && found->fd >= 0)
        return found->fd;
    error_set(err, errno, errno == EPERM ? "this needs CAP_SYS_ADMIN" : "is the module loaded?",
              "cannot open the BTF of module %s", module);
    return -1;
}

void kernel_btf_each_module(struct kernel_btf *btf, name_visitor *visit, void *context) {
    struct module *module;
    for (size_t i = 0; (module = module_at(btf, i)) && visit(context, module->file.module);)
        i++;
}

void kernel_btf_each_name(struct kernel_btf *btf, const char *module, enum btf_names kind,
                          name_visitor *visit, void *context) {
    struct btf_file *file;
    for (size_t index = 0; (file = next_file(btf, module, &index));)
        if (!btf_file_each_name(file, kind, visit, context))
            return;
}
