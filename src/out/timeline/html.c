/* Each kind of thing is one flat list of numbers, which model.js unpacks. Times are the difference
 * from the one before. */
#include "out/timeline/timeline.h"

#include "base/embed.h"
#include "out/page/page.h"
#include "sys/clock.h"

EMBED_TEXT(timeline_page_body, "src/out/timeline/page.html");
EMBED_TEXT(timeline_page_style, "src/out/timeline/page.css");
// clang-format off
EMBED_JOINED(timeline_page_script,
             EMBEDDED("src/out/timeline/model.js")
             EMBEDDED("src/out/timeline/plot.js")
             EMBEDDED("src/out/timeline/list.js")
             EMBEDDED("src/out/timeline/page.js"));
// clang-format on

static void write_numbers(struct output *out, const int64_t *numbers, size_t count, bool is_first) {
    for (size_t i = 0; i < count; i++) {
        if (i || !is_first)
            strbuf_putc(&out->buf, ',');
        strbuf_i64(&out->buf, numbers[i]);
    }
    output_commit(out);
}

#define WRITE_ROW(out, is_first, ...)                                                              \
    write_numbers(out, (const int64_t[]){__VA_ARGS__},                                             \
                  ARRAY_LEN(((const int64_t[]){__VA_ARGS__})), is_first)

static int64_t step_to(uint64_t time, uint64_t *last) {
    uint64_t step = time - *last;
    *last = time;
    return (int64_t)step;
}

static void write_strings(struct output *out, const char *name, const string_vec *strings) {
    strbuf_printf(&out->buf, ",\n\"%s\":[", name);
    vec_each (string, strings) {
        strbuf_puts(&out->buf, string == strings->items ? "" : ",\n");
        page_append_lines(&out->buf, *string, strlen(*string));
        output_commit(out);
    }
    strbuf_putc(&out->buf, ']');
}

static void write_lists(const struct timeline *t, struct output *out) {
    strbuf_puts(&out->buf, ",\n\"tasks\":[");
    vec_each (task, &t->tasks)
        WRITE_ROW(out, task == t->tasks.items, task->pid, task->tid, task->name);
    strbuf_puts(&out->buf, "],\n\"frames\":[");
    vec_each (frame, &t->frames)
        WRITE_ROW(out, frame == t->frames.items, frame->caller, frame->name);
    strbuf_puts(&out->buf, "],\n\"events\":[");
    uint64_t last = t->start;
    vec_each (e, &t->events)
        WRITE_ROW(out, e == t->events.items, step_to(e->time, &last), e->cpu, e->task, e->name,
                  e->text, e->stack);
    strbuf_puts(&out->buf, "],\n\"spans\":[");
    last = t->start;
    vec_each (s, &t->spans)
        WRITE_ROW(out, s == t->spans.items, step_to(s->end, &last), s->end - s->start, s->cpu,
                  s->task, s->name, s->kind, s->depth);
    strbuf_puts(&out->buf, "],\n\"wakeups\":[");
    last = t->start;
    vec_each (w, &t->wakeups)
        WRITE_ROW(out, w == t->wakeups.items, step_to(w->time, &last), w->run_time - w->time,
                  w->cpu, w->run_cpu, w->waker, w->woken);
    strbuf_putc(&out->buf, ']');
}

void timeline_write_html(const struct timeline *t, struct output *out) {
    const struct page_parts parts = {timeline_page_body, timeline_page_style, timeline_page_script};
    page_append_head(&out->buf, &parts);
    strbuf_puts(&out->buf, "{\"title\":");
    page_append_string(&out->buf, t->title);
    strbuf_printf(&out->buf, ",\"startSeconds\":%lu,\"startNanoseconds\":%lu,\"length\":%lu",
                  t->start / NS_PER_SEC, t->start % NS_PER_SEC, t->end - t->start);
    write_strings(out, "notes", &t->notes);
    write_strings(out, "strings", &t->strings);
    write_lists(t, out);
    strbuf_putc(&out->buf, '}');
    page_append_tail(&out->buf, &parts);
}
