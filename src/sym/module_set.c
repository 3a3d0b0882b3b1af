#include "sym/module_set.h"

/* The bytes that an entry takes in a table, beyond its key and value. */
enum { ENTRY_COST = 128 };

static enum module_kind kind_of(const char *path) {
    if (streq(path, "[vdso]"))
        return MODULE_VDSO;
    if (starts_with(path, "/tmp/perf-") && ends_with(path, ".map") && !strchr(path + 5, '/'))
        return MODULE_JIT;
    return starts_with(path, "[kernel.kallsyms]") ? MODULE_KERNEL : MODULE_FILE;
}

static char *module_key(const struct module_id *id) {
    char hex[BUILD_ID_TEXT];
    return xasprintf("%.40s %lx %s", build_id_text(&id->build_id, hex),
                     id->build_id.size ? 0 : id->inode, id->path);
}

struct module *module_set_get(struct module_set *set, const struct module_id *id) {
    char *key = module_key(id);
    struct hashmap_entry *entry = hashmap_entry(&set->by_id, key, strlen(key));
    free(key);
    if (!entry->value) {
        struct module *module = module_new(id, kind_of(id->path), &set->files);
        const struct build_id *expected = hashmap_get_str(&set->builds_by_path, id->path);
        if (expected && !id->build_id.size)
            module->id.build_id = *expected;
        vec_push(&set->list, module);
        set->size += sizeof(*module) + ENTRY_COST + 2 * entry->key_len;
        entry->value = module;
    }
    return entry->value;
}

void module_set_learn_build(struct module_set *set, struct module *module) {
    if (module->id.build_id.size || !module_elf(module) || !elf_build_id(module_elf(module))->size)
        return;
    module->id.build_id = *elf_build_id(module_elf(module));
    char *key = module_key(&module->id);
    hashmap_put_str(&set->by_id, key, module);
    free(key);
}

void module_set_expect_build(struct module_set *set, const char *path, const struct build_id *id) {
    struct hashmap_entry *entry = hashmap_entry(&set->builds_by_path, path, strlen(path));
    if (!entry->value) {
        entry->value = xmalloc(sizeof(*id));
        set->size += sizeof(*id) + ENTRY_COST + entry->key_len;
    }
    memcpy(entry->value, id, sizeof(*id));
}

void module_set_sweep(struct module_set *set) {
    vec_each (module, &set->list)
        (*module)->is_used |= (*module)->kind == MODULE_KERNEL;
    struct hashmap kept = {0};
    hashmap_each (entry, &set->by_id)
        if (((struct module *)entry->value)->is_used)
            hashmap_put_str(&kept, entry->key, entry->value);
    hashmap_free(&set->by_id);
    set->by_id = kept;
    size_t count = 0;
    vec_each (module, &set->list) {
        if ((*module)->is_used)
            set->list.items[count++] = *module;
        else
            module_free(*module);
    }
    set->list.len = count;
    vec_each (module, &set->list)
        (*module)->is_used = false;
}

void module_set_free(struct module_set *set) {
    hashmap_each (entry, &set->builds_by_path)
        free(entry->value);
    vec_each (module, &set->list)
        module_free(*module);
    hashmap_each (entry, &set->files.by_inode)
        module_free(entry->value);
    hashmap_free(&set->by_id);
    hashmap_free(&set->builds_by_path);
    hashmap_free(&set->files.by_inode);
    vec_free(&set->list);
}
