/* The summary, live on a terminal. A file opens into its processes, and a process into its files.
 */
#include "fanotify/summary.h"
#include "sys/clock.h"

/* "Close" is left out, to leave room for paths on a narrow terminal. */
static const size_t shown_tallies[] = {0, 1, 2, 3, 5, 6, 7};
enum { NAME_COLUMN = ARRAY_LEN(shown_tallies) };

/* No events are read while the table is filled. */
enum { MAX_ROWS = 2000 };

static const struct view_column columns[] = {
    {"Events", 0, true}, {"Open", 0, true},          {"Read", 0, true},
    {"Write", 0, true},  {"New", 0, true},           {"Del", 0, true},
    {"Ren", 0, true},    {"Name", .keep_end = true}, {0},
};

static void fill(void *context, struct table_view *table, const struct view_row *parent) {
    const struct summary_view *view = context;
    struct arena arena = {0};
    summary_row_vec rows =
        file_summary_rank(view->summary, parent ? !view->side : view->side,
                          parent ? parent->cells[NAME_COLUMN].text : NULL, &arena);
    if (!parent)
        table_view_title(table, "trowel files: %lu events, by %s%s%s", view->summary->events,
                         view->side == BY_FILE ? "file" : "process",
                         rows.len > MAX_ROWS ? " (the busiest only)" : "",
                         view->sink->overflows ? "; SOME WERE LOST" : "");
    rows.len = MIN(rows.len, MAX_ROWS);
    vec_each (row, &rows) {
        struct view_cell cells[NAME_COLUMN + 1] = {[NAME_COLUMN] = {row->name}};
        for (size_t i = 0; i < NAME_COLUMN; i++) {
            uint64_t count = row->tally.counts[shown_tallies[i]];
            cells[i] =
                (struct view_cell){count ? arena_printf(&arena, "%lu", count) : "", (double)count};
        }
        uint64_t id = hash_bytes(row->name, strlen(row->name));
        table_view_add(table, &(struct view_row){id, NULL, !parent, cells});
    }
    arena_free(&arena);
}

static void turn(void *context, const struct view_row *selected) {
    (void)selected;
    struct summary_view *view = context;
    view->side = !view->side;
}

static void reset(void *context, const struct view_row *selected) {
    (void)selected;
    file_summary_free(((struct summary_view *)context)->summary);
}

bool summary_view_open(struct summary_view *view, struct loop *loop, struct error *err) {
    static const struct view_key keys[] = {
        {'\t', "files/processes", turn}, {'z', "zero", reset}, {0}};
    struct view_spec spec = {columns, keys, .tree_column = NAME_COLUMN, NS_PER_SEC, fill, view};
    view->table = table_view_open(loop, &spec, err);
    return view->table != NULL;
}
