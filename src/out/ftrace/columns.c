#include "out/ftrace/columns.h"

#include "base/escape.h"
#include "sys/clock.h"

void column_task(struct strbuf *out, const char *name, int32_t pid, int name_width, int pid_width) {
    size_t start = out->len;
    escape_text(out, name, strnlen(name, name_width));
    strbuf_pad(out, start, name_width, ' ');
    strbuf_putc(out, '-');
    start = out->len;
    strbuf_i64(out, pid);
    strbuf_pad(out, start, -pid_width, ' ');
}

void column_flags(struct strbuf *out, const struct trace_event *event) {
    enum { IRQS_OFF = 1, UNKNOWN = 2, NEED_RESCHED = 4, CONTEXT_SHIFT = 3 };
    static const char depths[] = ".123456789abcdef";
    char *at = strbuf_reserve(out, 5);
    at[0] = event->flags & IRQS_OFF ? 'd' : event->flags & UNKNOWN ? 'X' : '.';
    at[1] = event->flags & NEED_RESCHED ? 'N' : '.';
    at[2] = ".hsH"[event->flags >> CONTEXT_SHIFT & 3];
    at[3] = depths[event->preempt_count % 16];
    at[4] = depths[event->preempt_count / 16];
    strbuf_advance(out, 5);
}

void column_seconds(struct strbuf *out, uint64_t nanoseconds, bool nine_decimals) {
    if (!nine_decimals)
        nanoseconds += NS_PER_US / 2;
    column_number(out, nanoseconds / NS_PER_SEC, 5, ' ');
    uint64_t fraction = nanoseconds % NS_PER_SEC;
    char *start = strbuf_reserve(out, DIGITS_ROOM);
    *start = '.';
    char *end = put_digits(start + 1, fraction / NS_PER_US, 6);
    if (nine_decimals)
        end = put_digits(end, fraction % NS_PER_US, 3);
    strbuf_advance(out, end - start);
}

/* One mark for each power of ten above 10 microseconds. */
static char slowness_mark(uint64_t duration) {
    const char *mark = " +!#*@$";
    for (uint64_t bound = 10 * NS_PER_US; mark[1] && duration > bound; bound *= 10)
        mark++;
    return *mark;
}

void column_duration(struct strbuf *out, const struct graph_step *step, int width) {
    if (step->kind == STEP_OPEN) {
        strbuf_repeat(out, ' ', width);
        strbuf_add(out, "|  ", 3);
        return;
    }
    strbuf_add(out, (char[]){slowness_mark(step->duration), ' '}, 2);
    size_t start = out->len;
    column_number(out, step->duration / NS_PER_US, 1, ' ');
    if (out->len - start < 7) { /* seven digits in all */
        strbuf_putc(out, '.');
        column_number(out, step->duration % NS_PER_US, 3, '0');
        strbuf_truncate(out, start + 8);
    }
    strbuf_add(out, " us ", 4);
    strbuf_pad(out, start, 2 - width, ' ');
    strbuf_add(out, "|  ", 3);
}

void column_call(struct strbuf *out, const struct print_env *env, const struct graph_step *step,
                 bool name_closing_brace) {
    strbuf_repeat(out, ' ', 2 * step->depth);
    if (step->kind != STEP_CLOSE) {
        print_address(env, step->function, false, out);
        strbuf_puts(out, step->kind == STEP_OPEN ? "() {" : "();");
    } else if (name_closing_brace) {
        strbuf_puts(out, "} /* ");
        print_address(env, step->function, false, out);
        strbuf_puts(out, " */");
    } else {
        strbuf_putc(out, '}');
    }
}
