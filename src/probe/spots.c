#include "probe/spots.h"

#include "base/text.h"
#include "probe/source.h"
#include "probe/static.h"
#include "sym/demangle.h"
#include "sym/instructions.h"
#include "tracefs/tracefs.h"

/* The search of one file, or of the kernel's symbols. */
struct search {
    struct probe_finder *finder;
    const struct probe_request *request;
    struct probed_file *file;
    probe_spot_vec *spots;
    struct hashmap addresses;
    struct error *err;
};

/* GCC's specialised copies of a function, which are called in its place. */
static bool is_clone_of(const char *symbol, const char *function) {
    if (!starts_with(symbol, function))
        return false;
    const char *rest = symbol + strlen(function);
    return (starts_with(rest, ".isra.") || starts_with(rest, ".constprop.") ||
            starts_with(rest, ".lto_priv.") || starts_with(rest, ".llvm.")) &&
           !strstr(rest, ".cold") && !strstr(rest, ".part.");
}

/* Names that share an address get one probe, or every call would be counted twice. */
static void add_spot(struct search *s, const char *function, uint64_t address,
                     const struct code_place *code) {
    struct probe_spot spot = {function, .file = s->file, .address = address};
    struct elf_symbol symbol;
    if (hashmap_entry(&s->addresses, &address, sizeof(address))->number++)
        return;
    if (elf_symbol_at(s->file->elf, address, &symbol)) {
        spot.symbol = symbol.name;
        spot.offset = address - symbol.address;
    }
    if (code)
        spot.code = *code;
    vec_push_in(&s->finder->arena, s->spots, spot);
}

static bool check_instruction(struct search *s, const struct elf_symbol *function,
                              uint64_t offset) {
    bool starts = true;
    if (offset && function->size && offset >= function->size)
        return fail(s->err, 0, NULL, "the offset %lu is outside %s, which has %lu bytes", offset,
                    function->name, function->size);
    return elf_starts_instruction(s->file->elf, function->address, function->address + offset,
                                  &starts, s->err) &&
           (starts || fail(s->err, 0, "a probe there would break the program",
                           "%s+%lu is in the middle of an instruction", function->name, offset));
}

/* A return probe replaces the word on top of the stack, which only a call makes a return address.
 */
static bool is_reached_by_call(const struct search *s, const struct elf_symbol *function) {
    return !strstr(function->name, ".cold") && function->address != elf_entry(s->file->elf);
}

static bool is_in_source(const struct search *s, uint64_t address) {
    struct code_place code;
    return !s->request->source || (elf_place_at(s->file->elf, address, &code) &&
                                   source_path_matches(s->request->source, code.file));
}

static bool add_function(struct search *s, const struct elf_symbol *function, const char *name) {
    const struct probe_request *request = s->request;
    if (request->is_return && !is_reached_by_call(s, function))
        return fail(s->err, 0, NULL, "%s is not called, so it has no return", function->name);
    if (!check_instruction(s, function, request->offset))
        return false;
    if (function->is_ifunc && !is_glob(request->function))
        notice("%s only picks an implementation, once: probe that, which debug symbols name", name);
    add_spot(s, name, function->address + request->offset, NULL);
    return true;
}

enum matching { BY_NAME, BY_GLOB, BY_DEMANGLED_NAME };

static bool matches(const struct search *s, const struct elf_symbol *function, enum matching how) {
    const char *wanted = s->request->function;
    if (how == BY_NAME)
        return streq(wanted, function->name) ||
               (!s->request->offset && is_clone_of(function->name, wanted));
    if (strstr(function->name, ".cold") ||
        (s->request->is_return && !is_reached_by_call(s, function)))
        return false;
    return how == BY_GLOB ? glob_match(wanted, function->name)
                          : matches_demangled(wanted, function->name);
}

static bool add_symbols(struct search *s, enum matching how) {
    const char *wanted = s->request->function;
    size_t count;
    for (const struct elf_symbol *function = elf_functions(s->file->elf, &count); count--;
         function++) {
        bool keeps_name = how == BY_NAME || (how == BY_DEMANGLED_NAME && !strchr(wanted, '*'));
        if (matches(s, function, how) && is_in_source(s, function->address) &&
            !add_function(s, function, keeps_name ? wanted : function->name))
            return false;
    }
    return true;
}

static bool add_inlined_copies(struct search *s) {
    const struct probe_request *request = s->request;
    bool is_declared, has_symbol = s->addresses.len;
    bool wants_copies = !request->is_return && !request->offset && !s->finder->without_inlined;
    code_place_vec copies = elf_function_copies(s->file->elf, request->function, &is_declared);
    size_t inlined = 0;
    vec_each (copy, &copies) {
        if (!copy->is_inlined ||
            (request->source && !source_path_matches(request->source, copy->file)))
            continue;
        inlined++;
        if (wants_copies)
            add_spot(s, request->function, copy->address, copy);
    }
    if (inlined && s->addresses.len)
        notice("%s is %sinlined in %zu place%s; %s", request->function, has_symbol ? "also " : "",
               inlined, inlined == 1 ? "" : "s",
               wants_copies ? "each copy is included" : "such copies are left out");
    else if (inlined)
        fail(s->err, 0, "a probe on its start or on one of its lines covers the inlined copies",
             "%s is inlined everywhere, so it has no %s", request->function,
             request->is_return ? "return"
             : request->offset  ? "offsets"
                                : "symbol");
    else if (!has_symbol && request->source && copies.len)
        fail(s->err, 0, NULL, "%s is not defined in %s", request->function, request->source);
    else if (!has_symbol && is_declared)
        fail(s->err, 0, NULL, "%s was optimised out of %s", request->function, s->file->name);
    else if (!has_symbol)
        explain_missing_symbol(s->file, request->function, s->err);
    return s->addresses.len;
}

static bool find_function(struct search *s) {
    const struct probe_request *request = s->request;
    if (request->source && !elf_has_dwarf(s->file->elf))
        return fail(s->err, 0, NO_DWARF_ADVICE, "%s has no debug information", s->file->name);
    if (!add_symbols(s, BY_NAME) ||
        (!s->addresses.len && is_glob(request->function) && !add_symbols(s, BY_GLOB)) ||
        ((!s->addresses.len || request->is_cpp) && !add_symbols(s, BY_DEMANGLED_NAME)))
        return false;
    /* As in a script, a point means the symbol if there is one. */
    if (s->addresses.len && (request->is_point || is_glob(request->function)))
        return true;
    return add_inlined_copies(s);
}

static bool find_address(struct search *s) {
    uint64_t address = s->request->address;
    struct elf_symbol function;
    if (!elf_symbol_at(s->file->elf, address, &function) || !function.is_function)
        return fail(s->err, 0, "a probe in the middle of an instruction would break the program",
                    "no function of %s is known at 0x%lx", s->file->name, address);
    if (s->request->is_return && (address != function.address || !is_reached_by_call(s, &function)))
        return fail(s->err, 0, NULL, "a return probe must be at the start of a function");
    if (!check_instruction(s, &function, address - function.address))
        return false;
    add_spot(s, arena_printf(&s->finder->arena, "abs_%lx", address), address, NULL);
    return true;
}

static const char *without_spaces(struct arena *arena, const char *text) {
    char *copy = arena_alloc(arena, strlen(text) + 1);
    for (char *next = copy; *text; text++)
        if (*text != ' ' && *text != '\t' && *text != '"')
            *next++ = *text;
    return copy;
}

static bool find_lines(struct search *s) {
    const struct probe_request *request = s->request;
    struct arena *arena = &s->finder->arena;
    struct source_range range;
    string_vec text = {0};
    if (!source_range_find(s->finder, s->file, request, &range, s->err) ||
        (request->line_pattern && !source_read(s->finder, s->file, range.path, &text, s->err)))
        return false;
    const char *pattern =
        request->line_pattern ? without_spaces(arena, request->line_pattern) : NULL;
    int line = (int)MIN((int64_t)range.base + request->line, INT32_MAX);
    vec_each (statement, &range.statements)
        if (pattern
                ? (size_t)statement->line <= text.len &&
                      glob_match(pattern, without_spaces(arena, text.items[statement->line - 1]))
                : statement->line == line)
            add_spot(s, statement->function, statement->address, statement);
    if (s->addresses.len)
        return true;
    if (pattern)
        return fail(s->err, 0, "the pattern must match a whole line, but for its spaces",
                    "no line with code matches '%s'", request->line_pattern);
    if (!request->function) {
        explain_line_without_code(&range.statements, request->source, line, s->err);
        return false;
    }
    fail(s->err, 0, NULL, "no code comes from line %d of %s", request->line, request->function);
    error_advise(s->err, "`trowel probe -L %s` numbers the lines that have code",
                 request->function);
    return false;
}

static bool search_file(struct search *s) {
    const struct probe_request *request = s->request;
    struct elf_section unused;
    if (request->is_return && elf_section(s->file->elf, ".go.buildinfo", &unused))
        return fail(s->err, 0, "probe the offsets of its RET instructions",
                    "a return probe would crash %s, as Go moves its stacks", s->file->name);
    if ((request->has_line && (request->line || !request->function)) || request->line_pattern)
        return find_lines(s);
    return request->function ? find_function(s) : find_address(s);
}

static bool search_files(struct search *s, const probed_file_vec *files) {
    size_t before = s->spots->len;
    struct error why;
    vec_each (file, files) {
        struct search one = {s->finder,
                             s->request,
                             *file,
                             s->spots,
                             {.arena = &s->finder->arena},
                             files->len > 1 ? &why : s->err};
        if (!search_file(&one) && files->len == 1)
            return false;
    }
    return s->spots->len > before ||
           fail(s->err, 0, NULL, "none of %zu files has %s", files->len,
                s->request->function ? s->request->function : s->request->text);
}

/* The kernel, without its DWARF */

static void add_kernel_spot(struct search *s, const char *function, struct kernel_function symbol) {
    vec_push_in(&s->finder->arena, s->spots,
                (struct probe_spot){function, symbol.name, s->request->offset,
                                    .module = s->request->file ? symbol.module : NULL,
                                    .address = s->request->address});
}

static bool find_kernel_symbols(struct search *s, struct error *err) {
    const char *wanted = s->request->function, *module = s->request->file;
    struct arena *arena = &s->finder->arena;
    struct btf_symbol known;
    if (!wanted) {
        add_kernel_spot(s, arena_printf(arena, "abs_%lx", s->request->address),
                        (struct kernel_function){0});
        return true;
    }
    /* The lists take long to read. */
    if (!module && !is_glob(wanted) &&
        kernel_btf_function(finder_btf(s->finder), "vmlinux", wanted, &known)) {
        add_kernel_spot(s, wanted, (struct kernel_function){wanted});
        return true;
    }
    const kernel_function_vec *all =
        (is_glob(wanted) ? finder_traceable : finder_kernel_symbols)(s->finder);
    kernel_function_vec found = {0};
    size_t before = s->spots->len;
    kernel_functions_match(arena, all, module,
                           is_glob(wanted) ? wanted : arena_printf(arena, "%s*", wanted), &found);
    vec_each (function, &found)
        if (is_glob(wanted) ? !strstr(function->name, ".cold")
                            : streq(function->name, wanted) || is_clone_of(function->name, wanted))
            add_kernel_spot(s, is_glob(wanted) ? function->name : wanted, *function);
    if (s->spots->len > before)
        return true;
    kernel_functions_no_match(all, wanted, err);
    if (module)
        fail(err, 0, "is that module loaded?", "the module %s has no function %s", module, wanted);
    return false;
}

static bool find_in_kernel(struct search *s) {
    const struct probe_request *request = s->request;
    struct elf_symbol symbol;
    bool needs_dwarf = request->source || request->line || request->line_pattern;
    if (needs_dwarf && request->file)
        return fail(s->err, 0, "give FUNCTION+OFFSET", "the lines of a module cannot be probed");
    bool is_plain =
        request->file || !request->function || request->is_point || is_glob(request->function);
    bool is_demanded = needs_dwarf || (s->finder->vmlinux && !is_plain);
    struct probed_file *kernel =
        is_plain && !needs_dwarf
            ? NULL
            : finder_kernel(s->finder, is_demanded ? s->err : &(struct error){0});
    if (!kernel)
        return !is_demanded && find_kernel_symbols(s, s->err);
    /* What vmlinux lacks may be in a module. */
    if (!is_demanded && !elf_find_symbol(kernel->elf, request->function, ELF_FUNCTION, &symbol) &&
        find_kernel_symbols(s, &(struct error){0}))
        return true;
    return search_files(s, &(probed_file_vec){&kernel, 1});
}

bool probe_find_spots(struct probe_finder *finder, const struct probe_request *request,
                      probe_spot_vec *spots, struct error *err) {
    struct search search = {finder, request, .spots = spots, .err = err};
    probed_file_vec files = {0};
    if (request->kind == PROBE_STATIC)
        return find_static_spots(finder, request, spots, err);
    if (request->offset && is_glob(request->function ? request->function : ""))
        return fail(err, 0, NULL, "an offset cannot follow a wildcard");
    if (request->kind == PROBE_KERNEL)
        return find_in_kernel(&search);
    return finder_files(finder, request->file, &files, err) && search_files(&search, &files);
}

/* The spot in its file's DWARF, or NULL. */
static const struct code_place *spot_code(struct probe_spot *spot) {
    bool is_known = spot->code.scope ||
                    (spot->file && elf_place_at(spot->file->elf, spot->address, &spot->code));
    return is_known ? &spot->code : NULL;
}

static const struct ctype *kernel_prototype(struct probe_finder *finder,
                                            const struct probe_spot *spot) {
    struct btf_symbol function;
    bool is_kernel = !spot->file || spot->file->is_kernel;
    return is_kernel && spot->symbol &&
                   kernel_btf_function(finder_btf(finder), spot->module, spot->symbol, &function)
               ? function.type
               : NULL;
}

bool spot_variables(struct probe_finder *finder, struct probe_spot *spot, variable_vec *variables,
                    struct error *err) {
    if (spot->file && !elf_is_64_bit(spot->file->elf))
        return fail(err, 0, "name registers and $stackN",
                    "%s is a 32-bit program, whose variables "
                    "cannot be read by name",
                    spot->file->name);
    if (spot->file && spot_code(spot)) {
        *variables = elf_variables(spot->file->elf, &spot->code);
        return true;
    }
    if (spot->file && !spot->file->is_kernel)
        return fail(err, 0, NO_DWARF_ADVICE "; $arg1 and registers need neither",
                    "%s has no debug information for %s", spot->file->name, spot->function);
    const struct ctype *function = kernel_prototype(finder, spot);
    if (!function || spot->offset)
        return fail(err, 0, "name $arg1 or a register, or install the kernel's debug package",
                    function ? "BTF gives the arguments of %s only at its start"
                             : "the kernel's BTF does not describe %s",
                    spot->symbol ? spot->symbol : spot->function);
    *variables = prototype_variables(&finder->arena, function);
    return true;
}

const struct ctype *spot_result_type(struct probe_finder *finder, struct probe_spot *spot) {
    if (spot->file && spot_code(spot))
        return elf_result_type(spot->file->elf, &spot->code);
    const struct ctype *function = kernel_prototype(finder, spot);
    return function ? function->target : NULL;
}

const char *spot_name(struct arena *arena, const struct probe_spot *spot) {
    return spot->symbol ? arena_printf(arena, "%s+%lu", spot->symbol, spot->offset)
                        : arena_printf(arena, "0x%lx", spot->address);
}
