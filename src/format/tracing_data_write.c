#include "format/tracing_data.h"
#include "sys/file.h"
#include "sys/privilege.h"
#include "tracefs/tracefs.h"

static void add_u32(struct strbuf *out, uint32_t n) {
    strbuf_add(out, &n, sizeof(n));
}

static void add_string(struct strbuf *out, const char *text) {
    strbuf_add(out, text, strlen(text) + 1);
}

/* Appends a file after its length, of 4 or 8 bytes. One that cannot be read is left empty. */
static bool add_file(struct strbuf *out, int dir, const char *path, size_t length_size) {
    strbuf_repeat(out, 0, length_size);
    size_t start = out->len;
    bool ok = read_file_at(dir, path, out);
    if (!ok)
        strbuf_truncate(out, start);
    uint64_t wide = out->len - start;
    uint32_t narrow = wide;
    memcpy(out->data + start - length_size, length_size == 8 ? (void *)&wide : &narrow,
           length_size);
    return ok;
}

/* Of several names for one address the kernel uses the first and readers the last. Keeping only the
 * first makes a report show a function by the name that filters know it by. */
static void add_kallsyms(struct strbuf *out) {
    size_t start = out->len + sizeof(uint32_t);
    add_file(out, AT_FDCWD, "/proc/kallsyms", sizeof(uint32_t));
    char *kept = out->data + start, *end = out->data + out->len;
    const char *previous = "";
    for (char *line = kept, *next; line < end; line = next) {
        next = MIN(strchrnul(line, '\n') + 1, end);
        if (strncmp(line, previous, strcspn(line, " ")) == 0)
            continue;
        previous = memmove(kept, line, next - line);
        kept += next - line;
    }
    strbuf_truncate(out, kept - out->data);
    if (previous == out->data + start && !has_capability(CAP_SYSLOG)) /* every address was 0 */
        notice(HIDDEN_KERNEL_NOTICE);
    memcpy(out->data + start - sizeof(uint32_t), &(uint32_t){out->len - start}, sizeof(uint32_t));
}

static bool add_formats(struct strbuf *out, int root, const struct event_name *events, size_t count,
                        struct error *err) {
    add_u32(out, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        char *path = xasprintf("events/%s/%s/format", events[i].category, events[i].name);
        ok = add_file(out, root, path, 8) || tracefs_fail(err, errno, "cannot read %s", path);
        free(path);
    }
    return ok;
}

static int compare_events(const void *left, const void *right) {
    const struct event_name *a = left, *b = right;
    int order = strcmp(a->category, b->category);
    return order ? order : strcmp(a->name, b->name);
}

/* Leaves each event once, sorted, and moves those of the tracers to a list of their own. */
static void sort_events(struct arena *arena, const event_name_vec *given, event_name_vec *tracers,
                        event_name_vec *others) {
    event_name_vec all = {0};
    vec_each (event, given)
        vec_push_in(arena, &all, *event);
    vec_sort(&all, compare_events);
    vec_each (event, &all) {
        event_name_vec *list = streq(event->category, "ftrace") ? tracers : others;
        if (event == all.items || compare_events(event - 1, event) != 0)
            vec_push_in(arena, list, *event);
    }
}

static bool add_categories(struct strbuf *out, int root, const event_name_vec *events,
                           struct error *err) {
    size_t count_at = out->len;
    uint32_t count = 0;
    add_u32(out, 0);
    for (size_t first = 0, end = 0; first < events->len; first = end, count++) {
        const char *category = events->items[first].category;
        while (end < events->len && streq(events->items[end].category, category))
            end++;
        add_string(out, category);
        if (!add_formats(out, root, events->items + first, end - first, err))
            return false;
    }
    memcpy(out->data + count_at, &count, sizeof(count));
    return true;
}

/* Only trace.dat has pages. So a user who was given just one group of events can record them. */
static bool add_header(struct strbuf *out, int root, const char *name, bool is_needed,
                       struct error *err) {
    char *path = xasprintf("events/%s", name);
    add_string(out, name);
    bool ok = add_file(out, root, path, 8) || (errno == EACCES && !is_needed) ||
              tracefs_fail(err, errno, "cannot read %s", path);
    free(path);
    return ok;
}

bool tracing_data_write(struct strbuf *out, const struct tracing_data_request *request,
                        struct error *err) {
    int root = tracefs_root(err);
    if (root < 0)
        return false;
    strbuf_puts(out, TRACING_MAGIC);
    add_string(out, request->version);
    strbuf_putc(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    strbuf_putc(out, sizeof(long));
    add_u32(out, request->page_size ? request->page_size : (uint32_t)getpagesize());

    struct arena arena = {0};
    event_name_vec tracers = {0}, others = {0};
    sort_events(&arena, &request->events, &tracers, &others);
    if (request->with_ftrace_formats)
        tracers.len = 0;
    bool has_pages = !streq(request->version, "0.6");
    bool ok = add_header(out, root, "header_page", has_pages, err) &&
              add_header(out, root, "header_event", has_pages, err) &&
              (!request->with_ftrace_formats ||
               tracefs_list_events(&arena, "ftrace", "*", &tracers, err)) &&
              add_formats(out, root, tracers.items, tracers.len, err) &&
              add_categories(out, root, &others, err);
    arena_free(&arena);
    /* Without either of these the events still print, with addresses in place of names. */
    if (request->with_kallsyms)
        add_kallsyms(out);
    else
        add_u32(out, 0);
    add_file(out, root, "printk_formats", 4);
    return ok;
}

void tracing_data_write_task_names(struct strbuf *out, const char *text) {
    uint64_t size = strlen(text);
    strbuf_add(out, &size, sizeof(size));
    strbuf_add(out, text, size);
}
