#include "perf/browser.h"

#include "analyze/call_tree.h"
#include "perf/annotation_view.h"

#include <stdio.h>

enum { MAX_COLUMNS = 3 + KEY_COUNT };

/* What a row stands for: a hotspot, one direction of its calls, or a call in that direction. */
struct item {
    const struct hotspot *hotspot;
    struct call_node *call; /* NULL for the hotspot itself */
};

struct browser {
    const struct browser_source *source;
    struct hotspot_query query;
    struct hotspots hotspots;
    struct arena arena; /* of the items and call trees of one fill */
    struct table_view *view;
    struct view_spec spec;
    struct view_column columns[MAX_COLUMNS + 1];
    size_t first_key_column;
    /* What has been zoomed into. The names are copies, as those of a live view come and go. */
    char library[NAME_MAX + 1], process[64];
    const char *library_name;
    struct annotation_view annotation;
    uint64_t annotated_row;
};

struct row_text {
    char numbers[3][32];
    struct view_cell cells[MAX_COLUMNS];
};

static void set_numbers(const struct browser *b, struct row_text *row, struct weight total,
                        const struct weight *self) {
    size_t column = 0;
    for (int is_self = !b->query.with_children; is_self < 2; is_self++, column++) {
        const struct weight *weight = is_self && b->query.with_children ? self : &total;
        double percent = weight ? percent_of(weight->period, b->hotspots.all.period) : 0;
        snprintf(row->numbers[column], sizeof(row->numbers[0]), "%.2f%%", percent);
        row->cells[column] = (struct view_cell){weight ? row->numbers[column] : "",
                                                weight ? percent : (double)total.period};
    }
    if (b->source->with_samples) {
        snprintf(row->numbers[column], sizeof(row->numbers[0]), "%lu", total.samples);
        row->cells[column] = (struct view_cell){row->numbers[column], (double)total.samples};
    }
    for (column = b->first_key_column; column < MAX_COLUMNS; column++)
        row->cells[column] = (struct view_cell){""};
}

static void add_item(struct browser *b, struct item item, const struct row_text *row, uint64_t id,
                     bool has_children) {
    struct view_row added = {id, arena_copy(&b->arena, &item, sizeof(item)), has_children,
                             row->cells};
    table_view_add(b->view, &added);
}

static void add_hotspot(struct browser *b, const struct hotspot *hotspot) {
    struct row_text row;
    struct strbuf texts = {0};
    size_t starts[KEY_COUNT], count = b->query.keys.count;
    set_numbers(b, &row, hotspot->total, &hotspot->self);
    for (size_t i = 0; i < count; i++) {
        starts[i] = texts.len;
        hotspot_key_text(hotspot, b->query.keys.keys[i], &texts);
        strbuf_putc(&texts, '\0');
    }
    for (size_t i = 0; i < count; i++)
        row.cells[b->first_key_column + i].text = texts.data + starts[i];
    add_item(b, (struct item){hotspot}, &row, hash_bytes(texts.data, texts.len),
             b->query.with_calls);
    strbuf_free(&texts);
}

static void set_title(struct browser *b, const char *status) {
    const recorded_event_vec *events = b->source->events;
    struct strbuf title = {0};
    if (b->source->with_samples)
        strbuf_printf(&title, "%lu samples of ", b->hotspots.all.samples);
    strbuf_puts(&title, events->items[b->query.event].name);
    if (events->len > 1)
        strbuf_printf(&title, " (event %u of %zu)", b->query.event + 1, events->len);
    if (b->query.filter.pid)
        strbuf_printf(&title, ", process %s", b->process);
    if (b->library[0])
        strbuf_printf(&title, ", library %s", b->library);
    table_view_title(b->view, "%s%s", title.data, status);
    strbuf_free(&title);
}

static void fill_hotspots(struct browser *b) {
    const struct browser_source *source = b->source;
    struct strbuf status = {0};
    hotspots_free(&b->hotspots);
    arena_free(&b->arena);
    hotspots_find(&b->hotspots, source->stacks(source->context, &status), &b->query);
    set_title(b, strbuf_text(&status));
    strbuf_free(&status);
    for (size_t i = 0; i < b->hotspots.rows.len && (!source->max_rows || i < source->max_rows);
         i++) {
        const struct hotspot *hotspot = b->hotspots.rows.items[i];
        if (percent_of(hotspot->total.period, b->hotspots.all.period) >= source->least_percent)
            add_hotspot(b, hotspot);
    }
}

static void fill_directions(struct browser *b, const struct hotspot *hotspot) {
    for (enum call_direction direction = CALLERS; direction <= CALLEES; direction++) {
        struct call_node *root = hotspot_calls(hotspot, direction, &b->arena);
        call_node_expand(root, &b->arena);
        /* The row itself is the first step of every path, if it is one function. */
        struct call_node *start = root->children.len == 1 ? root->children.items[0] : root;
        struct row_text row;
        set_numbers(b, &row, start->total, NULL);
        row.cells[b->spec.tree_column].text = direction == CALLERS ? "called by" : "calls";
        for (size_t i = 0; i < b->first_key_column; i++)
            row.cells[i] = (struct view_cell){"", direction == CALLERS};
        if (!call_node_is_leaf(start))
            add_item(b, (struct item){hotspot, start}, &row, direction, true);
    }
}

static void fill_calls(struct browser *b, const struct item *parent) {
    call_node_expand(parent->call, &b->arena);
    vec_each (each, &parent->call->children) {
        struct call_node *call = *each;
        struct row_text row;
        set_numbers(b, &row, call->total, NULL);
        const char *name =
            arena_printf(&b->arena, "%s%s", call->name, call->is_inlined ? " (inlined)" : "");
        row.cells[b->spec.tree_column].text = name;
        add_item(b, (struct item){parent->hotspot, call}, &row, hash_bytes(name, strlen(name)),
                 !call_node_is_leaf(call));
    }
}

static void fill(void *context, struct table_view *view, const struct view_row *parent) {
    struct browser *b = context;
    const struct item *item = parent ? parent->data : NULL;
    b->view = view;
    if (!item)
        fill_hotspots(b);
    else if (!item->call)
        fill_directions(b, item->hotspot);
    else
        fill_calls(b, item);
}

/* Keys */

static void lay_out(struct browser *b) {
    size_t count = 0;
    if (b->query.with_children)
        b->columns[count++] = (struct view_column){"Children", 9, true};
    b->columns[count++] =
        (struct view_column){b->query.with_children ? "Self" : "Overhead", 9, true};
    if (b->source->with_samples)
        b->columns[count++] = (struct view_column){"Samples", 9, true};
    b->first_key_column = count;
    for (size_t i = 0; i < b->query.keys.count; i++) {
        const char *title = sort_key_title(b->query.keys.keys[i]);
        b->columns[count++] = (struct view_column){title + strspn(title, " ")};
    }
    b->columns[count] = (struct view_column){0};
    b->spec.tree_column = count - 1;
}

static void show_anew(struct browser *b) {
    lay_out(b);
    table_view_switch(b->view, &b->spec);
}

static void zoom_process(void *context, const struct view_row *selected) {
    struct browser *b = context;
    if (b->query.filter.pid || !selected) {
        b->query.filter.pid = 0;
    } else {
        const struct stack *stack =
            ((struct item *)selected->data)->hotspot->heaviest.counted->stack;
        b->query.filter.pid = stack->pid;
        snprintf(b->process, sizeof(b->process), "%s (%d)", stack->thread_name, stack->pid);
    }
    show_anew(b);
}

static void zoom_library(void *context, const struct view_row *selected) {
    struct browser *b = context;
    if (b->library[0] || !selected) {
        b->library[0] = '\0';
        b->query.filter.libraries = b->source->query.filter.libraries;
    } else {
        struct appearance at = ((struct item *)selected->data)->hotspot->heaviest;
        snprintf(b->library, sizeof(b->library), "%s",
                 at.counted->stack->frames[at.frame]->library);
        b->library_name = b->library;
        b->query.filter.libraries = (string_vec){&b->library_name, 1};
    }
    show_anew(b);
}

static void zoom_out(void *context, const struct view_row *selected) {
    (void)selected;
    struct browser *b = context;
    (b->library[0] ? zoom_library : zoom_process)(b, NULL);
}

static void toggle_children(void *context, const struct view_row *selected) {
    (void)selected;
    struct browser *b = context;
    b->query.with_children = b->query.with_calls && !b->query.with_children;
    show_anew(b);
    if (!b->query.with_calls)
        table_view_message(b->view, "There are no stacks: sample with -g.");
}

static void next_event(void *context, const struct view_row *selected) {
    (void)selected;
    struct browser *b = context;
    b->query.event = (b->query.event + 1) % b->source->events->len;
    show_anew(b);
}

static void annotate_row(void *context, const struct view_row *selected) {
    struct browser *b = context;
    const struct item *item = selected ? selected->data : NULL;
    if (!item)
        return;
    struct appearance at = item->hotspot->heaviest;
    const struct function *const *function = &at.counted->stack->frames[at.frame];
    while ((*function)->kind == FRAME_INLINED)
        function++;
    bool is_call = item->call && item->call->name && !item->call->is_inlined;
    b->annotated_row = selected->id;
    annotation_view_enter(&b->annotation, b->view, &b->query,
                          is_call ? item->call->name : (*function)->name,
                          is_call ? NULL : (*function)->library);
}

static void leave_annotation(void *context) {
    struct browser *b = context;
    show_anew(b);
    table_view_select(b->view, b->annotated_row);
}

bool browser_run(const struct browser_source *source, struct loop *loop, struct error *err) {
    const struct view_key keys[] = {
        {'a', "annotate", annotate_row},
        {'p', "process", zoom_process},
        {'d', "library", zoom_library},
        {VIEW_KEY_ESCAPE, "zoom out", zoom_out},
        {'c', "children", toggle_children},
        {source->events->len > 1 ? 'e' : 0, "next event", next_event},
        {0},
    };
    struct browser b = {source, source->query};
    b.spec = (struct view_spec){b.columns, keys, .refresh_ns = source->refresh_ns, fill, &b};
    b.annotation = (struct annotation_view){source, leave_annotation, &b};
    lay_out(&b);
    struct table_view *view = table_view_open(loop, &b.spec, err);
    if (view && source->annotated) {
        annotation_view_enter(&b.annotation, view, &b.query, source->annotated->name,
                              source->annotated->library);
        table_view_refresh(view);
    }
    if (view)
        loop_run(loop);
    table_view_close(view);
    annotation_view_free(&b.annotation);
    hotspots_free(&b.hotspots);
    arena_free(&b.arena);
    return view;
}

bool browser_run_alone(const struct browser_source *source, struct error *err) {
    struct loop *loop = loop_open(err);
    bool ok = loop && browser_run(source, loop, err);
    loop_close(loop);
    return ok;
}
