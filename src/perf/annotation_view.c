#include "perf/annotation_view.h"

#include <stdio.h>

enum { ADDRESS_COLUMN = 2 };

/* Annotates the function as it stands now, and appends a title. */
static const struct sampled_function *update(struct annotation_view *page, struct strbuf *title,
                                             struct error *err) {
    const struct browser_source *source = page->source;
    struct strbuf status = {0};
    arena_free(&page->arena);
    page->annotation = (struct annotation){0};
    sampled_function_vec found =
        sampled_functions(source->annotator->machine, source->stacks(source->context, &status),
                          &page->query, &page->arena);
    const struct sampled_function *function =
        found.len ? found.items[page->choice % found.len] : NULL;
    strbuf_puts(title, page->name);
    if (function)
        strbuf_printf(title, " in %s", function->function->library);
    if (found.len > 1)
        strbuf_printf(title, " (%zu of %zu so named; a shows the next)",
                      page->choice % found.len + 1, found.len);
    strbuf_printf(title, ", %s%s", source->events->items[page->query.event].name,
                  strbuf_text(&status));
    strbuf_free(&status);
    if (!function)
        error_set(err, 0, NULL, "%s has no samples of its own", page->name);
    else if (annotate(source->annotator, function, &page->arena, &page->annotation, err))
        return function;
    return NULL;
}

/* It stays the same whether source is shown or not. */
static uint64_t id_of(uint64_t address, int kind) {
    return address * 4 + kind;
}

static void add_line(struct annotation_view *page, struct annotated_line *line, uint64_t whole) {
    char share[16] = "", samples[24] = "", place[24] = "";
    bool is_instruction = line->kind == LINE_INSTRUCTION;
    struct weight weight = line->weight;
    if (weight.period) {
        snprintf(share, sizeof(share), "%.2f%%", percent_of(weight.period, whole));
        snprintf(samples, sizeof(samples), "%lu", weight.samples);
    }
    if (is_instruction)
        snprintf(place, sizeof(place), "%lx", line->address);
    else if (line->kind == LINE_SOURCE)
        snprintf(place, sizeof(place), "line %d", line->line);
    const struct view_cell cells[] = {
        {share, (double)weight.period},
        {samples, (double)weight.samples},
        {place, (double)-(line - page->annotation.lines.items)},
        {arena_printf(&page->arena, "%s%s", is_instruction ? "    " : "", line->text)},
    };
    /* A live view's counts do not fade as its shares do, so it has no column for them. */
    const struct view_cell live[] = {cells[0], cells[2], cells[3]};
    table_view_add(page->view,
                   &(struct view_row){id_of(line->address, line->kind), line,
                                      .cells = page->source->with_samples ? cells : live});
}

static void fill(void *context, struct table_view *view, const struct view_row *parent) {
    (void)parent;
    struct annotation_view *page = context;
    struct strbuf title = {0};
    struct error why;
    const struct sampled_function *function = update(page, &title, &why);
    table_view_title(view, "%s", title.data);
    strbuf_free(&title);
    if (!function) {
        table_view_message(view, "%s", why.what);
        return;
    }
    vec_each (line, &page->annotation.lines)
        add_line(page, line, function->weight.period);
}

static bool is_hotter(const struct annotated_line *a, const struct annotated_line *b) {
    return a->weight.period != b->weight.period ? a->weight.period > b->weight.period : a < b;
}

/* The hottest instruction that is colder than `than`, which may be NULL. */
static const struct annotated_line *hottest(const struct annotation_view *page,
                                            const struct annotated_line *than) {
    const struct annotated_line *best = NULL;
    vec_each (line, &page->annotation.lines)
        if (line->kind == LINE_INSTRUCTION && line->weight.period &&
            (!than || is_hotter(than, line)) && (!best || is_hotter(line, best)))
            best = line;
    return best;
}

static void go_to_next_hot(void *context, const struct view_row *selected) {
    struct annotation_view *page = context;
    const struct annotated_line *next = selected ? hottest(page, selected->data) : NULL;
    if (next || (next = hottest(page, NULL)))
        table_view_select(page->view, id_of(next->address, LINE_INSTRUCTION));
}

static void follow_jump(void *context, const struct view_row *selected) {
    struct annotation_view *page = context;
    const struct annotated_line *line = selected ? selected->data : NULL;
    if (line && line->jump)
        table_view_select(page->view, id_of(line->jump, LINE_INSTRUCTION));
}

static void toggle_source(void *context, const struct view_row *selected) {
    (void)selected;
    struct annotator *annotator = ((struct annotation_view *)context)->source->annotator;
    annotator->without_source = !annotator->without_source;
}

static void next_of_name(void *context, const struct view_row *selected) {
    (void)selected;
    ((struct annotation_view *)context)->choice++;
}

static void leave(void *context, const struct view_row *selected) {
    (void)selected;
    struct annotation_view *page = context;
    page->leave(page->context);
}

static void take_over(struct annotation_view *page) {
    static const struct view_column columns[] = {{"Percent", 8, true},
                                                 {"Samples", 8, true},
                                                 {"Address", 0, true},
                                                 {"Code", .is_prose = true},
                                                 {0}};
    static const struct view_column live_columns[] = {
        {"Percent", 8, true}, {"Address", 0, true}, {"Code", .is_prose = true}, {0}};
    static const struct view_key keys[] = {
        {VIEW_KEY_ESCAPE, "back", leave},     {'\t', "next hottest", go_to_next_hot},
        {'s', "source", toggle_source},       {'f', "follow jump", follow_jump},
        {'a', "next so named", next_of_name}, {0},
    };
    bool is_live = !page->source->with_samples;
    table_view_switch(page->view,
                      &(struct view_spec){is_live ? live_columns : columns, keys,
                                          ADDRESS_COLUMN - is_live, ADDRESS_COLUMN + 1 - is_live,
                                          page->source->refresh_ns, fill, page});
}

void annotation_view_enter(struct annotation_view *page, struct table_view *view,
                           const struct hotspot_query *query, const char *name,
                           const char *library) {
    arena_free(&page->names);
    page->view = view;
    page->choice = 0;
    page->name = arena_strdup(&page->names, name);
    page->query = *query;
    page->query.filter.symbols = (string_vec){&page->name, 1};
    if (library) {
        page->library = arena_strdup(&page->names, library);
        page->query.filter.libraries = (string_vec){&page->library, 1};
    }
    struct strbuf title = {0};
    struct error why;
    if (update(page, &title, &why)) {
        take_over(page);
        go_to_next_hot(page, NULL);
    } else {
        table_view_message(view, "%s", why.what);
    }
    strbuf_free(&title);
}

void annotation_view_free(struct annotation_view *page) {
    arena_free(&page->names);
    arena_free(&page->arena);
}
