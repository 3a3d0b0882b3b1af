#include "out/script/html.h"

#include "base/embed.h"
#include "out/flame/flame.h"
#include "out/script/html_rows.h"
#include "sys/clock.h"

#include <sys/utsname.h>

EMBED_TEXT(script_page_body, "src/out/script/page.html");
EMBED_TEXT(script_page_style, "src/out/script/page.css");
EMBED_JOINED(script_page_script,
             EMBEDDED("src/out/script/charts.js") EMBEDDED("src/out/script/maps.js")
                 EMBEDDED("src/out/script/page.js"));

/* A script may run for days, and a browser has to open the result. */
enum { MOST_TEXT = 8 << 20, MOST_WARNINGS = 256 << 10, MOST_HISTORY = 16 << 20 };

struct printing {
    uint64_t time;
    bool is_fresh; /* the map was cleared since the printing before */
    char *rows;
};

struct shown_map {
    struct table shape; /* without rows */
    const char *kind;
    struct bucket_span span;
    VEC(struct printing) printings;
    size_t forgotten, size; /* the first printings have been freed; the bytes of the rest */
    bool was_cleared;
    struct strbuf key_names; /* as the items of a JSON array */
};

/* The start of a text, and the number of lines that did not fit. */
struct excerpt {
    struct strbuf text;
    uint64_t lines_left_out;
    bool is_full;
};

struct section {
    char *title;
    struct strbuf source, losses;
    struct excerpt text, warnings;
    VEC(struct shown_map) maps;
};

struct script_page {
    char *title;
    uint64_t start;
    VEC(struct section) sections;
    bool is_cut;
};

struct script_page *script_page_new(const char *title) {
    struct script_page *page = xcalloc(1, sizeof(*page));
    page->title = xstrdup(title);
    page->start = clock_ns(CLOCK_REALTIME);
    return page;
}

void script_page_start_section(struct script_page *page, const char *title, const char *source,
                               size_t source_size) {
    vec_push(&page->sections, (struct section){xstrdup(title)});
    strbuf_add(&vec_last(&page->sections).source, source, source_size);
}

static struct shown_map *find_map(struct script_page *page, const char *name) {
    vec_each (map, &vec_last(&page->sections).maps)
        if (streq(map->shape.name, name))
            return map;
    return NULL;
}

static struct shown_map *map_for(struct script_page *page, const struct table *table) {
    if (find_map(page, table->name))
        return find_map(page, table->name);
    struct shown_map map = {
        {xstrdup(table->name), .adds_up = table->adds_up, .step = table->step, .bits = table->bits},
        html_kind(table)};
    vec_each (name, &table->key_names) {
        strbuf_puts(&map.key_names, map.key_names.len ? "," : "");
        page_append_string(&map.key_names, *name);
    }
    vec_push(&vec_last(&page->sections).maps, map);
    return find_map(page, table->name);
}

static void forget_oldest(struct shown_map *map) {
    struct printing *oldest = &map->printings.items[map->forgotten++];
    map->size -= strlen(oldest->rows) + sizeof(*oldest);
    free(oldest->rows);
    oldest->rows = NULL;
}

static void add_table(struct script_page *page, const struct table *table,
                      const struct view_style *style, bool only_if_changed) {
    struct shown_map *map = map_for(page, table);
    struct strbuf rows = {0};
    html_append_rows(&rows, table, &map->span, style);
    if (table->rows.len) /* an empty table does not show that it is one of stacks */
        map->kind = html_kind(table);
    if (only_if_changed && map->printings.len && !map->was_cleared &&
        streq(vec_last(&map->printings).rows, rows.data)) {
        strbuf_free(&rows);
        return;
    }
    map->size += rows.len + sizeof(struct printing);
    vec_push(&map->printings,
             (struct printing){clock_ns(CLOCK_REALTIME), map->was_cleared, xstrdup(rows.data)});
    strbuf_free(&rows);
    map->was_cleared = false;
    while (map->size > MOST_HISTORY && map->forgotten + 1 < map->printings.len)
        forget_oldest(map);
    page->is_cut |= map->forgotten > 0;
}

void script_page_add_table(struct script_page *page, const struct table *table,
                           const struct view_style *style) {
    add_table(page, table, style, false);
}

void script_page_add_last_table(struct script_page *page, const struct table *table,
                                const struct view_style *style) {
    if (table->rows.len)
        add_table(page, table, style, true);
}

void script_page_note_cleared(struct script_page *page, const char *name) {
    struct shown_map *map = find_map(page, name);
    if (map)
        map->was_cleared = true;
}

/* Cuts between lines. Returns whether anything has been left out. */
static bool extend(struct excerpt *excerpt, const char *text, size_t size, size_t limit) {
    size_t kept = excerpt->is_full ? 0 : MIN(size, limit - excerpt->text.len);
    excerpt->is_full |= kept < size;
    while (excerpt->is_full && kept && text[kept - 1] != '\n')
        kept--;
    strbuf_add(&excerpt->text, text, kept);
    for (size_t i = kept; i < size; i++)
        excerpt->lines_left_out += text[i] == '\n';
    return excerpt->is_full;
}

void script_page_add_text(struct script_page *page, const char *text, size_t size) {
    page->is_cut |= extend(&vec_last(&page->sections).text, text, size, MOST_TEXT);
}

void script_page_add_warning(struct script_page *page, const char *text, size_t size) {
    page->is_cut |= extend(&vec_last(&page->sections).warnings, text, size, MOST_WARNINGS);
}

void script_page_add_loss(struct script_page *page, const char *line) {
    strbuf_printf(&vec_last(&page->sections).losses, "%s\n", line);
}

bool script_page_is_cut(const struct script_page *page) {
    return page->is_cut;
}

static void append_map(struct strbuf *out, const struct shown_map *map) {
    strbuf_puts(out, "{\"name\":");
    page_append_string(out, map->shape.name);
    strbuf_printf(out, ",\"keyNames\":[%s]", strbuf_text(&map->key_names));
    strbuf_printf(out, ",\"kind\":\"%s\",\"addsUp\":%s,\"forgotten\":%zu,\"axis\":", map->kind,
                  map->shape.adds_up ? "true" : "false", map->forgotten);
    html_append_axis(out, &map->shape, &map->span);
    strbuf_puts(out, ",\"printings\":[");
    for (size_t i = map->forgotten; i < map->printings.len; i++) {
        const struct printing *printing = &map->printings.items[i];
        json_separate(out);
        strbuf_printf(out, "\n{\"time\":%lu,\"fresh\":%s,%s}", printing->time / NS_PER_MS,
                      printing->is_fresh ? "true" : "false", printing->rows);
    }
    strbuf_puts(out, "]}");
}

static void append_text(struct strbuf *out, const char *name, const struct strbuf *text) {
    strbuf_printf(out, ",\n\"%s\":", name);
    page_append_lines(out, strbuf_text(text), text->len);
}

static void append_excerpt(struct strbuf *out, const char *name, const struct excerpt *excerpt) {
    append_text(out, name, &excerpt->text);
    strbuf_printf(out, ",\"%sLeftOut\":%lu", name, MAX(excerpt->lines_left_out, excerpt->is_full));
}

static void append_section(struct strbuf *out, const struct section *section) {
    strbuf_puts(out, "{\"title\":");
    page_append_string(out, section->title);
    append_text(out, "source", &section->source);
    append_text(out, "losses", &section->losses);
    append_excerpt(out, "text", &section->text);
    append_excerpt(out, "warnings", &section->warnings);
    strbuf_puts(out, ",\"maps\":[");
    vec_each (map, &section->maps) {
        json_separate(out);
        append_map(out, map);
    }
    strbuf_puts(out, "]}");
}

/* The flame graph's own page, in the two halves that go around its data. */
static void append_flame_page(struct strbuf *out) {
    struct strbuf head = {0}, tail = {0};
    page_append_head(&head, &flame_page);
    page_append_tail(&tail, &flame_page);
    append_text(out, "flameHead", &head);
    append_text(out, "flameTail", &tail);
    strbuf_free(&head);
    strbuf_free(&tail);
}

static bool has_stacks(const struct script_page *page) {
    vec_each (section, &page->sections)
        vec_each (map, &section->maps)
            if (streq(map->kind, "stacks"))
                return true;
    return false;
}

void script_page_append(const struct script_page *page, struct strbuf *out) {
    const struct page_parts parts = {script_page_body, script_page_style, script_page_script};
    struct utsname system;
    page_append_head(out, &parts);
    strbuf_puts(out, "{\"title\":");
    page_append_string(out, page->title);
    strbuf_puts(out, ",\"host\":");
    page_append_string(out, uname(&system) == 0 ? system.nodename : "");
    strbuf_printf(out, ",\"start\":%lu,\"end\":%lu,\"sections\":[", page->start / NS_PER_MS,
                  clock_ns(CLOCK_REALTIME) / NS_PER_MS);
    vec_each (section, &page->sections) {
        json_separate(out);
        append_section(out, section);
    }
    strbuf_putc(out, ']');
    if (has_stacks(page))
        append_flame_page(out);
    strbuf_putc(out, '}');
    page_append_tail(out, &parts);
}

static void free_section(struct section *section) {
    vec_each (map, &section->maps) {
        vec_each (printing, &map->printings)
            free(printing->rows);
        vec_free(&map->printings);
        strbuf_free(&map->key_names);
        free((char *)map->shape.name);
    }
    vec_free(&section->maps);
    strbuf_free(&section->source);
    strbuf_free(&section->losses);
    strbuf_free(&section->text.text);
    strbuf_free(&section->warnings.text);
    free(section->title);
}

void script_page_free(struct script_page *page) {
    vec_each (section, &page->sections)
        free_section(section);
    vec_free(&page->sections);
    free(page->title);
    free(page);
}
