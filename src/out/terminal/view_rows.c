/* Turns the caller's tree into the sorted, filtered list of lines that the view scrolls over. */
#include "out/terminal/view_state.h"

void table_view_add(struct table_view *view, const struct view_row *row) {
    struct view_cell *cells =
        arena_copy(&view->cells, row->cells, view->column_count * sizeof(*cells));
    for (size_t i = 0; i < view->column_count; i++)
        cells[i].text = arena_strdup(&view->cells, cells[i].text ? cells[i].text : "");
    vec_push(view->siblings, (struct view_line){{row->id, row->data, row->has_children, cells}});
}

static int compare_lines(const void *a, const void *b, void *context) {
    const struct table_view *view = context;
    const struct view_line *x = a, *y = b;
    size_t column = view->spec.sort_column;
    const struct view_cell *left = &x->row.cells[column], *right = &y->row.cells[column];
    int order = view->spec.columns[column].numeric ? COMPARE(right->number, left->number)
                                                   : strcmp(left->text, right->text);
    /* Equal rows keep the caller's order, which `path` holds for now. */
    return order ? (view->reversed ? -order : order) : COMPARE(x->path, y->path);
}

static bool matches_search(const struct table_view *view, const struct view_row *row) {
    for (size_t i = 0; view->search.len && i < view->column_count; i++)
        if (!view->spec.columns[i].numeric && strcasestr(row->cells[i].text, view->search.data))
            return true;
    return !view->search.len;
}

static uint64_t path_of(const struct view_line *parent, uint64_t id) {
    uint64_t ids[] = {parent ? parent->path : 0, id};
    return hash_bytes(ids, sizeof(ids));
}

void table_view_select(struct table_view *view, uint64_t id) {
    view->wanted_path = path_of(NULL, id);
    view->follows_row = true;
}

static void add_children(struct table_view *view, const struct view_line *parent) {
    view_line_vec children = {0};
    view->siblings = &children;
    view->spec.fill(view->spec.context, view, parent ? &parent->row : NULL);
    view->siblings = NULL;
    vec_each (line, &children)
        line->path = line - children.items;
    if (children.len)
        qsort_r(children.items, children.len, sizeof(*children.items), compare_lines, view);
    vec_each (line, &children) {
        if (!parent && !matches_search(view, &line->row))
            continue;
        line->path = path_of(parent, line->row.id);
        line->depth = parent ? parent->depth + 1 : 0;
        line->is_open = line->row.has_children && hashmap_get_u64(&view->open_paths, line->path);
        vec_push(&view->lines, *line);
        if (line->is_open)
            add_children(view, line);
    }
    vec_free(&children);
}

void view_fill(struct table_view *view) {
    bool follows = view->follows_row && view->selected < view->lines.len;
    uint64_t path = follows ? view->lines.items[view->selected].path : 0;
    path = view->wanted_path ? view->wanted_path : path;
    view->lines.len = 0;
    arena_free(&view->cells);
    add_children(view, NULL);
    for (size_t i = 0; path && i < view->lines.len; i++) {
        if (view->lines.items[i].path == path) {
            view->selected = i;
            break;
        }
    }
    view->selected = MIN(view->selected, MAX(view->lines.len, 1) - 1);
    if (view->wanted_path && view->selected - view->top >= view_page_size())
        view->top = view->selected - MIN(view->selected, view_page_size() / 2);
    view->wanted_path = 0;
}

void view_set_open(struct table_view *view, bool open) {
    const struct view_line *line = &view->lines.items[view->selected];
    hashmap_put_u64(&view->open_paths, line->path, open ? view : NULL);
    view->follows_row = true;
    view_fill(view);
}
