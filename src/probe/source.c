#include "probe/source.h"

#include "base/text.h"
#include "sym/demangle.h"
#include "sym/source_files.h"

void explain_missing_symbol(const struct probed_file *file, const char *name, struct error *err) {
    struct suggestion near = {.wanted = name};
    struct elf_symbol variable;
    size_t count;
    for (const struct elf_symbol *function = elf_functions(file->elf, &count); count--;
         function++) {
        char *readable = demangle(function->name, false);
        suggestion_offer(&near, readable && !starts_with(name, "_Z") ? readable : function->name);
        free(readable);
    }
    bool has_dwarf = elf_has_dwarf(file->elf);
    if (elf_find_symbol(file->elf, name, ELF_DATA, &variable))
        fail(err, 0, NULL, "%s is a variable of %s, not a function", name, file->name);
    else if (starts_with(path_base(file->name), "libpthread") && starts_with(name, "pthread_"))
        fail(err, 0, "libpthread has been merged into libc: probe the function there",
             "%s has no function %s", file->name, name);
    else if (elf_is_stripped(file->elf) && !has_dwarf)
        fail(err, 0, suggestion_advice(&near, "install its debug symbols"),
             "%s is stripped, and exports no function %s", file->name, name);
    else
        fail(err, 0,
             suggestion_advice(&near, has_dwarf
                                          ? "if nothing calls it, it may be optimised out; `trowel "
                                            "probe -x FILE -F` lists the functions"
                                          : "it may be inlined, which only a build with -g "
                                            "shows; `trowel probe -x FILE -F` lists the rest"),
             "%s has no function %s", file->name, name);
}

static bool find_function(struct probed_file *file, const struct probe_request *request,
                          struct code_place *out, struct error *err) {
    bool is_declared;
    struct elf_symbol symbol;
    code_place_vec copies = elf_function_copies(file->elf, request->function, &is_declared);
    const struct code_place *found = NULL;
    vec_each (copy, &copies) {
        if (!copy->file || (request->source && !source_path_matches(request->source, copy->file)))
            continue;
        if (found && (found->first_line != copy->first_line ||
                      !streq(path_base(found->file), path_base(copy->file))))
            return fail(err, 0, "choose with FUNCTION@SOURCE, or give SOURCE:LINE",
                        "%s is defined at both %s:%d and %s:%d", request->function, found->file,
                        found->first_line, copy->file, copy->first_line);
        found = copy;
    }
    if (found)
        *out = *found;
    else if (copies.len && request->source)
        fail(err, 0, NULL, "%s is not defined in %s", request->function, request->source);
    else if (is_declared)
        fail(err, 0, NULL, "%s was optimised out of %s", request->function, file->name);
    else if (!elf_find_symbol(file->elf, request->function, ELF_FUNCTION, &symbol))
        explain_missing_symbol(file, request->function, err);
    else if (elf_place_at(file->elf, symbol.address, out) && out->file) /* it is an alias */
        return true;
    else
        fail(err, 0, NO_DWARF_ADVICE, "%s has no debug information for %s", file->name,
             symbol.name);
    return found;
}

bool source_range_find(struct probe_finder *finder, struct probed_file *file,
                       const struct probe_request *request, struct source_range *out,
                       struct error *err) {
    struct code_place function = {.file = request->source};
    if (!elf_has_dwarf(file->elf))
        return fail(err, 0, NO_DWARF_ADVICE, "%s has no debug information", file->name);
    if (request->function && !find_function(file, request, &function, err))
        return false;
    *out = (struct source_range){.base = function.first_line};
    code_place_vec all = elf_statements(file->elf, function.file, request->column);
    vec_each (statement, &all)
        if (!function.function || (streq(statement->function, function.function) &&
                                   statement->first_line == function.first_line))
            vec_push_in(&finder->arena, &out->statements, *statement);
    if (!out->statements.len)
        return fail(err, 0, request->column ? "leave out the column" : NULL,
                    "no code in %s comes from %s", file->name,
                    request->function ? request->function : request->source);
    out->path = out->statements.items->file;
    return true;
}

/* Below another root, ever more of the path's leading folders are left out. */
bool source_read(struct probe_finder *finder, const struct probed_file *file, const char *path,
                 string_vec *lines, struct error *err) {
    struct arena *arena = &finder->arena;
    for (const char *rest = path; finder->source_root && rest && *rest;
         rest = strchr(rest + 1, '/')) {
        const char *below = arena_printf(arena, "%s/%s", finder->source_root, rest);
        if (source_file_read(arena, file->elf, below, lines, err))
            return true;
        if (!err->cause) /* it is there, and is not to be shown */
            return false;
    }
    bool ok = source_file_read(arena, file->elf, path, lines, err);
    if (!ok && err->cause)
        error_advise(err, "give the folder of the sources with -s");
    return ok;
}
