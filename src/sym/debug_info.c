/* Source lines and inlined calls. */
#include "sym/debug_info_private.h"

#include "sym/demangle.h"
#include "sym/ranges.h"

#include <elfutils/libdwelf.h>

/* libdw hands out the last string of a section without checking that it ends. */
static void end_strings(struct elf_file *file, const char *name) {
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(file, name, 0, &header);
    Elf_Data *data =
        section && !(header.sh_flags & SHF_COMPRESSED) ? elf_getdata(section, NULL) : NULL;
    if (data && data->d_buf && data->d_size)
        ((char *)data->d_buf)[data->d_size - 1] = '\0';
}

static Dwarf *begin(struct elf_file *file) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        elf_unpack_zstd(file, section);
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf) {
        end_strings(file, ".debug_str");
        end_strings(file, ".debug_line_str");
    }
    return dwarf;
}

/* Returns the name of the file that dwz has made, or NULL, and wipes it out. libdw would open
 * whatever has that name, even a FIFO or a device, and map it without comparing its build id. */
static const char *take_link(struct arena *arena, Dwarf *dwarf, struct build_id *id) {
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);
    if (size <= 0)
        return NULL;
    id->size = MIN(size, BUILD_ID_MAX);
    memcpy(id->bytes, bytes, id->size);
    const char *copy = arena_strdup(arena, name);
    memset((char *)name, 0xff, strlen(copy) + 1 + size);
    return copy;
}

static void add_shared(struct debug_info *info, const struct elf_file *file, const char *root) {
    struct build_id id = {0};
    const char *name = take_link(&info->arena, info->dwarf, &id);
    info->shared_file = name ? elf_find_shared_debug_file(file, root, name, &id) : NULL;
    if (info->shared_file && (info->shared = begin(info->shared_file))) {
        take_link(&info->arena, info->shared, &id);
        dwarf_setalt(info->dwarf, info->shared);
    }
}

static bool read_from(struct debug_info *info, struct elf_file *file, const char *root) {
    GElf_Shdr header;
    bool has_dwarf = file && (elf_find_section(file, ".debug_info", 0, &header) ||
                              elf_find_section(file, ".zdebug_info", 0, &header));
    if (has_dwarf && (info->dwarf = begin(file)))
        add_shared(info, file, root);
    return info->dwarf;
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
    vec_sort(&info->ranges, compare_starts);
}

struct debug_info *debug_info_of(struct elf_file *elf) {
    if (!elf->debug_info) {
        struct debug_info *info = elf->debug_info = xcalloc(1, sizeof(*info));
        info->types.arena = &info->arena;
        if (read_from(info, elf, elf->root) || read_from(info, elf_debug_file(elf), elf->root))
            list_units(info);
    }
    return elf->debug_info->dwarf ? elf->debug_info : NULL;
}

void debug_info_close(struct debug_info *info) {
    if (!info)
        return;
    dwarf_cfi_end(info->eh_frame);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    elf_close(info->shared_file);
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

const char *die_name(Dwarf_Die *die) {
    const char *name = die_string(die, DW_AT_name);
    return name ? name : "";
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    bool found = dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0;
    return found ? number : otherwise;
}

Dwarf_Die *debug_info_unit_at(struct debug_info *info, uint64_t address) {
    size_t count = count_started(&info->ranges, address);
    struct unit_range *range = count ? &info->ranges.items[count - 1] : NULL;
    return range && address < range->end ? &range->unit : NULL;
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
    Dwarf_Die *unit = debug_info_unit_at(info, address);
    return unit ? descend(unit, address, scopes, 0) : 0;
}

const char *die_function_name(struct debug_info *info, Dwarf_Die *function) {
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
    Dwarf_Die *unit = info ? debug_info_unit_at(info, address) : NULL, scopes[MAX_DIE_DEPTH];
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
    if (!line || !max)
        return 0;
    struct source_frame frame = {.file = dwarf_linesrc(line, NULL, NULL),
                                 .folder = die_string(unit, DW_AT_comp_dir)};
    dwarf_lineno(line, &frame.line);
    frames[0] = frame;
    size_t count = 0;
    for (size_t left = descend(unit, address, scopes, 0); left-- > 0 && count < max;) {
        Dwarf_Die *scope = &scopes[left];
        frame.function = die_function_name(info, scope);
        frames[count++] = frame;
        frame.file = call_file(unit, scope);
        frame.line = (int)die_number(scope, DW_AT_call_line, 0);
    }
    return MAX(count, 1);
}
