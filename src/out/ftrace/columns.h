/* The columns that ftrace's text views share. They run for every event, so none uses printf. */
#pragma once

#include "format/tracedat/calls.h"

/* Appends a number of at least `width` characters, filled on the left. */
static inline void column_number(struct strbuf *out, uint64_t n, size_t width, char fill) {
    size_t len = 1;
    for (uint64_t bound = 10; len < 20 && n >= bound; bound *= 10)
        len++;
    size_t total = MAX(len, width);
    char *start = strbuf_reserve(out, total), *at = start + total;
    do
        *--at = (char)('0' + n % 10);
    while (n /= 10);
    while (at > start)
        *--at = fill;
    strbuf_advance(out, total);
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
