#include "probe/inspect.h"

#include "base/escape.h"
#include "base/text.h"
#include "probe/filter.h"
#include "probe/source.h"
#include "probe/value.h"
#include "sym/demangle.h"
#include "tracefs/tracefs.h"

static void put_escaped(struct strbuf *out, const char *text) {
    escape_controls(out, text, strlen(text));
}

/* Functions */

static void add_function(struct arena *arena, const struct inspection *what, const char *name,
                         string_vec *names) {
    char *readable = what->keeps_mangled ? NULL : demangle(name, false);
    const char *shown = readable ? readable : name;
    if (name_filter_matches(what->filter ? what->filter : "!_*", shown,
                            what->filter ? name : NULL) &&
        !strstr(name, ".cold"))
        vec_push_in(arena, names, arena_strdup(arena, shown));
    free(readable);
}

static bool list_functions(struct probe_finder *finder, const struct inspection *what,
                           string_vec *names, struct error *err) {
    probed_file_vec files = {0};
    if (what->file && !what->is_module) {
        if (!finder_files(finder, what->file, &files, err))
            return false;
    } else if (finder->vmlinux && !what->file) {
        if (!finder_kernel(finder, err))
            return false;
        finder_add_file(finder, &files, finder->kernel);
    } else {
        const kernel_function_vec *all = finder_kernel_symbols(finder);
        vec_each (function, all)
            if (!what->file || (function->module && glob_match(what->file, function->module)))
                add_function(&finder->arena, what, function->name, names);
    }
    vec_each (file, &files) {
        size_t count;
        for (const struct elf_symbol *each = elf_functions((*file)->elf, &count); count--; each++)
            add_function(&finder->arena, what, each->name, names);
    }
    return true;
}

bool inspect_functions(struct probe_finder *finder, const struct inspection *what,
                       struct strbuf *out, struct error *err) {
    string_vec names = {0};
    if (!list_functions(finder, what, &names, err))
        return false;
    vec_sort(&names, compare_strings);
    vec_each (name, &names) {
        if (name == names.items || !streq(name[0], name[-1])) {
            put_escaped(out, *name);
            strbuf_putc(out, '\n');
        }
    }
    if (!names.len)
        notice("no function of %s matches %s", what->file ? what->file : "the kernel",
               what->filter ? what->filter : "!_*");
    return true;
}

/* Lines */

/* Takes a trailing ":A", ":A-B" or ":A+N" off the text. */
static bool take_range(char *text, int64_t *first, int64_t *last) {
    char *colon = strrchr(text, ':'), *end;
    if (!colon || (colon > text && colon[-1] == ':'))
        return true;
    *colon = '\0';
    *first = strtol(colon + 1, &end, 10);
    if (end == colon + 1 || *first < 0 || *first > INT32_MAX)
        return false;
    if (!*end)
        return true;
    if (!strchr("+-", *end) || !parse_i64(end + 1, 10, last) || *last > INT32_MAX)
        return false;
    *last += *end == '+' ? *first - 1 : 0;
    return *last >= *first;
}

static struct probed_file *file_with_lines(struct probe_finder *finder,
                                           const struct inspection *what, struct error *err) {
    probed_file_vec files = {0};
    if (!what->file)
        return finder_kernel(finder, err);
    if (what->is_module)
        fail(err, 0, NULL, "the lines of a module cannot be probed");
    return !what->is_module && finder_files(finder, what->file, &files, err) ? files.items[0]
                                                                             : NULL;
}

/* DWARF does not say where a function ends: after its last code, it is at the next line that starts
 * with a brace, unless other code comes first. */
static int64_t end_of_function(const struct source_range *range, const string_vec *text) {
    enum { MAX_TRAILING_LINES = 40 };
    size_t last = vec_last(&range->statements).line;
    if (last > text->len || ends_with(text->items[last - 1], "}") || last == (size_t)range->base)
        return (int64_t)last;
    for (size_t line = last + 1; line <= MIN(text->len, last + MAX_TRAILING_LINES); line++)
        if (text->items[line - 1][0] == '}')
            return (int64_t)line;
    return (int64_t)last;
}

static void put_lines(const struct source_range *range, const string_vec *text, int64_t first,
                      int64_t last, struct strbuf *out) {
    const struct code_place *next = range->statements.items, *end = next + range->statements.len;
    for (int64_t line = MAX(first, 1); line <= MIN(last, (int64_t)text->len); line++) {
        while (next < end && next->line < line)
            next++;
        if ((next < end && next->line == line) || line == range->base)
            strbuf_printf(out, "%7ld  ", line - range->base);
        else
            strbuf_repeat(out, ' ', 9);
        escape_lines(out, text->items[line - 1], strlen(text->items[line - 1]));
        strbuf_putc(out, '\n');
    }
}

bool inspect_lines(struct probe_finder *finder, const struct inspection *what, const char *given,
                   struct strbuf *out, struct error *err) {
    struct arena *arena = &finder->arena;
    char *name = arena_strdup(arena, given);
    int64_t first = 0, last = -1;
    struct probe_request request;
    if (!take_range(name, &first, &last) ||
        !probe_request_parse(arena, arena_printf(arena, "%s:0", name), NULL, false, &request,
                             err) ||
        request.kind == PROBE_STATIC || !request.has_line || request.arguments.len)
        return fail(err, 0,
                    "write FUNCTION or SOURCE, and then perhaps :LINE, :LINE-LINE or :LINE+COUNT",
                    "cannot understand the lines '%s'", given);
    struct probed_file *file = file_with_lines(finder, what, err);
    struct source_range range;
    string_vec text = {0};
    if (!file || !source_range_find(finder, file, &request, &range, err) ||
        !source_read(finder, file, range.path, &text, err))
        return false;
    int64_t end = request.function ? end_of_function(&range, &text) : (int64_t)text.len;
    if (range.base + first > MIN(end, (int64_t)text.len))
        return fail(err, 0, NULL, "%s has no line %ld", name, first);
    put_escaped(out, arena_printf(arena, "<%s%s%s:%ld>", request.function ? request.function : "",
                                  request.function ? "@" : "", range.path, first));
    strbuf_putc(out, '\n');
    put_lines(&range, &text, range.base + first, last < 0 ? end : MIN(end, range.base + last), out);
    return true;
}

/* Variables */

static void put_variable(struct strbuf *out, const char *type, const char *name,
                         const char *remark) {
    strbuf_puts(out, "\t\t");
    put_escaped(out, type);
    strbuf_putc(out, '\t');
    put_escaped(out, name);
    if (remark) {
        strbuf_puts(out, "\t(");
        put_escaped(out, remark);
        strbuf_putc(out, ')');
    }
    strbuf_putc(out, '\n');
}

static void put_site_arguments(struct arena *arena, const struct usdt_site *site,
                               struct strbuf *out) {
    vec_each (argument, &site->arguments)
        put_variable(
            out, arena_printf(arena, "%c%d", argument->is_signed ? 's' : 'u', 8 * argument->size),
            arena_printf(arena, "arg%td", argument - site->arguments.items + 1), argument->text);
}

static bool put_variables(struct probe_finder *finder, const struct inspection *what,
                          struct probe_spot *spot, struct strbuf *out, struct error *err) {
    variable_vec variables = {0};
    if (!spot->site && !spot_variables(finder, spot, &variables, err))
        return false;
    strbuf_puts(out, "\t@<");
    put_escaped(out, spot_name(&finder->arena, spot));
    strbuf_puts(out, ">\n");
    size_t before = out->len;
    if (spot->site)
        put_site_arguments(&finder->arena, spot->site, out);
    vec_each (variable, &variables)
        if ((variable->kind != VARIABLE_GLOBAL || what->with_globals) &&
            (!what->filter || name_filter_matches(what->filter, variable->name, NULL)))
            put_variable(out, type_text(&finder->arena, variable->type), variable->name,
                         variable_obstacle(variable));
    if (out->len == before)
        strbuf_puts(out, "\t\t(No matched variables)\n");
    return true;
}

bool inspect_variables(struct probe_finder *finder, const struct inspection *what,
                       const char *place, struct strbuf *out, struct error *err) {
    struct probe_request request;
    probe_spot_vec spots = {0};
    if (!probe_request_parse(&finder->arena, place, what->file, what->is_module, &request, err))
        return false;
    if (request.arguments.len)
        return fail(err, 0, NULL, "-V takes a place without arguments");
    if (!probe_find_spots(finder, &request, &spots, err))
        return false;
    size_t before = out->len, described = 0;
    struct error why;
    put_escaped(out, arena_printf(&finder->arena, "Available variables at %s", request.text));
    strbuf_putc(out, '\n');
    vec_each (spot, &spots)
        described += put_variables(finder, what, spot, out, &why);
    if (!described) {
        strbuf_truncate(out, before);
        *err = why;
    } else if (described < spots.len) {
        notice("%zu of %zu places are left out: %s", spots.len - described, spots.len, why.what);
    }
    return described;
}
