/* From the points that a probe names to variants. Points share one, and so one program, unless
 * the probe reads something that is laid out differently for them. */
#include "lang/script.h"

#include <ctype.h>
#include <regex.h>

/* What the text of a probe, and of the macros that it may call, mentions. */
struct mentions {
    struct compiler *compiler;
    const struct hashmap *macros;
    struct hashmap words, fields;
    VEC(const struct node *) waiting;
    bool whole_args;
};

static bool is_args(const struct node *node) {
    return node->kind == NODE_CALL && streq(node->name, "args");
}

static void scan(struct mentions *m, const struct node *node, const struct node *parent) {
    if (!node)
        return;
    bool is_field_of = parent && parent->kind == NODE_FIELD && parent->name;
    if (is_args(node) && is_field_of)
        hashmap_put_str(
            &m->fields,
            parent->name + (starts_with(parent->name, "data_loc_") ? strlen("data_loc_") : 0), m);
    m->whole_args |= is_args(node) && !is_field_of;
    if (node->kind == NODE_CALL && !hashmap_get_str(&m->words, node->name)) {
        hashmap_put_str(&m->words, node->name, m);
        for (const struct macro *macro = hashmap_get_str(m->macros, node->name); macro;
             macro = macro->next)
            vec_push_in(m->compiler->arena, &m->waiting, macro->body);
    }
    vec_each (child, &node->kids)
        scan(m, *child, node);
}

static struct mentions find_mentions(struct compiler *c, const struct tree *tree,
                                     const struct probe *probe) {
    struct mentions m = {c, &tree->macros, {.arena = c->arena}, {.arena = c->arena}};
    scan(&m, probe->predicate, NULL);
    scan(&m, probe->body, NULL);
    for (size_t i = 0; i < m.waiting.len; i++)
        scan(&m, m.waiting.items[i], NULL);
    return m;
}

static bool mentions(const struct mentions *m, const char *word) {
    return hashmap_get_str(&m->words, word) != NULL;
}

/* A text that two points have in common exactly if they can share a variant. */
static const char *layout_key(struct compiler *c, const struct mentions *m,
                              const struct point *point, size_t number) {
    unsigned loaded_alone = IN_FUNCTION_HOOKS | IN(RAWTRACEPOINT) | IN_TRACER | IN(INTERVAL) |
                            IN_WATCHPOINTS | IN(ITER);
    bool has_own_types = provider_in(point->provider, IN_UPROBES) && mentions(m, "args");
    if (provider_in(point->provider, loaded_alone) || has_own_types || mentions(m, "uaddr"))
        return arena_printf(c->arena, "#%zu", number);
    struct strbuf key = {0};
    strbuf_printf(&key, "%d", point->provider);
    vec_each (arg, &point->arguments)
        if (!arg->name || m->whole_args || hashmap_get_str(&m->fields, arg->name))
            strbuf_printf(&key, ";%s %d %ld %d %d %d %u %d", arg->declaration, arg->where,
                          arg->offset, arg->base, arg->index, arg->scale, arg->size,
                          arg->is_signed);
    const char *text = arena_strdup(c->arena, key.data);
    strbuf_free(&key);
    return text;
}

/* `$1` in a point is pasted as text before the point is split. */
static const char *paste_parameters(struct compiler *c, const char *text) {
    struct strbuf pasted = {0};
    while (*text) {
        if (text[0] != '$' || !isdigit((unsigned char)text[1])) {
            strbuf_putc(&pasted, *text++);
            continue;
        }
        uint64_t number = strtoull(text + 1, (char **)&text, 10);
        if (number - 1 < c->options->positional.len)
            strbuf_puts(&pasted, c->options->positional.items[number - 1]);
    }
    text = strbuf_take_in(c->arena, &pasted);
    return text;
}

static bool passes_filter(struct compiler *c, const struct point *point) {
    const char *filter = c->options->probe_filter;
    if (!filter || point->provider <= PROVIDER_END)
        return true;
    regex_t regex;
    if (regcomp(&regex, filter, REG_EXTENDED | REG_NOSUB) != 0)
        compile_error(c, (struct span){0}, NULL, "--probe-filter: '%s' is not a regular expression",
                      filter);
    bool matches = regexec(&regex, point->name, 0, NULL, 0) == 0;
    regfree(&regex);
    return matches;
}

/* Test and bench probes run only in their own modes, and then nothing else does. */
static bool runs_in_mode(enum provider provider, enum run_mode mode) {
    if (provider == PROVIDER_TEST || provider == PROVIDER_BENCH)
        return mode == (provider == PROVIDER_TEST ? MODE_TEST : MODE_BENCH);
    return mode == MODE_TRACE || provider <= PROVIDER_END;
}

struct expander {
    struct compiler *compiler;
    struct error first_miss;
    struct span first_miss_span;
    size_t point_count;
};

static void report_miss(struct expander *e, const struct point *pattern, const struct error *err) {
    struct compiler *c = e->compiler;
    uint64_t policy = c->settings.missing_probes;
    bool is_about_privilege = err->cause == EACCES || err->cause == EPERM;
    if (policy == MISSING_ERROR || (policy == MISSING_BY_BLOCK && !pattern->is_optional) ||
        is_about_privilege)
        compile_failure(c, pattern->span, err);
    if (!e->first_miss_span.source) {
        e->first_miss = *err;
        e->first_miss_span = pattern->span;
    }
    if (policy != MISSING_IGNORE)
        compile_warning(c, pattern->span, err->advice, "%s", error_text(c->arena, err));
}

static void expand_text(struct expander *e, const struct point_text *text, bool has_alternatives,
                        point_vec *points) {
    struct compiler *c = e->compiler;
    point_vec patterns = {0};
    struct error err = {0};
    if (!point_parse(c->arena, paste_parameters(c, text->text), false,
                     c->options->pid || c->options->child_pid, &patterns, &err))
        compile_failure(c, text->span, &err);
    size_t before = points->len;
    bool missed = false;
    vec_each (pattern, &patterns) {
        pattern->span = text->span;
        pattern->is_optional |= has_alternatives || point_has_wildcard(pattern);
        if (runs_in_mode(pattern->provider, c->options->mode))
            missed |= !c->host->expand(c->host, pattern, points, &err);
    }
    if (missed && points->len == before)
        report_miss(e, &patterns.items[0], &err);
}

/* Drops what the filter excludes, and what the probe names twice. */
static point_vec points_of(struct expander *e, const struct probe *probe) {
    struct compiler *c = e->compiler;
    point_vec all = {0}, kept = {0};
    vec_each (text, &probe->points)
        expand_text(e, text, probe->points.len > 1, &all);
    struct hashmap seen = {.arena = c->arena};
    vec_each (point, &all) {
        const char *key = arena_printf(c->arena, "%s %lu", point->name, point->file_offset);
        if (hashmap_entry(&seen, key, strlen(key))->number++ || !passes_filter(c, point))
            continue;
        vec_push_in(c->arena, &kept, *point);
        e->point_count += !point->is_extra_site;
    }
    if (e->point_count > c->settings.max_probes)
        compile_error(c, probe->points.items[0].span,
                      "narrow the wildcard, or raise BPFTRACE_MAX_PROBES; so many probes can slow "
                      "the machine",
                      "The script has %zu probes by here, and the limit is %lu", e->point_count,
                      c->settings.max_probes);
    return kept;
}

static void add_variants(struct expander *e, const struct tree *tree, const struct probe *probe,
                         variant_vec *variants) {
    struct compiler *c = e->compiler;
    struct mentions m = find_mentions(c, tree, probe);
    point_vec points = points_of(e, probe);
    struct hashmap by_key = {.arena = c->arena};
    vec_each (point, &points) {
        struct error err;
        if (mentions(&m, "args") && !c->host->describe(c->host, point, &err))
            compile_failure(c, point->span, &err);
        const char *key = layout_key(c, &m, point, point - points.items);
        struct variant *variant = hashmap_get_str(&by_key, key);
        if (!variant) {
            variant = arena_new(c->arena, struct variant);
            *variant = (struct variant){point->provider, probe};
            hashmap_put_str(&by_key, key, variant);
            vec_push_in(c->arena, variants, variant);
        }
        vec_push_in(c->arena, &variant->points, *point);
    }
}

variant_vec expand_probes(struct compiler *c, const struct tree *tree) {
    struct expander e = {c};
    variant_vec variants = {0};
    vec_each (probe, &tree->probes)
        add_variants(&e, tree, probe, &variants);
    vec_each (variant, &variants) {
        if ((*variant)->provider == PROVIDER_ITER && variants.len > 1)
            compile_error(c, (*variant)->points.items[0].span, NULL,
                          "An iterator must be the only probe of its script");
    }
    if (e.first_miss_span.source && !variants.len) {
        strbuf_truncate(c->messages, 0);
        compile_failure(c, e.first_miss_span, &e.first_miss);
    }
    if (!variants.len)
        compile_error(c, (struct span){0},
                      tree->probes.len && !c->options->probe_filter
                          ? "test probes run under --test, and bench probes under --bench"
                          : NULL,
                      "No probes to attach");
    return variants;
}
