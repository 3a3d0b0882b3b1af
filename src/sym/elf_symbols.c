/* The symbol tables of an ELF file: by name, as a list, and by address. */
#include "sym/elf_private.h"

#include "arch/code.h"
#include "base/hashmap.h"

enum { HIDDEN_VERSION = 0x8000, MAX_KEPT_TABLE = 1 << 20 };

struct table {
    struct elf_file *file;
    Elf_Data *symbols, *versions;
    const char *names;
    size_t count, names_size;
};

/* A defined symbol. Its name may go on with "@VERSION". */
struct entry {
    GElf_Sym raw;
    const char *name;
    int type;
};

static struct table open_table(struct elf_file *file, uint32_t type) {
    GElf_Shdr header, other;
    Elf_Scn *section = file ? elf_find_section(file, NULL, type, &header) : NULL;
    Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
    Elf_Data *names = symbols ? elf_getdata(elf_getscn(file->elf, header.sh_link), NULL) : NULL;
    const char *end = names && names->d_buf ? memrchr(names->d_buf, '\0', names->d_size) : NULL;
    if (!end)
        return (struct table){0};
    Elf_Scn *versions =
        type == SHT_DYNSYM ? elf_find_section(file, NULL, SHT_GNU_versym, &other) : NULL;
    return (struct table){
        .file = file,
        .symbols = symbols,
        .versions = versions ? elf_getdata(versions, NULL) : NULL,
        .names = names->d_buf,
        .names_size = end - (const char *)names->d_buf,
        .count = symbols->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT),
    };
}

/* Sources in the order of their cost. */
enum source { OWN_SYMTAB, OWN_DYNSYM, DETACHED_SYMTAB, SOURCE_COUNT };

static struct table open_source(struct elf_file *elf, enum source source) {
    if (source != DETACHED_SYMTAB)
        return open_table(elf, source == OWN_SYMTAB ? SHT_SYMTAB : SHT_DYNSYM);
    if (!elf_is_stripped(elf))
        return (struct table){0};
    struct table table = open_table(elf_debug_file(elf), SHT_SYMTAB);
    return table.count ? table : open_table(elf_mini_debug_file(elf), SHT_SYMTAB);
}

static bool read_entry(const struct table *table, size_t index, struct entry *entry) {
    if (!gelf_getsym(table->symbols, (int)index, &entry->raw) ||
        entry->raw.st_name >= table->names_size)
        return false;
    entry->name = table->names + entry->raw.st_name;
    entry->type = GELF_ST_TYPE(entry->raw.st_info);
    return entry->raw.st_shndx != SHN_UNDEF && entry->raw.st_shndx != SHN_ABS && entry->name[0];
}

static bool is_function(const struct entry *entry) {
    return entry->type == STT_FUNC || entry->type == STT_GNU_IFUNC;
}

static bool is_old_version(const struct table *table, size_t index, const struct entry *entry) {
    GElf_Versym version;
    if (table->versions && gelf_getversym(table->versions, (int)index, &version))
        return version & HIDDEN_VERSION;
    const char *at = strchr(entry->name, '@');
    return at && at[1] != '@';
}

static const char *bare_name(struct elf_file *elf, const char *name) {
    const char *at = strchr(name, '@');
    return at ? arena_copy(&elf->arena, name, at - name) : name;
}

static struct elf_symbol symbol_of(struct elf_file *elf, const struct entry *entry) {
    return (struct elf_symbol){bare_name(elf, entry->name), entry->raw.st_value, entry->raw.st_size,
                               is_function(entry), entry->type == STT_GNU_IFUNC};
}

static bool is_of_kind(const struct entry *entry, enum elf_symbol_kind kind) {
    if (entry->type == STT_NOTYPE) /* a label in assembly may be either */
        return true;
    return is_function(entry) ? kind & ELF_FUNCTION : kind & ELF_DATA && entry->type == STT_OBJECT;
}

static bool find_in_table(const struct table *table, const char *name, enum elf_symbol_kind kind,
                          struct entry *best) {
    size_t len = strlen(name);
    int best_score = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct entry entry;
        if (!read_entry(table, i, &entry) || entry.name[0] != name[0] ||
            strncmp(entry.name, name, len) != 0 || (entry.name[len] && entry.name[len] != '@') ||
            !is_of_kind(&entry, kind))
            continue;
        int score = 1 + 2 * (GELF_ST_BIND(entry.raw.st_info) != STB_LOCAL) +
                    !is_old_version(table, i, &entry);
        if (score > best_score) {
            best_score = score;
            *best = entry;
        }
    }
    return best_score > 0;
}

bool elf_find_symbol(struct elf_file *elf, const char *name, enum elf_symbol_kind kind,
                     struct elf_symbol *out) {
    /* An exported name is found sooner in the small table. */
    static const enum source order[] = {OWN_DYNSYM, OWN_SYMTAB, DETACHED_SYMTAB};
    for (size_t i = 0; i < ARRAY_LEN(order); i++) {
        struct table table = open_source(elf, order[i]);
        struct entry entry = {0};
        if (find_in_table(&table, name, kind, &entry)) {
            *out = symbol_of(elf, &entry);
            return true;
        }
    }
    return false;
}

static int compare_functions(const void *a, const void *b) {
    const struct elf_symbol *x = a, *y = b;
    int order = strcmp(x->name, y->name);
    return order ? order : COMPARE(x->address, y->address);
}

static void list_functions(struct elf_file *elf) {
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        struct table table = open_source(elf, source);
        struct entry entry;
        for (size_t i = 0; i < table.count; i++)
            if (read_entry(&table, i, &entry) && is_function(&entry))
                vec_push(&elf->functions, symbol_of(elf, &entry));
    }
    vec_sort(&elf->functions, compare_functions);
    size_t kept = 0;
    vec_each (function, &elf->functions)
        if (!kept || compare_functions(function, &elf->functions.items[kept - 1]) != 0)
            elf->functions.items[kept++] = *function;
    elf->functions.len = kept;
}

const struct elf_symbol *elf_functions(struct elf_file *elf, size_t *count) {
    if (!elf->listed_functions)
        list_functions(elf);
    elf->listed_functions = true;
    *count = elf->functions.len;
    return elf->functions.items;
}

/* The low bits of a rank carry the symbol's type. */
enum { RANK_FUNCTION = 1, RANK_IFUNC = 2 };

/* Of `read`, `__read` and `__GI___libc_read`, users know the first. */
static uint32_t rank_of(const struct entry *entry, const char *name) {
    return (uint32_t)(entry->raw.st_size == 0) << 30 |
           (uint32_t)(GELF_ST_BIND(entry->raw.st_info) == STB_LOCAL) << 29 |
           MIN(strspn(name, "_"), 7) << 26 | MIN(strlen(name), 0xffff) << 2 |
           (entry->type == STT_GNU_IFUNC ? RANK_IFUNC : 0) |
           (is_function(entry) ? RANK_FUNCTION : 0);
}

/* Code without a size runs to the end of its section, or to the next symbol. */
static uint64_t size_of(const struct table *table, const struct entry *entry) {
    GElf_Shdr section;
    if (entry->raw.st_size)
        return entry->raw.st_size;
    if (!gelf_getshdr(elf_getscn(table->file->elf, entry->raw.st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) ||
        entry->raw.st_value - section.sh_addr >= section.sh_size)
        return 0;
    return section.sh_addr + section.sh_size - entry->raw.st_value;
}

static void add_addresses(struct elf_file *elf, const struct table *table) {
    for (size_t i = 0; i < table->count; i++) {
        struct entry entry;
        if (!read_entry(table, i, &entry) || !is_of_kind(&entry, ELF_ANY))
            continue;
        bool is_marker = entry.type == STT_NOTYPE && strchr("$.", entry.name[0]);
        uint64_t size = is_marker ? 0 : size_of(table, &entry);
        if (!size)
            continue;
        const char *name = bare_name(elf, entry.name);
        vec_push(&elf->by_address.symbols,
                 (struct symbol){entry.raw.st_value, size, name, .rank = rank_of(&entry, name)});
    }
}

/* Maps the address of each slot of the GOT to the function that the loader puts there. */
static void read_slots(struct elf_file *elf, const char *relocations, struct hashmap *slots) {
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(elf, relocations, 0, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    struct table dynamic = open_table(elf, SHT_DYNSYM);
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        struct entry entry = {0};
        if (GELF_R_SYM(relocation.r_info)) {
            read_entry(&dynamic, GELF_R_SYM(relocation.r_info), &entry);
        } else if (streq(relocations, ".rela.plt")) { /* an ifunc of this same file */
            const struct symbol *resolver = symtab_find(&elf->by_address, relocation.r_addend);
            entry.name = resolver ? resolver->name : NULL;
        }
        if (entry.name)
            hashmap_put_u64(slots, relocation.r_offset, (void *)entry.name);
    }
}

static void add_stubs(struct elf_file *elf, const char *name, const struct hashmap *slots) {
    GElf_Shdr header;
    struct elf_section plt;
    if (!elf_find_section(elf, name, 0, &header) || !elf_section(elf, name, &plt))
        return;
    size_t size = header.sh_entsize == 8 ? 8 : 16;
    for (size_t at = 0; at + size <= plt.bytes.size; at += size) {
        uint64_t slot =
            arch_stub_slot(elf_machine(elf), plt.bytes.data + at, size, plt.address + at);
        const char *target = hashmap_get_u64(slots, slot);
        const char *stub = target ? arena_printf(&elf->arena, "%s@plt", target) : "[plt]";
        vec_push(&elf->by_address.symbols,
                 (struct symbol){plt.address + at, size, stub, .rank = RANK_FUNCTION});
    }
}

struct symtab *elf_symtab(struct elf_file *elf) {
    if (elf->awaits_download)
        elf_debug_file(elf);
    if (elf->listed_addresses)
        return &elf->by_address;
    elf->by_address.symbols.len = 0;
    bool complete = false; /* a .symtab repeats all of .dynsym, unless it is the compressed one */
    static const enum source order[] = {OWN_SYMTAB, DETACHED_SYMTAB, OWN_DYNSYM};
    for (size_t i = 0; i < ARRAY_LEN(order) && !complete; i++) {
        struct table table = open_source(elf, order[i]);
        add_addresses(elf, &table);
        complete = elf->by_address.symbols.len && table.file != elf->mini_debug;
    }
    symtab_sort(&elf->by_address);

    struct arena scratch = {0};
    struct hashmap slots = {.arena = &scratch};
    read_slots(elf, ".rela.plt", &slots);
    read_slots(elf, ".rela.dyn", &slots);
    add_stubs(elf, ".plt", &slots);
    add_stubs(elf, ".plt.sec", &slots);
    add_stubs(elf, ".plt.got", &slots);
    arena_free(&scratch);
    symtab_sort(&elf->by_address);
    elf->listed_addresses = true;
    return &elf->by_address;
}

bool elf_symbol_at(struct elf_file *elf, uint64_t address, struct elf_symbol *out) {
    const struct symbol *symbol = symtab_find(elf_symtab(elf), address);
    if (symbol)
        *out = (struct elf_symbol){symbol->name, symbol->start, symbol->size,
                                   symbol->rank & RANK_FUNCTION, symbol->rank & RANK_IFUNC};
    return symbol;
}

void elf_keep_symbols(struct elf_file *elf) {
    GElf_Shdr header;
    uint32_t type = elf_is_stripped(elf) ? SHT_DYNSYM : SHT_SYMTAB;
    if (elf_find_section(elf, NULL, type, &header) && header.sh_size <= MAX_KEPT_TABLE)
        open_table(elf, type);
}
