#include "trace/lines.h"

#include "base/digits.h"
#include "base/escape.h"
#include "sys/clock.h"
#include "trace/decode.h"

enum { TIME_WIDTH = 10, DURATION_WIDTH = 6, RESULT_COLUMN = 76, STACK_INDENT = 39 };

/* As "%*.3f". */
static void put_milliseconds(uint64_t ns, size_t width, struct strbuf *out) {
    char digits[3 * DIGITS_ROOM];
    uint64_t us = (ns + NS_PER_US / 2) / NS_PER_US;
    char *start = digits + DIGITS_ROOM, *end = put_decimal(start, us / 1000);
    *end++ = '.';
    end = put_digits(end, us % 1000, 3);
    while ((size_t)(end - start) < width)
        *--start = ' ';
    strbuf_add(out, start, end - start);
}

static void put_time(const struct line_style *style, uint64_t time, struct strbuf *out) {
    put_milliseconds(time - MIN(time, style->first_time), TIME_WIDTH, out);
}

static void put_thread(const struct line_style *style, const char *comm, size_t len, pid_t tid,
                       struct strbuf *out) {
    if (!style->without_comm) {
        escape_text(out, comm, len);
        strbuf_putc(out, '/');
    }
    strbuf_u64(out, tid);
    strbuf_putc(out, ' ');
}

static void put_when(const struct line_style *style, const struct call *call, struct strbuf *out) {
    if (call->has_start)
        put_time(style, call->start, out);
    else
        strbuf_puts(out, "         ?");
    if (call->has_start &&
        (call->outcome == CALL_RETURNED || call->outcome == CALL_STILL_BLOCKED)) {
        strbuf_add(out, " (", 2);
        put_milliseconds(call->end - call->start, DURATION_WIDTH, out);
        strbuf_add(out, " ms): ", 6);
    } else {
        strbuf_puts(out, " (         ): ");
    }
}

void line_of_call(const struct line_style *style, const struct call *call, struct strbuf *out) {
    const struct call_record *record = call->record;
    size_t start = out->len;
    put_when(style, call, out);
    put_thread(style, record->comm, strnlen(record->comm, sizeof(record->comm)), record->tid, out);
    if (call->outcome == CALL_RETURNED && (call->is_continued || !call->has_start))
        strbuf_puts(out, " ... [continued]: ");
    call_put_name(style->table, record->number, record->is_32_bit, out);
    strbuf_putc(out, '(');
    decode_arguments(style->table, call, out);
    strbuf_putc(out, ')');
    strbuf_repeat(out, ' ', RESULT_COLUMN - MIN(out->len - start, RESULT_COLUMN - 1));
    if (call->outcome == CALL_RETURNED) {
        strbuf_add(out, "= ", 2);
        decode_result(call, out);
    } else {
        strbuf_puts(out, call->outcome == CALL_NEVER_RETURNED ? "= ?"
                         : call->outcome == CALL_GOES_ON      ? "..."
                                                              : "... [still blocked]");
    }
    strbuf_putc(out, '\n');
}

void line_start_of_event(const struct line_style *style, const char *name,
                         const struct sample *sample, const char *comm, struct strbuf *out) {
    put_time(style, sample->time, out);
    strbuf_puts(out, style->has_calls ? " (         ): " : " ");
    put_thread(style, comm, strlen(comm), sample->tid, out);
    escape_text(out, name, strlen(name));
    strbuf_putc(out, '(');
}

void lines_of_stack(struct machine *machine, const struct sample *sample, size_t first, size_t most,
                    struct strbuf *out) {
    for (size_t i = first; i < sample->frame_count && i - first < most; i++) {
        struct named_frame frame = machine_name_frame(machine, sample, i);
        strbuf_repeat(out, ' ', STACK_INDENT);
        if (frame.at.symbol.name)
            escape_text(out, frame.at.symbol.name, strlen(frame.at.symbol.name));
        else
            strbuf_printf(out, "[%#lx]", frame.at.module ? frame.at.place : sample->frames[i]);
        strbuf_puts(out, " (");
        escape_text(out, frame.path, strlen(frame.path));
        strbuf_puts(out, ")\n");
    }
}

uint64_t lines_count_shown(const char *text, size_t size) {
    static const char goes_on[] = " ...";
    const size_t mark = sizeof(goes_on) - 1;
    uint64_t count = 0;
    for (const char *end = text + size, *next; (next = memchr(text, '\n', end - text));
         text = next + 1) {
        bool is_frame = strspn(text, " ") >= STACK_INDENT;
        count +=
            !is_frame && !((size_t)(next - text) >= mark && !memcmp(next - mark, goes_on, mark));
    }
    return count;
}
