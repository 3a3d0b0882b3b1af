/* Finds the points in programs and libraries that a pattern matches, and their arguments. */
#include "script/machine.h"

#include "arch/registers.h"
#include "base/text.h"
#include "sym/debug_info.h"
#include "sym/demangle.h"
#include "sym/instructions.h"
#include "sym/usdt.h"

/* The search of one file. */
struct search {
    struct machine *machine;
    const struct point *pattern;
    const struct user_file *file;
    struct elf_file *elf;
    point_vec *out;
    struct error *err;
};

static struct elf_file *open_elf(struct machine *m, const struct user_file *file,
                                 struct error *err) {
    const char *key = arena_printf(m->arena, "%s %lu", file->path, file->member_offset);
    struct hashmap_entry *entry = hashmap_entry(&m->elves, key, strlen(key));
    if (!entry->value)
        entry->value = elf_open_user_file(file, err);
    return entry->value;
}

static const char *demangled(struct machine *m, const char *name, bool with_parameters) {
    char *readable = demangle(name, with_parameters);
    const char *copy = readable ? arena_strdup(m->arena, readable) : NULL;
    free(readable);
    return copy;
}

static struct point *add_place(struct search *s, const char *function, uint64_t address) {
    uint64_t offset;
    if (!elf_address_to_offset(s->elf, address, &offset)) {
        fail(s->err, 0, NULL, "%s has no code at 0x%lx", s->file->name, address);
        return NULL;
    }
    /* A library that was named without its folder keeps that name. */
    bool keeps_name = s->pattern->target[0] && !strchr(s->pattern->target, '*') &&
                      !s->machine->options.is_listing;
    struct point *point = add_match(
        s->machine, s->pattern, keeps_name ? s->pattern->target : s->file->name, function, s->out);
    if (provider_in(point->provider, IN_WATCHPOINTS))
        point->name = s->pattern->name;
    point->path = s->file->path;
    point->file = s->elf;
    point->file_address = address;
    point->file_offset = offset;
    return point;
}

static bool check_instruction(struct search *s, const struct elf_symbol *function,
                              uint64_t address) {
    bool starts = true;
    if (s->machine->options.unsafe || address == function->address)
        return true;
    if (function->size && address - function->address >= function->size)
        return fail(s->err, 0, NULL, "The offset is outside %s, which has %lu bytes",
                    function->name, function->size);
    if (!elf_starts_instruction(s->elf, function->address, address, &starts, s->err))
        return false;
    return starts || fail(s->err, 0, "a probe there would break the program; --unsafe allows it",
                          "%s+%lu is in the middle of an instruction", function->name,
                          address - function->address);
}

static bool add_function(struct search *s, const struct elf_symbol *function) {
    uint64_t address = function->address + s->pattern->offset;
    struct point *point =
        check_instruction(s, function, address) ? add_place(s, function->name, address) : NULL;
    if (point)
        point->shown_function = demangled(s->machine, function->name, true);
    if (point && s->pattern->is_cpp && point->shown_function && s->machine->options.is_listing) {
        point->function = point->shown_function;
        point_set_name(s->machine->arena, point);
    }
    return point != NULL;
}

/* Names that share an address get one probe, or every call would be counted twice. */
static bool add_matching_functions(struct search *s, bool as_demangled) {
    const char *wanted = s->pattern->function;
    struct hashmap addresses = {.arena = s->machine->arena};
    size_t count;
    const struct elf_symbol *functions = elf_functions(s->elf, &count);
    for (const struct elf_symbol *function = functions; count--; function++) {
        if (!(wildcard_match(wanted, function->name) ||
              (as_demangled && matches_demangled(wanted, function->name))))
            continue;
        if (!s->machine->options.is_listing &&
            hashmap_entry(&addresses, &function->address, sizeof(function->address))->number++)
            continue;
        if (!add_function(s, function) && !strchr(wanted, '*'))
            return false;
    }
    return true;
}

static bool no_such_function(struct search *s) {
    struct suggestion near = {.wanted = s->pattern->function};
    size_t count;
    for (const struct elf_symbol *function = elf_functions(s->elf, &count); count--; function++)
        suggestion_offer(&near, function->name);
    s->machine->nothing_matched = true;
    if (elf_is_stripped(s->elf) && !near.count)
        return fail(
            s->err, 0,
            "install its debug symbols or give --debuginfo, or probe an address with --unsafe",
            "%s is stripped, and exports no function %s", s->file->name, s->pattern->function);
    return fail(s->err, 0,
                suggestion_advice(&near, "it may have been inlined; -l lists the functions"),
                "%s has no function %s", s->file->name, s->pattern->function);
}

static bool find_functions(struct search *s) {
    const struct point *pattern = s->pattern;
    struct elf_symbol function;
    size_t before = s->out->len;
    if (!pattern->is_cpp && !strchr(pattern->function, '*') &&
        elf_find_symbol(s->elf, pattern->function, ELF_FUNCTION, &function))
        return add_function(s, &function);
    if (!add_matching_functions(s, pattern->is_cpp) ||
        (s->out->len == before && !pattern->is_cpp && !add_matching_functions(s, true)))
        return false;
    return s->out->len > before || no_such_function(s);
}

static bool find_address(struct search *s) {
    uint64_t address = s->pattern->address;
    struct elf_symbol function = {.name = arena_printf(s->machine->arena, "0x%lx", address)};
    bool is_known = elf_symbol_at(s->elf, address, &function) && function.is_function;
    if (!is_known && !s->machine->options.unsafe)
        return fail(s->err, 0, "run with --unsafe if an instruction starts there",
                    "No function of %s is known at 0x%lx", s->file->name, address);
    struct point *point =
        !is_known || check_instruction(s, &function, address) ? add_place(s, "", address) : NULL;
    if (point)
        point->shown_function = function.name;
    return point != NULL;
}

static bool find_source_line(struct search *s) {
    address_vec addresses = {0};
    bool ok = elf_line_addresses(s->elf, s->pattern->source_file, s->pattern->line,
                                 s->pattern->column, &addresses, s->err);
    for (size_t i = 0; ok && i < addresses.len; i++) {
        struct elf_symbol function;
        struct point *point = add_place(s, "", addresses.items[i]);
        if ((ok = point != NULL)) {
            point->is_extra_site = i > 0;
            point->shown_function =
                elf_symbol_at(s->elf, addresses.items[i], &function) ? function.name : NULL;
        }
    }
    vec_free(&addresses);
    return ok;
}

static struct argument usdt_argument(const struct usdt_argument *from) {
    struct argument argument = {.declaration = from->text,
                                .where = ARGUMENT_MEMORY,
                                .offset = from->value,
                                .base = from->base,
                                .index = from->index,
                                .scale = from->scale,
                                .size = from->size,
                                .is_signed = from->is_signed};
    if (from->kind == USDT_CONSTANT || from->kind == USDT_UNREADABLE) {
        argument.where = from->kind == USDT_CONSTANT ? ARGUMENT_CONSTANT : ARGUMENT_MISSING;
    } else if (from->kind == USDT_REGISTER) {
        argument.where = ARGUMENT_CONTEXT;
        argument.offset = from->base + from->shift / 8;
    } else if (from->kind == USDT_GLOBAL) {
        argument.base = arch_calls.pc;
        argument.index = -1;
    }
    return argument;
}

static void add_site(struct search *s, const struct usdt_site *site, struct hashmap *seen) {
    struct arena *arena = s->machine->arena;
    struct point *point = add_place(s, site->name, site->address);
    if (!point)
        return;
    point->group = site->provider;
    point_set_name(arena, point);
    point->is_extra_site = hashmap_entry(seen, point->name, strlen(point->name))->number++ > 0;
    point->semaphore_offset = site->semaphore_offset;
    point->is_described = true;
    vec_each (argument, &site->arguments)
        vec_push_in(arena, &point->arguments, usdt_argument(argument));
}

static bool find_usdt_sites(struct search *s) {
    const struct point *pattern = s->pattern;
    struct hashmap seen = {.arena = s->machine->arena};
    struct suggestion near = {.wanted = pattern->function};
    usdt_site_vec sites = {0};
    if (!usdt_read_sites(s->elf, s->machine->arena, &sites, s->err))
        return false;
    vec_each (site, &sites) {
        suggestion_offer(&near, site->name);
        if (wildcard_match(pattern->function, site->name) &&
            (!pattern->group[0] || wildcard_match(pattern->group, site->provider)))
            add_site(s, site, &seen);
    }
    s->machine->nothing_matched = true;
    if (!sites.len)
        return fail(s->err, 0, "it was built without them; a uprobe works on any function",
                    "%s has no USDT probes", s->file->name);
    return seen.len || fail(s->err, 0, suggestion_advice(&near, "-l lists its probes"),
                            "%s has no USDT probe that matches %s", s->file->name, pattern->name);
}

static bool search_file(struct search *s) {
    if (!(s->elf = open_elf(s->machine, s->file, s->err)))
        return false;
    if (s->pattern->provider == PROVIDER_USDT)
        return find_usdt_sites(s);
    if (s->pattern->source_file)
        return find_source_line(s);
    return s->pattern->function[0] ? find_functions(s) : find_address(s);
}

static bool find_files(struct machine *m, const struct point *pattern, struct error *err) {
    int pid = m->options.pid;
    const char *name = pattern->target;
    if (!name[0] && !pid && !m->options.child_path)
        return fail(err, 0, "give one with -p or -c", "%s needs a process", pattern->name);
    if (!name[0])
        name = !pid ? m->options.child_path : pattern->provider == PROVIDER_USDT ? "*" : "";
    if (strchr(name, '*'))
        return user_files_match(name, pid, &m->files, err);
    struct user_file file;
    if (!user_file_find(name, pid, &file, err))
        return false;
    vec_push(&m->files, file);
    return true;
}

bool expand_user_point(struct machine *m, const struct point *pattern, point_vec *out,
                       struct error *err) {
    size_t first = m->files.len, before = out->len;
    if (!find_files(m, pattern, err))
        return false;
    for (size_t i = first; i < m->files.len; i++)
        search_file(&(struct search){m, pattern, &m->files.items[i], NULL, out, err});
    if (out->len > before || m->files.len == first + 1)
        return out->len > before;
    m->nothing_matched = true;
    return fail(err, 0, NULL, "None of %zu files has a probe that matches %s", m->files.len - first,
                pattern->name);
}

bool describe_user_point(struct machine *m, struct point *point, struct error *err) {
    const struct parameter *parameters;
    size_t count;
    if (!elf_parameters(point->file, point->file_address, &parameters, &count, err)) {
        error_advise(
            err,
            "`args` needs DWARF, and a probe at the function's start; arg0 and so on need neither");
        return false;
    }
    for (const struct parameter *p = parameters; count--; p++) {
        struct argument argument = {p->name,
                                    .type = p->type,
                                    .where = ARGUMENT_MISSING,
                                    .offset = p->offset,
                                    .base = arch_calls.sp,
                                    .index = -1};
        if (p->where != PARAMETER_UNREADABLE)
            argument.where = p->where == PARAMETER_ON_STACK ? ARGUMENT_MEMORY : ARGUMENT_CONTEXT;
        add_typed_argument(m, point, argument);
    }
    return true;
}

bool find_user_symbol(struct host *host, const struct point *point, const char *name,
                      struct user_symbol *out, struct error *err) {
    (void)host;
    struct elf_symbol symbol;
    if (!elf_find_symbol(point->file, name, ELF_ANY, &symbol))
        return fail(err, 0, NULL, "%s has no symbol %s", point->target, name);
    bool is_relative = elf_is_position_independent(point->file);
    *out = (struct user_symbol){symbol.address - (is_relative ? point->file_address : 0),
                                symbol.size, is_relative};
    return true;
}

const struct ctype *find_user_type(struct host *host, const struct point *point,
                                   enum ctype_kind tag, const char *name) {
    (void)host;
    return point->file ? elf_find_type(point->file, ctype_keyword(tag), name) : NULL;
}
