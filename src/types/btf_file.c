/* libbpf copies and checks all of the kernel's BTF before it answers anything. A script wants a
 * few types, mostly early ones, so this maps the file and indexes only as far as it must. */
#include "types/btf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 1 << 27, SCANS_WORTH_A_TABLE = 12, LONG_NAMELESS_RUN = 256 };

#define RAW_BTF_ADVICE "name a raw BTF file, such as a copy of /sys/kernel/btf/vmlinux"

/* The bytes that follow a record of each kind: some once, some for each of its items. */
static const struct {
    uint8_t once, each;
} trailers[] = {
    [BTF_KIND_INT] = {sizeof(uint32_t)},
    [BTF_KIND_ARRAY] = {sizeof(struct btf_array)},
    [BTF_KIND_STRUCT] = {0, sizeof(struct btf_member)},
    [BTF_KIND_UNION] = {0, sizeof(struct btf_member)},
    [BTF_KIND_ENUM] = {0, sizeof(struct btf_enum)},
    [BTF_KIND_FUNC_PROTO] = {0, sizeof(struct btf_param)},
    [BTF_KIND_VAR] = {sizeof(struct btf_var)},
    [BTF_KIND_DATASEC] = {0, sizeof(struct btf_var_secinfo)},
    [BTF_KIND_DECL_TAG] = {sizeof(struct btf_decl_tag)},
    [BTF_KIND_ENUM64] = {0, sizeof(struct btf_enum64)},
};

/* Indexes one more record. False at the end, and at a record that is unknown or cut short. */
static inline bool index_next(struct btf_file *file) {
    uint32_t left = file->records_size - file->indexed_size;
    if (left < sizeof(struct btf_type))
        return false;
    const struct btf_type *record = (const void *)(file->records + file->indexed_size);
    __builtin_prefetch((const char *)record + 2048); /* each step waits for the one before */
    unsigned kind = record_kind(record);
    if (kind == BTF_KIND_UNKN || kind >= ARRAY_LEN(trailers))
        return false;
    uint32_t size =
        sizeof(*record) + trailers[kind].once + trailers[kind].each * record_count(record);
    if (size > left)
        return false;
    file->offsets.items[file->offsets.len++] = (struct btf_position){file->indexed_size, kind};
    file->indexed_size += size;
    return true;
}

/* Returns the id after the file's last. */
static uint32_t index_all(struct btf_file *file) {
    while (index_next(file)) {
    }
    return file->first_id + file->offsets.len;
}

static inline const struct btf_type *own_record(struct btf_file *file, uint32_t id) {
    while (id - file->first_id >= file->offsets.len)
        if (!index_next(file))
            return NULL;
    return (const void *)(file->records + file->offsets.items[id - file->first_id].offset);
}

const struct btf_type *btf_file_record(struct btf_file *file, uint32_t id) {
    if (id >= file->first_id)
        return own_record(file, id);
    return file->base ? btf_file_record(file->base, id) : NULL;
}

const char *btf_file_string(const struct btf_file *file, uint32_t offset) {
    if (file->base && offset < file->base->strings_size)
        return file->base->strings + offset;
    offset -= file->base ? file->base->strings_size : 0;
    return offset < file->strings_size ? file->strings + offset : "";
}

/* Kernels before 6.16 cannot map their BTF, and anyone else's file could shrink under a mapping. */
static bool load_bytes(struct btf_file *file, int fd, bool trusted) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : S_ISREG(status.st_mode) ? EFBIG : EINVAL;
        return false;
    }
    size_t size = status.st_size;
    void *mapping = trusted ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    file->mapped = mapping != MAP_FAILED;
    file->data = file->mapped ? mapping : xmalloc(size + 1);
    file->size = file->mapped ? size : 0;
    while (file->size < size) {
        ssize_t got = read(fd, (char *)file->data + file->size, size - file->size);
        if (got <= 0)
            return got == 0;
        file->size += got;
    }
    return true;
}

static bool find_sections(struct btf_file *file) {
    const struct btf_header *header = file->data;
    uint64_t records = (uint64_t)header->hdr_len + header->type_off;
    uint64_t strings = (uint64_t)header->hdr_len + header->str_off;
    if (header->hdr_len < sizeof(*header) || records % 4 ||
        records + header->type_len > file->size || strings + header->str_len > file->size)
        return false;
    file->records = (const uint8_t *)file->data + records;
    file->records_size = header->type_len;
    file->strings = (const char *)file->data + strings;
    file->strings_size = header->str_len;
    return !file->strings_size || file->strings[file->strings_size - 1] == '\0';
}

/* Opening a device can itself have an effect, and another user may have linked the name to one. */
static int open_unless_device(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    errno = EINVAL;
    return S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)
               ? -1
               : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* Newer kernels sort their records by name. No flag says so, but the nameless ones then come first,
 * where a compiler's order soon has a name. */
static bool is_sorted(struct btf_file *file) {
    for (uint32_t i = 0; i < LONG_NAMELESS_RUN; i++) {
        const struct btf_type *record = own_record(file, file->first_id + i);
        if (!record || record->name_off)
            return false;
    }
    return true;
}

bool btf_file_open(struct btf_file *file, const char *path, bool trusted, struct error *err) {
    int fd = open_unless_device(path);
    bool loaded = fd >= 0 && load_bytes(file, fd, trusted);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (!loaded)
        return fail(err, cause,
                    trusted ? "use a kernel built with CONFIG_DEBUG_INFO_BTF, or name its BTF "
                              "file in BPFTRACE_BTF"
                            : RAW_BTF_ADVICE,
                    "cannot read the kernel's types from %s", path);
    const struct btf_header *header = file->data;
    if (file->size < sizeof(*header) || header->magic != BTF_MAGIC || header->version != 1)
        return fail(err, 0, RAW_BTF_ADVICE, "%s is not BTF for this machine", path);
    if (!find_sections(file))
        return fail(err, 0, RAW_BTF_ADVICE, "%s is damaged or cut short", path);

    file->first_id = file->base ? index_all(file->base) : 1;
    /* Room for the most records that could fit. Pages that stay untouched cost nothing. */
    file->offsets.cap = file->records_size / sizeof(struct btf_type) + 1;
    file->offsets.items = xreallocarray(NULL, file->offsets.cap, sizeof(struct btf_position));
    file->ctypes.arena = file->answers.arena = file->arena;
    file->is_sorted = is_sorted(file);
    if (!trusted) {
        uint32_t end = index_all(file);
        if (file->indexed_size != file->records_size)
            return fail(err, 0, RAW_BTF_ADVICE, "%s is damaged at type %u", path, end);
    }
    return true;
}

void btf_file_close(struct btf_file *file) {
    if (file->mapped)
        munmap(file->data, file->size);
    else
        free(file->data);
    vec_free(&file->offsets);
    free(file->type_names.slots);
    free(file->enumerator_names.slots);
}

/* Names */

#define KIND(name) (1u << BTF_KIND_##name)

static const uint32_t kinds_named[] = {
    [BTF_STRUCTS] = KIND(STRUCT),
    [BTF_UNIONS] = KIND(UNION),
    [BTF_ENUMS] = KIND(ENUM) | KIND(ENUM64),
    [BTF_TYPEDEFS] = KIND(TYPEDEF) | KIND(INT) | KIND(FLOAT),
    [BTF_FUNCTIONS] = KIND(FUNC),
    [BTF_ENUMERATORS] = KIND(ENUM) | KIND(ENUM64),
};

/* Goes through the names of the records of some kinds, or of their enumerators. */
struct name_walk {
    struct btf_file *file;
    uint32_t kinds;
    bool enumerators;
    uint32_t position, item;
};

static struct name_walk walk_of(struct btf_file *file, enum btf_names kind) {
    return (struct name_walk){file, kinds_named[kind], kind == BTF_ENUMERATORS};
}

static inline bool is_of_kinds(const struct btf_type *record, uint32_t kinds) {
    /* An enum without enumerators is only a declaration. */
    uint32_t kind = 1u << record_kind(record);
    return kind & kinds && (record_count(record) || !(kind & kinds_named[BTF_ENUMS]));
}

static inline void skip_other_kinds(struct name_walk *walk) {
    struct btf_file *file = walk->file;
    uint32_t at = walk->position, kinds = walk->kinds;
    while ((at < file->offsets.len || index_next(file)) &&
           !(kinds >> file->offsets.items[at].kind & 1))
        at++;
    walk->position = at;
}

static inline bool next_name(struct name_walk *walk, struct btf_name *name) {
    for (;; walk->position++, walk->item = 0) {
        skip_other_kinds(walk);
        name->id = walk->file->first_id + walk->position;
        const struct btf_type *record = own_record(walk->file, name->id);
        if (!record)
            return false;
        if (!is_of_kinds(record, walk->kinds) ||
            walk->item == (walk->enumerators ? record_count(record) : 1))
            continue;
        const uint32_t *items = (const uint32_t *)(record + 1);
        size_t stride = trailers[record_kind(record)].each / sizeof(*items);
        name->offset = walk->enumerators ? items[walk->item * stride] : record->name_off;
        walk->item++;
        if (name->offset)
            return true;
    }
}

/* The slot that holds this name for one of `kinds`, or the empty one where it would go. */
static struct btf_name *slot_of(struct btf_file *file, const struct btf_name_table *table,
                                uint32_t kinds, const char *text) {
    for (size_t i = hash_bytes(text, strnlen(text, 256));; i++) {
        struct btf_name *slot = &table->slots[i & table->mask];
        if (!slot->id || (streq(btf_file_string(file, slot->offset), text) &&
                          is_of_kinds(own_record(file, slot->id), kinds)))
            return slot;
    }
}

static void fill_table(struct btf_name_table *table, struct name_walk walk) {
    struct btf_name name;
    size_t count = 0, size = 16;
    for (struct name_walk counter = walk; next_name(&counter, &name);)
        count++;
    while (size < count + count / 2)
        size *= 2;
    table->slots = xcalloc(size, sizeof(*table->slots));
    table->mask = size - 1;
    while (next_name(&walk, &name)) {
        uint32_t kind = 1u << record_kind(own_record(walk.file, name.id));
        struct btf_name *slot =
            slot_of(walk.file, table, kind, btf_file_string(walk.file, name.offset));
        if (!slot->id)
            *slot = name;
    }
}

static uint32_t find_in_sorted(struct btf_file *file, uint32_t kinds, const char *text) {
    uint32_t id = file->first_id;
    const struct btf_type *record;
    for (uint32_t stride = 4096; stride; stride /= 8)
        while ((record = own_record(file, id + stride)) &&
               strcmp(btf_file_string(file, record->name_off), text) < 0)
            id += stride;
    while ((record = own_record(file, ++id)) &&
           streq(btf_file_string(file, record->name_off), text))
        if (is_of_kinds(record, kinds))
            return id;
    return 0;
}

uint32_t btf_file_find(struct btf_file *file, enum btf_names kind, const char *text) {
    struct name_walk walk = walk_of(file, kind);
    if (!walk.enumerators && file->is_sorted)
        return find_in_sorted(file, walk.kinds, text);
    struct btf_name_table *table = walk.enumerators ? &file->enumerator_names : &file->type_names;
    if (!table->slots && table->records_scanned > SCANS_WORTH_A_TABLE * file->offsets.cap / 2) {
        struct name_walk all = walk;
        for (size_t i = 0; !walk.enumerators && i < ARRAY_LEN(kinds_named); i++)
            all.kinds |= kinds_named[i];
        fill_table(table, all);
    }
    if (table->slots)
        return slot_of(file, table, walk.kinds, text)->id;

    const char *question = arena_printf(file->arena, "%d%s", kind, text);
    struct hashmap_entry *answer = hashmap_entry(&file->answers, question, strlen(question));
    if (answer->number)
        return answer->number - 1;
    uint32_t id = 0;
    for (struct btf_name name; !id && next_name(&walk, &name);) {
        const char *candidate = btf_file_string(file, name.offset);
        if (*candidate == *text && streq(candidate, text))
            id = name.id;
    }
    table->records_scanned += walk.position;
    answer->number = (uint64_t)id + 1;
    return id;
}

bool btf_file_each_name(struct btf_file *file, enum btf_names kind, name_visitor *visit,
                        void *context) {
    struct name_walk walk = walk_of(file, kind);
    for (struct btf_name name; next_name(&walk, &name);)
        if (!visit(context, btf_file_string(file, name.offset)))
            return false;
    return true;
}
