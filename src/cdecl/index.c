/* Finds members and enumerators by hash, as a script may name those of a large type many times. */
#include "cdecl/scope.h"

/* Empty the first time. All spellings of a type share the array that `items` points to. */
static struct hashmap *index_of(struct cdecl *scope, const void *items) {
    scope->indexes.arena = &scope->arena;
    struct hashmap_entry *entry = hashmap_entry(&scope->indexes, &items, sizeof(items));
    if (!entry->value)
        entry->value = arena_copy(&scope->arena, &(struct hashmap){.arena = &scope->arena},
                                  sizeof(struct hashmap));
    return entry->value;
}

static bool add_member(void *context, const struct ctype_member *member) {
    struct hashmap *index = context;
    struct hashmap_entry *entry = hashmap_entry(index, member->name, strlen(member->name));
    if (!entry->value)
        entry->value = arena_copy(index->arena, member, sizeof(*member));
    return true;
}

bool cdecl_find_member(struct cdecl *scope, const struct ctype *type, const char *name,
                       struct ctype_member *out) {
    size_t count;
    const struct ctype_member *members = ctype_members(type, &count);
    if (!count)
        return false;
    struct hashmap *index = index_of(scope, members);
    if (!index->len)
        ctype_each_member(type, add_member, index);
    const struct ctype_member *member = hashmap_get_str(index, name);
    if (member)
        *out = *member;
    return member != NULL;
}

const struct ctype_enumerator *cdecl_find_enumerator(struct cdecl *scope, const struct ctype *type,
                                                     int64_t value) {
    size_t count;
    const struct ctype_enumerator *all = ctype_enumerators(type, &count);
    if (!count)
        return NULL;
    struct hashmap *index = index_of(scope, all);
    for (size_t left = index->len ? 0 : count; left--;)
        hashmap_put_u64(index, all[left].value, (void *)&all[left]);
    return hashmap_get_u64(index, value);
}
