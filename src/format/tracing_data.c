#include "format/tracing_data.h"

#include "format/tracedat/symbols.h"
#include "tracefs/format.h"

enum { MAX_EVENT_ID = UINT16_MAX, MAX_FORMAT_SIZE = 1 << 20, MAX_PAGE_SIZE = 8 << 20 };
enum { MAX_VALUE_SIZE = 1024, MAX_TABLES_SIZE = 64 << 20 };

static bool find_symbol(void *context, uint64_t address, struct address_name *out) {
    struct tracing_data *data = context;
    if (!data->symbols) {
        data->symbols = xcalloc(1, sizeof(*data->symbols));
        if (!recorded_symbols_load(data->symbols, &data->kallsyms))
            notice("the recording's kernel symbols are damaged: some will show as addresses");
    }
    return recorded_symbols_find(data->symbols, address, out);
}

static const char *find_string(void *context, uint64_t address) {
    const struct tracing_data *data = context;
    return hashmap_get_u64(&data->strings, address);
}

struct tracing_data *tracing_data_read_start(struct cursor *c, struct error *err) {
    const uint8_t *magic = cursor_take(c, strlen(TRACING_MAGIC));
    const char *version = cursor_string(c);
    c->swap = (cursor_u8(c) != 0) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    unsigned long_size = cursor_u8(c);
    uint32_t page_size = cursor_u32(c);
    if (!magic || c->overrun || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0 ||
        (long_size != 4 && long_size != 8) || page_size < 64 || page_size > MAX_PAGE_SIZE) {
        fail(err, 0, NULL, "the description of the events has a damaged header");
        return NULL;
    }
    struct tracing_data *data = xcalloc(1, sizeof(*data));
    data->version = version;
    data->swap = c->swap;
    data->page_size = page_size;
    data->env = (struct print_env){long_size, find_symbol, find_string, data};
    data->strings.arena = data->task_names.arena = &data->arena;
    return data;
}

/* The rest of the line after `label`, or "". */
static const char *value_after(struct arena *arena, struct cursor text, const char *label) {
    const char *start = text.size ? memmem(text.data, text.size, label, strlen(label)) : NULL;
    if (!start)
        return "";
    start += strlen(label);
    size_t left = MIN((const char *)text.data + text.size - start, MAX_VALUE_SIZE);
    const char *end = memchr(start, '\n', left);
    return arena_copy(arena, start, end ? (size_t)(end - start) : left);
}

static void read_headers(struct tracing_data *data, struct cursor *c) {
    c->overrun |= !streq(cursor_string(c), "header_page");
    struct cursor page = cursor_part(c, cursor_u64(c));
    c->overrun |= !streq(cursor_string(c), "header_event");
    cursor_take(c, cursor_u64(c));
    /* The file's own word size is the recorder's, which may be less than the kernel's. */
    const char *commit = value_after(&data->arena, page, " commit;");
    if (strstr(commit, "size:8;"))
        data->env.long_size = 8;
    else if (strstr(commit, "size:4;"))
        data->env.long_size = 4;
}

static bool has_room(struct tracing_data *data, size_t more) {
    if (!data->is_full && data->arena.total + more > MAX_TABLES_SIZE) {
        notice("event formats, strings and task names past the limit of 64 MB are left out");
        data->is_full = true;
    }
    return !data->is_full;
}

/* Consumes a line and its newline. */
static struct cursor take_line(struct cursor *text) {
    const uint8_t *start = text->data + text->pos, *end = memchr(start, '\n', cursor_left(text));
    return cursor_part(text, end ? (size_t)(end - start) + 1 : cursor_left(text));
}

/* Only notes where each format is: a recording uses few of the thousands that it may hold. */
static void read_formats(struct tracing_data *data, const char *category, struct cursor *c) {
    for (uint32_t count = cursor_u32(c); count && !c->overrun; count--) {
        struct cursor text = cursor_part(c, cursor_u64(c));
        if (!has_room(data, 0))
            continue;
        uint64_t id = strtoull(value_after(&data->arena, text, "\nID: "), NULL, 10);
        if (text.size > MAX_FORMAT_SIZE && !data->has_said_limit)
            notice("events whose format is past the limit of 1 MB are shown as unknown");
        data->has_said_limit |= text.size > MAX_FORMAT_SIZE;
        if (!id || id > MAX_EVENT_ID || text.size > MAX_FORMAT_SIZE)
            continue;
        while (data->types.len <= id)
            vec_push_in(&data->arena, &data->types, NULL);
        struct event_type *type = arena_new(&data->arena, struct event_type);
        *type = (struct event_type){category, value_after(&data->arena, text, "name: "), id,
                                    (const char *)text.data, text.size};
        data->types.items[id] = type;
    }
}

/* Lines of `0xffffffff82000000 : "text\n"`. */
static void read_strings(struct tracing_data *data, struct cursor text) {
    while (cursor_left(&text)) {
        struct cursor bytes = take_line(&text);
        if (!has_room(data, bytes.size))
            return;
        char *line = arena_copy(&data->arena, bytes.data, bytes.size);
        char *first = strchr(line, '"'), *last = strrchr(line, '"');
        if (first == last)
            continue;
        *last = '\0';
        if (ends_with(first + 1, "\\n"))
            last[-2] = '\0';
        hashmap_put_u64(&data->strings, strtoull(line, NULL, 16), first + 1);
    }
}

void tracing_data_name_task(struct tracing_data *data, int32_t pid, const char *name, size_t len) {
    const char *known = tracing_data_task_name(data, pid);
    if (known && strlen(known) == len && memcmp(known, name, len) == 0)
        return;
    hashmap_put_u64(&data->task_names, pid, arena_copy(&data->arena, name, len));
    data->renamings++;
}

void tracing_data_add_task_names(struct tracing_data *data, const char *text, size_t size) {
    char *copy = xstrndup(size ? text : "", size), *rest = copy;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *name;
        int32_t pid = (int32_t)strtol(line, &name, 10);
        if (name != line && *name++ == ' ' && !streq(name, "<...>"))
            tracing_data_name_task(data, pid, name, strlen(name));
    }
    free(copy);
}

static void read_task_names(struct tracing_data *data, struct cursor text) {
    while (cursor_left(&text)) {
        struct cursor line = take_line(&text);
        if (!has_room(data, line.size))
            return;
        tracing_data_add_task_names(data, (const char *)line.data, line.size);
    }
}

void tracing_data_read_part(struct tracing_data *data, enum tracing_part part, struct cursor *c) {
    struct cursor text;
    switch (part) {
    case TRACING_HEADERS:
        read_headers(data, c);
        break;
    case TRACING_FTRACE_FORMATS:
        read_formats(data, "ftrace", c);
        break;
    case TRACING_EVENT_FORMATS:
        for (uint32_t count = cursor_u32(c); count && !c->overrun; count--)
            read_formats(data, cursor_string(c), c);
        break;
    case TRACING_KALLSYMS:
        text = cursor_part(c, cursor_u32(c));
        data->kallsyms = (struct packed){text.data, text.size, text.size};
        break;
    case TRACING_PRINTK:
        read_strings(data, cursor_part(c, cursor_u32(c)));
        break;
    default:
        read_task_names(data, cursor_part(c, cursor_u64(c)));
    }
}

struct tracing_data *tracing_data_read(struct cursor *c, struct error *err) {
    struct tracing_data *data = tracing_data_read_start(c, err);
    if (!data)
        return NULL;
    int parts = streq(data->version, "0.5") ? TRACING_TASK_NAMES : TRACING_PART_COUNT;
    for (int part = 0; part < parts; part++)
        tracing_data_read_part(data, part, c);
    if (!c->overrun)
        return data;
    fail(err, 0, NULL, "the description of the events is damaged or cut short at byte %zu", c->pos);
    tracing_data_free(data);
    return NULL;
}

void tracing_data_free(struct tracing_data *data) {
    if (!data)
        return;
    if (data->symbols)
        recorded_symbols_free(data->symbols);
    free(data->symbols);
    arena_free(&data->arena);
    free(data);
}

struct event_type *tracing_data_type(struct tracing_data *data, uint64_t id) {
    struct event_type *type = id < data->types.len ? data->types.items[id] : NULL;
    if (type && !type->format) {
        type->format =
            event_format_parse(&data->arena, type->category, type->text, type->text_size);
        if (!type->format)
            type = data->types.items[id] = NULL;
    }
    return type;
}

struct event_printer *tracing_data_printer(struct tracing_data *data, struct event_type *type) {
    if (!type->printer)
        type->printer =
            event_printer_new(&data->arena, &data->env, type->format, type->text, type->text_size);
    return type->printer;
}

const char *tracing_data_task_name(const struct tracing_data *data, int32_t pid) {
    return hashmap_get_u64(&data->task_names, pid);
}

const char *tracing_data_task_label(const struct tracing_data *data, int32_t pid) {
    const char *name = pid ? tracing_data_task_name(data, pid) : "<idle>";
    return name ? name : "<...>";
}
