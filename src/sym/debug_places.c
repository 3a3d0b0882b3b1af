/* From functions and lines of source to addresses. */
#include "sym/debug_info_private.h"

#include "sym/debug_scopes.h"

bool source_path_matches(const char *wanted, const char *path) {
    while (starts_with(wanted, "./"))
        wanted += 2;
    if (!path)
        return false;
    /* The path is as the compiler was given it, so either may be the longer. */
    bool path_is_longer = strlen(path) >= strlen(wanted);
    const char *longer = path_is_longer ? path : wanted, *shorter = path_is_longer ? wanted : path;
    size_t extra = strlen(longer) - strlen(shorter);
    return streq(longer + extra, shorter) && (!extra || longer[extra - 1] == '/');
}

/* dwarf_decl_file takes DWARF 5's file number 0, which clang uses, for none. */
static const char *declaring_file(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, number, NULL, NULL);
}

static const char *whole_path(struct debug_info *info, Dwarf_Die *die, const char *path) {
    Dwarf_Die unit;
    const char *folder = path && path[0] != '/' && dwarf_diecu(die, &unit, NULL, NULL)
                             ? die_string(&unit, DW_AT_comp_dir)
                             : NULL;
    return folder && folder[0] == '/' ? arena_printf(&info->arena, "%s/%s", folder, path) : path;
}

static struct code_place place_in(struct debug_info *info, Dwarf_Die *function, uint64_t address) {
    const char *name = die_function_name(info, function);
    int line = (int)MIN(die_number(function, DW_AT_decl_line, 0), INT32_MAX);
    return (struct code_place){address,
                               line,
                               name ? name : "",
                               whole_path(info, function, declaring_file(function)),
                               line,
                               dwarf_tag(function) == DW_TAG_inlined_subroutine,
                               arena_copy(&info->arena, function, sizeof(*function))};
}

bool elf_place_at(struct elf_file *elf, uint64_t address, struct code_place *out) {
    struct debug_info *info = debug_info_of(elf);
    Dwarf_Die scopes[MAX_DIE_DEPTH];
    if (!info || !debug_info_functions_at(info, address, scopes))
        return false;
    *out = place_in(info, scopes, address);
    return true;
}

uint64_t die_entry(Dwarf_Die *function) {
    Dwarf_Addr base, start, end;
    return dwarf_entrypc(function, &start) == 0 ||
                   dwarf_ranges(function, 0, &base, &start, &end) > 0
               ? start
               : 0;
}

struct copy_search {
    struct debug_info *info;
    const char *name;
    bool is_declared;
    code_place_vec found;
};

static bool is_called(struct debug_info *info, Dwarf_Die *function, const char *wanted) {
    const char *name = die_string(function, DW_AT_name);
    if (name && ends_with(wanted, name))
        return streq(wanted, name) || streq(wanted, die_function_name(info, function));
    name = wanted[0] == '_' ? die_string(function, DW_AT_linkage_name) : NULL;
    return name && streq(wanted, name);
}

/* GCC moves part of a function out of line, and describes that part as another call of it. */
static void find_copies(struct copy_search *s, Dwarf_Die *parent, bool in_copy, int depth) {
    die_each_child (child, parent) {
        int tag = dwarf_tag(child);
        bool is_call = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool matches = is_call && is_called(s->info, child, s->name);
        bool is_own_part = in_copy && die_number(child, DW_AT_call_line, 0) ==
                                          die_number(child, DW_AT_decl_line, 0);
        uint64_t entry = matches && !is_own_part ? die_entry(child) : 0;
        s->is_declared |= matches && !dwarf_hasattr(child, DW_AT_declaration);
        if (entry && debug_info_unit_at(s->info, entry))
            vec_push_in(&s->info->arena, &s->found, place_in(s->info, child, entry));
        if ((is_call || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
             tag == DW_TAG_module) &&
            depth < MAX_DIE_DEPTH)
            find_copies(s, child, is_call ? matches : in_copy, depth + 1);
    }
}

code_place_vec elf_function_copies(struct elf_file *elf, const char *name, bool *is_declared) {
    struct copy_search search = {debug_info_of(elf), name};
    for (size_t i = 0; search.info && i < search.info->units.len; i++)
        find_copies(&search, &search.info->units.items[i], false, 0);
    *is_declared = search.is_declared;
    return search.found;
}

/* A line may begin with a call that is inlined, so the innermost function need not be its own. */
static Dwarf_Die *owner_of_line(Dwarf_Die *scopes, size_t depth, const char *file, int line) {
    Dwarf_Die *owner = &scopes[depth - 1];
    uint64_t nearest = 0;
    for (size_t i = 0; depth > 1 && i < depth; i++) {
        uint64_t declared = die_number(&scopes[i], DW_AT_decl_line, 0);
        if (declared <= (uint64_t)line && declared >= nearest &&
            source_path_matches(file, declaring_file(&scopes[i]))) {
            nearest = declared;
            owner = &scopes[i];
        }
    }
    return owner;
}

struct statement_search {
    struct debug_info *info;
    const char *file;
    int column;
    struct hashmap seen;
    code_place_vec found;
};

static void add_statement(struct statement_search *s, Dwarf_Line *row, const char *path) {
    Dwarf_Addr address = 0;
    Dwarf_Die scopes[MAX_DIE_DEPTH];
    int line = 0, column = 0;
    bool is_statement = false, is_end = false;
    dwarf_lineaddr(row, &address);
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    dwarf_linebeginstatement(row, &is_statement);
    dwarf_lineendsequence(row, &is_end);
    if (!is_statement || is_end || line <= 0 || (s->column && column != s->column) ||
        !debug_info_unit_at(s->info, address))
        return;
    size_t depth = debug_info_functions_at(s->info, address, scopes);
    Dwarf_Die *owner = depth ? owner_of_line(scopes, depth, path, line) : NULL;
    /* A line's instructions are scattered; a probe belongs on the first of each copy. */
    uint64_t key[] = {owner ? (uintptr_t)owner->addr : 0, line};
    if (hashmap_entry(&s->seen, key, sizeof(key))->number++)
        return;
    struct code_place place =
        owner ? place_in(s->info, owner, address) : (struct code_place){address, .function = ""};
    place.line = line;
    place.file = owner ? whole_path(s->info, owner, path) : path;
    vec_push_in(&s->info->arena, &s->found, place);
}

static int compare_places(const void *left, const void *right) {
    const struct code_place *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->address, b->address);
}

code_place_vec elf_statements(struct elf_file *elf, const char *file, int column) {
    struct statement_search s = {debug_info_of(elf), file, column};
    for (size_t unit = 0; s.info && unit < s.info->units.len; unit++) {
        Dwarf_Die *die = &s.info->units.items[unit];
        Dwarf_Lines *rows;
        size_t count = 0;
        if (dwarf_getsrclines(die, &rows, &count) != 0)
            continue;
        const char *last = NULL;
        bool matches = false;
        for (size_t i = 0; i < count; i++) {
            const char *path = dwarf_linesrc(dwarf_onesrcline(rows, i), NULL, NULL);
            if (path != last)
                matches = source_path_matches(file, path) ||
                          source_path_matches(file, whole_path(s.info, die, path));
            last = path;
            if (matches)
                add_statement(&s, dwarf_onesrcline(rows, i), path);
        }
    }
    hashmap_free(&s.seen);
    vec_sort(&s.found, compare_places);
    return s.found;
}

void explain_line_without_code(const code_place_vec *statements, const char *file, int line,
                               struct error *err) {
    fail(err, 0, NULL, "no code comes from %s:%d", file, line);
    vec_each (statement, statements) {
        if (statement->line > line) {
            error_advise(err, "the next line with code is %d", statement->line);
            return;
        }
    }
}

bool elf_line_addresses(struct elf_file *elf, const char *file, int line, int column,
                        address_vec *addresses, struct error *err) {
    if (!elf_has_dwarf(elf))
        return fail(err, 0, NO_DWARF_ADVICE, "%s has no debug information", elf->path);
    code_place_vec statements = elf_statements(elf, file, column);
    size_t before = addresses->len;
    vec_each (statement, &statements)
        if (statement->line == line)
            vec_push(addresses, statement->address);
    if (addresses->len > before)
        return true;
    if (!statements.len && !(column && elf_statements(elf, file, 0).len))
        return fail(err, 0, NULL, "no code in %s comes from %s", elf->path, file);
    if (column)
        return fail(err, 0, "leave out the column", "no statement starts at %s:%d:%d", file, line,
                    column);
    explain_line_without_code(&statements, file, line, err);
    return false;
}
