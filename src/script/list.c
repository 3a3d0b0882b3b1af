#include "script/list.h"

#include "base/escape.h"
#include "base/text.h"

static void write_line(struct output *out, const char *indent, const char *text) {
    strbuf_puts(&out->buf, indent);
    escape_text(&out->buf, text, strlen(text));
    strbuf_putc(&out->buf, '\n');
    output_commit(out);
}

/* An iterator's arguments are the members of its context, less the first. */
static void describe_iterator(struct machine *m, struct point *point) {
    size_t count;
    const struct ctype *context = kernel_btf_type(
        m->host.btf, BTF_STRUCTS, arena_printf(m->arena, "bpf_iter__%s", point->function));
    const struct ctype_member *members = ctype_members(context, &count);
    for (size_t i = 1; i < count; i++) {
        size_t inner_count;
        const struct ctype_member *member =
            members[i].name[0] ? &members[i] : ctype_members(members[i].type, &inner_count);
        add_typed_argument(m, point, (struct argument){member->name, .type = member->type});
    }
}

static void write_arguments(struct machine *m, struct point *point, struct output *out) {
    struct error unknown; /* a point whose arguments are not known is listed without them */
    if (point->provider == PROVIDER_ITER)
        describe_iterator(m, point);
    if (point->provider == PROVIDER_USDT || !m->host.describe(&m->host, point, &unknown))
        return;
    if (provider_in(point->provider, IN_FUNCTION_HOOKS) && point->result->kind != CTYPE_VOID)
        add_typed_argument(m, point, (struct argument){"retval", .type = point->result});
    vec_each (argument, &point->arguments)
        write_line(out, "    ", argument->declaration);
}

static int compare_points(const void *a, const void *b) {
    return strcmp((*(struct point *const *)a)->name, (*(struct point *const *)b)->name);
}

static void write_points(struct machine *m, const point_vec *points, bool verbose,
                         struct output *out) {
    VEC(struct point *) sorted = {0};
    vec_each (point, points)
        vec_push(&sorted, point);
    vec_sort(&sorted, compare_points);
    for (size_t i = 0; i < sorted.len; i++) {
        if (i > 0 && streq(sorted.items[i]->name, sorted.items[i - 1]->name))
            continue;
        write_line(out, "", sorted.items[i]->name);
        if (verbose)
            write_arguments(m, sorted.items[i], out);
    }
    vec_free(&sorted);
}

void list_variants(struct machine *m, const variant_vec *variants, bool verbose,
                   struct output *out) {
    point_vec points = {0};
    vec_each (variant, variants)
        vec_each (point, &(*variant)->points)
            vec_push_in(m->arena, &points, *point);
    write_points(m, &points, verbose, out);
}

struct type_search {
    struct arena *arena;
    const char *pattern;
    string_vec names;
    struct suggestion near;
};

static bool visit_type(void *context, const char *name) {
    struct type_search *search = context;
    if (wildcard_match(search->pattern, name))
        vec_push_in(search->arena, &search->names, name);
    else
        suggestion_offer(&search->near, name);
    return true;
}

static bool list_types(struct machine *m, enum ctype_kind kind, const char *pattern, bool verbose,
                       struct output *out, struct error *err) {
    struct type_search search = {m->arena, pattern, .near = {pattern}};
    if (!kernel_btf_open(m->host.btf, err))
        return false;
    kernel_btf_each_name(m->host.btf, NULL, btf_names_of(kind), visit_type, &search);
    vec_sort(&search.names, compare_strings);
    for (size_t i = 0; i < search.names.len; i++) {
        const char *name = search.names.items[i];
        if (i > 0 && streq(name, search.names.items[i - 1]))
            continue;
        if (verbose)
            ctype_print_definition(&out->buf,
                                   kernel_btf_type(m->host.btf, btf_names_of(kind), name));
        else
            write_line(out, "", arena_printf(m->arena, "%s %s", ctype_keyword(kind), name));
    }
    return search.names.len || fail(err, 0, suggestion_advice(&search.near, NULL),
                                    "the kernel has no %s %s", ctype_keyword(kind), pattern);
}

/* Commas separate patterns, but for those in quotes, such as a C++ name has. */
static bool parse_patterns(struct machine *m, const char *list, point_vec *patterns,
                           struct error *err) {
    for (const char *next = list + strspn(list, ", "); *next; next += strspn(next, ", ")) {
        const char *start = next;
        for (bool is_quoted = false; *next && (is_quoted || *next != ','); next++)
            is_quoted ^= *next == '"';
        int length = (int)(next - start);
        const char *pattern =
            arena_printf(m->arena, "%s%.*s", memchr(start, ':', length) ? "" : "*:", length, start);
        if (!point_parse(m->arena, pattern, true, m->options.pid || m->options.child_path, patterns,
                         err))
            return false;
    }
    return patterns->len || parse_patterns(m, "*", patterns, err);
}

bool list_matching(struct machine *m, const char *pattern, bool verbose, struct output *out,
                   struct error *err) {
    static const enum ctype_kind tags[] = {CTYPE_STRUCT, CTYPE_UNION, CTYPE_ENUM};
    for (size_t i = 0; i < ARRAY_LEN(tags); i++) {
        size_t length = strlen(ctype_keyword(tags[i]));
        if (starts_with(pattern, ctype_keyword(tags[i])) && pattern[length] == ' ')
            return list_types(m, tags[i], pattern + length + strspn(pattern + length, " "), verbose,
                              out, err);
    }
    point_vec patterns = {0}, points = {0};
    if (!parse_patterns(m, pattern, &patterns, err))
        return false;
    /* Among several providers, one that this kernel lacks is no failure. */
    size_t failures = 0;
    struct error miss = {0};
    vec_each (each, &patterns)
        failures += !m->host.expand(&m->host, each, &points, &miss) && !m->nothing_matched;
    if (failures == patterns.len) {
        *err = miss;
        return false;
    }
    if (!points.len && patterns.len == 1)
        error_print(&miss);
    else if (!points.len)
        notice("no probe matches %s", pattern);
    write_points(m, &points, verbose, out);
    return true;
}
