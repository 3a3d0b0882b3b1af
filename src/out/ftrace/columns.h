/* The columns that ftrace's text views share. They run for every event, so none uses printf. */
#pragma once

#include "base/digits.h"
#include "format/tracedat/calls.h"

/* Appends a number of at least `width` characters, filled on the left. */
static inline void column_number(struct strbuf *out, uint64_t n, size_t width, char fill) {
    char *start = strbuf_reserve(out, width + DIGITS_ROOM);
    size_t len = put_decimal(start, n) - start;
    if (len < width) {
        memset(start, fill, width);
        put_decimal(start + width - len, n);
    }
    strbuf_advance(out, MAX(len, width));
}

/* "COMM-PID", with the hyphen at a fixed place. */
void column_task(struct strbuf *out, const char *name, int32_t pid, int name_width, int pid_width);
/* Five characters: interrupts off, reschedule due, interrupt context, preemption and migration. */
void column_flags(struct strbuf *out, const struct trace_event *event);
/* "  123.456789", with 6 or 9 decimals. */
void column_seconds(struct strbuf *out, uint64_t nanoseconds, bool nine_decimals);
/* "+ 12.345 us  |  " with `width` characters before the bar; blank for a call that is still open.
 */
void column_duration(struct strbuf *out, const struct graph_step *step, int width);
/* "name() {", "name();" or "}", indented. */
void column_call(struct strbuf *out, const struct print_env *env, const struct graph_step *step,
                 bool name_closing_brace);
