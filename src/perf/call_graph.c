#include "perf/call_graph.h"

#include "analyze/call_tree.h"
#include "base/escape.h"
#include "base/text.h"

static int place_in(const char *word, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (streq(word, words[i]))
            return i;
    return -1;
}
#define PLACE_IN(word, ...) place_in(word, (const char *const[]){__VA_ARGS__, NULL})

static bool apply_word(const char *word, struct graph_style *style, struct error *err) {
    char *end;
    double number = strtod(word, &end);
    int place;
    if ((place = PLACE_IN(word, "none", "graph", "fractal", "flat", "folded")) >= 0)
        style->shape = place;
    else if ((place = PLACE_IN(word, "caller", "callee")) >= 0)
        style->order = ORDER_CALLER + place;
    else if ((place = PLACE_IN(word, "percent", "period", "count")) >= 0)
        style->value = place;
    else if (!*end && number >= 0 && number <= 100)
        style->least_percent = number;
    else if (!streq(word, "function")) /* which is how calls are always grouped */
        return fail(err, 0,
                    "give any of none|graph|fractal|flat|folded, a least percentage, caller|callee "
                    "and percent|period|count",
                    "cannot understand '%s' in the style of the call graph", word);
    return true;
}

bool graph_style_parse(const char *text, struct graph_style *style, struct error *err) {
    struct arena arena = {0};
    string_vec words = split_text(&arena, text, ",");
    bool ok = true;
    vec_each (word, &words)
        ok = ok && apply_word(*word, style, err);
    arena_free(&arena);
    return ok;
}

struct flat_path {
    struct weight weight;
    char *text;
};

struct graph {
    const struct graph_style *style;
    struct strbuf *out;
    uint64_t whole;
    struct arena arena;   /* of the tree */
    struct strbuf prefix; /* of a tree's lines, or the path so far */
    VEC(struct flat_path) paths;
};

static void put_node(struct strbuf *out, const struct call_node *node) {
    escape_text(out, node->name, strlen(node->name));
    strbuf_puts(out, node->is_inlined ? " (inlined)" : "");
}

static void put_value(const struct graph *g, struct weight weight, uint64_t whole) {
    if (g->style->value == VALUE_PERCENT)
        strbuf_printf(g->out, "%.2f%%", percent_of(weight.period, whole));
    else
        strbuf_u64(g->out, g->style->value == VALUE_COUNT ? weight.samples : weight.period);
}

static bool has_one_way_on(const struct call_node *node) {
    return node->children.len == 1 && !node->self.samples;
}

static void print_branches(struct graph *g, const struct call_node *parent);

/* Prints a node, then below it those that always follow, and then the branches. */
static void print_run(struct graph *g, struct call_node *node, const char *indent) {
    size_t len = g->prefix.len;
    strbuf_puts(&g->prefix, indent);
    for (;; node = node->children.items[0]) {
        put_node(g->out, node);
        strbuf_putc(g->out, '\n');
        call_node_expand(node, &g->arena);
        if (!has_one_way_on(node))
            break;
        strbuf_puts(g->out, g->prefix.data);
    }
    print_branches(g, node);
    strbuf_truncate(&g->prefix, len);
}

static void print_branches(struct graph *g, const struct call_node *parent) {
    uint64_t whole = g->style->shape == GRAPH_FRACTAL ? parent->total.period : g->whole;
    size_t count = 0;
    while (count < parent->children.len && percent_of(parent->children.items[count]->total.period,
                                                      whole) >= g->style->least_percent)
        count++;
    for (size_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        strbuf_printf(g->out, "%s|\n%s%c--", g->prefix.data, g->prefix.data, is_last ? ' ' : '|');
        put_value(g, parent->children.items[i]->total, whole);
        strbuf_puts(g->out, "--");
        print_run(g, parent->children.items[i], is_last ? "           " : "|          ");
    }
}

static void print_tree(struct graph *g, struct call_node *root) {
    strbuf_repeat(&g->prefix, ' ', 12);
    call_node_expand(root, &g->arena);
    if (has_one_way_on(root)) {
        strbuf_printf(g->out, "%s|\n%s---", g->prefix.data, g->prefix.data);
        print_run(g, root->children.items[0], "   ");
    } else {
        print_branches(g, root);
    }
    strbuf_putc(g->out, '\n');
}

static void collect_paths(struct graph *g, struct call_node *node) {
    size_t len = g->prefix.len;
    if (node->name) {
        bool is_folded = g->style->shape == GRAPH_FOLDED;
        strbuf_puts(&g->prefix, !is_folded ? "\n                " : len ? ";" : " ");
        size_t start = g->prefix.len;
        put_node(&g->prefix, node);
        for (char *at = g->prefix.data + start; is_folded && (at = strchr(at, ';'));)
            *at = ':';
    }
    if (node->self.samples && percent_of(node->self.period, g->whole) >= g->style->least_percent)
        vec_push(&g->paths, (struct flat_path){node->self, xstrdup(strbuf_text(&g->prefix))});
    call_node_expand(node, &g->arena);
    vec_each (child, &node->children)
        if (percent_of((*child)->total.period, g->whole) >= g->style->least_percent)
            collect_paths(g, *child);
    strbuf_truncate(&g->prefix, len);
}

static int compare_paths(const void *a, const void *b) {
    const struct flat_path *x = a, *y = b;
    int order = COMPARE(y->weight.period, x->weight.period);
    return order ? order : strcmp(x->text, y->text);
}

static void print_paths(struct graph *g, struct call_node *root) {
    bool is_flat = g->style->shape == GRAPH_FLAT;
    collect_paths(g, root);
    vec_sort(&g->paths, compare_paths);
    vec_each (path, &g->paths) {
        strbuf_repeat(g->out, ' ', is_flat ? 12 : 0);
        put_value(g, path->weight, g->whole);
        strbuf_printf(g->out, "%s\n%s", path->text, is_flat ? "\n" : "");
        free(path->text);
    }
    vec_free(&g->paths);
}

void call_graph_print(const struct hotspots *hotspots, const struct hotspot *row,
                      const struct hotspot_query *query, const struct graph_style *style,
                      struct strbuf *out) {
    if (percent_of(row->total.period, hotspots->all.period) < style->least_percent)
        return;
    bool from_top =
        style->order == ORDER_USUAL ? query->with_children : style->order == ORDER_CALLER;
    struct graph g = {style, out, hotspots->all.period};
    struct call_node *root = hotspot_calls(row, from_top ? CALLS_FROM_TOP : CALLERS, &g.arena);
    (style->shape == GRAPH_FLAT || style->shape == GRAPH_FOLDED ? print_paths : print_tree)(&g,
                                                                                            root);
    strbuf_free(&g.prefix);
    arena_free(&g.arena);
}
