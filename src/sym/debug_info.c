/* Source lines and inlined calls. */
#include "sym/debug_info_private.h"

#include "sym/demangle.h"

static Dwarf *begin(struct elf_file *file) {
    GElf_Shdr header;
    bool has_dwarf = file && (elf_find_section(file, ".debug_info", 0, &header) ||
                              elf_find_section(file, ".zdebug_info", 0, &header));
    return has_dwarf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
}

static int compare_ranges(const void *a, const void *b) {
    return COMPARE(((const struct unit_range *)a)->start, ((const struct unit_range *)b)->start);
}

/* .debug_aranges would be quicker, but clang does not write it. */
static void list_units(struct debug_info *info) {
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(info->dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        if (!unit.addr)
            continue;
        vec_push(&info->units, unit);
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
            if (start && start < end)
                vec_push(&info->ranges, (struct unit_range){start, end, unit});
    }
    vec_sort(&info->ranges, compare_ranges);
}

struct debug_info *debug_info_of(struct elf_file *elf) {
    if (!elf->debug_info) {
        struct debug_info *info = elf->debug_info = xcalloc(1, sizeof(*info));
        info->types.arena = &info->arena;
        info->dwarf = begin(elf);
        if (!info->dwarf)
            info->dwarf = begin(elf_debug_file(elf));
        if (info->dwarf)
            list_units(info);
    }
    return elf->debug_info->dwarf ? elf->debug_info : NULL;
}

void debug_info_close(struct debug_info *info) {
    if (!info)
        return;
    dwarf_end(info->dwarf);
    vec_free(&info->units);
    vec_free(&info->ranges);
    arena_free(&info->arena);
    free(info);
}

bool elf_has_dwarf(struct elf_file *elf) {
    return debug_info_of(elf);
}

const char *die_string(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    bool found = dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0;
    return found ? number : otherwise;
}

static Dwarf_Die *unit_at(struct debug_info *info, uint64_t address) {
    size_t low = 0, high = info->ranges.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (info->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < info->ranges.items[low - 1].end ? &info->ranges.items[low - 1].unit
                                                            : NULL;
}

static size_t descend(Dwarf_Die *parent, uint64_t address, Dwarf_Die *scopes, int depth) {
    if (depth == MAX_DIE_DEPTH)
        return 0;
    die_each_child (child, parent) {
        int tag = dwarf_tag(child);
        bool is_call = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((is_call || tag == DW_TAG_lexical_block) && dwarf_haspc(child, address) > 0) {
            *scopes = *child;
            return is_call + descend(child, address, scopes + is_call, depth + 1);
        }
        bool is_container = tag == DW_TAG_namespace || tag == DW_TAG_module;
        size_t count = is_container ? descend(child, address, scopes, depth + 1) : 0;
        if (count)
            return count;
    }
    return 0;
}

size_t debug_info_functions_at(struct debug_info *info, uint64_t address,
                               Dwarf_Die scopes[MAX_DIE_DEPTH]) {
    Dwarf_Die *unit = unit_at(info, address);
    return unit ? descend(unit, address, scopes, 0) : 0;
}

static const char *function_name(struct debug_info *info, Dwarf_Die *function) {
    const char *linkage_name = die_string(function, DW_AT_linkage_name);
    char *demangled = linkage_name ? demangle(linkage_name, false) : NULL;
    const char *name =
        demangled ? arena_strdup(&info->arena, demangled) : die_string(function, DW_AT_name);
    free(demangled);
    return name;
}

static const char *call_file(Dwarf_Die *unit, Dwarf_Die *call) {
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(unit, &files, &count) != 0)
        return NULL;
    return dwarf_filesrc(files, die_number(call, DW_AT_call_file, count), NULL, NULL);
}

size_t elf_source_frames(struct elf_file *elf, uint64_t address, struct source_frame *frames,
                         size_t max) {
    struct debug_info *info = debug_info_of(elf);
    Dwarf_Die *unit = info ? unit_at(info, address) : NULL, scopes[MAX_DIE_DEPTH];
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
    if (!line || !max)
        return 0;
    struct source_frame frame = {.file = dwarf_linesrc(line, NULL, NULL)};
    dwarf_lineno(line, &frame.line);
    frames[0] = frame;
    size_t count = 0;
    for (size_t left = descend(unit, address, scopes, 0); left-- > 0 && count < max;) {
        Dwarf_Die *scope = &scopes[left];
        frame.function = function_name(info, scope);
        frames[count++] = frame;
        frame.file = call_file(unit, scope);
        frame.line = (int)die_number(scope, DW_AT_call_line, 0);
    }
    return MAX(count, 1);
}

static bool names_file(const char *wanted, const char *path) {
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

struct line_search {
    const char *file;
    int line, column;
    bool saw_file;
    int next_line; /* the nearest later one that has code, or 0 */
    struct hashmap copies;
};

static void search_unit(struct debug_info *info, Dwarf_Die *unit, struct line_search *search,
                        address_vec *addresses) {
    Dwarf_Lines *lines;
    size_t count = 0;
    if (dwarf_getsrclines(unit, &lines, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address = 0;
        int number = 0, column = 0;
        bool is_statement = false, is_end = false;
        dwarf_lineaddr(line, &address);
        dwarf_lineno(line, &number);
        dwarf_linecol(line, &column);
        dwarf_linebeginstatement(line, &is_statement);
        dwarf_lineendsequence(line, &is_end);
        if (!is_statement || is_end || !names_file(search->file, dwarf_linesrc(line, NULL, NULL)))
            continue;
        search->saw_file = true;
        if (number > search->line && (!search->next_line || number < search->next_line))
            search->next_line = number;
        if (number != search->line || (search->column && column != search->column))
            continue;
        /* A line's instructions are scattered; a probe belongs on the first of each copy. */
        Dwarf_Die scopes[MAX_DIE_DEPTH];
        size_t depth = debug_info_functions_at(info, address, scopes);
        void *copy = depth ? scopes[depth - 1].addr : NULL;
        if (unit_at(info, address) &&
            hashmap_entry(&search->copies, &copy, sizeof(copy))->number++ == 0)
            vec_push(addresses, address);
    }
}

bool elf_line_addresses(struct elf_file *elf, const char *file, int line, int column,
                        address_vec *addresses, struct error *err) {
    struct debug_info *info = debug_info_of(elf);
    if (!info)
        return fail(err, 0, NO_DWARF_ADVICE, "%s has no debug information", elf->path);
    struct line_search search = {file, line, column};
    size_t before = addresses->len;
    vec_each (unit, &info->units)
        search_unit(info, unit, &search, addresses);
    hashmap_free(&search.copies);
    if (addresses->len > before)
        return true;
    if (!search.saw_file)
        return fail(err, 0, NULL, "no code in %s comes from %s", elf->path, file);
    if (column)
        return fail(err, 0, "leave out the column", "no statement starts at %s:%d:%d", file, line,
                    column);
    fail(err, 0, NULL, "no code comes from %s:%d", file, line);
    if (search.next_line)
        error_advise(err, "the next line with code is %d", search.next_line);
    return false;
}
